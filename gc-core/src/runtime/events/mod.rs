//! What a heap tells its listeners, and how that reaches them.

mod event;
mod listeners;

pub use event::{Cause, Event, EventKind, Usage};
pub(super) use listeners::Call;
pub use listeners::{Events, Sink};

/// The number and the cause of the cycle that an event is part of, if there is one.
pub type Tag = Option<(u64, Cause)>;
