//! Layer 5: the load and store barriers, and the ways of moving an object that their slow paths
//! share with the collectors.
//!
//! All of it goes through two tokens. An [`Access`] proves that no flip can happen, and lends the
//! phase. A [`Workspace`] adds the buffers that one thread needs to move objects and log pointers.

mod access;
mod evacuate;
mod exposure;
mod frame;
mod guards;
mod heap_state;
mod listed;
mod load;
mod lock_scan;
mod relocate;
mod slide;
mod solo;
mod steps;
mod store;
mod survey;
mod thread;
mod walk;
mod weak_load;
mod workspace;

pub use access::Access;
pub(crate) use exposure::{break_seal, break_seal_to_peek};
pub(crate) use frame::Frame;
pub(crate) use guards::GuardKey;
pub use heap_state::{Config, HeapState};
pub(crate) use load::{is_bad, load_fixed, load_mutable};
pub use lock_scan::{LockScan, Scanned};
pub(crate) use solo::{Hand, LockKind, NoSolo};
pub(crate) use thread::ThreadBarriers;
pub use walk::{Site, Walker, present_place};
pub use workspace::Workspace;
