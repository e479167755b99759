use chromagc::{Heap, Static};
use std::cell::Cell;

fn main() {
    Heap::new().scope(|s| {
        s.alloc(Static(Cell::new(1u32)));
    });
}
