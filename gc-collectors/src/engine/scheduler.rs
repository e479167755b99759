//! Putting cycles in their lanes.

use super::cycle::Cycle;
use super::lane::{BoxedCycle, Ticket};
use super::plan::Plan;
use super::report::Report;
use super::runner::Runner;
use crate::policy::{Kind, Rule};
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
    pub fn request(&self, kind: Kind, cause: Cause, rule: Rule) -> Ticket<'_> {
        self.runner.lane(kind).enqueue(Some((kind, cause)), || self.start(kind, cause, rule))
    }

    fn start(&self, kind: Kind, cause: Cause, rule: Rule) -> BoxedCycle {
        let runner = self.runner.clone();
        let report = Report::new(&runner.core);
        let cycle =
            (self.describe)(kind, Cycle::new(runner.clone(), kind, (cause, rule), report.clone()));
        Box::pin(async move {
            let Runner { core, governor, reports, .. } = &*runner;
            governor.begin_cycle(core, kind);
            report.cover(core, reports, kind, (cause, rule), cycle).await;
            governor.end_cycle(core, kind, cause);
        })
    }
}
