//! The program's threads, and how they all stop for a flip or pass a grace.

mod allocation;
mod grace;
mod guest;
mod late_scope;
mod mutator;
mod reclaim;
mod registry;
mod rendezvous;
mod safepoint;
mod shortage;
mod world;

pub use grace::Grace;
pub(crate) use guest::{as_guest, as_guest_of};
pub use late_scope::LateScope;
pub(crate) use mutator::Mutator;
pub(crate) use registry::{assert_not_barred, barred_from_heaps, is_barred};
pub use rendezvous::{Offer, Rendezvous, Shift};
pub(crate) use safepoint::OpenScope;
pub use safepoint::{Admission, Driver};
pub use world::{Condemned, World};
