//! Turning a heap's counts into [`Stats`] and events.

use super::events::{Call, Event, EventKind, Events, Tag, Usage};
use super::stats::{Counters, Promotion, Stats};
use crate::base::Instant;
use crate::memory::Ledger;
use std::panic::Location;
use std::sync::Arc;
use std::thread::{self, Thread};
use std::time::Duration;

pub struct Monitor {
    pub stats: Counters,
    pub events: Events,
    ledger: Arc<Ledger>,
}

/// The start of an event, with the heap's figures then.
pub struct Span {
    since: Instant,
    usage: Usage,
    promotion: Promotion,
}

impl Monitor {
    pub(super) fn new(heap: u64, may_start_thread: bool, ledger: Arc<Ledger>) -> Self {
        Self { stats: Counters::default(), events: Events::new(heap, may_start_thread), ledger }
    }

    /// The time since the heap was made.
    #[inline]
    pub fn uptime(&self) -> Duration {
        self.stats.uptime_at(Instant::now())
    }

    fn usage(&self) -> Usage {
        let (used, young) = (self.ledger.used(), self.ledger.young_used());
        let balance = self.ledger.balance();
        Usage {
            young_bytes: young.min(used),
            old_bytes: used.saturating_sub(young),
            owned_bytes: balance.owned,
            committed_bytes: balance.committed,
        }
    }

    /// Takes a sample for the rates in [`Stats`], so that they cover only the last few seconds.
    pub fn sample_rates(&self) {
        self.stats.measure_rates(&self.ledger);
    }

    pub fn read_stats(&self, eden_target: usize) -> Stats {
        let usage = self.usage();
        Stats {
            used_bytes: usage.used_bytes(),
            young_bytes: usage.young_bytes,
            old_bytes: usage.old_bytes,
            eden_target: self.ledger.is_generational().then_some(eden_target),
            committed_bytes: usage.committed_bytes,
            owned_bytes: usage.owned_bytes,
            lost_events: self.events.lost(),
            ..self.stats.read(&self.ledger)
        }
    }

    /// Starts an event, unless nothing listens.
    #[inline]
    pub fn begin(&self) -> Option<Span> {
        self.events.are_heard().then(|| Span {
            since: Instant::now(),
            usage: self.usage(),
            promotion: self.stats.promotion(),
        })
    }

    /// Tells the sinks of an event that will take a while.
    pub fn announce(&self, span: &Span, kind: EventKind, name: &'static str, tag: Tag) {
        self.events.push(Call::Announce(self.event(span, kind, name, tag, Duration::ZERO)));
    }

    pub fn end(&self, span: Span, kind: EventKind, name: &'static str, tag: Tag) {
        self.events.push(Call::Record(self.event(&span, kind, name, tag, span.since.elapsed())));
    }

    /// [`end`](Self::end), for a pause that has been timed already.
    pub(super) fn end_pause(
        &self,
        span: Span,
        name: &'static str,
        tag: Tag,
        since: Instant,
        duration: Duration,
    ) {
        let span = Span { since, ..span };
        self.events.push(Call::Record(self.event(&span, EventKind::Pause, name, tag, duration)));
    }

    /// Reports an event that takes no time.
    pub fn report(&self, kind: EventKind, name: &'static str, tag: Tag) {
        if let Some(span) = self.begin() {
            self.events.push(Call::Record(self.event(&span, kind, name, tag, Duration::ZERO)));
        }
    }

    pub(super) fn report_late_scope(
        &self,
        thread: Thread,
        location: &'static Location<'static>,
        waited: Duration,
    ) {
        if let Some(span) = self.begin() {
            let span = Span { since: span.since - waited, ..span };
            let event = self.event(&span, EventKind::LateScope, "Late Scope", None, waited);
            let event = Event { thread: Some(thread), location: Some(location), ..event };
            self.events.push(Call::Record(event));
        }
    }

    /// Reports that this thread's scope holds so many `bytes`.
    #[cold]
    pub(super) fn report_long_scope(
        &self,
        location: Option<&'static Location<'static>>,
        bytes: usize,
    ) {
        if let Some(span) = self.begin() {
            let event = self.event(&span, EventKind::LongScope, "Long Scope", None, Duration::ZERO);
            let thread = Some(thread::current());
            self.events.push(Call::Record(Event { thread, location, scope_bytes: bytes, ..event }));
            // The scope may never end, so the listeners' own thread is called now, if they may have one.
            self.events.need_program();
        }
    }

    fn event(
        &self,
        span: &Span,
        kind: EventKind,
        name: &'static str,
        tag: Tag,
        duration: Duration,
    ) -> Event {
        let (promoted_bytes, survivor_bytes) = self.stats.promotion().since(span.promotion);
        Event {
            kind,
            name,
            cycle: tag.map(|tag| tag.cycle),
            cause: tag.map(|tag| tag.cause),
            rule: tag.map(|tag| tag.rule),
            start: self.stats.uptime_at(span.since),
            duration,
            before: span.usage,
            after: self.usage(),
            promoted_bytes,
            survivor_bytes,
            thread: (kind == EventKind::Stall).then(thread::current),
            location: None,
            scope_bytes: 0,
        }
    }
}
