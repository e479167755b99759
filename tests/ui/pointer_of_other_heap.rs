use chromagc::{Heap, Link};

fn main() {
    let a: &'static Heap = Box::leak(Box::new(Heap::new()));
    let b: &'static Heap = Box::leak(Box::new(Heap::new()));
    a.scope(|a| {
        let pointer = a.alloc(1u32);
        b.scope(|b| drop(b.alloc(pointer)));
    });
    a.scope(|outer| {
        let link = outer.alloc(Link::empty());
        a.scope(|inner| link.set(outer, inner.alloc(1u32)));
    });
}
