//! The barriers of loads from roots and from weak references. Neither kind of slot is covered by the
//! snapshot, so what is read from one is logged.

use super::load::{load_fixed, load_mutable};
use super::thread::ThreadBarriers;
use crate::memory::Page;
use crate::object::{Address, GoodWord, SlotState};
use crate::phase::{Grip, Marking, Phase, RawRoot, Reference};
use std::ptr;

impl ThreadBarriers {
    /// # Panics
    /// If the root belongs to another heap.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn load_root(&self, root: &RawRoot) -> GoodWord<'_> {
        assert!(root.heap() == self.heap_number(), "this root belongs to another heap");
        // SAFETY: a counted root slot is reachable and not null, and this scope is of its heap.
        let word = unsafe { load_fixed(root.for_load_barrier()) };
        if self.slow_store_from() == Phase::EVERY_STORE {
            // SAFETY: the word has just been read from a root of this heap.
            unsafe { self.keep_root_target(word) };
        }
        word
    }

    /// A root can be dropped before marking has seen it, and dropping runs no barrier.
    ///
    /// # Safety
    /// The word is of this heap.
    #[inline(never)]
    unsafe fn keep_root_target(&self, word: GoodWord<'_>) {
        if self.access().phase().marking() == Marking::Snapshot {
            // SAFETY: marking runs, and a good word is reachable.
            self.with_workspace(|work| unsafe { work.log(word.word()) });
        }
    }

    /// The key and the value, unless the key has died.
    ///
    /// # Safety
    /// The reference is a reachable object of this heap.
    #[inline]
    pub(crate) unsafe fn load_reference(
        &self,
        reference: &Reference,
    ) -> Option<(GoodWord<'_>, Option<GoodWord<'_>>)> {
        let phase = self.access().phase();
        // SAFETY: both slots are in a reachable object, and the barrier makes their words good. The key is not
        // buried before it is cleared, and the value is loaded only if the key lives.
        let load = |slot| unsafe {
            let word = load_mutable(slot).with_state(SlotState::UNWATCHED);
            (!word.is_null()).then(|| word.assume_good())
        };
        // SAFETY: the slots go only to the barrier.
        let [key, value] = unsafe { reference.for_load_barrier() };
        let key = load(key)?;
        let revives = phase.is_finalizing() && reference.grip() == Grip::Interned;
        // SAFETY: the reference is an object of this heap.
        if phase.is_weak_blocked() && !revives && unsafe { is_doomed(reference, key, phase) } {
            return None;
        }
        let value = load(value);
        if phase.marking() != Marking::Off || revives {
            // The program may store them where marking has already been.
            // SAFETY: marking runs, for the program or for finalizers, and both words are good.
            self.with_workspace(|work| unsafe {
                [key].into_iter().chain(value).for_each(|word| work.log(word.word()))
            });
        }
        Some((key, value))
    }
}

/// Between the end of marking and the clearing of references: whether this one will be cleared.
/// One that is newer than the marking never is, though a revived key may not be marked yet.
///
/// # Safety
/// The reference is an object of the heap whose phase this is.
#[cold]
unsafe fn is_doomed(reference: &Reference, key: GoodWord<'_>, phase: &Phase) -> bool {
    // SAFETY: the reference lies in that heap.
    let home = unsafe { Page::at(Address::new(ptr::from_ref(reference).addr())) };
    phase.is_being_marked(home) && key.word().is_old() && phase.is_unmarked(key.object())
}
