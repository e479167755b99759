//! The events of one cycle. They cost nothing if nothing listens.

use super::lane::BoxedCycle;
use super::{Cause, Engine, Kind};
use chromagc_core::EventKind;
use chromagc_core::internal::{Core, Span, Tag};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

/// What the reports of one heap share.
#[derive(Default)]
pub(super) struct History {
    cycles: AtomicU64,
    /// Some cycle has had a concurrent phase, so there has been a race to lose.
    concurrent: AtomicBool,
}

#[derive(Default)]
struct Facts {
    /// Set when the cycle begins.
    tag: OnceLock<(u64, Cause)>,
    /// It has had a full pause, whatever it began as.
    full: AtomicBool,
}

/// Shared by the parts of a cycle.
#[derive(Clone)]
pub(super) struct Report(Option<Arc<Facts>>);

impl Report {
    pub(super) fn new(core: &Core) -> Self {
        Self(core.events.are_heard().then(Arc::default))
    }

    pub(super) fn tag(&self) -> Tag {
        self.0.as_ref()?.tag.get().copied()
    }

    /// Runs the cycle, and reports it if it collected.
    pub(super) async fn cover(self, engine: &Engine, kind: Kind, cause: Cause, cycle: BoxedCycle) {
        let Engine { core, history, .. } = engine;
        let (span, collections) = (Span::begin(core), core.stats.collections());
        if let (Some(facts), Some(span)) = (&self.0, &span) {
            let had_no_race =
                cause == Cause::ConcurrentModeFailure && !history.concurrent.load(Relaxed);
            let cause = if had_no_race { Cause::Stall } else { cause };
            facts.tag.get_or_init(|| (history.cycles.fetch_add(1, Relaxed), cause));
            if cause == Cause::ConcurrentModeFailure {
                core.report(
                    EventKind::ConcurrentModeFailure,
                    "Concurrent Mode Failure",
                    self.tag(),
                );
            }
            span.announce(core, EventKind::Cycle, "Collection", self.tag());
        }
        cycle.await;
        core.measure_rates();
        if let (Some(facts), Some(span)) = (&self.0, span)
            && core.stats.collections() != collections
        {
            let minor = kind == Kind::Young && !facts.full.load(Relaxed);
            let name = if minor { "Minor Collection" } else { "Major Collection" };
            span.end(core, EventKind::Cycle, name, self.tag());
            core.dispatch();
        }
    }

    pub(super) fn begin_pause(&self, name: &str) -> Tag {
        self.0.as_ref()?.full.fetch_or(name == "Pause Full", Relaxed);
        self.tag()
    }

    pub(super) fn begin_phase(
        &self,
        engine: &Engine,
        name: &'static str,
    ) -> Option<ConcurrentPhase> {
        let (core, span) = (&engine.core, Span::begin(&engine.core)?);
        span.announce(core, EventKind::Concurrent, name, self.tag());
        engine.history.concurrent.store(true, Relaxed);
        core.dispatch();
        Some(ConcurrentPhase { core: core.clone(), name, tag: self.tag(), span: Some(span) })
    }
}

/// Reported when it is dropped.
pub(super) struct ConcurrentPhase {
    core: Arc<Core>,
    name: &'static str,
    tag: Tag,
    span: Option<Span>,
}

impl Drop for ConcurrentPhase {
    fn drop(&mut self) {
        if let Some(span) = self.span.take() {
            span.end(&self.core, EventKind::Concurrent, self.name, self.tag);
        }
    }
}
