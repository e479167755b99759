//! The changes of the phase. Those that take `&mut self` need a flip, and `World` says when each is
//! allowed. The others happen beside the program, and `barrier/steps.rs` says when.
//!
//! | Transition | Good young color | Good old color | Stale |
//! |---|---|---|---|
//! | [`begin_young`](Phase::begin_young) | The other one | | The last young color |
//! | [`end_young`](Phase::end_young) | | | No young color |
//! | [`begin_marking`](Phase::begin_marking) on load | | Marked0 and Marked1 in turn | |
//! | [`begin_relocation`](Phase::begin_relocation) with one generation | | Remapped | The last old color |
//! | The same with two | | The other of Marked0 and Marked1 | The last old color |
//! | [`begin_old_evacuation`](Phase::begin_old_evacuation) | | Marked0 and Marked1 in turn | The last old color |
//! | [`skip_relocation`](Phase::skip_relocation) | | | No old color |

use super::progress::*;
use super::state::{Epoch, Evacuation, Marking, Phase};
use crate::base::primitive::fence;
use crate::object::Colors;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

impl Phase {
    /// No scope is open, so this skips an epoch: all holders of locks have forgotten their guards.
    pub(crate) fn begin_era(&mut self) {
        self.era = Epoch(self.epoch().0 + 2);
        self.epoch.store(self.era.0, Relaxed);
    }

    pub(crate) fn adopt_code(&mut self, code: Colors) {
        self.code = code;
    }

    pub(crate) fn begin_young(&mut self, evacuation: Evacuation) {
        self.stale_young.set(self.good_young);
        self.good_young = Colors::ANY_YOUNG.without(self.good_young);
        self.evacuation = evacuation;
        self.has_young_survivors.store(false, Relaxed);
    }

    /// Returns the marking's number.
    pub(crate) fn begin_marking(&mut self, barrier: Marking) -> u64 {
        if barrier == Marking::OnLoad {
            // Not the last marking's color: words have it if its relocation has begun, and if it has not.
            let was_first = [self.stale_old(), self.good_old].contains(&Colors::MARKED0);
            self.good_old = if was_first { Colors::MARKED1 } else { Colors::MARKED0 };
        }
        let number = self.next_marking();
        self.traced_before.store(number, Relaxed);
        self.swept_before.store(number, Relaxed);
        match barrier {
            Marking::Off => {}
            Marking::Snapshot => self.change(0, SNAPSHOT),
            Marking::OnLoad => self.change(0, ON_LOAD),
        }
        number
    }

    pub(crate) fn begin_relocation(&mut self) {
        self.stale_old.set(self.good_old);
        self.good_old = match self.generational {
            true => (Colors::MARKED0 | Colors::MARKED1).without(self.good_old),
            false => Colors::REMAPPED,
        };
        self.evacuates_old = false;
    }

    pub(crate) fn begin_old_evacuation(&mut self, evacuation: Evacuation) {
        self.stale_old.set(self.good_old);
        self.good_old =
            if self.good_old == Colors::MARKED0 { Colors::MARKED1 } else { Colors::MARKED0 };
        (self.evacuation, self.evacuates_old) = (evacuation, true);
    }

    pub(crate) fn remember_candidates(&mut self, on: bool) {
        self.remembers_candidates = on;
    }

    /// Only the one old cycle that runs writes these bits.
    fn change(&self, off: u8, on: u8) {
        self.progress.store(self.progress().0 & !off | on, SeqCst);
    }

    pub(crate) fn next_marking(&self) -> u64 {
        self.traced_before.load(Relaxed) + 1
    }

    /// It comes last in a step, so that a thread which has the new epoch sees all of that step.
    pub(crate) fn begin_epoch(&self) {
        self.epoch.store(self.epoch().0 + 1, SeqCst);
    }

    pub(crate) fn end_young(&self) {
        self.stale_young.set(Colors::NONE);
    }

    pub(crate) fn skip_relocation(&self) {
        self.stale_old.set(Colors::NONE);
    }

    pub(crate) fn arm(&self) {
        self.has_young_survivors.store(self.generational, Relaxed);
        self.change(0, IN_PLACE);
        self.begin_epoch();
    }

    /// The pages that predate `number` have been taken. Those that get it are spared.
    pub(crate) fn begin_gray(&self, number: u64) {
        self.traced_before.store(number + 1, Relaxed);
        self.swept_before.store(number, Relaxed);
        self.change(0, SNAPSHOT | BOTH_GENERATIONS);
        // With the fence of the store barrier: either a store sees this step and logs, or no scope of
        // the new epoch sees the word that it replaced.
        fence(SeqCst);
        self.buffers_from.store(self.epoch().0 + 1, SeqCst);
        self.begin_epoch();
    }

    pub(crate) fn end_in_place(&self) {
        self.change(IN_PLACE | BOTH_GENERATIONS, 0);
    }

    pub(crate) fn close_marking(&self) {
        self.change(0, CLOSING);
    }

    pub(crate) fn end_marking(&self, has_references: bool, has_finalizers: bool) {
        let blocked = if has_references { WEAK_BLOCKED } else { 0 };
        let finalizing = if has_finalizers { FINALIZING } else { 0 };
        self.change(SNAPSHOT | ON_LOAD | CLOSING, blocked | finalizing);
    }

    pub(crate) fn unblock_weak(&self) {
        self.change(WEAK_BLOCKED, 0);
    }

    pub(crate) fn end_finalizing(&self) {
        self.change(FINALIZING, WEAK_BLOCKED);
    }
}
