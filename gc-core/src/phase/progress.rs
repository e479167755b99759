//! How far the running marking has come. This part of the phase changes while scopes are open.
//!
//! `docs/overlap.md` has the protocol.

use super::state::Marking;
use crate::memory::Page;
use crate::object::{Colors, Object, Word};

pub(super) const SNAPSHOT: u8 = 1;
pub(super) const ON_LOAD: u8 = 2;
pub(super) const CLOSING: u8 = 4;
pub(super) const WEAK_BLOCKED: u8 = 8;
pub(super) const FINALIZING: u8 = 16;
pub(super) const IN_PLACE: u8 = 32;
/// The marking decides on young pages too.
pub(super) const BOTH_GENERATIONS: u8 = 64;

/// The state at one moment. A barrier reads it once for each decision.
#[derive(Clone, Copy)]
pub struct Progress(pub(super) u8);

impl Progress {
    #[inline(always)]
    pub(crate) fn marking(self) -> Marking {
        match self.0 & (SNAPSHOT | ON_LOAD) {
            0 => Marking::Off,
            SNAPSHOT => Marking::Snapshot,
            _ => Marking::OnLoad,
        }
    }

    /// Marking may end at any moment, so a pointer is logged before it is deleted, and under the gate.
    #[inline(always)]
    pub(crate) fn is_closing(self) -> bool {
        self.0 & CLOSING != 0
    }

    /// Marking has ended, but weak references to unmarked objects may not be cleared yet. So loads
    /// of them go by the marks, which must not change meanwhile.
    #[inline(always)]
    pub fn is_weak_blocked(self) -> bool {
        self.0 & WEAK_BLOCKED != 0
    }

    /// All that the program can reach has been marked, and what is marked now is for finalizers.
    #[inline(always)]
    pub fn is_finalizing(self) -> bool {
        self.0 & FINALIZING != 0
    }

    /// A cycle in place runs.
    #[inline(always)]
    pub fn is_in_place(self) -> bool {
        self.0 & IN_PLACE != 0
    }

    /// Whether a load of a weak reference has more to do than to load.
    #[inline(always)]
    pub(crate) fn concerns_weak_loads(self) -> bool {
        self.0 & (SNAPSHOT | ON_LOAD | WEAK_BLOCKED | FINALIZING) != 0
    }

    /// Whether every store takes the slow path for the sake of marking.
    #[inline(always)]
    pub(super) fn concerns_stores(self) -> bool {
        self.0 & (SNAPSHOT | CLOSING | IN_PLACE) != 0
    }

    /// The colors of the words that marking follows.
    #[inline(always)]
    pub(crate) fn followed(self) -> Colors {
        match self.0 & BOTH_GENERATIONS {
            0 => Colors::ANY_OLD,
            _ => Colors::ANY_OLD | Colors::ANY_YOUNG,
        }
    }
}

/// The objects that the last marking to begin is about. It takes all others for live.
#[derive(Clone, Copy)]
pub struct Subject {
    pub(super) followed: Colors,
    pub(super) has_young: bool,
    /// It traces the pages that predate the first of these numbers, and sweeps those that predate
    /// the second. They differ only in a cycle in place.
    pub(super) traced_before: u64,
    pub(super) swept_before: u64,
}

impl Subject {
    /// Whether the word is not null, and leads into a generation that is marked.
    #[inline(always)]
    pub fn follows(self, word: Word) -> bool {
        word.has(self.followed)
    }

    #[inline(always)]
    pub fn traces(self, page: &Page) -> bool {
        page.predates(self.traced_before, self.has_young)
    }

    #[inline(always)]
    pub fn sweeps(self, page: &Page) -> bool {
        page.predates(self.swept_before, self.has_young)
    }

    /// Whether `object` has to be traced, and has not been reached.
    #[inline]
    pub fn is_unmarked(self, object: Object<'_>) -> bool {
        let page = Page::of(object);
        self.traces(page) && !page.marks().get(object.address())
    }

    /// Whether `object` is swept unless it comes to be marked.
    #[inline]
    pub fn is_doomed(self, object: Object<'_>) -> bool {
        let page = Page::of(object);
        self.sweeps(page) && !page.marks().get(object.address())
    }
}
