//! The *phase*: the state of a heap's barriers.
//!
//! Its plain fields change only in a flip, so they are constant while any scope is open. The atomic
//! ones change between graces too. `transitions.rs` has every change.

use super::progress::{BOTH_GENERATIONS, Progress, Subject};
use crate::base::Mutex;
use crate::base::primitive::{AtomicU8, AtomicU64};
use crate::memory::{Flag, Page, Views};
use crate::object::{Address, Colors, GoodWord, Object, SharedColors, SlotState, Word};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

/// Counts the steps after which a lock's contents must be healed and logged again before a write.
/// The open scopes are of at most two epochs, one after the other.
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
    /// are copied to survivor pages. No object reaches a threshold above the highest age that a
    /// header holds. Only a pause can do this.
    ByAge { threshold: u8, room: usize },
}

/// How the running evacuation treats the objects of condemned pages.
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
pub struct Phase {
    /// Whether new objects are young. If not, every object is old.
    pub(super) generational: bool,
    /// Whether objects move while scopes are open, so that loads can meet stale words.
    heals: bool,
    views: Views,
    /// The heap's code: none if it never heals, and every bit if no code was free.
    pub(super) code: Colors,
    pub(super) good_young: Colors,
    pub(super) good_old: Colors,
    /// The color of words that lead into the young pages being evacuated, if any are.
    pub(super) stale_young: SharedColors,
    /// The color of words whose old targets may have moved, if any exist.
    pub(super) stale_old: SharedColors,
    pub(super) epoch: AtomicU64,
    /// The epoch that the last flip began.
    pub(super) era: Epoch,
    /// A buffer of a thread whose epoch is earlier than this may lie in a page that is to be swept.
    pub(super) buffers_from: AtomicU64,
    /// As in [`Subject`]. They are written before `progress` says that marking runs.
    pub(super) traced_before: std::sync::atomic::AtomicU64,
    pub(super) swept_before: std::sync::atomic::AtomicU64,
    pub(super) progress: AtomicU8,
    /// Orders the end of a marking with each thread that gives it more work at the last moment.
    pub(crate) gate: Mutex<()>,
    /// A cycle in place has run since the last young one began.
    pub(super) has_young_survivors: AtomicBool,
    pub(super) remembers_candidates: bool,
    pub(super) evacuation: Evacuation,
    /// Stale old words are forwarded through the headers of condemned pages, and not through tables.
    pub(super) evacuates_old: bool,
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
            stale_young: SharedColors::default(),
            stale_old: SharedColors::default(),
            epoch: AtomicU64::new(1),
            era: Epoch(1),
            buffers_from: AtomicU64::new(0),
            traced_before: 0.into(),
            swept_before: 0.into(),
            progress: AtomicU8::new(0),
            gate: Mutex::default(),
            has_young_survivors: AtomicBool::new(false),
            remembers_candidates: false,
            evacuation: Evacuation::default(),
            evacuates_old: false,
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
        Epoch(self.epoch.load(SeqCst))
    }

    /// The epoch that the last flip began. Every scope of an earlier one has ended.
    #[inline(always)]
    pub(crate) fn era(&self) -> Epoch {
        self.era
    }

    /// Whether objects that a whole collection has kept may be young.
    pub(crate) fn has_young_survivors(&self) -> bool {
        self.has_young_survivors.load(Relaxed)
    }

    /// Whether a thread that has had `epoch` until now must give up its buffers.
    pub(crate) fn outdates_buffers_of(&self, epoch: Epoch) -> bool {
        epoch.0 < self.buffers_from.load(SeqCst)
    }

    #[inline(always)]
    pub fn progress(&self) -> Progress {
        Progress(self.progress.load(SeqCst))
    }

    #[inline]
    pub fn subject(&self) -> Subject {
        let progress = self.progress();
        Subject {
            followed: progress.followed(),
            has_young: progress.0 & BOTH_GENERATIONS != 0,
            traced_before: self.traced_before.load(Relaxed),
            swept_before: self.swept_before.load(Relaxed),
        }
    }

    #[inline(always)]
    pub fn evacuation(&self) -> Evacuation {
        self.evacuation
    }

    #[inline(always)]
    pub(crate) fn evacuates_old(&self) -> bool {
        self.evacuates_old
    }

    #[inline(always)]
    pub fn stale_young(&self) -> Colors {
        self.stale_young.get()
    }

    #[inline(always)]
    pub fn stale_old(&self) -> Colors {
        self.stale_old.get()
    }

    /// The colors that a word must be healed of. There are none if objects move only in pauses.
    #[inline]
    pub fn bad(&self) -> Colors {
        let all = Colors::ANY_YOUNG | Colors::ANY_OLD | Colors::FINALIZABLE;
        if self.heals { all.without(self.good_young | self.good_old) } else { Colors::NONE }
    }

    /// The color that marking adds to the words it visits. It is bad, so that a load takes it off.
    pub fn tint(&self) -> Colors {
        let tints = self.heals && self.progress().is_finalizing();
        if tints { Colors::FINALIZABLE } else { Colors::NONE }
    }

    /// The colors that a reachable word can have now.
    pub fn possible(&self) -> Colors {
        let stale = if self.heals { self.stale_young() | Colors::ANY_OLD } else { Colors::NONE };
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
    #[inline]
    pub(crate) fn slow_store_from(&self) -> u8 {
        let always = !self.stale_young().is_empty()
            || self.progress().concerns_stores()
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
}
