// The bound hides the blanket impl, so that under it `Node` does not seem to implement `Drop`.
use chromagc::{Gc, Trace};

trait Blanket {
    type Out;
}

impl<T: ?Sized> Blanket for T {
    type Out = u8;
}

#[derive(Trace)]
#[trace(bound = "&'gc (): Blanket")]
struct Node<'gc>(Gc<'gc, u32>);

impl<'gc> Drop for Node<'gc>
where
    <&'gc () as Blanket>::Out: Copy,
{
    fn drop(&mut self) {}
}

fn main() {}
