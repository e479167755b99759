use chromagc::{Gc, Heap};
use std::cell::Cell;

thread_local!(static KEPT: Cell<Option<Gc<'static, u32>>> = const { Cell::new(None) });

fn main() {
    Heap::new().scope(|s| KEPT.set(Some(s.alloc(1))));
}
