//! Whether the threads that a cycle waits for only lack a core.
//!
//! Waiting for a scope that sleeps gains nothing. But with more busy threads than cores, most are preempted
//! inside a scope or a shift, and the others fill the heap until each has had its turn. So a thread *gives way*: it
//! yields between two scopes, and if that takes a while, some other thread wanted its core.

use super::room::PATIENCE;
use super::rules::Action;
use super::snapshot::{Facts, Snapshot};
use std::time::Duration;

/// A heap may be this much larger than its live data explains, so that a busy server's threads keep their cores.
const SLACK: usize = 96 << 20;
/// Cores are short if one thread's has been taken so many times in a row, and then count as that for so long.
const TAKEN_IN_A_ROW: u32 = 2;
const SHORT_FOR: Duration = Duration::from_millis(100);
/// When a thread has found its core unwanted, none gives way until this much more has been allocated.
const SPARE_FOR: u64 = 8 << 20;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cores {
    short_until: Duration,
    /// In bytes allocated.
    spare_until: u64,
}

impl Cores {
    pub fn are_short(&self, heap: &Snapshot) -> bool {
        heap.now < self.short_until
    }

    /// The asker is about to give way, once more.
    pub fn note_giving_way(&mut self, heap: &Snapshot) {
        if heap.visit.ways_given >= TAKEN_IN_A_ROW {
            self.short_until = heap.now + SHORT_FOR;
        }
    }

    /// The asker runs on.
    pub fn note_running(&mut self, heap: &Snapshot) {
        if heap.visit.ways_given > 0 && !heap.visit.may_give_way {
            self.spare_until = heap.memory.allocated + SPARE_FOR;
        }
    }
}

/// It goes by the heap's size and not by a runway, since each of a row of slow cycles has a new one.
pub(super) fn give_way(Facts { heap, goals, history }: Facts) -> Option<Action> {
    let asked_for = match heap.traits.sizes_itself {
        true => 0,
        false if goals.overlapping || !heap.traits.generational => goals.old_at,
        false => goals.old_at.saturating_add(goals.eden),
    };
    let usual =
        asked_for.max(goals.last.live.saturating_mul(2)).saturating_mul(2).saturating_add(SLACK);
    let cores = &history.cores;
    // With no workers and no late scope, it is these very threads that the cycle waits for.
    let is_due = heap.is_busy()
        && (heap.has_workers || !heap.held_up.is_zero())
        && heap.memory.footprint() > usual
        && heap.held_up <= PATIENCE
        && heap.visit.may_give_way
        && (cores.are_short(heap) || heap.memory.allocated >= cores.spare_until);
    is_due.then_some(Action::GiveWay)
}
