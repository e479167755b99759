//! The slow paths of the barriers, and the ways of moving an object that they share with the
//! collectors.

mod evacuate;
mod forwarding;
mod load;
mod lock_scan;
mod store;
mod workspace;

pub use evacuate::Evacuated;
pub use forwarding::{Claim, Forwarding};
pub(crate) use load::{MASK, load_fixed, load_mutable};
pub use lock_scan::LockScan;
pub(crate) use store::{prepare_for_write, store};
pub use workspace::Workspace;
