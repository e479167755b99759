//! Putting cycles in their lanes.

use super::cycle::Cycle;
use super::lane::{BoxedCycle, Ticket};
use super::plan::Plan;
use super::report::Report;
use super::runner::Runner;
use crate::policy::Kind;
use chromagc_core::Cause;
use std::sync::Arc;

type Describe = dyn Fn(Kind, Cycle<'static>) -> BoxedCycle + Send + Sync;

pub(super) struct Scheduler {
    pub runner: Arc<Runner>,
    /// The plan's `run`, whatever its type.
    describe: Box<Describe>,
}

impl Scheduler {
    /// # Safety
    /// The runner's heap was configured by the plan's constraints. Neither has another scheduler.
    pub unsafe fn new<P: Plan>(runner: Arc<Runner>, plan: Arc<P>) -> Self {
        // SAFETY: only `start` calls this, for that one heap. It puts young cycles in one lane and
        // the others in another, and a lane runs each to its end before the next.
        let describe = move |kind, cycle| Box::pin(unsafe { plan.clone().run(kind, cycle) }) as _;
        Self { runner, describe: Box::new(describe) }
    }

    /// Asks for a cycle that starts after this call.
    pub fn request(&self, kind: Kind, cause: Cause) -> Ticket<'_> {
        self.runner.lane(kind).enqueue(Some((kind, cause)), || self.start(kind, cause))
    }

    /// Asks for a cycle, unless one like it is running. Returns whether it did.
    pub fn request_if_idle(&self, kind: Kind, cause: Cause) -> bool {
        self.runner.lane(kind).enqueue_if_idle((kind, cause), || self.start(kind, cause))
    }

    fn start(&self, kind: Kind, cause: Cause) -> BoxedCycle {
        let runner = self.runner.clone();
        let report = Report::new(&runner.core);
        let cycle = (self.describe)(kind, Cycle::new(runner.clone(), kind, cause, report.clone()));
        Box::pin(async move {
            runner.gauges.begin_cycle(kind);
            report.cover(&runner.core, &runner.history, kind, cause, cycle).await;
            runner.gauges.end_cycle(kind);
        })
    }

    /// Returns whether it started a young cycle.
    pub fn start_due_cycles(&self) -> bool {
        let Runner { core, young, old, gauges, .. } = &*self.runner;
        let triggers = gauges.triggers();
        if !old.is_busy() && core.ledger().old_footprint() >= triggers.old_at {
            self.request_if_idle(Kind::Old, Cause::Allocation);
        }
        !young.is_busy()
            && core.ledger().eden_used() >= triggers.eden
            && self.request_if_idle(Kind::Young, Cause::Allocation)
    }
}
