// An inner scope's pointer or reference goes to something that it has captured.
use chromagc::{Gc, Heap};
use std::cell::Cell;

fn main() {
    Heap::new().scope(|s| {
        let (mut pointers, reference) = (vec![s.alloc(0)], Cell::new(None));
        let () = s.inner((), |i, ()| pointers.push(i.alloc(1)));
        let () = s.inner((), |i, ()| reference.set(Some(Gc::as_ref(&i.alloc(1)))));
    });
}
