//! The load barrier. Every pointer that the program holds in a scope has passed it, so the program
//! never sees an object that may still move.

use super::access::Access;
use super::heap_state::HeapState;
use super::thread::{self, load_mask};
use super::workspace::Workspace;
use crate::base::primitive::AtomicU64;
use crate::memory::Page;
use crate::object::{GoodWord, Object, OpenSlot, Word, WorkItem};
use crate::phase::Marking;
use std::sync::atomic::Ordering::{Acquire, Release};

/// The barrier's test: whether a word must take the slow path on this thread. Null never does.
#[inline(always)]
pub(crate) fn is_bad(word: Word) -> bool {
    word.has(load_mask())
}

/// Loads a slot that only healing changes.
///
/// # Safety
/// The slot is reachable and not null, and some thread has a scope of its heap open for all of `'gc`.
#[inline(always)]
pub(crate) unsafe fn load_fixed<'gc>(slot: &AtomicU64) -> GoodWord<'gc> {
    let mut word = Word(slot.load(Acquire));
    if is_bad(word) {
        // The slow path gets a value, not the address, so that a local pointer can stay in a register.
        // SAFETY: the word is from a reachable slot, whose heap has a scope open.
        word = unsafe { heal_anywhere(word) };
        slot.store(word.0, Release);
    }
    // SAFETY: the mask finds every bad word bad. The target of a good one neither moves nor dies
    // before the scope ends, which every flip and every grace waits for.
    unsafe { word.assume_good() }
}

/// Loads a slot that the program stores to. The result is null or good for the scope, and may have a slot's
/// state. It is no `Option<GoodWord>`, since each caller tests for null in the way that costs it nothing.
///
/// # Safety
/// The slot is reachable, and some thread has a scope of its heap open.
#[inline(always)]
pub(crate) unsafe fn load_mutable(slot: &AtomicU64) -> Word {
    let word = Word(slot.load(Acquire));
    // SAFETY: the word is from this reachable slot, and is not null, since it has a color.
    if is_bad(word) { unsafe { heal_slot(slot, word) } } else { word }
}

/// # Safety
/// The word is not null, and has just been read from `slot`, as [`load_mutable`] may.
#[cold]
#[inline(never)]
unsafe extern "C" fn heal_slot(slot: &AtomicU64, word: Word) -> Word {
    // SAFETY: the word is from a reachable slot, whose heap has a scope open.
    let healed = unsafe { heal_anywhere(word) };
    if healed != word {
        // SAFETY: both words lead to the same object, and the state is unchanged.
        unsafe { OpenSlot::mutable(slot).replace(word, healed.with_state(word.state())) };
    }
    healed
}

/// Heals a word on any thread, in a scope of any heap or of none. `extern "C"` makes a panic abort,
/// so callers need no unwinding code.
///
/// # Safety
/// The word is not null, and was read from a reachable slot while some scope of its heap is open.
#[cold]
#[inline(never)]
unsafe extern "C" fn heal_anywhere(word: Word) -> Word {
    // SAFETY: the open scope keeps the heap alive, and keeps flips out.
    let access = unsafe { Access::new(HeapState::of(Page::at(word.address()))) };
    let phase = access.phase();
    if !word.has(phase.bad()) {
        return phase.with_code(word);
    }
    // SAFETY: the word is from a reachable slot of this heap, and is logged only while marking runs.
    thread::with_any_workspace(access, |work| unsafe {
        let healed = work.heal(word).word();
        if phase.progress().marking() == Marking::OnLoad {
            work.log(healed);
        }
        healed
    })
}

impl<'a> Workspace<'a> {
    /// The good form of a word.
    ///
    /// # Safety
    /// The word is not null, and was read in this phase from a reachable slot of this heap.
    pub unsafe fn heal(&mut self, word: Word) -> GoodWord<'a> {
        let (phase, address) = (self.access.phase(), word.address());
        if word.has(phase.stale_young()) {
            // SAFETY: the color says that the page is condemned, and a first visit is queued below.
            let moved = unsafe { self.evacuate(address, phase.evacuation(), false) };
            if moved.first {
                self.buffers.gray.items.push(WorkItem::object(moved.object.address()));
            }
            debug_assert_eq!(moved.age, 0, "concurrent young cycles promote every survivor");
            // SAFETY: a young cycle that runs beside the program promotes every survivor.
            unsafe { phase.old_word(moved.object) }
        } else if word.is_young() {
            // SAFETY: the color is the good young one, so the page is not condemned.
            unsafe { phase.young_word(Object::at(address)) }
        } else if word.has(phase.stale_old()) && phase.evacuates_old() {
            // SAFETY: the color says that the address is from before the running evacuation began.
            unsafe { phase.old_word(self.forward(address)) }
        } else if word.has(phase.stale_old()) {
            // SAFETY: the color says that the address is old, and from before the last relocation.
            unsafe { phase.old_word(self.relocate(address)) }
        } else {
            // SAFETY: the color says that the address is old, and from after the last relocation.
            unsafe { phase.old_word(Object::at(address)) }
        }
    }
}
