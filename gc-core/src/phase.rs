//! The barrier state of a heap, which is constant while any scope is open.

use crate::color::{
    CODE, FINALIZABLE, MARKED0, MARKED1, OLD, REMAPPED, WATCHED, Word, YOUNG, YOUNG0,
};
use crate::memory::Page;
use crate::object::Object;

/// What the barriers do. Only a flip changes it.
#[derive(Clone, Debug)]
pub struct Phase {
    /// Whether new objects are young. If not, every object is old.
    pub generational: bool,
    /// Whether objects move while scopes are open, so that loads can meet stale words.
    pub heals: bool,
    /// Whether each old color has a mapping of its own.
    pub multi_mapped: bool,
    /// The heap's code: none if it never heals, and every bit if no code was free.
    pub code: u64,
    /// The good young color.
    pub young: u64,
    /// The good old color.
    pub old: u64,
    /// The color of words that lead into the young pages being evacuated, if any are.
    pub stale_young: u64,
    /// The color of words that may need a forwarding table, if any exist.
    pub stale_old: u64,
    /// Counts the flips that make a lock's contents need healing or marking again.
    pub epoch: u64,
    /// Counts old markings. A page born before the current one is subject to it.
    pub mark_epoch: u64,
    pub marking: Marking,
    /// Marking has ended, but weak references to unmarked objects may not be cleared yet.
    pub weak_blocked: bool,
    /// All that the program can reach has been marked, and what is marked now is for finalizers.
    pub finalizing: bool,
    /// Pointers into old pages that are candidates for evacuation are remembered like young ones.
    pub tracks_candidates: bool,
    pub evacuation: Evacuation,
}

/// How the program helps old marking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marking {
    Off,
    /// Stores log the pointer that they overwrite.
    Snapshot,
    /// Every word went bad when marking began, and loads log what they heal.
    OnLoad,
}

/// Where the objects of condemned pages go.
#[derive(Clone, Copy, Debug, Default)]
pub struct Evacuation {
    /// An object that has survived this many young cycles is promoted by the next.
    pub tenuring_threshold: u8,
    /// Whole young pages are promoted where they lie.
    pub in_place: bool,
    /// Stress: some copies fail as if no page were free.
    pub sabotage: bool,
    /// Some page was pinned when the evacuation began.
    pub minds_pins: bool,
}

impl Phase {
    /// What [`slow_store_from`](Self::slow_store_from) gives while no store may take the fast path,
    /// which includes all of a snapshot marking.
    pub(crate) const EVERY_STORE: u8 = 0;

    pub(crate) fn new(generational: bool, heals: bool, multi_mapped: bool) -> Self {
        Self {
            generational,
            heals,
            multi_mapped,
            code: if heals { CODE } else { 0 },
            young: YOUNG0,
            old: if generational { MARKED0 } else { REMAPPED },
            stale_young: 0,
            stale_old: 0,
            epoch: 1,
            mark_epoch: 0,
            marking: Marking::Off,
            weak_blocked: false,
            finalizing: false,
            tracks_candidates: false,
            evacuation: Evacuation::default(),
        }
    }

    /// The colors that a word of this heap must be healed of.
    #[inline]
    pub fn bad(&self) -> u64 {
        (YOUNG | OLD | FINALIZABLE) & !(self.young | self.old)
    }

    /// The load barrier's mask in a scope of this heap. It is sound for words of any heap: those
    /// that can be stale carry a code bit that is not in this heap's code.
    pub(crate) fn load_mask(&self) -> u64 {
        match self.code {
            0 => CODE,
            CODE => CODE | self.bad(),
            code => CODE & !code | self.bad(),
        }
    }

    /// A store takes the slow path if the low byte of the word that it writes is at least this.
    pub(crate) fn slow_store_from(&self) -> u8 {
        let always =
            self.stale_young != 0 || self.marking == Marking::Snapshot || self.tracks_candidates;
        if always { Self::EVERY_STORE } else { (WATCHED | YOUNG0) as u8 }
    }

    /// The color of a pointer to a new object.
    pub(crate) fn fresh_color(&self) -> u64 {
        self.code | if self.generational { self.young } else { self.old }
    }

    #[inline]
    pub fn young_word(&self, object: Object) -> Word {
        Word::new(object, self.code | self.young)
    }

    #[inline]
    pub fn old_word(&self, object: Object) -> Word {
        Word::new(Object::at(self.in_good_view(object.address())), self.code | self.old)
    }

    /// `address` in the mapping that the good old color names.
    #[inline]
    pub fn in_good_view(&self, address: usize) -> usize {
        if !self.multi_mapped {
            return address;
        }
        let view = match self.old {
            MARKED0 => 1,
            MARKED1 => 2,
            _ => 0,
        };
        let page = Page::of(Object::at(address));
        page.in_view(address, page.fixed_view().unwrap_or(view))
    }

    /// Whether the current old marking decides on `object`, and has not reached it.
    #[inline]
    pub fn is_unmarked(&self, object: Object) -> bool {
        let page = Page::of(object);
        page.born() < self.mark_epoch && !page.marks().get(object)
    }
}
