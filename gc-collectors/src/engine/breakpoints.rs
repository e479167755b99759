//! The points at which a test can hold a concurrent cycle.

use crate::policy::Kind;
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
    /// Old objects have moved, and the pass that updates the pointers to them has not begun.
    UpdateStarted,
}

impl Breakpoint {
    /// Every breakpoint.
    pub const ALL: &[Self] = &[
        Self::MarkStarted,
        Self::MarkEnding,
        Self::MarkEnded,
        Self::RelocateStarted,
        Self::YoungStarted,
        Self::UpdateStarted,
    ];

    pub(super) fn kind(self) -> Kind {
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
    pub(super) fn add_hold(&self, point: Breakpoint) {
        self.0[point as usize].holds.fetch_add(1, SeqCst);
    }

    pub(super) fn remove_hold(&self, point: Breakpoint) {
        self.0[point as usize].holds.fetch_sub(1, SeqCst);
    }

    /// Whether a test waits at a point that only a moving cycle reaches.
    pub(super) fn need_moving(&self) -> bool {
        let is_wanted = |point: Breakpoint| self.0[point as usize].holds.load(SeqCst) > 0;
        [Breakpoint::RelocateStarted, Breakpoint::YoungStarted, Breakpoint::UpdateStarted]
            .into_iter()
            .any(is_wanted)
    }

    pub(super) fn is_reached(&self, point: Breakpoint) -> bool {
        self.0[point as usize].reached.load(SeqCst)
    }

    pub(super) fn may_pass(&self, point: Breakpoint) -> bool {
        let point = &self.0[point as usize];
        let held = point.holds.load(SeqCst) > 0;
        if held || point.reached.load(SeqCst) {
            point.reached.store(held, SeqCst);
        }
        !held
    }

    /// The points at which cycles are held now.
    pub(super) fn holding(&self) -> impl Iterator<Item = Breakpoint> {
        Breakpoint::ALL.iter().copied().filter(|&point| {
            let Point { holds, reached } = &self.0[point as usize];
            reached.load(SeqCst) && holds.load(SeqCst) > 0
        })
    }

    pub(super) fn hold_a_cycle(&self) -> bool {
        self.holding().next().is_some()
    }
}
