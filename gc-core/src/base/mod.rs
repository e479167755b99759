//! Layer 1: synchronization, the clock and the operating system. Nothing here knows of objects.

pub(crate) mod callback;
mod clock;
pub(crate) mod fences;
mod hints;
pub(crate) mod host;
pub(crate) mod os;
pub(crate) mod primitive;
mod sync;
mod thread_set;

pub(crate) use clock::has_passed;
pub use clock::{Instant, count_work};
pub use hints::prefetch;
pub(crate) use hints::{cold_path, prefetch_if_address};
pub(crate) use sync::MutexGuard;
pub use sync::{AbortOnPanic, Backoff, Condvar, Mutex};
pub(crate) use thread_set::{Membership, ThreadSet};
