//! A garbage collector for safe Rust that moves objects while the program runs, on any number of
//! threads.
//!
//! Derive [`Trace`](macro@Trace) on your types, and join them with [`Gc`] and [`Link`] pointers.
//! Those live inside a [`Heap::scope`], and a [`Root`] carries an object from one scope to the next.
//!
//! ```
//! use chromagc::{Heap, Link, Trace};
//!
//! #[derive(Trace)]
//! struct Node<'gc> {
//!     value: u32,
//!     next: Link<'gc, Self>,
//! }
//!
//! let heap = Heap::new();
//! let root = heap.scope(|s| {
//!     let node = s.alloc(Node { value: 7, next: Link::empty() });
//!     node.next.set(s, node.clone());
//!     s.root(&node)
//! });
//! heap.collect();
//! heap.scope(|s| assert_eq!(root.get(s).next.get().unwrap().value, 7));
//! ```
//!
//! The collector frees nothing under an open scope, so a long one puts its loops in [`Scope::repeat`] and its calls in
//! [`Scope::inner`]. [`HeapBuilder`] chooses the
//! [`Collector`] and lists every option. The [`manual`] has a guide, and a page for each topic.
//!
//! ## Compatibility
//!
//! A program that follows this documentation and the manual keeps working in later versions. Where
//! users gain by a break, `CHANGELOG.md` has the step that upgrades such a program. These are not
//! part of that promise:
//!
//! - Hidden items, which exist for the macros, and the crates that this one is built from.
//! - The text of messages, of `Debug` output and of [`Event::name`], and the names that a
//!   [`Census`] or a [`RootPath`] gives this crate's types.
//! - The numbers that enums cast to, and the order of [`Collector::ALL`] and [`Breakpoint::ALL`].
//! - The layout of types, except where their documentation gives it.
//! - When collections run, and the defaults of the options that tune them.
#![warn(missing_docs, missing_debug_implementations, clippy::missing_errors_doc)]

// Each module is a layer, and imports only those that are declared before it.
mod inner;

mod collections;

mod dynamic;

#[cfg(feature = "serde")]
mod saving;

mod observe;

mod heap;

mod builder;

#[cfg(any(doc, doctest))]
pub mod manual;

pub use builder::HeapBuilder;
pub use chromagc_collectors::{Breakpoint, Collector, ConfigError, Hold};
#[cfg(feature = "inspect")]
pub use chromagc_collectors::{Census, PathStep, RootPath, TypeCount};
pub use chromagc_collectors::{Charge, Resource};
pub use chromagc_core::{
    Admits, Ephemeron, Gc, GcLock, GcReadGuard, GcWriteGuard, Link, Local, OutOfMemory, Pointee,
    Rebrand, Root, Scope, Shared, Shortage, Soft, Static, Stats, Trace, Tracer, ValueRoot, Weak,
};
pub use chromagc_core::{Cause, Event, EventKind, Times, Usage};
pub use chromagc_core::{FinalizationQueue, PhantomQueue, Pinned};
pub use chromagc_core::{GcRef, HeapId, OpenError, WeakRoot};
pub use chromagc_core::{MappedGcReadGuard, MappedGcWriteGuard};
pub use chromagc_derive::Trace;
pub use collections::{ById, GcMap, GcOnce, GcVec, Interner, OpenStack, RootStack, WeakMap};
pub use dynamic::GcFn;
pub use heap::Heap;
#[cfg(feature = "serde")]
pub use {
    chromagc_derive::Save,
    saving::{GraphError, Save, Saved, load, save},
};

#[doc(hidden)]
pub use chromagc_core::derive_support as __derive;
#[doc(hidden)]
pub use dynamic::__coercion;
#[cfg(feature = "serde")]
#[doc(hidden)]
pub use saving::derive_support as __saving;
