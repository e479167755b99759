//! Running a cycle up to a breakpoint, and holding it there.

use super::breakpoints::Breakpoint;
use super::crew::Crew;
use crate::policy::{Kind, Rule};
use chromagc_core::Cause;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::{Arc, Weak};

/// Holds a cycle at a [`Breakpoint`] until it is dropped.
///
/// ```
/// let heap = chromagc::Heap::new();
/// let hold = heap.hold_at(chromagc::Breakpoint::MarkStarted).unwrap();
/// assert!(!heap.collect_timeout(std::time::Duration::from_millis(1)));
/// drop(hold);
/// heap.collect();
/// ```
#[must_use = "the cycle goes on when this is dropped"]
pub struct Hold {
    crew: Weak<Crew>,
    point: Breakpoint,
}

impl Hold {
    pub(super) fn at(crew: &Arc<Crew>, point: Breakpoint) -> Option<Self> {
        let (runner, kind) = (crew.runner(), point.kind());
        let breakpoints = &runner.breakpoints;
        if kind == Kind::Young && !runner.core.ledger().is_generational() {
            return None;
        }
        // A cycle that began earlier was not asked to move all that it can.
        crew.help_until(None, || !runner.is_busy() || breakpoints.hold_a_cycle());
        breakpoints.add_hold(point);
        let hold = Self { crew: Arc::downgrade(crew), point };
        let ticket = crew.scheduler.request(kind, Cause::Test, Rule::BREAKPOINT);
        // Cycles of one kind run in turn, and an old one runs some of its parts as young ones.
        let is_in_the_way = |held: Breakpoint| {
            held.kind() == kind || held.kind() == Kind::Young && runner.young.has_part_waiting()
        };
        crew.help_until(None, || {
            breakpoints.is_reached(point)
                || ticket.is_done()
                || breakpoints.holding().any(is_in_the_way)
        });
        breakpoints.is_reached(point).then_some(hold)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if let Some(crew) = self.crew.upgrade() {
            crew.runner().breakpoints.remove_hold(self.point);
            crew.call();
        }
    }
}

impl UnwindSafe for Hold {}
impl RefUnwindSafe for Hold {}

impl fmt::Debug for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Hold").field(&self.point).finish()
    }
}
