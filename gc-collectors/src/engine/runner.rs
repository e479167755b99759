//! Taking a heap's running cycles a step further.

use super::breakpoints::Breakpoints;
use super::governor::Governor;
use super::lane::{Lane, Step};
use super::report::Reports;
use super::team::Team;
use crate::policy::{Kind, Lanes};
use chromagc_core::internal::{AbortOnPanic, Core, Instant};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// Under stress, so many offered flips are made, and then so many are refused. The counts are prime, so the
/// change falls on each step of a cycle in turn.
const STRESS_SPELLS: [u32; 2] = [37, 23];

/// The cycles of one heap, and all that they use.
pub(super) struct Runner {
    pub core: Arc<Core>,
    pub young: Lane,
    pub old: Lane,
    pub team: Team,
    pub governor: Governor,
    pub breakpoints: Breakpoints,
    pub reports: Reports,
    stress_offers: AtomicU32,
}

/// Why [`Runner::work`] returned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    /// No cycle is running.
    Idle,
    OutOfTime,
    /// A flip waits for some scope or shift to end.
    Flip,
    /// Other threads have all the work, or a grace or a breakpoint holds it.
    Blocked,
}

impl Runner {
    pub fn new(core: Arc<Core>, team: Team, governor: Governor) -> Arc<Self> {
        let (young, old, breakpoints, reports, stress_offers) = Default::default();
        Arc::new(Self { core, young, old, team, governor, breakpoints, reports, stress_offers })
    }

    pub fn lane(&self, kind: Kind) -> &Lane {
        if kind == Kind::Young { &self.young } else { &self.old }
    }

    pub fn is_busy(&self) -> bool {
        self.young.is_busy() || self.old.is_busy()
    }

    /// Under stress: whether the next offered flip is to be refused, as if scopes overlapped.
    pub fn feigns_overlap(&self) -> bool {
        let [moving, overlapping] = STRESS_SPELLS;
        self.stress_offers.fetch_add(1, Relaxed) % (moving + overlapping) >= moving
    }

    /// How long a grace has waited for a scope, if one is waiting.
    pub fn grace_wait(&self) -> Option<Duration> {
        self.core.rendezvous.scope_in_grace().map(|late| late.waited)
    }

    /// How long a cycle has waited for a late scope. One at a breakpoint may wait for ever.
    pub fn held_up(&self) -> Duration {
        let rendezvous = &self.core.rendezvous;
        let late = || rendezvous.is_pending().then(|| rendezvous.late_scope()).flatten();
        match self.breakpoints.hold_a_cycle() {
            true => Duration::MAX,
            false => late().map(|late| late.waited).max(self.grace_wait()).unwrap_or_default(),
        }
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
