//! What a heap counts about itself.

mod rates;
mod times;

pub use times::Times;

use crate::base::Instant;
use crate::memory::Ledger;
use rates::Rates;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;
use times::Timings;

/// A heap's figures at one moment.
///
/// ```
/// let heap = chromagc::Heap::new();
/// heap.collect();
/// assert!(heap.stats().collections > 0);
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stats {
    /// Bytes of the heap that hold objects not yet found dead, or that threads are allocating from.
    pub used_bytes: usize,
    /// The part of `used_bytes` in the young generation, or 0 if the collector has none.
    pub young_bytes: usize,
    /// The rest of `used_bytes`.
    pub old_bytes: usize,
    /// The size of the objects that survived the last young collection and stayed young.
    pub survivor_bytes: usize,
    /// How many bytes may be allocated between young collections now, if the collector has them.
    pub eden_target: Option<usize>,
    /// Bytes that the heap has from the operating system.
    pub committed_bytes: usize,
    /// Bytes that objects own outside the heap, as last measured, with what `malloc` takes beside them.
    /// Dead objects count until their destructors have run.
    pub owned_bytes: usize,
    /// Bytes of the library's own tables: of roots, ids, finalizers, weak pointers and moved objects.
    pub table_bytes: usize,
    /// All the memory that threads have taken to allocate from, and that new objects have owned.
    /// What a thread reuses at the end of a scope counts once.
    pub allocated_bytes: u64,
    /// The growth of `allocated_bytes` in a second, over the last few.
    pub allocation_rate: f64,
    /// The size of all the young objects that have become old.
    pub promoted_bytes: u64,
    /// The growth of `promoted_bytes` in a second, over the last few.
    pub promotion_rate: f64,
    /// The size of all the objects that have been moved.
    pub moved_bytes: u64,
    /// Bytes of the heap that collections have freed.
    pub freed_bytes: u64,
    /// Finished collections of every kind.
    pub collections: u64,
    /// Those of them that were of the young generation.
    pub young_collections: u64,
    /// The longest that any thread was held up by the collector, allocation stalls included.
    pub max_pause: Duration,
    /// The longest that all threads were stopped at once: for a change of phase, or for a whole
    /// stop-the-world collection.
    pub max_flip: Duration,
    /// The longest that a thread waited for memory before it entered a scope.
    pub max_stall: Duration,
    /// The longest slice of the collector's work that a thread did because it was allocating.
    pub max_assist: Duration,
    /// The times that all threads were stopped. The longest is `max_flip`.
    pub pauses: Times,
    /// The times that a thread waited for memory. The longest is `max_stall`.
    pub stalls: Times,
    /// The time since the heap was made.
    pub uptime: Duration,
    /// Events that no listener got, because thousands were waiting for a slow one.
    pub lost_events: u64,
}

#[derive(Default)]
struct Maximum(AtomicU64);

impl Maximum {
    fn record(&self, time: Duration) {
        let nanos = time.as_nanos() as u64;
        if nanos > self.0.load(Relaxed) {
            self.0.fetch_max(nanos, Relaxed);
        }
    }

    fn get(&self) -> Duration {
        Duration::from_nanos(self.0.load(Relaxed))
    }
}

/// What young collections have done so far.
#[derive(Clone, Copy)]
pub(crate) struct Promotion {
    collections: u64,
    promoted: u64,
    survivors: usize,
}

impl Promotion {
    /// The bytes promoted since then, and those that a young collection has left young.
    pub(crate) fn since(self, then: Self) -> (usize, usize) {
        let survivors = if self.collections == then.collections { 0 } else { self.survivors };
        ((self.promoted - then.promoted) as usize, survivors)
    }
}

#[derive(Default)]
pub struct Counters {
    rates: Rates,
    promoted: AtomicU64,
    survivors: AtomicUsize,
    freed: AtomicU64,
    collections: AtomicU64,
    young_collections: AtomicU64,
    flip_nanos: AtomicU64,
    pause: Maximum,
    flip: Timings,
    stall: Timings,
    assist: Maximum,
}

impl Counters {
    /// Called before the bytes can be allocated again, so that the count never lags behind them.
    pub fn count_freed(&self, bytes: usize) {
        self.freed.fetch_add(bytes as u64, Relaxed);
    }

    pub fn count_collection(&self, young: bool) {
        self.young_collections.fetch_add(young.into(), Relaxed);
        self.collections.fetch_add(1, Relaxed);
    }

    /// Counts the survivors of a young collection: those that became old, and the rest.
    pub fn count_survivors(&self, promoted: usize, young: usize) {
        self.promoted.fetch_add(promoted as u64, Relaxed);
        self.survivors.store(young, Relaxed);
    }

    pub(crate) fn promotion(&self) -> Promotion {
        Promotion {
            collections: self.young_collections.load(Relaxed),
            promoted: self.promoted.load(Relaxed),
            survivors: self.survivors.load(Relaxed),
        }
    }

    pub fn collections(&self) -> u64 {
        self.collections.load(Relaxed)
    }

    pub(crate) fn uptime_at(&self, moment: Instant) -> Duration {
        moment - self.rates.origin
    }

    pub(crate) fn held_up(&self, time: Duration) {
        self.pause.record(time);
    }

    pub(crate) fn flipped(&self, time: Duration) {
        self.flip_nanos.fetch_add(time.as_nanos() as u64, Relaxed);
        self.flip.record(time);
        self.held_up(time);
    }

    /// The time of all flips so far.
    pub fn flip_time(&self) -> Duration {
        Duration::from_nanos(self.flip_nanos.load(Relaxed))
    }

    pub fn stalled(&self, time: Duration) {
        self.stall.record(time);
    }

    pub fn assisted(&self, time: Duration) {
        self.assist.record(time);
    }

    pub fn reset_maxima(&self) {
        [&self.pause, &self.assist].iter().for_each(|max| max.0.store(0, Relaxed));
        self.flip.reset();
        self.stall.reset();
    }

    /// Bytes allocated and bytes promoted in a second. Each call keeps later ones recent.
    pub(super) fn measure_rates(&self, ledger: &Ledger) -> [f64; 2] {
        self.rates.measure(|| [ledger.allocated(), self.promoted.load(Relaxed)])
    }

    /// The figures that are totals or times.
    pub(super) fn read(&self, ledger: &Ledger) -> Stats {
        let [allocation_rate, promotion_rate] = self.measure_rates(ledger);
        let (pauses, max_flip) = self.flip.read();
        let (stalls, max_stall) = self.stall.read();
        Stats {
            survivor_bytes: self.survivors.load(Relaxed),
            table_bytes: ledger.balance().tables,
            allocated_bytes: ledger.allocated(),
            allocation_rate,
            promoted_bytes: self.promoted.load(Relaxed),
            promotion_rate,
            moved_bytes: ledger.moved(),
            freed_bytes: self.freed.load(Relaxed),
            collections: self.collections.load(Relaxed),
            young_collections: self.young_collections.load(Relaxed),
            max_pause: self.pause.get(),
            max_flip,
            max_stall,
            max_assist: self.assist.get(),
            pauses,
            stalls,
            uptime: self.rates.origin.elapsed(),
            ..Stats::default()
        }
    }
}
