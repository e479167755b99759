//! The barriers of `Link::set` and `GcLock::write`.
//!
//! Whoever clears a slot's `WATCHED` bit remembers the slot. Only the collector sets the bit on a
//! slot that lacks it. While it may be doing so, a store to such a slot is a compare-and-swap, so
//! either the store sees the bit or the collector sees the store. A young cycle never visits an
//! object that was allocated in eden after it began, so a store to one needs none.

use crate::color::{NESTED, WATCHED, Word, YOUNG};
use crate::memory::{Flag, Page};
use crate::phase::Marking;
use crate::primitive::AtomicU64;
use crate::slot::{OpenSlot, Slot};
use crate::threads::Mutator;
use crate::tracer::{Listing, Part};
use std::hint;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::time::Instant;

/// Preparing this many slots takes too little time to be worth reading the clock for.
const UNTIMED_SLOTS: usize = 256;

/// Stores a good word, or null.
#[inline(always)]
pub(crate) fn store(mutator: &Mutator, slot: &AtomicU64, new: Word) {
    mutator.note_escape();
    let word = new.0 | Word(slot.load(Relaxed)).state();
    if (word as u8) < mutator.slow_store_from() {
        slot.store(word, Release);
    } else {
        hint::cold_path();
        store_slowly(mutator, slot, new);
    }
}

#[inline(never)]
extern "C" fn store_slowly(mutator: &Mutator, slot: &AtomicU64, new: Word) {
    let (core, open) = (mutator.core(), OpenSlot::mutable(slot));
    let phase = core.phase();
    let tracked = new.has(YOUNG)
        || phase.tracks_candidates && !new.is_null() && Page::of(new.object()).is(Flag::Candidate);
    let after = |old: Word| new.with_state(if tracked { 0 } else { old.state() });
    let mut old = open.load();
    if phase.stale_young == 0 || old.state() == WATCHED || mutator.has_just_allocated(slot) {
        open.store(after(old));
    } else {
        while !open.replace(old, after(old)) {
            old = open.load();
        }
    }
    if phase.marking == Marking::Snapshot {
        mutator.with_workspace(|work| work.log(core, old));
    }
    if tracked && old.has(NESTED) {
        mutator.remember_held_locks();
    } else if tracked && old.has(WATCHED) {
        mutator.with_workspace(|work| work.remember(core, Slot::mutable(slot)));
    }
}

/// Heals and logs all that a lock holds. Its writer may then move the pointers anywhere, which
/// runs no barrier. If that takes long enough to count as a pause, returns when it began to.
///
/// # Safety
/// The caller has just locked `lock` for writing.
pub(crate) unsafe fn prepare_for_write(mutator: &Mutator, lock: Part) -> Option<Instant> {
    let core = mutator.core();
    let (phase, mut visited, mut long_since) = (core.phase(), 0, None);
    mutator.with_listing(|listing: &mut Listing| {
        listing.parts.push(lock);
        while let Some(part) = listing.parts.pop() {
            // SAFETY: the write lock keeps everyone out of these parts, inner locks included.
            unsafe { part.list(listing) };
            visited += listing.slots.len() + 1;
            if visited > UNTIMED_SLOTS {
                long_since.get_or_insert_with(Instant::now);
            }
            mutator.with_workspace(|work| {
                for slot in listing.slots.drain(..) {
                    // SAFETY: as above.
                    let slot = unsafe { slot.open() };
                    let mut word = slot.load();
                    if phase.heals && word.has(phase.bad()) {
                        word = core.heal(word, work).with_state(word.state());
                        slot.store(word);
                    }
                    if phase.marking != Marking::Off {
                        work.log(core, word);
                    }
                }
            });
        }
    });
    long_since
}
