//! Events for the subscribers of the `tracing` crate.

use crate::inner::{Event, EventKind};
use chromagc_core::internal::Sink;
use tracing::{Dispatch, Level, dispatcher};

pub(super) struct Tracing(Dispatch);

impl Tracing {
    /// For this thread's subscriber, if it wants any of the events.
    pub fn start() -> Option<Self> {
        tracing::event_enabled!(target: "chromagc", Level::WARN)
            .then(|| Self(dispatcher::get_default(Dispatch::clone)))
    }
}

impl Sink for Tracing {
    fn record(&mut self, event: &Event) {
        // The level of a call site must be a constant.
        macro_rules! emit {
            ($level:expr) => {
                tracing::event!(
                    target: "chromagc",
                    $level,
                    kind = ?event.kind,
                    cycle = event.cycle,
                    cause = event.cause.map(tracing::field::debug),
                    rule = event.rule,
                    duration_ns = event.duration.as_nanos() as u64,
                    before_bytes = event.before.used_bytes(),
                    after_bytes = event.after.used_bytes(),
                    promoted_bytes = event.promoted_bytes,
                    thread = event.thread.as_ref().map(|_| super::text::thread_name(event)),
                    location = event.location.map(tracing::field::display),
                    "{}",
                    event.name,
                )
            };
        }
        dispatcher::with_default(&self.0, || match event.kind {
            EventKind::Pause | EventKind::Concurrent => emit!(Level::TRACE),
            EventKind::Cycle => emit!(Level::DEBUG),
            _ => emit!(Level::WARN),
        });
    }
}
