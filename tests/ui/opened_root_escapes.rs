use chromagc::{Gc, Heap};

fn main() {
    let heap = Heap::new();
    let root = heap.scope(|s| s.root(&s.alloc(1_u8)));
    let _escaped = root.with(|_, number| Gc::to_ref(&number));
}
