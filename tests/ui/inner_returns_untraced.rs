// A closure or a token would hide what it holds.
use chromagc::{Heap, Scope};

fn main() {
    Heap::new().scope(|s| {
        let _: Scope = s.inner((), |i, ()| i);
        let _: Box<dyn Fn() -> u8> = s.inner((), |i, ()| {
            let number = i.alloc(1);
            Box::new(move || *number)
        });
    });
}
