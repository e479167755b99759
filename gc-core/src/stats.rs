//! What a heap counts about itself.

use crate::Core;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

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
    /// Bytes that the heap has from the operating system.
    pub committed_bytes: usize,
    /// Bytes that objects own outside the heap, as last measured.
    pub owned_bytes: usize,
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

#[derive(Default)]
pub struct Counters {
    moved: AtomicU64,
    freed: AtomicU64,
    collections: AtomicU64,
    young_collections: AtomicU64,
    flip_nanos: AtomicU64,
    pause: Maximum,
    flip: Maximum,
    stall: Maximum,
    assist: Maximum,
}

impl Counters {
    pub fn count_moved(&self, bytes: usize) {
        if bytes > 0 {
            self.moved.fetch_add(bytes as u64, Relaxed);
        }
    }

    pub fn count_collection(&self, young: bool, freed: usize) {
        self.freed.fetch_add(freed as u64, Relaxed);
        self.young_collections.fetch_add(young.into(), Relaxed);
        self.collections.fetch_add(1, Relaxed);
    }

    pub(crate) fn held_up(&self, time: Duration) {
        self.pause.record(time);
    }

    pub(crate) fn flipped(&self, _name: &'static str, time: Duration) {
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
        [&self.pause, &self.flip, &self.stall, &self.assist]
            .iter()
            .for_each(|max| max.0.store(0, Relaxed));
    }
}

impl Core {
    pub fn read_stats(&self) -> Stats {
        let Self { space, stats, .. } = self;
        Stats {
            used_bytes: space.used(),
            committed_bytes: space.committed(),
            owned_bytes: space.owned.total(),
            moved_bytes: stats.moved.load(Relaxed),
            freed_bytes: stats.freed.load(Relaxed),
            collections: stats.collections.load(Relaxed),
            young_collections: stats.young_collections.load(Relaxed),
            max_pause: stats.pause.get(),
            max_flip: stats.flip.get(),
            max_stall: stats.stall.get(),
            max_assist: stats.assist.get(),
        }
    }
}
