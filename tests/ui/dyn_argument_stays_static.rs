// A trait's argument need not be `Trace`, so a root must not turn its `'static` into the scope.
use chromagc::{Gc, Heap, Root, Trace, rebrand_dyn};

trait Sink<'gc, T>: Trace<'gc> {
    fn keep(&self, value: T);
}
rebrand_dyn!(<T> Sink<T>);

fn feed(heap: &Heap, sink: &Root<dyn Sink<'static, Gc<'static, u32>>>) {
    heap.scope(|s| sink.get(s).keep(s.alloc(1)));
}

fn main() {}
