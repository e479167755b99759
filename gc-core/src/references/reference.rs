//! The object behind a weak pointer, a soft pointer or an ephemeron.

use crate::barrier::load_mutable;
use crate::color::{Word, YOUNG};
use crate::phase::Marking;
use crate::slot::{OpenSlot, Slot};
use crate::threads::Mutator;
use crate::trace::Trace;
use crate::tracer::{Listing, Part, PartKind, Tracer};
use std::ptr;
use std::sync::atomic::AtomicU64;

/// A key that is not kept alive, and a value that is kept while the key lives. The collector
/// empties both when the key dies. It is always an object of its own, so it is under no lock.
pub struct Reference {
    key: AtomicU64,
    value: AtomicU64,
    /// The key is kept alive too, while memory is not short.
    pub soft: bool,
}

impl Reference {
    pub(super) fn new(key: Word, value: Word, soft: bool) -> Self {
        let [key, value] = [key, value].map(|word| AtomicU64::new(word.0));
        Self { key, value, soft }
    }

    /// # Safety
    /// The part is a reference, which stays in place for `'a`.
    pub unsafe fn of<'a>(part: Part) -> &'a Self {
        // SAFETY: the caller's promise.
        unsafe { &*ptr::with_exposed_provenance(part.address) }
    }

    pub fn key(&self) -> OpenSlot<'_> {
        OpenSlot::mutable(&self.key)
    }

    pub fn value(&self) -> OpenSlot<'_> {
        OpenSlot::mutable(&self.value)
    }

    /// Good words for the key and the value, unless the key has died.
    #[inline]
    pub(super) fn load(&self, mutator: &Mutator) -> Option<(Word, Word)> {
        let (core, key) = (mutator.core(), load_mutable(&self.key));
        let phase = core.phase();
        // Between the end of marking and the clearing of this reference, the marks decide.
        if key.is_null() || phase.weak_blocked && !key.has(YOUNG) && phase.is_unmarked(key.object())
        {
            return None;
        }
        let value = load_mutable(&self.value);
        if phase.marking != Marking::Off {
            // The program may store them where marking has already been.
            mutator.with_workspace(|work| {
                [key, value].into_iter().for_each(|word| work.log(core, word))
            });
        }
        Some((key.with_state(0), value.with_state(0)))
    }

    /// # Safety
    /// A reference lies at `address`.
    unsafe fn list(address: usize, _: usize, listing: &mut Listing) {
        // SAFETY: the caller's promise.
        let this = unsafe { &*ptr::with_exposed_provenance::<Self>(address) };
        listing.slots.extend([&this.key, &this.value].map(Slot::mutable));
    }
}

// SAFETY: it is listed in place, as a part, and only the collector changes its slots.
unsafe impl<'gc> Trace<'gc> for Reference {
    fn trace_pointers(&self, tracer: &mut Tracer<'gc>) {
        if tracer.listing.wants_slots() {
            tracer.defer(PartKind::Reference, self, 0, Self::list);
        }
    }
}
