//! When a young cycle should first find out which old objects are dead. `toolkit/prune.rs` says why.

use super::sizing::Goals;
use super::survival::Survival;

/// The objects and slots that the trace may visit. It also lists the rest of the object that it gives up in.
const FLIP_BUDGET: usize = 16 << 10;
/// In a pause it may visit one for so many bytes of eden, which costs less than copying them would.
const EDEN_PER_VISIT: usize = 64;
/// It is tried only if the last marking found no more bytes than this for each visit.
const BYTES_PER_VISIT: usize = 256;
/// Pruning hides whether it is needed, so now and then a cycle goes without. The runs between those
/// double in length, and so do the waits after a trace that gave up or did not help.
const FIRST_RUN: u32 = 16;
const LONGEST_RUN: u32 = 256;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Nepotism {
    /// The goals after the last marking, if there has been one.
    goals: Option<Goals>,
    /// Young cycles that are yet to prune.
    left: u32,
    /// Young cycles with many survivors that are to pass before it is tried again.
    wait: u32,
    /// The last lengths of both.
    run: u32,
    backoff: u32,
}

impl Nepotism {
    pub fn end_marking(&mut self, goals: Goals) {
        self.goals = Some(goals);
    }

    /// How far the next young cycle may trace, if it should. `in_pause` says that it stops the program anyway.
    pub fn budget(&self, in_pause: bool) -> Option<usize> {
        let goals = self.goals.filter(|_| self.left > 0)?;
        let budget =
            if in_pause { FLIP_BUDGET.max(goals.eden / EDEN_PER_VISIT) } else { FLIP_BUDGET };
        (goals.last.kept <= budget.saturating_mul(BYTES_PER_VISIT)).then_some(budget)
    }

    /// `tried` says whether the cycle was given a budget.
    pub fn end_young(&mut self, survivors: &Survival, tried: bool) {
        let is_dense = survivors.promoted() > survivors.condemned / 4;
        if tried && (is_dense || !survivors.pruned) {
            self.backoff = (2 * self.backoff).clamp(1, LONGEST_RUN);
            (self.left, self.run, self.wait) = (0, 0, self.backoff);
        } else if tried {
            (self.left, self.backoff) = (self.left.saturating_sub(1), 0);
        } else if !is_dense {
            (self.left, self.run) = (0, 0);
        } else if self.wait > 0 {
            self.wait -= 1;
        } else if self.left == 0 {
            self.run = (2 * self.run).clamp(FIRST_RUN, LONGEST_RUN);
            self.left = self.run;
        }
    }
}
