use chromagc::{Gc, Trace};

#[derive(Trace)]
struct Node<'gc>(Gc<'gc, u32>);

impl Drop for Node<'_> {
    fn drop(&mut self) {}
}

#[derive(Trace)]
struct Generic<T>(T);

impl<T> Drop for Generic<T> {
    fn drop(&mut self) {}
}

trait Object<'gc>: Trace<'gc> {}

#[derive(Trace)]
struct Dynamic<'gc>(Box<dyn Object<'gc> + 'gc>);

impl Drop for Dynamic<'_> {
    fn drop(&mut self) {}
}

fn main() {}
