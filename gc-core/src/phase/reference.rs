//! The object behind a weak pointer, a soft pointer or an ephemeron.

use crate::base::primitive::AtomicU64;
use crate::object::{
    GoodWord, Listing, OpenSlot, Part, PartKind, Slot, Trace, Tracer, Word, WorkItem,
};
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
    pub(crate) key: AtomicU64,
    pub(crate) value: AtomicU64,
    pub grip: Grip,
}

impl Reference {
    /// # Safety
    /// The result is at once made an object of the words' heap, in the scope that they are good in.
    pub(crate) unsafe fn new(key: GoodWord<'_>, value: Option<GoodWord<'_>>, grip: Grip) -> Self {
        let words = [key.word(), value.map_or(Word::NULL, GoodWord::word)];
        let [key, value] = words.map(|word| AtomicU64::new(word.0));
        Self { key, value, grip }
    }

    /// # Safety
    /// The part is a reference, which stays in place for `'a`.
    pub unsafe fn of<'a>(part: Part) -> &'a Self {
        // SAFETY: tracing exposed the reference's address, and it is still there.
        unsafe { &*ptr::with_exposed_provenance(part.address) }
    }

    pub fn key(&self) -> OpenSlot<'_> {
        OpenSlot::mutable(&self.key)
    }

    pub fn value(&self) -> OpenSlot<'_> {
        OpenSlot::mutable(&self.value)
    }

    /// # Safety
    /// A reference lies at `address`.
    unsafe fn list(address: usize, _: usize, listing: &mut Listing) {
        // SAFETY: it lies there, and has only atomics that change.
        let this = unsafe { &*ptr::with_exposed_provenance::<Self>(address) };
        listing.items.extend([&this.key, &this.value].map(Slot::mutable).map(WorkItem::slot));
    }
}

// SAFETY: it is listed in place, as a part, and only the collector changes its slots.
unsafe impl<'gc> Trace<'gc> for Reference {
    fn trace_pointers(&self, tracer: &mut Tracer<'gc>) {
        if tracer.listing().wants_slots() {
            // SAFETY: `list` takes the address of a reference, which this is.
            tracer.defer(unsafe { Part::new(PartKind::Reference, self, 0, Self::list) });
        }
    }
}
