// A reference would not follow its object down.
use chromagc::{Gc, Heap};

fn main() {
    Heap::new().scope(|s| {
        let _: &u8 = s.inner((), |i, ()| Gc::as_ref(&i.alloc(1_u8)));
    });
}
