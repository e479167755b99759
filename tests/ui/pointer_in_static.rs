use chromagc::{Heap, Static};

fn main() {
    Heap::new().scope(|s| {
        s.alloc(Static(s.alloc(1u32)));
    });
}
