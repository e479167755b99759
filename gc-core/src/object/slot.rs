//! The place of one colored word.

use super::word::{GoodWord, Word};
use crate::base::primitive::AtomicU64;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

/// The address of a slot, and whether it is *mutable*, as a `Link` is: the program may store to it.
/// A *fixed* slot, as a `Gc` is, changes only by healing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(pub(super) usize);

pub(super) const MUTABLE: usize = 1;

impl Slot {
    #[inline(always)]
    pub(crate) fn fixed(word: &AtomicU64) -> Self {
        Self(ptr::from_ref(word).expose_provenance())
    }

    #[inline(always)]
    pub(crate) fn mutable(word: &AtomicU64) -> Self {
        Self(Self::fixed(word).0 | MUTABLE)
    }

    #[inline(always)]
    pub fn is_mutable(self) -> bool {
        self.0 & MUTABLE != 0
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0 & !7
    }

    /// # Safety
    /// For `'a`, the value that holds the slot is neither moved, freed nor lent as `&mut`.
    #[inline(always)]
    pub unsafe fn open<'a>(self) -> OpenSlot<'a> {
        // SAFETY: the address was exposed from an `AtomicU64`, which the caller keeps in place.
        let word = unsafe { &*ptr::with_exposed_provenance(self.address()) };
        OpenSlot { word, slot: self }
    }
}

/// A slot that is known to be there for `'a`.
#[derive(Clone, Copy)]
pub struct OpenSlot<'a> {
    word: &'a AtomicU64,
    slot: Slot,
}

impl<'a> OpenSlot<'a> {
    #[inline(always)]
    pub(crate) fn mutable(word: &'a AtomicU64) -> Self {
        Self { word, slot: Slot::mutable(word) }
    }

    #[inline(always)]
    pub fn slot(self) -> Slot {
        self.slot
    }

    #[inline(always)]
    pub fn load(self) -> Word {
        Word(self.word.load(Acquire))
    }

    /// # Safety
    /// The slot may hold `word`: it leads to an object of the slot's type, by a color that the
    /// barriers will treat rightly, and has the state that the remembered set calls for. No store
    /// by the program can be lost by it.
    #[inline(always)]
    pub unsafe fn store(self, word: Word) {
        self.word.store(word.0, Release);
    }

    /// Replaces `old` by `new`, unless the program has stored something else.
    ///
    /// # Safety
    /// The slot may hold `new` in place of `old`, in the sense of [`store`](Self::store).
    #[inline(always)]
    pub unsafe fn replace(self, old: Word, new: Word) -> bool {
        if self.slot.is_mutable() {
            self.word.compare_exchange(old.0, new.0, AcqRel, Acquire).is_ok()
        } else {
            // SAFETY: the program never stores to a fixed slot, and all who heal it in one phase
            // write the same address.
            unsafe { self.store(new) };
            true
        }
    }

    /// Replaces `old` by its healed form, and keeps the slot's state.
    ///
    /// # Safety
    /// `old` was read from this slot, and healing it gave `healed`.
    #[inline(always)]
    pub unsafe fn heal(self, old: Word, healed: GoodWord<'_>) {
        // SAFETY: both words lead to the same object, and the state is unchanged.
        unsafe { self.replace(old, healed.word().adding_state(old.state())) };
    }
}
