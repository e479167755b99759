// One scope's token is used on another's lock or link.
use chromagc::{GcLock, Heap, Link};

fn main() {
    Heap::new().scope(|s| {
        let (lock, link) = (s.alloc(GcLock::new(1)), s.alloc(Link::empty()));
        let () = s.inner(lock.clone(), |_, lock| drop(lock.read(s)));
        let () = s.inner((), |i, ()| drop(lock.read(i)));
        let () = s.inner((), |i, ()| link.set(s, i.alloc(1)));
    });
}
