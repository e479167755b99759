#![doc = include_str!("../README.md")]
#![warn(missing_docs)]

mod builder;
mod collections;
mod function;
mod heap;
mod inspect;
mod observe;
mod options;
mod root_stack;
mod trait_object;

pub use builder::HeapBuilder;
pub use chromagc_collectors::{Breakpoint, Collector, ConfigError, Hold};
pub use chromagc_collectors::{Census, PathStep, RootPath, TypeCount};
pub use chromagc_collectors::{Charge, Resource};
pub use chromagc_core::{
    Admits, Ephemeron, Gc, GcLock, GcReadGuard, GcWriteGuard, Link, Local, OutOfMemory, Pointee,
    Rebrand, Root, Scope, Shared, Soft, Stats, Trace, Tracer, ValueRoot, Weak, rebrand_dyn,
};
pub use chromagc_core::{Cause, Event, EventKind, Times, Usage};
pub use chromagc_core::{FinalizationQueue, PhantomQueue, Pinned};
pub use chromagc_derive::Trace;
pub use collections::{ById, GcMap, GcVec, Interner, WeakMap};
pub use function::GcFn;
pub use heap::Heap;
pub use root_stack::{OpenStack, RootStack};

#[doc(hidden)]
pub use chromagc_core::derive_support as __derive;
#[doc(hidden)]
pub use trait_object::__coercion;

#[cfg(doctest)]
#[doc = include_str!("../docs/interpreters.md")]
struct InterpretersPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/references.md")]
struct ReferencesPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/guide.md")]
struct GuidePage;
