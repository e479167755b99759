//! The *phase*: the state of a heap's barriers, which is constant while any scope is open.
//!
//! Only the transitions at the end of this file change it, and only in a flip.
//!
//! | Transition | Good young color | Good old color | Stale |
//! |---|---|---|---|
//! | [`begin_young`](Phase::begin_young) | The other one | | The last young color |
//! | [`end_young`](Phase::end_young) | | | No young color |
//! | [`begin_marking`](Phase::begin_marking) on load | | Marked0 and Marked1 in turn | |
//! | [`begin_relocation`](Phase::begin_relocation) with one generation | | Remapped | The last old color |
//! | The same with two | | The other of Marked0 and Marked1 | The last old color |
//! | [`skip_relocation`](Phase::skip_relocation) | | | No old color |

use crate::memory::{Flag, Page, Views};
use crate::object::{Address, Colors, GoodWord, Object, SlotState, Word};

/// Counts the flips after which a lock's contents must be healed and logged again before a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Epoch(pub(crate) u64);

/// How the program helps old marking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marking {
    Off,
    /// Snapshot at the beginning (SATB): stores log the pointer that they overwrite.
    Snapshot,
    /// Every word went bad when marking began, and loads log what they heal.
    OnLoad,
}

/// Which survivors of a young cycle become old.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tenuring {
    /// All are copied to old pages.
    All,
    /// All, where they lie: every young page with a survivor becomes old.
    InPlace,
    /// Those that have survived `threshold` cycles, and those that overflow `room` bytes. The rest
    /// are copied to survivor pages. Only a pause can do this.
    ByAge { threshold: u8, room: usize },
}

/// How the running young cycle treats the objects of condemned pages.
#[derive(Clone, Copy, Debug, Default)]
pub struct Evacuation {
    /// An object that has survived this many young cycles is promoted by the next.
    pub(crate) tenuring_threshold: u8,
    pub(crate) in_place: bool,
    /// Stress: some copies fail as if no page were free.
    pub(crate) sabotage: bool,
    /// Some page was pinned when the evacuation began.
    pub(crate) minds_pins: bool,
}

impl Evacuation {
    /// The same, for objects that are old already.
    pub fn promoting_all(self) -> Self {
        Self { tenuring_threshold: 0, ..self }
    }
}

/// What the barriers do.
#[derive(Debug)]
pub struct Phase {
    /// Whether new objects are young. If not, every object is old.
    generational: bool,
    /// Whether objects move while scopes are open, so that loads can meet stale words.
    heals: bool,
    views: Views,
    /// The heap's code: none if it never heals, and every bit if no code was free.
    code: Colors,
    good_young: Colors,
    good_old: Colors,
    /// The color of words that lead into the young pages being evacuated, if any are.
    stale_young: Colors,
    /// The color of words that may need a forwarding table, if any exist.
    stale_old: Colors,
    epoch: Epoch,
    /// How many old markings have begun. The last decides on the pages that were old by then.
    markings: u64,
    marking: Marking,
    weak_blocked: bool,
    finalizing: bool,
    remembers_candidates: bool,
    evacuation: Evacuation,
}

impl Phase {
    /// What [`slow_store_from`](Self::slow_store_from) gives while no store may take the fast path,
    /// which includes all of a snapshot marking.
    pub(crate) const EVERY_STORE: u8 = 0;

    pub(crate) fn new(generational: bool, heals: bool, views: Views) -> Self {
        Self {
            generational,
            heals,
            views,
            code: if heals { Colors::ANY_CODE } else { Colors::NONE },
            good_young: Colors::YOUNG0,
            good_old: if generational { Colors::MARKED0 } else { Colors::REMAPPED },
            stale_young: Colors::NONE,
            stale_old: Colors::NONE,
            epoch: Epoch(1),
            markings: 0,
            marking: Marking::Off,
            weak_blocked: false,
            finalizing: false,
            remembers_candidates: false,
            evacuation: Evacuation::default(),
        }
    }

    #[inline(always)]
    pub fn is_generational(&self) -> bool {
        self.generational
    }

    #[inline(always)]
    pub(crate) fn heals(&self) -> bool {
        self.heals
    }

    #[inline(always)]
    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    #[inline(always)]
    pub(crate) fn marking(&self) -> Marking {
        self.marking
    }

    #[inline(always)]
    pub fn evacuation(&self) -> Evacuation {
        self.evacuation
    }

    #[inline(always)]
    pub fn stale_young(&self) -> Colors {
        self.stale_young
    }

    #[inline(always)]
    pub fn stale_old(&self) -> Colors {
        self.stale_old
    }

    /// Marking has ended, but weak references to unmarked objects may not be cleared yet. So loads
    /// of them go by the marks, which must not change meanwhile.
    #[inline(always)]
    pub fn is_weak_blocked(&self) -> bool {
        self.weak_blocked
    }

    /// All that the program can reach has been marked, and what is marked now is for finalizers.
    #[inline(always)]
    pub fn is_finalizing(&self) -> bool {
        self.finalizing
    }

    /// The colors that a word must be healed of. There are none if objects move only in pauses.
    #[inline]
    pub fn bad(&self) -> Colors {
        let all = Colors::ANY_YOUNG | Colors::ANY_OLD | Colors::FINALIZABLE;
        if self.heals { all.without(self.good_young | self.good_old) } else { Colors::NONE }
    }

    /// The color that marking adds to the words it visits. It is bad, so that a load takes it off.
    pub fn tint(&self) -> Colors {
        if self.heals && self.finalizing { Colors::FINALIZABLE } else { Colors::NONE }
    }

    /// The colors that a reachable word can have now.
    pub fn possible(&self) -> Colors {
        let stale = if self.heals { self.stale_young | Colors::ANY_OLD } else { Colors::NONE };
        self.good_young | self.good_old | stale
    }

    /// Whether the word leads to an object that is young, and is in no condemned page.
    pub fn is_good_young(&self, word: Word) -> bool {
        word.has(self.good_young)
    }

    /// The load barrier's mask in a scope of this heap. It is sound for words of any heap: those
    /// that can be stale carry a code bit that is not in this heap's code.
    pub(crate) fn load_mask(&self) -> Colors {
        match self.code {
            Colors::ANY_CODE => Colors::ANY_CODE | self.bad(),
            code => Colors::ANY_CODE.without(code) | self.bad(),
        }
    }

    /// A store takes the slow path if the low byte of the word that it writes is at least this.
    pub(crate) fn slow_store_from(&self) -> u8 {
        let always = !self.stale_young.is_empty()
            || self.marking == Marking::Snapshot
            || self.remembers_candidates;
        if always { Self::EVERY_STORE } else { SlotState::WATCHED_AND_YOUNG }
    }

    /// Whether an old slot that holds this word belongs in the remembered set.
    #[inline]
    pub(crate) fn must_remember(&self, word: GoodWord<'_>) -> bool {
        word.word().is_young()
            || self.remembers_candidates && Page::of(word.object()).is(Flag::Candidate)
    }

    /// The word of a new object, if its address were 0.
    pub(crate) fn fresh_origin(&self) -> Word {
        let color = if self.generational { self.good_young } else { self.good_old };
        Word::new(Address::new(0), self.code | color)
    }

    /// The word for an object that is about to be put at `place` of `page`.
    #[inline]
    pub(crate) fn word_for_new<'a>(
        &self,
        place: Address,
        pretenured: bool,
        page: impl FnOnce() -> &'a Page,
    ) -> Word {
        if self.generational && !pretenured {
            return Word::new(place, self.code | self.good_young);
        }
        Word::new(Address::new(self.in_good_view(place.get(), page)), self.code | self.good_old)
    }

    /// The same word with this heap's present code, which it may have got after the word was made.
    #[inline]
    pub(crate) fn with_code(&self, word: Word) -> Word {
        word.without(Colors::ANY_CODE).with(self.code)
    }

    /// # Safety
    /// The object is of this heap, and is young and in no condemned page.
    #[inline]
    pub unsafe fn young_word<'a>(&'a self, object: Object<'a>) -> GoodWord<'a> {
        // SAFETY: that is the good color for such an object until the next flip.
        unsafe { Word::new(object.address(), self.code | self.good_young).assume_good() }
    }

    /// # Safety
    /// The object is of this heap, is old or has been promoted, and keeps its place in this phase.
    #[inline]
    pub unsafe fn old_word<'a>(&'a self, object: Object<'a>) -> GoodWord<'a> {
        let address = Address::new(self.in_good_view(object.address().get(), || Page::of(object)));
        // SAFETY: that is the good color for such an object until the next flip.
        unsafe { Word::new(address, self.code | self.good_old).assume_good() }
    }

    /// Where a good old word finds the byte at `address` of `page`.
    #[inline]
    pub fn in_good_view<'a>(&self, address: usize, page: impl FnOnce() -> &'a Page) -> usize {
        self.views.locate(address, self.good_old, page)
    }

    /// Whether the last old marking to begin decides on the page's objects.
    #[inline(always)]
    pub fn is_being_marked(&self, page: &Page) -> bool {
        page.predates(self.markings)
    }

    /// Whether that marking decides on `object`, and has not reached it.
    #[inline]
    pub fn is_unmarked(&self, object: Object<'_>) -> bool {
        let page = Page::of(object);
        self.is_being_marked(page) && !page.marks().get(object.address())
    }
}

/// The transitions. `World` has the methods that call them, and says when each is allowed.
impl Phase {
    pub(crate) fn begin_epoch(&mut self) {
        self.epoch.0 += 1;
    }

    pub(crate) fn adopt_code(&mut self, code: Colors) {
        self.code = code;
    }

    pub(crate) fn begin_young(&mut self, evacuation: Evacuation) {
        self.stale_young = self.good_young;
        self.good_young = Colors::ANY_YOUNG.without(self.good_young);
        self.evacuation = evacuation;
    }

    pub(crate) fn end_young(&mut self) {
        self.stale_young = Colors::NONE;
    }

    /// Returns the marking's number.
    pub(crate) fn begin_marking(&mut self, barrier: Marking) -> u64 {
        if barrier == Marking::OnLoad {
            // Not the last marking's color, which words that still need forwarding have.
            let was_first = self.stale_old == Colors::MARKED0;
            self.good_old = if was_first { Colors::MARKED1 } else { Colors::MARKED0 };
        }
        self.marking = barrier;
        self.markings += 1;
        self.markings
    }

    pub(crate) fn end_marking(&mut self, has_references: bool, has_finalizers: bool) {
        self.marking = Marking::Off;
        self.weak_blocked = has_references;
        self.finalizing = has_finalizers;
    }

    pub(crate) fn unblock_weak(&mut self) {
        self.weak_blocked = false;
    }

    pub(crate) fn end_finalizing(&mut self) {
        self.finalizing = false;
        self.weak_blocked = true;
    }

    pub(crate) fn begin_relocation(&mut self) {
        self.stale_old = self.good_old;
        self.good_old = match self.generational {
            true => (Colors::MARKED0 | Colors::MARKED1).without(self.good_old),
            false => Colors::REMAPPED,
        };
    }

    pub(crate) fn skip_relocation(&mut self) {
        self.stale_old = Colors::NONE;
    }

    pub(crate) fn remember_candidates(&mut self, on: bool) {
        self.remembers_candidates = on;
    }
}
