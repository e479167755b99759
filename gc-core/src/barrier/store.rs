//! The barriers of stores to a `Link`, and of `GcLock::write`.
//!
//! Whoever clears a slot's watched bit remembers the slot. Only the collector sets the bit on a
//! slot that lacks it. While it may be doing so, a store to such a slot is a compare-and-swap, so
//! either the store sees the bit or the collector sees the store. A young cycle never visits an
//! object that was allocated in eden after it began, so a store to one needs none.
//!
//! In a cycle in place every store is a compare-and-swap, since it must log the very word that it replaces.
//! So is an exchange in any phase, since it hands that word to the program.

use super::frame::Frame;
use super::load::load_mutable;
use super::thread::ThreadBarriers;
use crate::base::primitive::{AtomicU64, fence};
use crate::base::{Instant, cold_path};
use crate::object::{OpenSlot, Part, SlotState, Word, WorkItem};
use crate::phase::{LockState, Marking};
use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};

/// Preparing this many slots takes too little time to be worth reading the clock for.
const UNTIMED_SLOTS: usize = 256;

impl Frame {
    /// # Safety
    /// The slot is a `Link`'s of this scope. `new` is null, or a good word of this scope for an
    /// object of the link's type.
    #[inline(always)]
    pub(crate) unsafe fn store(&self, slot: &AtomicU64, new: Word) {
        self.allow_for_store(slot, new);
        // SAFETY: the floors allow for the store.
        unsafe { self.thread().store(slot, new) };
    }

    /// An atomic [`store`](Self::store), if `expects` accepts the word that it would replace. Returns that word
    /// either way. Both get it as the load barrier gives it: null or good, and perhaps with a slot's state.
    ///
    /// # Safety
    /// As for that.
    #[inline]
    pub(crate) unsafe fn exchange(
        &self,
        slot: &AtomicU64,
        new: Word,
        expects: impl Fn(Word) -> bool,
    ) -> Result<Word, Word> {
        // SAFETY: the program has reached the slot, in this scope.
        let mut seen = unsafe { load_mutable(slot) };
        // An exchange that fails here raises no floor.
        if !expects(seen) {
            return Err(seen);
        }
        self.allow_for_store(slot, new);
        // The word may be stale still, so a copy is healed for the comparison. If the collector heals or watches
        // the slot meanwhile, the compare-and-swap fails, and the next try finds the same object.
        let accepts = |old: Word| {
            // SAFETY: the word has just been read from a slot that the program has reached.
            seen = unsafe { load_mutable(&AtomicU64::new(old.0)) };
            expects(seen)
        };
        // SAFETY: the floors allow for the store.
        if unsafe { self.thread().replace(slot, new, true, accepts) } {
            Ok(seen)
        } else {
            Err(seen)
        }
    }

    /// Raises the floors that a store of `new` would lead above.
    #[inline(always)]
    fn allow_for_store(&self, slot: &AtomicU64, new: Word) {
        if !self.is_quiet_at(ptr::from_ref(slot).addr()) {
            cold_path();
            self.note_link(ptr::from_ref(slot).addr(), new);
        }
    }

    /// [`store`](Self::store) for a collection's link to one of its pieces.
    ///
    /// # Safety
    /// As for that. The link is loaded only just after a token has been [touched](Self::touch).
    pub(crate) unsafe fn store_piece(&self, slot: &AtomicU64, new: Word) {
        // SAFETY: a listed link is one that the floors allow for.
        unsafe {
            if self.list_link(slot) {
                self.thread().store(slot, new)
            } else {
                self.store(slot, new)
            }
        }
    }
}

impl ThreadBarriers {
    /// # Safety
    /// As for [`Frame::store`], and the floors allow for the store.
    #[inline(always)]
    unsafe fn store(&self, slot: &AtomicU64, new: Word) {
        let word = new.adding_state(Word(slot.load(Relaxed)).state());
        if (word.0 as u8) < self.slow_store_from() {
            slot.store(word.0, Release);
        } else {
            cold_path();
            // SAFETY: it asks the same of the slot and the word as this function does.
            unsafe { self.store_slowly(slot, new) };
        }
    }

    /// # Safety
    /// As for [`store`](Self::store).
    #[inline(never)]
    unsafe extern "C" fn store_slowly(&self, slot: &AtomicU64, new: Word) {
        // SAFETY: it asks the same of the slot and the word as this function does.
        unsafe { self.replace(slot, new, false, |_| true) };
    }

    /// The whole store barrier. Returns false, having stored nothing, if `accepts` refuses the slot's word. If it
    /// `is_atomic`, the word that it replaces is the last that was accepted.
    ///
    /// # Safety
    /// As for [`store`](Self::store).
    #[inline(always)]
    unsafe fn replace(
        &self,
        slot: &AtomicU64,
        new: Word,
        is_atomic: bool,
        mut accepts: impl FnMut(Word) -> bool,
    ) -> bool {
        let (phase, open) = (self.access().phase(), OpenSlot::mutable(slot));
        // SAFETY: a word that is not null is good.
        let tracked = !new.is_null() && phase.must_remember(unsafe { new.assume_good() });
        let after = |old: Word| if tracked { new } else { new.adding_state(old.state()) };
        let (mut old, mut progress) = (open.load(), phase.progress());
        let races_scavenger = !phase.stale_young().is_empty()
            && old.state() != SlotState::WATCHED
            && !self.filled().contains(&ptr::from_ref(slot).addr());
        // SAFETY: the word was in a slot that the program has reached.
        let log = |word| unsafe { self.log(word) };
        loop {
            if !accepts(old) {
                return false;
            }
            if progress.is_closing() {
                log(old);
            }
            // SAFETY: the word is good for the link, and a watched bit that it clears is made up for below.
            unsafe {
                if !is_atomic && !races_scavenger && !progress.is_in_place() {
                    break open.store(after(old));
                } else if open.replace(old, after(old)) {
                    break;
                }
            }
            old = open.load();
        }
        let has_logged = progress.is_closing();
        if progress.is_in_place() && progress.marking() == Marking::Off {
            // If Gray has begun meanwhile, one of its scopes may have read the old word.
            fence(SeqCst);
            progress = phase.progress();
        }
        match progress.marking() {
            Marking::Snapshot if !has_logged => log(old),
            Marking::Snapshot => {}
            _ => self.learn_store_barrier(),
        }
        match old.state() {
            SlotState::WATCHED_UNDER_LOCK if tracked => self.remember_held_locks(),
            SlotState::WATCHED if tracked => {
                // SAFETY: the collector gives this state only to old slots under no lock.
                self.with_workspace(|work| unsafe { work.remember(WorkItem::slot(open.slot())) });
            }
            _ => {}
        }
        true
    }

    /// Remembers a change under a lock. Which lock is not known, but this thread holds it, and has
    /// remembered it already if it holds it to write.
    pub(crate) fn remember_held_locks(&self) {
        // The collector watches no outermost lock anew while it has readers, so once is enough.
        // SAFETY: each is remembered here.
        while let Some(lock) = unsafe { self.guards.pop_watched() } {
            // SAFETY: this thread reads the lock. A watched one is in an old object and under no
            // other lock, so it stays in place until the scope ends.
            unsafe {
                if LockState::of(lock).unwatch() {
                    self.with_workspace(|work| work.remember_lock(lock));
                }
            }
        }
    }

    /// Whether the contents of a lock may be stale, or marking must hear of them.
    #[inline]
    pub(crate) fn needs_preparing(&self, lock: usize) -> bool {
        let (phase, progress) = (self.access().phase(), self.access().phase().progress());
        // What this scope has put in a new object is good, and only a cycle in place would scan it.
        let is_new = self.filled().contains(&lock) && !progress.is_in_place();
        !is_new && (phase.heals() || progress.marking() != Marking::Off)
    }

    /// Heals and logs all that a lock holds. Its writer may then move the pointers anywhere, which
    /// runs no barrier. If that takes long enough to count as a pause, returns when it began to.
    ///
    /// # Safety
    /// The lock is of this scope, and this thread has just locked it for writing.
    pub(crate) unsafe fn prepare_for_write(&self, lock: Part) -> Option<Instant> {
        let (phase, mut visited, mut long_since) = (self.access().phase(), 0, None);
        let (bad, logs) = (phase.bad(), phase.progress().marking() != Marking::Off);
        if !self.needs_preparing(lock.address) {
            return None;
        }
        let listing = &mut *self.listing();
        listing.parts.push(lock);
        while let Some(part) = listing.parts.pop() {
            // SAFETY: the write lock keeps everyone out of these parts, inner locks included.
            unsafe { part.list(listing) };
            visited += listing.items.len() + 1;
            if visited > UNTIMED_SLOTS {
                long_since.get_or_insert_with(Instant::now);
            }
            self.with_workspace(|work| {
                for item in listing.items.drain(..) {
                    // SAFETY: the write lock keeps the slot in place and keeps other stores out. It
                    // is reachable, and gets the healed form of its own word.
                    unsafe {
                        let slot = item.as_slot().open();
                        let mut word = slot.load();
                        if word.has(bad) {
                            word = work.heal(word).word().adding_state(word.state());
                            slot.store(word);
                        }
                        if logs && self.concerns_marking(word) {
                            work.log(word);
                        }
                    }
                }
            });
        }
        long_since
    }
}
