// Nor does anything else that gives access to the heap.
use chromagc::{Gc, GcLock, Heap};
use std::ops::Deref;

fn main() {
    let heap = Heap::new();
    heap.scope(|s| s);
    heap.scope(|s| Gc::as_ref(&s.alloc(vec![1u32])).iter());
    heap.scope(|s| Err::<(), _>(s.alloc(1u32)));
    heap.scope(|s| -> Box<dyn Deref<Target = u32>> {
        Box::new(Gc::as_ref(&s.alloc(GcLock::new(1u32))).write(s))
    });
}
