//! The pointers, barriers, scopes and pages of chromagc. Depend on `chromagc` instead: what this
//! crate offers beyond that one's exports may change at any time.
//!
//! Each folder is a layer, and imports only those that are declared before it.

#[cfg(not(all(target_has_atomic = "64", any(unix, windows, target_family = "wasm"))))]
compile_error!(
    "chromagc needs Unix, Windows or WebAssembly, with 64-bit atomics: a pointer is such a word"
);

mod base;

mod object;

mod memory;

mod phase;

mod barrier;

mod runtime;

mod api;

#[doc(hidden)]
pub use api::derive_support;
pub use api::{Admits, Local, Scope, Shared, Static};
pub use api::{Ephemeron, FinalizationQueue, PhantomQueue, Pinned, Soft, Weak, WeakRoot};
pub use api::{Gc, GcLock, GcReadGuard, GcRef, GcWriteGuard, Link, Root, ValueRoot};
pub use api::{MappedGcReadGuard, MappedGcWriteGuard};
pub use memory::Shortage;
pub use object::{Pointee, Rebrand, Trace, Tracer};
pub use runtime::{Cause, Event, EventKind, HeapId, OpenError, OutOfMemory, Stats, Times, Usage};

/// What the collectors are built from.
#[doc(hidden)]
pub mod internal {
    pub use crate::api::open_scope;
    pub use crate::barrier::{Access, Config, HeapState, LockScan, Scanned, Workspace};
    pub use crate::barrier::{Site, Walker, present_place};
    pub use crate::base::host::{
        HAS_THREADS, cores, is_exiting, memory_limit, resident_bytes, run_in_background,
        trim_allocator,
    };
    #[cfg(loom)]
    pub use crate::base::primitive::model;
    pub use crate::base::{AbortOnPanic, Backoff, Condvar, Instant, Mutex, count_work, prefetch};
    pub use crate::memory::{Appeal, Balance, Judge, Numbering, ObjectSet, ObjectStack, Verdict};
    pub use crate::memory::{Claim, Forwarding, Graveyard, Ledger, Space, Table, Views};
    pub use crate::memory::{Flag, MAX_SMALL, PAGE, Page, move_object, sum_owned};
    pub use crate::object::{
        ADDRESS_BITS, Address, Colors, GoodWord, MAX_AGE, MAX_INLINE, Object, Word,
    };
    pub use crate::object::{Listing, OpenSlot, Part, PartKind, Slot, SlotState, Visit, WorkItem};
    pub use crate::phase::{Batch, Charge, Epoch, Evacuation, Marking, Phase, Queue, Tenuring};
    pub use crate::phase::{FinalInbox, Progress, QueueId, Subject, WatchList};
    pub use crate::phase::{Grip, Reference, RootBlock, RootTable, Strength, Watch};
    pub use crate::runtime::{Admission, Condemned, Core, Driver, LateScope, Shift, World};
    pub use crate::runtime::{Grace, HeapOwner, Offer};
    pub use crate::runtime::{Monitor, Origin, Sink, Span, Tag};
}
