//! The distribution of some durations.

use crate::base::Mutex;
use hdrhistogram::Histogram;
use std::time::Duration;

/// How long some waits took. A percentile is at most 7% too high, and is zero if there were none.
///
/// ```
/// let heap = chromagc::Heap::new();
/// heap.collect();
/// let pauses = heap.stats().pauses;
/// assert!(pauses.count > 0 && pauses.p50 <= pauses.p99);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Times {
    /// How many there were.
    pub count: u64,
    /// Their sum.
    pub total: Duration,
    /// Half of them took no longer.
    pub p50: Duration,
    /// 90% of them took no longer.
    pub p90: Duration,
    /// 99% of them took no longer.
    pub p99: Duration,
    /// 99.9% of them took no longer.
    pub p999: Duration,
}

struct Recorded {
    nanos: Histogram<u64>,
    total: Duration,
    max: Duration,
}

#[derive(Default)]
pub(super) struct Timings(Mutex<Option<Recorded>>);

impl Timings {
    pub(super) fn record(&self, time: Duration) {
        let mut recorded = self.0.lock();
        let Recorded { nanos, total, max } = recorded.get_or_insert_with(|| Recorded {
            nanos: Histogram::new_with_max(1 << 42, 1).expect("the bounds are valid"),
            total: Duration::ZERO,
            max: Duration::ZERO,
        });
        nanos.saturating_record(time.as_nanos() as u64);
        (*total, *max) = (*total + time, time.max(*max));
    }

    pub(super) fn reset(&self) {
        *self.0.lock() = None;
    }

    /// The times, and the longest.
    pub(super) fn read(&self) -> (Times, Duration) {
        let Some(Recorded { nanos, total, max }) = &*self.0.lock() else {
            return Default::default();
        };
        let [p50, p90, p99, p999] = [0.5, 0.9, 0.99, 0.999]
            .map(|part| Duration::from_nanos(nanos.value_at_quantile(part)).min(*max));
        (Times { count: nanos.len(), total: *total, p50, p90, p99, p999 }, *max)
    }
}
