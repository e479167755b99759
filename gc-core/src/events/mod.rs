//! What a heap tells its listeners, and how that reaches them.

mod delivery;
mod event;
mod span;

pub use delivery::{Events, Sink};
pub use event::{Cause, Event, EventKind, Usage};
pub use span::{Span, Tag};
