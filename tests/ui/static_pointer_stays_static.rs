// A root must not turn code that may keep a `Gc<'static, _>` into code for a real scope.
use chromagc::{Gc, Heap};

fn keep(_: Gc<'static, u32>) {}

fn main() {
    let heap = Heap::new();
    let root = heap.scope(|s| s.root(&s.alloc(keep as fn(Gc<'static, u32>))));
    heap.scope(|s| (*root.get(s))(s.alloc(1)));
}
