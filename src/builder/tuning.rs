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

    /// How many threads work in a pause, the paused one included.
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
    /// it is paused.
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

    /// How many full pauses only sweep before one compacts. [`Heap::collect`](crate::Heap::collect)
    /// always compacts.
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
}
