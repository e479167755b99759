//! Layer 7: the types that programs use, and the impls of `Trace` for other crates' types.

pub mod derive_support;
mod impls;
mod inner;
mod kind;
mod pointers;
mod references;
mod scope;

pub use impls::Static;
pub use kind::{Admits, Local, Shared};
pub use pointers::{Gc, GcLock, GcReadGuard, GcRef, GcWriteGuard, Link, Root, ValueRoot};
pub use pointers::{MappedGcReadGuard, MappedGcWriteGuard};
pub use references::{Ephemeron, FinalizationQueue, PhantomQueue, Pinned, Soft, Weak, WeakRoot};
pub use scope::{Scope, open_scope};
