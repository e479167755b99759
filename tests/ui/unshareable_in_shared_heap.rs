use chromagc::{Heap, Trace};
use std::cell::Cell;
use std::rc::Rc;

trait Object<'gc>: Trace<'gc> {}
impl Object<'_> for Cell<u32> {}

fn main() {
    Heap::new().scope(|s| {
        s.alloc(Cell::new(1u32));
        s.alloc(Rc::new(1u32));
        s.alloc(Box::new(Cell::new(1u32)) as Box<dyn Object<'_>>);
    });
}
