// `bound` cannot take `Trace` off a parameter and still let it hold a pointer.
use chromagc::{Heap, Trace};

#[derive(Trace)]
#[trace(bound = "")]
struct Hidden<T>(#[trace(skip)] T);

fn main() {
    Heap::new().scope(|s| drop(s.alloc(Hidden(s.alloc(1u32)))));
}
