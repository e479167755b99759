//! How big a heap may grow. It is sized to its live set, not to its limit.

use super::settings::Settings;
use chromagc_core::Cause;
use chromagc_core::internal::PAGE;

/// The old generation grows to this many times its live size before it is collected again.
pub(crate) const GROWTH: f64 = 2.0;

/// The kinds of cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Young,
    /// The collector's usual way to collect old objects.
    Old,
    /// Frees all that was unreachable when it began.
    Full,
}

/// The sizes that a collector aims for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Goals {
    /// A young cycle starts when this much has been allocated since the last.
    pub eden: usize,
    /// An old cycle starts when the old generation is this big.
    pub old_at: usize,
    /// What they are based on.
    pub last: Occupancy,
    /// Overlapping scopes leave no flip to be had. So the heap counts as one generation, and a young cycle
    /// only tries whether that is still so.
    pub overlapping: bool,
}

impl Goals {
    pub fn new(eden: usize, old_at: usize, last: Occupancy) -> Self {
        Self { eden, old_at, last, overlapping: false }
    }

    pub fn old_only(old_at: usize, last: Occupancy) -> Self {
        Self::new(usize::MAX, old_at, last)
    }
}

/// The old generation just after a collection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Occupancy {
    /// What the program can reach, with what that owns, and the tables. The heap is sized by it.
    pub live: usize,
    /// The objects that marking kept, with what they own. Those that go to finalizers are among them.
    pub kept: usize,
    pub footprint: usize,
}

impl Occupancy {
    /// The usual goal for the next collection.
    pub fn goal(self, floor: usize) -> usize {
        ((self.live as f64 * GROWTH) as usize).max(floor)
    }

    /// The size at which the next collection is due: `goal`, or less if that would leave no
    /// `margin` below the limit. However full the heap is, it may fill a page first: one counts whole as soon as it is begun.
    pub fn trigger(self, limit: usize, goal: usize, margin: usize) -> usize {
        let room = limit.saturating_sub(self.footprint).min(self.footprint);
        goal.min(limit.saturating_sub(margin)).max(self.footprint + (room / 3).max(2 * PAGE))
    }

    /// Whether memory is short enough for the next marking to clear soft pointers.
    pub fn clears_soft(self, cause: Cause, limit: usize) -> bool {
        matches!(cause, Cause::Stall | Cause::ConcurrentModeFailure) || self.live > limit / 4 * 3
    }
}

/// The size of a heap that is always collected as a whole, in a pause.
pub(crate) struct OneGeneration {
    floor: usize,
    pub limit: usize,
    pub last: Occupancy,
}

impl OneGeneration {
    pub fn new(settings: &Settings) -> Self {
        Self { floor: settings.floor(), limit: settings.limit(), last: Occupancy::default() }
    }

    /// `reserve` is what the collection itself needs free.
    pub fn goals(&self, reserve: usize) -> Goals {
        let (goal, margin) = (self.last.goal(self.floor), reserve.max(self.limit / 8));
        Goals::old_only(self.last.trigger(self.limit, goal, margin), self.last)
    }
}
