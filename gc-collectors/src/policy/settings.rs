//! What the user has asked for, and the defaults for the rest.

use super::constraints::{Constraints, Movement, Pretenuring};
use super::pacing::Traits;
use chromagc_core::internal::{
    Config, HAS_THREADS, Judge, MAX_AGE, MAX_SMALL, PAGE, Views, cores, memory_limit,
};
use std::time::Duration;

const MIB: usize = 1 << 20;

/// The options of one heap, as the builder's methods of the same names describe them. The builder
/// checks them before a heap is made.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub max_heap: Option<usize>,
    pub verify: bool,
    pub stress: u32,
    pub gc_threads: Option<usize>,
    pub multi_mapping: bool,
    pub min_heap: Option<usize>,
    pub young_size: Option<usize>,
    pub new_ratio: Option<u32>,
    pub survivor_ratio: Option<u32>,
    pub max_tenuring_threshold: Option<u32>,
    pub target_survivor_ratio: Option<u32>,
    pub pretenure_size: Option<usize>,
    pub parallel_threads: Option<usize>,
    pub concurrent_threads: Option<usize>,
    pub pause_goal: Option<Duration>,
    pub gc_time_ratio: Option<u32>,
    pub initiating_occupancy: Option<u32>,
    pub full_collections_before_compaction: Option<u32>,
    pub region_size: Option<usize>,
    pub min_young_percent: Option<u32>,
    pub max_young_percent: Option<u32>,
    pub initiating_occupancy_only: Option<bool>,
    pub compact_at_full_collection: Option<bool>,
    pub handle_promotion_failure: Option<bool>,
    pub parallel_old: Option<bool>,
    pub adaptive_sizes: Option<bool>,
    /// `parallel` was chosen as ParNew, for which the last two are off by default.
    pub par_new: bool,
}

/// Whether `typed` is `canonical`, but for case, `-` and `_`.
pub fn same_name(canonical: &str, typed: &str) -> bool {
    let letters = |name: &str| name.replace(['-', '_'], "").to_ascii_lowercase();
    letters(canonical) == letters(typed)
}

impl Settings {
    pub const SMALLEST_LIMIT: usize = 8 * MIB;
    /// A scope may overdraw the heap to twice its limit, which leaves half of 32 bits for the rest of the program.
    pub const LARGEST_LIMIT: usize = 1 << if usize::BITS == 64 { 44 } else { 30 };

    /// `max_heap`, or its default.
    pub fn limit(&self) -> usize {
        let quarter = || memory_limit().map_or(1024 * MIB, |bytes| bytes / 4);
        self.max_heap.unwrap_or_else(|| quarter().clamp(Self::SMALLEST_LIMIT, Self::LARGEST_LIMIT))
    }

    /// The size that the heap reaches before its old objects are collected.
    pub(crate) fn floor(&self) -> usize {
        self.min_heap.unwrap_or(24 * MIB).min(self.limit())
    }

    /// What the core must do for this collector.
    pub(crate) fn config(
        &self,
        collector: &Constraints,
        local: bool,
        judge: Option<Box<Judge>>,
    ) -> Config {
        Config {
            max_heap: self.limit(),
            generational: collector.is_generational(),
            heals: collector.movement == Movement::Concurrent,
            views: if self.multi_mapping { Views::OneForEachColor } else { Views::One },
            pretenure_size: match collector.pretenuring {
                Pretenuring::None => usize::MAX,
                Pretenuring::BySize => self.pretenure_size.unwrap_or(MAX_SMALL + 1),
                Pretenuring::ByRegion => self.region() / 2,
            },
            judge,
            local,
            verify: self.verify,
            stress: self.stress,
            callback_threads: self.has_callback_threads(collector, local),
        }
    }

    fn has_callback_threads(&self, collector: &Constraints, local: bool) -> bool {
        HAS_THREADS && collector.callback_threads && !local && self.gc_threads != Some(0)
    }

    /// Whether a thread of the pool may look at the heap from time to time, and collect it.
    pub(crate) fn has_timer(&self, collector: &Constraints, local: bool) -> bool {
        match collector.marks_concurrently {
            true => self.background_threads(collector) > 0,
            false => self.has_callback_threads(collector, local),
        }
    }

    /// What the pacing policy must know.
    pub(crate) fn traits(&self, collector: &Constraints) -> Traits {
        Traits {
            frees: collector.frees,
            generational: collector.is_generational(),
            compacts: collector.movement != Movement::Never && self.may_compact(),
            marks_concurrently: collector.marks_concurrently,
            falls_back: collector.falls_back,
            sizes_itself: self.min_heap.is_none()
                && self.young_size.is_none()
                && self.young_percent().is_none(),
        }
    }

    /// The threads that work in a pause, the paused one included.
    pub(crate) fn pause_threads(&self, collector: &Constraints) -> usize {
        if !collector.shares_pauses || !HAS_THREADS {
            return 1;
        }
        let usual = || cores().min(8) + cores().saturating_sub(8) * 5 / 8;
        self.parallel_threads.or(self.gc_threads).unwrap_or_else(usual).max(1)
    }

    /// The threads that work beside the program.
    pub(crate) fn background_threads(&self, collector: &Constraints) -> usize {
        if !collector.marks_concurrently || !HAS_THREADS {
            return 0;
        }
        self.concurrent_threads.or(self.gc_threads).unwrap_or_else(|| cores().div_ceil(4))
    }

    pub(crate) fn old_per_young(&self) -> usize {
        (self.new_ratio.unwrap_or(2) as usize).min(usize::MAX - 1)
    }

    /// Either bound on the young generation's part of the heap, if there is one.
    pub fn young_percent(&self) -> Option<u32> {
        self.max_young_percent.or(self.min_young_percent)
    }

    /// The ratio of the young generation to the old one, before a pause goal has had its say.
    pub(crate) fn young_to_old(&self) -> (usize, usize) {
        let above_usual = self.min_young_percent.filter(|&percent| percent > 100 / 3);
        match self.max_young_percent.or(above_usual) {
            Some(percent) => (percent as usize, 100 - percent as usize),
            None => (1, self.old_per_young()),
        }
    }

    pub fn may_compact(&self) -> bool {
        self.compact_at_full_collection.unwrap_or(true)
    }

    /// Whether a young cycle needs room in the old generation for all that is young.
    pub(crate) fn guarantees_promotion(&self) -> bool {
        self.handle_promotion_failure == Some(false)
    }

    pub(crate) fn shares_full_pauses(&self) -> bool {
        self.parallel_old.unwrap_or(!self.par_new)
    }

    /// Whether the pause goal and the throughput goal count.
    pub fn follows_goals(&self) -> bool {
        self.adaptive_sizes.unwrap_or(!self.par_new)
    }

    pub(crate) fn oldest_age(&self) -> u8 {
        self.max_tenuring_threshold.map_or(MAX_AGE, |age| age as u8)
    }

    pub(crate) fn region(&self) -> usize {
        let usual = || (1 << (self.limit() / 2048).ilog2()).clamp(4 * PAGE, 32 * MIB);
        self.region_size.unwrap_or_else(usual)
    }
}
