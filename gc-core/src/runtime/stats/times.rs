//! The distribution of some durations.

use crate::base::Mutex;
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

/// Times are rounded up to this many significant bits, which bounds the number of different ones.
const PRECISION: u32 = 5;

#[derive(Default)]
struct Recorded {
    /// How often each rounded number of nanoseconds has come, the least first.
    counts: Vec<(u64, u64)>,
    total: Duration,
    max: Duration,
}

#[derive(Default)]
pub(super) struct Timings(Mutex<Recorded>);

impl Timings {
    pub(super) fn record(&self, time: Duration) {
        let Recorded { counts, total, max } = &mut *self.0.lock();
        let nanos = time.as_nanos() as u64;
        let low_bits = u64::MAX.unbounded_shr(nanos.leading_zeros() + PRECISION);
        match counts.binary_search_by_key(&(nanos | low_bits), |&(rounded, _)| rounded) {
            Ok(place) => counts[place].1 += 1,
            Err(place) => counts.insert(place, (nanos | low_bits, 1)),
        }
        (*total, *max) = (*total + time, time.max(*max));
    }

    pub(super) fn reset(&self) {
        *self.0.lock() = Recorded::default();
    }

    /// The times, and the longest.
    pub(super) fn read(&self) -> (Times, Duration) {
        let Recorded { counts, total, max } = &*self.0.lock();
        let count: u64 = counts.iter().map(|(_, times)| times).sum();
        let [p50, p90, p99, p999] = [500, 900, 990, 999].map(|per_mille| {
            let (rank, mut seen) = ((count * per_mille).div_ceil(1000), 0);
            let reached = counts.iter().find(|&(_, times)| {
                seen += times;
                seen >= rank
            });
            Duration::from_nanos(reached.map_or(0, |&(nanos, _)| nanos)).min(*max)
        });
        (Times { count, total: *total, p50, p90, p99, p999 }, *max)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_never_low_and_at_most_seven_percent_high() {
        for unit in [1, 37, 1_000_003].map(Duration::from_nanos) {
            let timings = Timings::default();
            (1..=1000).rev().for_each(|number| timings.record(unit * number));
            let (Times { count, p50, p90, p99, p999, .. }, max) = timings.read();
            assert_eq!((count, max), (1000, unit * 1000));
            for (found, exact) in [(p50, 500), (p90, 900), (p99, 990), (p999, 999)] {
                assert!((unit * exact..=unit * exact * 107 / 100).contains(&found), "{found:?}");
            }
        }
        assert_eq!(Timings::default().read(), Default::default());
    }
}
