//! The events of one cycle. They cost nothing if nothing listens.

use super::lane::BoxedCycle;
use crate::policy::{Kind, Rule};
use chromagc_core::internal::{Core, Origin, Span, Tag};
use chromagc_core::{Cause, EventKind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

/// What the reports of one heap share.
#[derive(Default)]
pub(super) struct Reports {
    cycles: AtomicU64,
    /// Some cycle has had a concurrent phase, so there has been a race to lose.
    concurrent: AtomicBool,
}

#[derive(Default)]
struct Facts {
    /// Set when the cycle begins.
    tag: OnceLock<Origin>,
    /// It has had a full pause, whatever it began as.
    full: AtomicBool,
}

/// Shared by the parts of a cycle.
#[derive(Clone)]
pub(super) struct Report(Option<Arc<Facts>>);

impl Report {
    pub(super) fn new(core: &Core) -> Self {
        Self(core.monitor.events.are_heard().then(Arc::default))
    }

    pub(super) fn tag(&self) -> Tag {
        self.0.as_ref()?.tag.get().copied()
    }

    /// Runs the cycle, and reports it if it collected.
    pub(super) async fn cover(
        self,
        core: &Core,
        reports: &Reports,
        kind: Kind,
        (cause, Rule(rule)): (Cause, Rule),
        cycle: BoxedCycle,
    ) {
        let monitor = &core.monitor;
        let (span, collections) = (monitor.begin(), monitor.stats.collections());
        if let (Some(facts), Some(span)) = (&self.0, &span) {
            let had_no_race =
                cause == Cause::ConcurrentModeFailure && !reports.concurrent.load(Relaxed);
            let cause = if had_no_race { Cause::Stall } else { cause };
            facts.tag.get_or_init(|| Origin {
                cycle: reports.cycles.fetch_add(1, Relaxed),
                cause,
                rule,
            });
            if cause == Cause::ConcurrentModeFailure {
                monitor.report(
                    EventKind::ConcurrentModeFailure,
                    "Concurrent Mode Failure",
                    self.tag(),
                );
            }
            monitor.announce(span, EventKind::Cycle, "Collection", self.tag());
        }
        cycle.await;
        monitor.sample_rates();
        if let (Some(facts), Some(span)) = (&self.0, span)
            && monitor.stats.collections() != collections
        {
            let minor = kind == Kind::Young && !facts.full.load(Relaxed);
            let name = if minor { "Minor Collection" } else { "Major Collection" };
            monitor.end(span, EventKind::Cycle, name, self.tag());
            core.dispatch();
        }
    }

    /// Makes the cycle a major one, whatever it began as.
    pub(super) fn note_full_pause(&self) {
        self.0.iter().for_each(|facts| facts.full.store(true, Relaxed));
    }

    pub(super) fn begin_stage(
        &self,
        core: &Arc<Core>,
        reports: &Reports,
        name: &'static str,
    ) -> Option<Stage> {
        let span = core.monitor.begin()?;
        core.monitor.announce(&span, EventKind::Concurrent, name, self.tag());
        reports.concurrent.store(true, Relaxed);
        core.dispatch();
        Some(Stage { core: core.clone(), name, tag: self.tag(), span: Some(span) })
    }
}

/// A stretch of concurrent work, which is reported when this is dropped.
pub(super) struct Stage {
    core: Arc<Core>,
    name: &'static str,
    tag: Tag,
    span: Option<Span>,
}

impl Drop for Stage {
    fn drop(&mut self) {
        if let Some(span) = self.span.take() {
            self.core.monitor.end(span, EventKind::Concurrent, self.name, self.tag);
        }
    }
}
