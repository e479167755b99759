// A marker needs no `Trace`, so a root must not turn its `'static` into the scope.
use chromagc::{Gc, Heap, Trace};

trait Family {
    type Member;
}

impl<T> Family for Vec<T> {
    type Member = fn(T);
}

#[derive(Trace)]
struct Keeper<F: Family>(F::Member);

fn keep(_: Gc<'static, u32>) {}

fn main() {
    let heap = Heap::new();
    let root = heap.scope(|s| s.root(&s.alloc(Keeper::<Vec<Gc<'static, u32>>>(keep))));
    heap.scope(|s| root.get(s).0(s.alloc(1)));
}
