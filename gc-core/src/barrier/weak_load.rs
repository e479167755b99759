//! The barriers of loads from roots and from weak references. Neither kind of slot is covered by the
//! snapshot, so what is read from one is logged.

use super::access::Access;
use super::heap_state::HeapState;
use super::load::{load_fixed, load_mutable};
use super::thread::{ThreadBarriers, with_any_workspace};
use crate::memory::Page;
use crate::object::{Address, GoodWord, SlotState};
use crate::phase::{Grip, Marking, Phase, Progress, RawRoot, Reference};

impl Reference {
    /// Where the key is until the next flip, unless it has been cleared. No marking hears of it, so the result
    /// serves only to be compared.
    ///
    /// # Safety
    /// The reference is a reachable object, and some thread has a scope of its heap open.
    pub(crate) unsafe fn place_of_key(&self) -> Option<Address> {
        let key = Some(self.key().load()).filter(|key| !key.is_null())?;
        // SAFETY: the open scope keeps the heap alive, and keeps flips out.
        let access = unsafe { Access::new(HeapState::of(Page::at(key.address()))) };
        if !key.has(access.phase().bad()) {
            return Some(key.address());
        }
        // The slot stays as it is, since a good color there would say that marking knows of the key.
        // SAFETY: the word has just been read from a reachable slot of this heap.
        Some(with_any_workspace(access, |work| unsafe { work.heal(key) }.word().address()))
    }
}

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
        match self.access().phase().progress().marking() {
            // SAFETY: a good word is reachable.
            Marking::Snapshot => unsafe { self.log(word.word()) },
            _ => self.learn_store_barrier(),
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
        // SAFETY: both slots are in a reachable object, and the barrier makes their words good. The key is not
        // buried before it is cleared, and the value is loaded only if the key lives.
        let load = |slot| unsafe {
            let word = load_mutable(slot).with_state(SlotState::UNWATCHED);
            (!word.is_null()).then(|| word.assume_good())
        };
        // SAFETY: the slots go only to the barrier.
        let [key, value] = unsafe { reference.for_load_barrier() };
        let key = load(key)?;
        // Read after the key. If a marking may clear that, it is not concluded before this scope has ended.
        if !self.access().phase().progress().concerns_weak_loads() {
            return Some((key, load(value)));
        }
        // SAFETY: the key has just been read from that reference.
        unsafe { self.keep_key(reference, key) }.then(|| {
            // SAFETY: the value is good.
            let log = |it: &GoodWord| unsafe { self.log(it.word()) };
            (key, load(value).inspect(log))
        })
    }

    /// Has the running marking keep a key, since the program may store it where marking has already
    /// been. Returns false if it is too late for that, so that the reference will be cleared.
    ///
    /// Marking can end, and so can that for finalizers, between any two of these steps.
    ///
    /// # Safety
    /// The key has just been read from the reference, which is a reachable object of this heap.
    #[inline(never)]
    unsafe fn keep_key(&self, reference: &Reference, key: GoodWord<'_>) -> bool {
        let (phase, is_interned) = (self.access().phase(), reference.grip() == Grip::Interned);
        if !self.concerns_marking(key.word()) {
            return true;
        }
        // SAFETY: the key is good, and shared.
        self.with_workspace(|work| unsafe {
            work.log(key.word());
            if is_interned && phase.progress().is_finalizing() {
                work.log_under_gate(key.word(), Progress::is_finalizing);
            }
        });
        let progress = phase.progress();
        let is_revived = is_interned && progress.is_finalizing();
        let goes_by_marks = progress.is_weak_blocked() && !is_revived && !reference.is_late();
        // No grace outlasts a load that began after the clearing, so a sweep may have wiped the mark of
        // its key. Loads were unblocked before that.
        !(goes_by_marks
            && phase.subject().is_doomed(key.object())
            && phase.progress().is_weak_blocked())
    }
}
