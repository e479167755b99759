//! A clock for a host that has none. It counts work, at about the rate at which a desktop does it.
//!
//! Every loop that has a deadline reads the clock after each small piece of its work. So a reading counts as such
//! a piece, and a slice ends after a bounded number of them. Allocation, larger pieces and waits count themselves.

use std::ops::{Add, Sub};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// Tracing takes about this long from one reading to the next.
const READING: Duration = Duration::from_micros(1);

static NANOSECONDS: AtomicU64 = AtomicU64::new(0);

/// Says that work has been done which takes about this long.
pub fn count_work(time: Duration) {
    NANOSECONDS.fetch_add(time.as_nanos() as u64, Relaxed);
}

/// As std's, for as much as the collector uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instant(Duration);

impl Instant {
    pub fn now() -> Self {
        count_work(READING);
        Self(Duration::from_nanos(NANOSECONDS.load(Relaxed)))
    }

    pub fn elapsed(&self) -> Duration {
        Self::now() - *self
    }

    pub fn checked_add(&self, time: Duration) -> Option<Self> {
        self.0.checked_add(time).map(Self)
    }

    pub fn checked_duration_since(&self, earlier: Self) -> Option<Duration> {
        self.0.checked_sub(earlier.0)
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    fn add(self, time: Duration) -> Self {
        Self(self.0 + time)
    }
}

impl Sub<Duration> for Instant {
    type Output = Self;

    fn sub(self, time: Duration) -> Self {
        Self(self.0.saturating_sub(time))
    }
}

impl Sub for Instant {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        self.0.saturating_sub(earlier.0)
    }
}
