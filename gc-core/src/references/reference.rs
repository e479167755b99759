//! The object behind a weak pointer, a soft pointer or an ephemeron.

use crate::barrier::load_mutable;
use crate::color::{Word, YOUNG};
use crate::memory::Page;
use crate::object::Object;
use crate::phase::{Marking, Phase};
use crate::primitive::AtomicU64;
use crate::slot::{OpenSlot, Slot};
use crate::threads::Mutator;
use crate::trace::Trace;
use crate::tracer::{Listing, Part, PartKind, Tracer};
use std::ptr;

/// How long a reference holds on to its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grip {
    /// While the program can reach the key.
    Weak,
    /// While it can, or memory is not short.
    Soft,
    /// While the program or a finalizer can. The key holds no pointer, so handing it out while
    /// finalizers are being decided on revives nothing else.
    Interned,
}

/// A key that is not kept alive, and a value that is kept while the key lives. The collector
/// empties both when the key dies. It is always an object of its own, so it is under no lock.
pub struct Reference {
    key: AtomicU64,
    value: AtomicU64,
    pub grip: Grip,
}

impl Reference {
    pub(super) fn new(key: Word, value: Word, grip: Grip) -> Self {
        let [key, value] = [key, value].map(|word| AtomicU64::new(word.0));
        Self { key, value, grip }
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
        let revives = phase.finalizing && self.grip == Grip::Interned;
        if key.is_null() || phase.weak_blocked && !revives && self.is_doomed(key, phase) {
            return None;
        }
        let value = load_mutable(&self.value);
        if phase.marking != Marking::Off || revives {
            // The program may store them where marking has already been.
            mutator.with_workspace(|work| {
                [key, value].into_iter().for_each(|word| work.log(core, word))
            });
        }
        Some((key.with_state(0), value.with_state(0)))
    }

    /// Between the end of marking and the clearing of references: whether this one will be cleared.
    /// One that is newer than the marking never is, though a revived key may not be marked yet.
    #[cold]
    fn is_doomed(&self, key: Word, phase: &Phase) -> bool {
        let home = Page::of(Object::at(ptr::from_ref(self).addr()));
        home.born() < phase.mark_epoch && !key.has(YOUNG) && phase.is_unmarked(key.object())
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
