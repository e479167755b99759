use chromagc::{Gc, Heap, Trace};
use std::cell::RefCell;

type Shared<T> = RefCell<T>;

#[derive(Trace)]
struct BehindAlias<'gc>(Shared<Gc<'gc, u32>>);

trait Object<'gc>: Trace<'gc> {}

impl<'gc> Object<'gc> for RefCell<Gc<'gc, u32>> {}

fn main() {
    Heap::builder().build_local().unwrap().scope(|s| {
        s.alloc(RefCell::new(s.alloc(1u32)));
    });
}
