// The result gets the brand of the scope that called, and no other.
use chromagc::{Gc, Heap};

fn main() {
    Heap::new().scope(|s| {
        let _: Gc<'static, u8> = s.inner((), |i, ()| i.alloc(1_u8));
    });
}
