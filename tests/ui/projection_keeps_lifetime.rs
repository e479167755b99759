use chromagc::{Gc, Heap, Root, Trace};

trait Family {
    type Member;
}

struct Fixed;

impl Family for Fixed {
    type Member = Gc<'static, u32>;
}

#[derive(Trace)]
struct Projected<F: Family + 'static>(Option<F::Member>);

fn open(heap: &Heap, root: &Root<Projected<Fixed>>) {
    heap.scope(|s| drop(Root::get(root, s)));
}

type Alias<'gc> = Gc<'static, u32>;

#[derive(Trace)]
struct Aliased<'gc>(Gc<'gc, u32>, Alias<'gc>);

fn main() {}
