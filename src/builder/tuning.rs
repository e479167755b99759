//! The options that tune a collector.

use crate::builder::HeapBuilder;
use std::time::Duration;

/// Tuning. The [table of options](#tuning) has the ranges, the defaults, and the collectors that
/// take each.
impl HeapBuilder {
    /// The size that the heap may reach before its old objects are collected, however little is
    /// live. No memory is taken until it is needed.
    pub fn min_heap(mut self, bytes: usize) -> Self {
        self.settings.min_heap = Some(bytes);
        self
    }

    /// Fixes the size of the young generation, survivor spaces included.
    pub fn young_size(mut self, bytes: usize) -> Self {
        self.settings.young_size = Some(bytes);
        self
    }

    /// How many times larger the old generation is than the young one.
    pub fn new_ratio(mut self, ratio: u32) -> Self {
        self.settings.new_ratio = Some(ratio);
        self
    }

    /// How many times larger eden is than each of the two survivor spaces.
    pub fn survivor_ratio(mut self, ratio: u32) -> Self {
        self.settings.survivor_ratio = Some(ratio);
        self
    }

    /// How many young collections an object can survive and stay young. The next one promotes it.
    /// With 16, age alone never does.
    pub fn max_tenuring_threshold(mut self, age: u32) -> Self {
        self.settings.max_tenuring_threshold = Some(age);
        self
    }

    /// How full a survivor space may be before objects are promoted at a lower age.
    pub fn target_survivor_ratio(mut self, percent: u32) -> Self {
        self.settings.target_survivor_ratio = Some(percent);
        self
    }

    /// Objects of this size and above, header included, are allocated in the old generation.
    pub fn pretenure_size(mut self, bytes: usize) -> Self {
        self.settings.pretenure_size = Some(bytes);
        self
    }

    /// The most threads that work in a pause, the paused one included.
    pub fn parallel_threads(mut self, threads: usize) -> Self {
        self.settings.parallel_threads = Some(threads);
        self
    }

    /// How many threads collect while the program runs. With 0, the program's own threads do that
    /// work between scopes.
    pub fn concurrent_threads(mut self, threads: usize) -> Self {
        self.settings.concurrent_threads = Some(threads);
        self
    }

    /// How long a pause should take at most. The collector sizes its work to it, but cuts no pause
    /// short.
    pub fn pause_goal(mut self, goal: Duration) -> Self {
        self.settings.pause_goal = Some(goal);
        self
    }

    /// The throughput goal: generations grow until the program runs this many times longer than
    /// it is paused. To [`G1`](crate::Collector::G1), 0 means 12, as it does in HotSpot.
    pub fn gc_time_ratio(mut self, ratio: u32) -> Self {
        self.settings.gc_time_ratio = Some(ratio);
        self
    }

    /// The occupancy at which concurrent marking starts: of the old generation for
    /// [`Cms`](crate::Collector::Cms), of the heap for [`G1`](crate::Collector::G1). It is measured
    /// against the present size, not the limit.
    pub fn initiating_occupancy(mut self, percent: u32) -> Self {
        self.settings.initiating_occupancy = Some(percent);
        self
    }

    /// Starts marking at the [`initiating_occupancy`](Self::initiating_occupancy) even if the forecast is
    /// that memory will run out before the cycle ends.
    pub fn initiating_occupancy_only(mut self, on: bool) -> Self {
        self.settings.initiating_occupancy_only = Some(on);
        self
    }

    /// Whether full pauses may compact. If not, an old object never moves, and a large one can fail to fit
    /// in a heap whose room is scattered.
    pub fn compact_at_full_collection(mut self, on: bool) -> Self {
        self.settings.compact_at_full_collection = Some(on);
        self
    }

    /// How many full pauses only sweep before one compacts. [`Heap::collect`](crate::Heap::collect)
    /// compacts without waiting for that.
    pub fn full_collections_before_compaction(mut self, count: u32) -> Self {
        self.settings.full_collections_before_compaction = Some(count);
        self
    }

    /// The unit in which old objects are evacuated. An object of half this size is humongous: it
    /// is allocated in the old generation.
    pub fn region_size(mut self, bytes: usize) -> Self {
        self.settings.region_size = Some(bytes);
        self
    }

    /// The part of the heap's present size that the young generation keeps, even if pauses then miss
    /// their goal.
    pub fn min_young_percent(mut self, percent: u32) -> Self {
        self.settings.min_young_percent = Some(percent);
        self
    }

    /// The part of the heap's present size that the young generation has while pauses meet their goal.
    pub fn max_young_percent(mut self, percent: u32) -> Self {
        self.settings.max_young_percent = Some(percent);
        self
    }

    /// Whether a young pause may risk a failed promotion. If not, it is a full pause unless the old
    /// generation has room for all that is young, live or dead.
    pub fn handle_promotion_failure(mut self, on: bool) -> Self {
        self.settings.handle_promotion_failure = Some(on);
        self
    }

    /// Whether threads share full pauses as they do young ones. If not, the old generation is Serial Old.
    pub fn parallel_old(mut self, on: bool) -> Self {
        self.settings.parallel_old = Some(on);
        self
    }

    /// Whether the generations are sized for the pause goal and the throughput goal. If not, they are
    /// sized as [`Serial`](crate::Collector::Serial)'s are, which makes the young one ParNew.
    pub fn adaptive_sizes(mut self, on: bool) -> Self {
        self.settings.adaptive_sizes = Some(on);
        self
    }
}
