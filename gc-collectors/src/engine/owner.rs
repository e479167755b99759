//! The owner of the engine's parts.

use super::breakpoints::Breakpoint;
use super::crew::Crew;
use super::governor::Governor;
use super::hold::Hold;
use super::pacer::Pacer;
use super::plan::Plan;
use super::runner::Runner;
use super::scheduler::Scheduler;
use super::stress::Stress;
use super::team::Team;
use crate::policy::{Asker, Kind, Lanes, Rule, Settings};
use chromagc_core::Cause;
use chromagc_core::internal::{Admission, Core, Driver, Instant, is_exiting, trim_allocator};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

/// Collecting a heap of this size leaves work lists and tables in the allocator that are worth giving back.
const BIG: usize = 16 << 20;

/// A heap's core, and what runs its collector.
pub(crate) struct Engine {
    pub core: Arc<Core>,
    crew: Arc<Crew>,
    pacer: Arc<Pacer>,
    stress: Stress,
    may_start_threads: bool,
}

impl Engine {
    /// # Safety
    /// The settings have passed the builder's checks for this collector. A `local` engine is used
    /// and closed only on this thread. The core is never moved out of its `Arc`.
    pub unsafe fn new<P: Plan>(settings: &Settings, local: bool) -> Self {
        let (constraints, plan) = (P::CONSTRAINTS, Arc::new(P::new(settings)));
        let sizer = plan.clone();
        let governor =
            Governor::new(settings.traits(&constraints), settings.limit(), move || sizer.goals());
        // SAFETY: the core stays in its `Arc`. A local heap gets no callback threads, and workers run
        // no callbacks.
        let core = unsafe { Core::new(settings.config(&constraints, local, governor.judge())) };
        let team = Team::new(
            settings.pause_threads(&constraints),
            settings.background_threads(&constraints),
        );
        // SAFETY: the heap and the plan are new, and the heap was configured by its constraints.
        let crew =
            Crew::new(unsafe { Scheduler::new(Runner::new(core.clone(), team, governor), plan) });
        let pacer = Pacer::new(crew.clone(), settings.has_timer(&constraints, local));
        let team = &crew.runner().team;
        let may_start_threads =
            core.heap.config.callback_threads || team.in_pause + team.in_background > 1;
        Self { core, stress: Stress::new(crew.clone()), crew, pacer, may_start_threads }
    }

    pub fn eden_target(&self) -> usize {
        self.crew.runner().governor.eden_size(&self.core)
    }

    /// Whether the system may have ended a thread of the heap that had a shift, a lock or a destructor. A wait for
    /// that would never end.
    fn has_lost_threads(&self) -> bool {
        self.may_start_threads && is_exiting()
    }

    /// Runs a full cycle that starts after this call. Returns false if the deadline came first.
    pub fn collect(&self, deadline: Option<Instant>) -> bool {
        if self.has_lost_threads() {
            return false;
        }
        let ticket = self.crew.scheduler.request(Kind::Full, Cause::Request, Rule::COLLECT);
        self.crew.help_until(deadline, || ticket.is_done())
    }

    /// Gives the system all that is free, after a call of `collect`.
    pub fn give_back(&self) {
        let was_big = self.core.ledger().balance().committed >= BIG;
        self.core.heap.trim(0);
        if was_big {
            trim_allocator();
        }
        self.pacer.pace(Asker::Onlooker, false);
    }

    /// Helps the running cycles, and runs waiting flips, until `done`.
    #[cfg(feature = "inspect")]
    pub fn help_until(&self, done: impl FnMut() -> bool) {
        self.crew.help_until(None, done);
    }

    /// Does work that is due until about `deadline`. Returns whether some is left.
    pub fn step(&self, deadline: Instant) -> bool {
        self.pacer.pace(Asker::Onlooker, false);
        self.crew.runner().work(Lanes::YoungFirst, deadline, Duration::ZERO);
        self.crew.call();
        self.crew.runner().is_busy()
    }

    pub fn hold_at(&self, point: Breakpoint) -> Option<Hold> {
        Hold::at(&self.crew, point)
    }

    /// Drops every cycle, and runs every destructor.
    ///
    /// # Safety
    /// No scope is opened afterwards.
    pub unsafe fn close(&self) {
        if self.has_lost_threads() {
            return mem::forget((self.crew.clone(), self.pacer.clone()));
        }
        self.crew.dismiss();
        let has_unmeasured = self.crew.runner().governor.has_seen_foreign_growth();
        let Runner { young, old, .. } = self.crew.runner();
        // SAFETY: no scope follows, and the core abandons cycles only once no shift can.
        unsafe { self.core.close(|| [young, old].into_iter().for_each(|lane| lane.abandon())) };
        // Another heap would not see its own objects' memory grow in what the allocator has kept of this one's.
        if has_unmeasured {
            trim_allocator();
        }
    }
}

impl Driver for Engine {
    fn pace(&self, entering: bool, is_hungry: bool) -> Admission {
        self.pacer.pace(if entering { Asker::Entering } else { Asker::Leaving }, is_hungry)
    }

    fn stress(&self) {
        self.stress.take_turn();
    }

    fn run_callbacks(&self) -> bool {
        self.core.run_callbacks()
    }
}
