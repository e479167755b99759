//! The program's threads, and how they all stop for a flip.

mod allocation;
mod guards;
mod mutator;
mod registry;
mod rendezvous;
mod safepoint;
mod world;

pub(crate) use guards::GuardKey;
pub(crate) use mutator::Mutator;
pub(crate) use registry::open_on_this_thread;
pub use rendezvous::{LateScope, Rendezvous, Shift};
pub use safepoint::Driver;
pub(crate) use safepoint::OpenScope;
pub use world::{Condemned, World};
