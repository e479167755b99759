use chromagc::{Gc, GcLock};

fn leak<'gc>(lock: &Gc<'gc, GcLock<'gc, Gc<'gc, u64>>>) -> Gc<'gc, u64> {
    Gc::with_scope(lock, |s, lock| lock.read(s).clone())
}

fn main() {}
