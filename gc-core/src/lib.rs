//! The pointers, barriers, scopes and pages of chromagc. Depend on `chromagc` instead: what this
//! crate offers beyond that one's exports may change at any time.

#[cfg(not(all(target_pointer_width = "64", any(unix, windows))))]
compile_error!("chromagc needs a 64-bit Unix or Windows target: a pointer holds 16 bits of color");

mod barrier;
mod batch;
mod callback;
mod color;
mod delivery;
#[doc(hidden)]
pub mod derive_support;
mod destructors;
mod events;
mod grave;
mod heap;
mod host;
mod impls;
mod kind;
mod memory;
mod object;
mod out_of_memory;
mod phase;
mod pointers;
mod primitive;
mod references;
mod scope;
mod slot;
mod stats;
mod sync;
mod thread_set;
mod threads;
mod trace;
mod tracer;
mod type_info;

pub use events::{Cause, Event, EventKind, Usage};
pub use kind::{Admits, Local, Shared};
pub use out_of_memory::OutOfMemory;
pub use pointers::{Gc, GcLock, GcReadGuard, GcWriteGuard, Link, Root, ValueRoot};
pub use references::{Ephemeron, FinalizationQueue, PhantomQueue, Pinned, Soft, Weak};
pub use scope::Scope;
pub use stats::{Stats, Times};
pub use trace::{Pointee, Rebrand, Trace};
pub use tracer::Tracer;

use heap::{Config, Core};

/// What the collectors are built from.
#[doc(hidden)]
pub mod internal {
    pub use crate::barrier::{Claim, Evacuated, Forwarding, LockScan, Workspace};
    pub use crate::batch::{Batch, Queue};
    pub use crate::color::*;
    pub use crate::events::{Sink, Span, Tag};
    pub use crate::grave::Graveyard;
    pub use crate::heap::{Config, Core};
    pub use crate::host::{cores, memory_limit, run_in_background};
    pub use crate::memory::{Flag, MAX_SMALL, PAGE, Page, Space};
    pub use crate::object::{MAX_AGE, Object, prefetch};
    pub use crate::phase::{Evacuation, Marking, Phase};
    pub use crate::pointers::{RawRoot, RootBlock};
    #[cfg(loom)]
    pub use crate::primitive::model;
    pub use crate::references::{Grip, Reference, Strength, Watch};
    pub use crate::slot::{OpenSlot, Slot};
    pub use crate::sync::{AbortOnPanic, Backoff, Condvar, Mutex};
    pub use crate::threads::{Condemned, Driver, LateScope, Shift, World};
    pub use crate::tracer::{Goal, Listing, Part, PartKind};
    pub use crate::type_info::MAX_INLINE;
}
