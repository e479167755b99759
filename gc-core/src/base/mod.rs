//! Layer 1: synchronization, the clock and the operating system. Nothing here knows of objects.

pub(crate) mod callback;
mod clock;
pub(crate) mod fences;
pub(crate) mod host;
pub(crate) mod os;
mod prefetch;
pub(crate) mod primitive;
mod sync;
mod thread_set;

pub(crate) use clock::has_passed;
pub use prefetch::prefetch;
pub(crate) use sync::MutexGuard;
pub use sync::{AbortOnPanic, Backoff, Condvar, Mutex};
pub(crate) use thread_set::{Membership, ThreadSet};
