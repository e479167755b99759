//! Taking a heap's running cycles a step further.

use super::breakpoints::Breakpoints;
use super::gauges::Gauges;
use super::lane::{Lane, Step};
use super::report::History;
use super::team::Team;
use crate::policy::Kind;
use chromagc_core::internal::{AbortOnPanic, Core};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The cycles of one heap, and all that they use.
pub(super) struct Runner {
    pub core: Arc<Core>,
    pub young: Lane,
    pub old: Lane,
    pub team: Team,
    pub gauges: Gauges,
    pub breakpoints: Breakpoints,
    pub history: History,
}

/// Why [`Runner::work`] returned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    /// No cycle is running.
    Idle,
    OutOfTime,
    /// A flip waits for some scope or shift to end.
    Flip,
    /// Other threads have all the work, or a breakpoint holds it.
    Blocked,
}

/// Which lanes a thread works on, in the order of preference.
#[derive(Clone, Copy)]
pub(super) enum Lanes {
    Young,
    Old,
    YoungFirst,
    OldFirst,
}

impl Runner {
    pub fn new(core: Arc<Core>, team: Team, gauges: Gauges) -> Arc<Self> {
        let (young, old, breakpoints, history) = Default::default();
        Arc::new(Self { core, young, old, team, gauges, breakpoints, history })
    }

    pub fn lane(&self, kind: Kind) -> &Lane {
        if kind == Kind::Young { &self.young } else { &self.old }
    }

    pub fn is_busy(&self) -> bool {
        self.young.is_busy() || self.old.is_busy()
    }

    /// Whether a cycle waits at a breakpoint, or has waited longer than `patience` for a scope.
    pub fn is_held_up(&self, patience: Duration) -> bool {
        let late = self.core.rendezvous.late_scope();
        self.breakpoints.hold_a_cycle() || late.is_some_and(|late| late.waited > patience)
    }

    /// Runs cycles until about `deadline`. It gets nowhere if this thread has a scope of the heap open.
    pub fn work(&self, lanes: Lanes, deadline: Instant, flip_wait: Duration) -> Outcome {
        let (core, _abort) = (&*self.core, AbortOnPanic::arm());
        let lanes: &[&Lane] = match lanes {
            Lanes::Young => &[&self.young],
            Lanes::Old => &[&self.old],
            Lanes::YoungFirst => &[&self.young, &self.old],
            Lanes::OldFirst => &[&self.old, &self.young],
        };
        let mut out_of_time = false;
        loop {
            if core.rendezvous.is_pending() {
                if !core.rendezvous.await_flips(flip_wait) {
                    return Outcome::Flip;
                }
            } else if out_of_time {
                return Outcome::OutOfTime;
            }
            let Some(shift) = core.rendezvous.begin_shift() else { continue };
            let young_cycles = self.young.enqueued();
            let mut step = Step::Idle;
            for lane in lanes {
                // SAFETY: the lanes, the core and the shift are all of this runner's heap.
                step = step.max(unsafe { lane.advance(core, &shift, deadline) });
                if step == Step::Progress {
                    break;
                }
            }
            drop(shift);
            match step {
                _ if !self.is_busy() => return Outcome::Idle,
                Step::Progress => {}
                // The old cycle has asked for a flip, or for a young cycle, which can start at once.
                _ if core.rendezvous.is_pending() || self.young.enqueued() != young_cycles => {}
                Step::Idle | Step::Blocked => return Outcome::Blocked,
            }
            if out_of_time {
                return Outcome::OutOfTime;
            }
            out_of_time = Instant::now() >= deadline;
        }
    }
}
