//! What a heap tells its listeners, and how that reaches them.

mod event;
mod listeners;

pub use event::{Cause, Event, EventKind, Usage};
pub(super) use listeners::Call;
pub use listeners::{Events, Sink};

/// The cycle that an event is part of.
#[derive(Clone, Copy)]
pub struct Origin {
    pub cycle: u64,
    pub cause: Cause,
    pub rule: &'static str,
}

pub type Tag = Option<Origin>;
