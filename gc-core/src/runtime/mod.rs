//! Layer 6: the program's threads and how they stop for a flip, the callbacks into the program, and
//! what a heap reports of itself. [`Core`] owns one of each.

mod core;
mod delivery;
mod destructors;
mod events;
mod home;
mod monitor;
mod out_of_memory;
mod stats;
mod threads;

pub use self::core::Core;
pub use events::{Cause, Event, EventKind, Origin, Sink, Tag, Usage};
pub use home::{HeapId, HeapOwner, Home, OpenError};
pub use monitor::{Monitor, Span};
pub use out_of_memory::OutOfMemory;
pub use stats::{Stats, Times};
pub use threads::{Admission, Condemned, Driver, LateScope, Shift, World};
pub use threads::{Grace, Offer};
pub(crate) use threads::{Mutator, OpenScope, barred_from_heaps};
pub(crate) use threads::{as_guest, as_guest_of};
