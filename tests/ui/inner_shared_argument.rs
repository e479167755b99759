// An argument that the outer code can still see changes under the inner scope.
use chromagc::Heap;
use std::{cell::Cell, rc::Rc};

fn main() {
    Heap::new().scope(|s| {
        let cell = Rc::new(Cell::new(Some(s.alloc(0))));
        let () = s.inner(cell.clone(), |i, cell| cell.set(Some(i.alloc(1))));
    });
}
