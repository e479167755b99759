// A future would keep its pointer while the heap is collected.
use chromagc::Heap;

fn main() {
    let heap = Heap::new();
    let _later = heap.scope(|s| async move { *s.alloc(1u32) });
    heap.collect();
}
