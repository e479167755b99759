//! What a heap tells its listeners, and how that reaches them.

mod event;
mod listeners;
mod span;

pub use event::{Cause, Event, EventKind, Usage};
pub use listeners::{Events, Sink};
pub use span::{Span, Tag};
