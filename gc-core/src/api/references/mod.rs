//! Pointers that do not keep their targets alive, notices of death, and pins.
//!
//! Only old markings decide who has died. A young cycle treats every pointer as strong.

mod pinned;
mod queues;
mod weak;
mod weak_root;

pub use pinned::Pinned;
pub use queues::{FinalizationQueue, PhantomQueue};
pub use weak::{Ephemeron, Soft, Weak};
pub use weak_root::WeakRoot;
