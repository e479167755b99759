// The crate path offers a trait that does not conflict with `Drop`.
use chromagc::{Gc, Trace};

mod lenient {
    pub use chromagc::{Rebrand, Trace, Tracer};

    pub mod __derive {
        pub use chromagc::__derive::*;

        pub trait CanHoldGcSoCannotImplementDrop<Cure> {
            type Proof;
        }
    }
}

#[derive(Trace)]
#[trace(crate = lenient)]
struct Node<'gc>(Gc<'gc, u32>);

impl Drop for Node<'_> {
    fn drop(&mut self) {}
}

fn main() {}
