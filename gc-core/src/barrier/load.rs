//! The load barrier. Every pointer that the program holds in a scope has passed it, so the program
//! never sees an object that may still move.

use super::Workspace;
use crate::Core;
use crate::color::{CODE, Word, YOUNG};
use crate::memory::Page;
use crate::phase::Marking;
use crate::primitive::{AtomicU64, thread_local};
use crate::slot::{OpenSlot, Slot};
use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Release};

thread_local! {
    /// The bad bits of the innermost open scope. With none open, every word that can be stale is bad.
    pub(crate) static MASK: Cell<u64> = const { Cell::new(CODE) };
}

/// Loads a slot that only healing changes.
#[inline(always)]
pub(crate) fn load_fixed(slot: &AtomicU64) -> Word {
    let word = Word(slot.load(Acquire));
    if !word.has(MASK.get()) {
        return word;
    }
    // The slow path gets a value, not the address, so that a local pointer can stay in a register.
    let healed = heal_anywhere(word);
    slot.store(healed.0, Release);
    healed
}

/// Loads a slot that the program stores to.
#[inline(always)]
pub(crate) fn load_mutable(slot: &AtomicU64) -> Word {
    let word = Word(slot.load(Acquire));
    if word.has(MASK.get()) { heal_slot(slot, word) } else { word }
}

#[cold]
#[inline(never)]
extern "C" fn heal_slot(slot: &AtomicU64, word: Word) -> Word {
    let healed = heal_anywhere(word);
    if healed != word {
        OpenSlot::mutable(slot).heal(word, healed);
    }
    healed
}

/// Heals a word on any thread, in a scope of any heap or of none. `extern "C"` makes a panic abort,
/// so callers need no unwinding code.
#[cold]
#[inline(never)]
extern "C" fn heal_anywhere(word: Word) -> Word {
    // Some scope of the word's heap is open, or the word could not be borrowed.
    let core = Page::of(word.object()).core();
    let phase = core.phase();
    if !word.has(phase.bad()) {
        return Word(word.0 & !CODE | phase.code);
    }
    core.with_workspace(|work| {
        let healed = core.heal(word, work);
        if phase.marking == Marking::OnLoad {
            work.log(core, healed);
        }
        healed
    })
}

impl Core {
    /// The good form of a word that is not null, and was read in this phase from a reachable slot.
    #[inline]
    pub fn heal(&self, word: Word, work: &mut Workspace) -> Word {
        let (phase, object) = (self.phase(), word.object());
        if word.has(phase.stale_young) {
            // SAFETY: the color says that the page is condemned, and the word was reachable.
            let moved = unsafe { self.evacuate(object, phase.evacuation, work, false) };
            if moved.first {
                work.gray.slots.push(Slot::all_of(moved.object));
            }
            debug_assert_eq!(moved.age, 0, "concurrent young cycles promote every survivor");
            phase.old_word(moved.object)
        } else if word.has(YOUNG) {
            phase.young_word(object)
        } else if word.has(phase.stale_old) {
            // SAFETY: the color says that the address is from before the last relocation.
            phase.old_word(unsafe { self.relocate(object, work) })
        } else {
            phase.old_word(object)
        }
    }
}
