// Neither a pointer nor a reference leaves its scope.
use chromagc::{Gc, Heap};

fn main() {
    let heap: &'static Heap = Box::leak(Box::new(Heap::new()));
    heap.scope(|s| s.alloc(1u32));
    heap.scope(|s| Gc::as_ref(&s.alloc(1u32)));
    let mut captured = None;
    heap.scope(|s| captured = Some(s.alloc(1u32)));
}
