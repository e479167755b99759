// With this `Pointee`, a root would turn any boxed value into a `String`.
use chromagc::Trace;

mod false_pointee {
    pub use chromagc::{__derive, Rebrand, Trace, Tracer};

    pub trait Pointee {
        type PointeeAt<'gc>: Trace<'gc>;
    }

    impl<T: ?Sized> Pointee for T {
        type PointeeAt<'gc> = String;
    }
}

#[derive(Trace)]
#[trace(crate = false_pointee)]
struct Transmuted<T: ?Sized>(Box<T>);

fn main() {}
