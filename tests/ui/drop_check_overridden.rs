// A trait in scope offers methods with the names of the derive's checks.
use chromagc::{Gc, Trace};

trait Lenient: Sized {
    fn forbid_drop(self) {}
}

impl<T> Lenient for T {}

#[derive(Trace)]
struct Node<'gc>(Gc<'gc, u32>);

impl Drop for Node<'_> {
    fn drop(&mut self) {}
}

fn main() {}
