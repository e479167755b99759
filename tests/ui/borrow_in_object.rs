use chromagc::{Gc, Heap, Trace};

#[derive(Trace)]
struct Borrower<'gc>(&'gc u32);

fn main() {
    let heap = Heap::new();
    heap.scope(|s| drop(s.alloc(Gc::as_ref(&s.alloc(1u32)))));
    let local = 1u32;
    heap.scope(|s| drop(s.alloc(&local)));
}
