// A hasher is not traced. The derive cannot see this one, so the compiler must refuse it.
use chromagc::{Gc, Heap, Trace};
use std::collections::HashSet;

#[derive(Trace)]
struct Seeded<'gc>(Gc<'gc, u32>);

type Set<'gc> = HashSet<u32, Seeded<'gc>>;

#[derive(Trace)]
struct Holder<'gc>(Set<'gc>);

fn main() {
    Heap::new().scope(|s| {
        s.alloc(Set::with_hasher(Seeded(s.alloc(1))));
    });
}
