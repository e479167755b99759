//! The place of one colored word, as the collector's work lists hold it.

use crate::color::Word;
use crate::object::Object;
use crate::primitive::AtomicU64;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

/// The address of a slot, or of an object whose slots are yet to be listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(usize);

/// The program may store to the slot. Otherwise only healing changes it.
const MUTABLE: usize = 1;
const OBJECT: usize = 2;
const YOUNG_OWNER: usize = 4;
/// With `OBJECT`, in the work of a marking.
const MARKED: usize = 4;
const TAGS: usize = 7;

impl Slot {
    #[inline(always)]
    pub(crate) fn fixed(word: &AtomicU64) -> Self {
        Self(ptr::from_ref(word).expose_provenance())
    }

    #[inline(always)]
    pub fn mutable(word: &AtomicU64) -> Self {
        Self(Self::fixed(word).0 | MUTABLE)
    }

    /// Stands for all the slots of `object`.
    #[inline(always)]
    pub fn all_of(object: Object) -> Self {
        Self(object.address() | OBJECT)
    }

    #[inline(always)]
    pub fn as_object(self) -> Option<Object> {
        (self.0 & OBJECT != 0).then(|| Object::at(self.address()))
    }

    #[inline(always)]
    pub fn is_mutable(self) -> bool {
        self.0 & MUTABLE != 0
    }

    #[inline(always)]
    pub fn in_young_owner(self) -> Self {
        Self(self.0 | YOUNG_OWNER)
    }

    #[inline(always)]
    pub fn has_young_owner(self) -> bool {
        self.0 & YOUNG_OWNER != 0
    }

    /// An object whose mark has been set by a thread that has not listed it.
    pub(crate) fn already_marked(self) -> Self {
        Self(self.0 | MARKED)
    }

    #[inline(always)]
    pub fn is_already_marked(self) -> bool {
        self.0 & MARKED != 0
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0 & !TAGS
    }

    /// The same slot, after its owner has moved.
    pub fn moved_to(self, address: usize) -> Self {
        Self(address | self.0 & TAGS)
    }

    /// Opens the slot.
    ///
    /// # Safety
    /// For `'a`, its owner is neither moved, freed nor lent as `&mut`.
    #[inline(always)]
    pub unsafe fn open<'a>(self) -> OpenSlot<'a> {
        // SAFETY: the address was exposed from an `AtomicU64`, which the caller keeps in place.
        let word = unsafe { &*ptr::with_exposed_provenance(self.address()) };
        OpenSlot { word, slot: self }
    }
}

/// A slot that is known to be there.
#[derive(Clone, Copy)]
pub struct OpenSlot<'a> {
    word: &'a AtomicU64,
    pub slot: Slot,
}

impl<'a> OpenSlot<'a> {
    #[inline(always)]
    pub fn mutable(word: &'a AtomicU64) -> Self {
        Self { word, slot: Slot::mutable(word) }
    }

    #[inline(always)]
    pub fn load(self) -> Word {
        Word(self.word.load(Acquire))
    }

    /// Writes a slot that the program cannot be storing to.
    #[inline(always)]
    pub fn store(self, word: Word) {
        self.word.store(word.0, Release);
    }

    /// Replaces `old` by `new`, unless the program has stored something else.
    #[inline(always)]
    pub fn replace(self, old: Word, new: Word) -> bool {
        if self.slot.is_mutable() {
            self.word.compare_exchange(old.0, new.0, AcqRel, Acquire).is_ok()
        } else {
            // All who heal a fixed slot in one phase write the same address.
            self.store(new);
            true
        }
    }

    /// Replaces `old` by its healed form, and keeps the slot's state.
    #[inline(always)]
    pub fn heal(self, old: Word, healed: Word) {
        self.replace(old, healed.with_state(old.state()));
    }
}
