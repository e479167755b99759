//! The collector's time, and deadlines.

#[cfg(all(target_family = "wasm", target_os = "unknown"))]
mod work;

use std::time::Duration;

#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
pub use std::time::Instant;
#[cfg(all(target_family = "wasm", target_os = "unknown"))]
pub use work::{Instant, count_work};

/// With no clock there is no other thread to wait for, so the time only counts as spent.
pub(super) fn sleep(time: Duration) {
    match cfg!(all(target_family = "wasm", target_os = "unknown")) {
        true => count_work(time),
        false => super::primitive::sleep(time),
    }
}

/// Says that work has been done which takes about this long. A real clock needs no telling.
#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
#[inline(always)]
pub fn count_work(_: Duration) {}

/// Whether a deadline has come. `None` never does, and costs no look at the clock.
pub(crate) fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}
