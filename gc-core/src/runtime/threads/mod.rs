//! The program's threads, and how they all stop for a flip.

mod allocation;
mod mutator;
mod registry;
mod rendezvous;
mod safepoint;
mod world;

pub(crate) use mutator::Mutator;
pub(crate) use registry::{assert_not_barred, barred_from_heaps, is_barred};
pub use rendezvous::{LateScope, Rendezvous, Shift};
pub use safepoint::Driver;
pub(crate) use safepoint::OpenScope;
pub use world::{Condemned, World};
