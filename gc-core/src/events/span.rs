//! Making events, from the heap's figures at their two ends.

use super::listeners::Call;
use super::{Cause, Event, EventKind, Usage};
use crate::Core;
use crate::stats::Promotion;
use crate::threads::LateScope;
use std::thread;
use std::time::{Duration, Instant};

/// The number and the cause of the cycle that an event is part of, if there is one.
pub type Tag = Option<(u64, Cause)>;

/// The start of an event.
pub struct Span {
    since: Instant,
    usage: Usage,
    promotion: Promotion,
}

impl Span {
    /// Returns `None` if nothing listens.
    #[inline]
    pub fn begin(core: &Core) -> Option<Self> {
        core.events.are_heard().then(|| Self {
            since: Instant::now(),
            usage: core.usage(),
            promotion: core.stats.promotion(),
        })
    }

    /// Tells the sinks of an event that will take a while.
    pub fn announce(&self, core: &Core, kind: EventKind, name: &'static str, tag: Tag) {
        let time = (self.since, Duration::ZERO);
        core.events.push(Call::Announce(self.event(core, kind, name, tag, time)));
    }

    pub fn end(self, core: &Core, kind: EventKind, name: &'static str, tag: Tag) {
        let (since, duration) = (self.since, self.since.elapsed());
        core.events.push(Call::Record(self.event(core, kind, name, tag, (since, duration))));
    }

    /// [`end`](Self::end), for a pause that has been timed already.
    pub(crate) fn end_pause(
        self,
        core: &Core,
        name: &'static str,
        tag: Tag,
        time: (Instant, Duration),
    ) {
        core.events.push(Call::Record(self.event(core, EventKind::Pause, name, tag, time)));
    }

    fn event(
        &self,
        core: &Core,
        kind: EventKind,
        name: &'static str,
        tag: Tag,
        (since, duration): (Instant, Duration),
    ) -> Event {
        let (promoted_bytes, survivor_bytes) = core.stats.promotion().since(self.promotion);
        Event {
            kind,
            name,
            cycle: tag.map(|(number, _)| number),
            cause: tag.map(|(_, cause)| cause),
            start: core.stats.uptime_at(since),
            duration,
            before: self.usage,
            after: core.usage(),
            promoted_bytes,
            survivor_bytes,
            thread: (kind == EventKind::Stall).then(thread::current),
            location: None,
        }
    }
}

impl Core {
    /// Reports an event that takes no time.
    pub fn report(&self, kind: EventKind, name: &'static str, tag: Tag) {
        if let Some(span) = Span::begin(self) {
            let time = (span.since, Duration::ZERO);
            self.events.push(Call::Record(span.event(self, kind, name, tag, time)));
        }
    }

    pub(crate) fn report_late(&self, late: LateScope) {
        if let Some(span) = Span::begin(self) {
            let time = (span.since - late.waited, late.waited);
            let event = span.event(self, EventKind::LateScope, "Late Scope", None, time);
            let (thread, location) = (Some(late.thread), Some(late.location));
            self.events.push(Call::Record(Event { thread, location, ..event }));
        }
    }
}
