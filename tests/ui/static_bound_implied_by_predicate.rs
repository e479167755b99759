// The bound lets the field pass as `'static`, but no scope meets it.
use chromagc::{Gc, Heap, Trace};

#[derive(Trace)]
struct Hidden<T>(#[trace(skip)] T)
where
    Option<T>: 'static;

fn main() {
    Heap::new().scope(|s| {
        let pointer: Gc<'_, u32> = s.alloc(1);
        s.alloc(Hidden(pointer));
    });
}
