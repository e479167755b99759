//! When to collect the old objects. A heap is sized to its live set, not to its limit.

use super::average::Average;
use chromagc_core::internal::{Core, PAGE};
use std::time::Instant;

/// The old generation grows to this many times its live size before it is collected again.
pub(crate) const GROWTH: f64 = 2.0;

/// The old generation just after a collection.
#[derive(Clone, Copy, Default)]
pub(crate) struct Census {
    /// What marking found, owned bytes included.
    pub live: usize,
    pub footprint: usize,
}

impl Census {
    pub fn take(live: usize, core: &Core) -> Self {
        Self { live, footprint: core.space.old_footprint() }
    }

    /// The usual goal for the next collection.
    pub fn goal(self, floor: usize) -> usize {
        ((self.live as f64 * GROWTH) as usize).max(floor)
    }

    /// The size at which the next collection is due: `goal`, or less if that would leave no
    /// `margin` below the limit. There is room to grow however full the heap is.
    pub fn trigger(self, limit: usize, goal: usize, margin: usize) -> usize {
        let room = limit.saturating_sub(self.footprint).min(self.footprint);
        goal.min(limit.saturating_sub(margin)).max(self.footprint + (room / 3).max(PAGE))
    }
}

/// What a cycle is taken to cost before one has been timed.
const FIRST_SECONDS_PER_BYTE: f64 = 4e-9;
/// Standard deviations that a forecast is exceeded by once in a thousand times.
const CAUTION: f64 = 3.29;

/// Starts concurrent old cycles early enough to end before memory does.
pub(crate) struct Director {
    limit: usize,
    /// Of the old generation, in bytes a second.
    growth: Average,
    observed: Instant,
    seconds_per_byte: Average,
    cycle_start: (Instant, usize),
    /// Bytes that have become old since then.
    grown: usize,
    pub last: Census,
}

impl Director {
    pub fn new(limit: usize) -> Self {
        let (now, unknown) = (Instant::now(), Average::default());
        Self {
            limit,
            growth: unknown,
            observed: now,
            seconds_per_byte: unknown,
            cycle_start: (now, 0),
            grown: 0,
            last: Census::default(),
        }
    }

    /// Notes the bytes that have become old since the last call.
    pub fn observe(&mut self, grown: usize) {
        self.grown += grown;
        let then = std::mem::replace(&mut self.observed, Instant::now());
        self.growth.add(grown as f64 / (self.observed - then).as_secs_f64().max(1e-6));
    }

    /// Returns the last census.
    pub fn begin_cycle(&mut self, core: &Core) -> Census {
        (self.cycle_start, self.grown) = ((Instant::now(), core.space.old_footprint()), 0);
        self.last
    }

    pub fn end_cycle(&mut self, census: Census) {
        let (since, size) = self.cycle_start;
        self.seconds_per_byte.add(since.elapsed().as_secs_f64() / size.max(16 * PAGE) as f64);
        // Counting what the cycle could not judge would make each cycle start later than the last.
        let footprint = census.footprint.saturating_sub(self.grown).max(census.live);
        self.last = Census { footprint, ..census };
    }

    pub fn cycles(&self) -> u32 {
        self.seconds_per_byte.samples()
    }

    /// [`Census::trigger`] with room for a cycle to run, and for `young` bytes of young objects.
    pub fn trigger(&self, goal: usize, young: usize) -> usize {
        let cost = if self.cycles() == 0 {
            FIRST_SECONDS_PER_BYTE
        } else {
            self.seconds_per_byte.padded(1.0)
        };
        let size = goal.min(self.limit);
        let during_cycle =
            ((self.growth.padded(CAUTION) * cost * size as f64) as usize).min(size / 4);
        self.last.trigger(self.limit, goal, self.limit / 16 + young + during_cycle)
    }
}
