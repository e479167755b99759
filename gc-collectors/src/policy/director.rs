//! When to start a concurrent old cycle.

use super::average::Average;
use super::sizing::Occupancy;
use chromagc_core::internal::{Instant, PAGE};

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
    pub last: Occupancy,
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
            last: Occupancy::default(),
        }
    }

    /// Notes the bytes that have become old since the last call.
    pub fn observe(&mut self, grown: usize) {
        self.grown = self.grown.saturating_add(grown);
        let then = std::mem::replace(&mut self.observed, Instant::now());
        self.growth.add(grown as f64 / (self.observed - then).as_secs_f64().max(1e-6));
    }

    /// `footprint` is the old generation's now. Returns what the last cycle left.
    pub fn begin_cycle(&mut self, footprint: usize) -> Occupancy {
        self.cycle_start = (Instant::now(), footprint);
        self.grown = 0;
        self.last
    }

    pub fn end_cycle(&mut self, occupancy: Occupancy) {
        let (since, size) = self.cycle_start;
        self.seconds_per_byte.add(since.elapsed().as_secs_f64() / size.max(16 * PAGE) as f64);
        // Counting what the cycle could not judge would make each cycle start later than the last.
        let footprint = occupancy.footprint.saturating_sub(self.grown).max(occupancy.live);
        self.last = Occupancy { footprint, ..occupancy };
    }

    pub fn cycles(&self) -> u32 {
        self.seconds_per_byte.samples()
    }

    /// [`Occupancy::trigger`] with room for a cycle to run, and for `young` bytes of young objects.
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
