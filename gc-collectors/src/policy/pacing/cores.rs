//! Whether the scopes that a cycle waits for only lack a core.
//!
//! Waiting for a scope that sleeps gains nothing. But with more busy threads than cores, most are preempted
//! inside a scope, and the others fill the heap until each has had its turn. So a thread *gives way*: it
//! yields between two scopes, and if that takes a while, some other thread wanted its core.

use super::snapshot::Snapshot;
use std::time::Duration;

/// Cores are short if one thread's has been taken so many times in a row, and then count as that for so long.
const TAKEN_IN_A_ROW: u32 = 2;
const SHORT_FOR: Duration = Duration::from_millis(100);
/// When a thread has found its core unwanted, none gives way until this much more has been allocated.
const SPARE_FOR: usize = 8 << 20;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cores {
    short_until: Duration,
    /// In bytes allocated.
    spare_until: usize,
}

impl Cores {
    pub fn are_short(&self, heap: &Snapshot) -> bool {
        heap.now < self.short_until
    }

    pub fn is_worth_giving_way(&self, heap: &Snapshot) -> bool {
        !heap.visit.has_spare_core
            && (self.are_short(heap) || heap.memory.allocated >= self.spare_until)
    }

    /// The asker is about to give way, once more.
    pub fn note_giving_way(&mut self, heap: &Snapshot) {
        if heap.visit.ways_given >= TAKEN_IN_A_ROW {
            self.short_until = heap.now + SHORT_FOR;
        }
    }

    /// The asker runs on.
    pub fn note_running(&mut self, heap: &Snapshot) {
        if heap.visit.has_spare_core {
            self.spare_until = heap.memory.allocated + SPARE_FOR;
        }
    }
}
