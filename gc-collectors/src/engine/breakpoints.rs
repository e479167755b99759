//! Holding a concurrent cycle at an exact point, for tests.

use super::{Cause, Engine, Kind};
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Weak;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

/// A point in a concurrent cycle, at which a test can hold it while the program goes on.
///
/// ```
/// use chromagc::{Breakpoint, Heap};
///
/// let heap = Heap::new();
/// let root = heap.scope(|s| s.root(&s.alloc(7)));
/// let hold = heap.hold_at(Breakpoint::YoungStarted);
/// // The collector has not moved the object yet, so this thread does.
/// assert_eq!(heap.scope(|s| *root.get(s)), 7);
/// drop(hold);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Breakpoint {
    /// Marking of the old objects has begun, and has traced none of them.
    MarkStarted,
    /// Marking has run out of work, and is about to find out whether it has ended.
    MarkEnding,
    /// Marking has ended, and weak pointers are not cleared yet.
    MarkEnded,
    /// Old objects are due to move, and the collector has not begun on them.
    RelocateStarted,
    /// Young objects are due to move, and the collector has not begun on them.
    YoungStarted,
}

impl Breakpoint {
    /// Every breakpoint.
    pub const ALL: &[Self] = &[
        Self::MarkStarted,
        Self::MarkEnding,
        Self::MarkEnded,
        Self::RelocateStarted,
        Self::YoungStarted,
    ];

    fn kind(self) -> Kind {
        if self == Self::YoungStarted { Kind::Young } else { Kind::Old }
    }
}

#[derive(Default)]
struct Point {
    holds: AtomicUsize,
    /// A cycle is waiting here.
    reached: AtomicBool,
}

#[derive(Default)]
pub(super) struct Breakpoints([Point; Breakpoint::ALL.len()]);

impl Breakpoints {
    pub(super) fn may_pass(&self, point: Breakpoint) -> bool {
        let point = &self.0[point as usize];
        let held = point.holds.load(SeqCst) > 0;
        if held || point.reached.load(SeqCst) {
            point.reached.store(held, SeqCst);
        }
        !held
    }

    /// The points at which cycles are held now.
    fn holding(&self) -> impl Iterator<Item = Breakpoint> {
        Breakpoint::ALL.iter().copied().filter(|&point| {
            let Point { holds, reached } = &self.0[point as usize];
            reached.load(SeqCst) && holds.load(SeqCst) > 0
        })
    }

    pub(super) fn hold_a_cycle(&self) -> bool {
        self.holding().next().is_some()
    }
}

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
    engine: Weak<Engine>,
    point: Breakpoint,
}

impl Drop for Hold {
    fn drop(&mut self) {
        if let Some(engine) = self.engine.upgrade() {
            engine.breakpoints.0[self.point as usize].holds.fetch_sub(1, SeqCst);
            engine.call_crew();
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

impl Engine {
    pub(super) fn hold_at(&self, point: Breakpoint) -> Option<Hold> {
        let kind = point.kind();
        if kind == Kind::Young && !self.core.config.generational {
            return None;
        }
        // A cycle that began earlier was not asked to move all that it can.
        self.wait_until(None, || !self.is_busy() || self.breakpoints.hold_a_cycle());
        let Point { holds, reached } = &self.breakpoints.0[point as usize];
        holds.fetch_add(1, SeqCst);
        let hold = Hold { engine: self.this.clone(), point };
        let ticket = self.request(kind, Cause::Test);
        // Cycles of one kind run in turn, and an old one runs some of its parts as young ones.
        let is_in_the_way = |held: Breakpoint| {
            held.kind() == kind || held.kind() == Kind::Young && self.young.has_part_waiting()
        };
        self.wait_until(None, || {
            reached.load(SeqCst)
                || ticket.is_done()
                || self.breakpoints.holding().any(is_in_the_way)
        });
        reached.load(SeqCst).then_some(hold)
    }
}
