// Opening a root must not yield a type whose mere existence says that the scope is `'static`.
use chromagc::{Gc, Heap, Root};
use std::marker::PhantomData;

type Proof<'gc> = PhantomData<&'static &'gc ()>;

fn extend<'gc>(_: &Proof<'gc>, pointer: Gc<'gc, u32>) -> Gc<'static, u32> {
    pointer
}

fn escape(heap: &Heap, root: &Root<Proof<'static>>) -> Gc<'static, u32> {
    heap.scope(|s| extend(&root.get(s), s.alloc(1)))
}

fn main() {}
