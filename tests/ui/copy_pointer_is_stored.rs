use chromagc::{Gc, Heap};

fn main() {
    Heap::new().scope(|s| {
        s.alloc(Gc::to_ref(&s.alloc(1)));
    });
}
