//! The object behind a weak pointer, a soft pointer or an ephemeron.

use super::progress::Progress;
use crate::base::primitive::AtomicU64;
use crate::object::{
    GoodWord, Listing, OpenSlot, Part, PartKind, Slot, Trace, Tracer, Word, WorkItem,
};
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// The bits of a reference's link that hold its grip.
const GRIP: usize = 3;
/// In the link: it was made while finalizers were being decided on, and no marking has reached it since.
const LATE: usize = 4;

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
    /// The grip, and the address of the next reference while marking has this one in a chain. Only
    /// the thread that has the chain writes it.
    link: AtomicUsize,
}

impl Reference {
    /// The slots of the key and the value.
    ///
    /// # Safety
    /// Only the load barrier changes them.
    pub(crate) unsafe fn for_load_barrier(&self) -> [&AtomicU64; 2] {
        [&self.key, &self.value]
    }

    /// # Safety
    /// The result is at once made an object of the words' heap, in the scope that they are good in.
    pub(crate) unsafe fn new(
        key: GoodWord<'_>,
        value: Option<GoodWord<'_>>,
        grip: Grip,
        progress: Progress,
    ) -> Self {
        let late = if progress.is_finalizing() { LATE } else { 0 };
        let words = [key.word(), value.map_or(Word::NULL, GoodWord::word)];
        let [key, value] = words.map(|word| AtomicU64::new(word.0));
        Self { key, value, link: AtomicUsize::new(grip as usize | late) }
    }

    /// A reference as the collector leaves it when its key has died.
    pub(crate) fn cleared(grip: Grip) -> Self {
        let [key, value] = [Word::NULL; 2].map(|word| AtomicU64::new(word.0));
        Self { key, value, link: AtomicUsize::new(grip as usize) }
    }

    /// # Safety
    /// The part is a reference, which stays in place for `'a`.
    pub unsafe fn of<'a>(part: Part) -> &'a Self {
        // SAFETY: tracing exposed the reference's address, and it is still there.
        unsafe { &*ptr::with_exposed_provenance(part.address) }
    }

    /// The part for the reference at an address that another part had, unless that is 0.
    ///
    /// # Safety
    /// The reference is still there.
    pub unsafe fn part_at(address: usize) -> Option<Part> {
        let this = ptr::with_exposed_provenance::<Self>(address);
        // SAFETY: `list` takes the address of a reference, which this is.
        (address != 0).then(|| unsafe { Part::new(PartKind::Reference, this, 0, Self::list) })
    }

    #[inline]
    pub fn grip(&self) -> Grip {
        match self.link.load(Relaxed) & GRIP {
            grip if grip == Grip::Weak as usize => Grip::Weak,
            grip if grip == Grip::Soft as usize => Grip::Soft,
            _ => Grip::Interned,
        }
    }

    /// Whether its key may be an interned string that has been revived, and is not marked yet. The
    /// running marking does not clear such a reference.
    pub(crate) fn is_late(&self) -> bool {
        self.link.load(Relaxed) & LATE != 0
    }

    /// Puts the reference in front of the chain that starts at the address `next`, or 0 for none.
    ///
    /// # Safety
    /// The running marking has reached both, and the caller has both to itself. This one is in no
    /// chain, and is [unlinked](Self::unlink) before any old object moves or is buried.
    pub unsafe fn link(&self, next: usize) {
        self.link.store(self.grip() as usize | next, Relaxed);
    }

    /// Takes the reference off the front of its chain, and returns the rest of that.
    ///
    /// # Safety
    /// The caller has the chain to itself, and takes over the rest.
    #[inline]
    pub unsafe fn unlink(&self) -> Option<Part> {
        let link = self.link.load(Relaxed);
        if link & !GRIP != 0 {
            self.link.store(link & GRIP, Relaxed);
        }
        // SAFETY: no reference in a chain has moved or been buried.
        unsafe { Self::part_at(link & !(GRIP | LATE)) }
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

// SAFETY: it is listed in place, as a part, and only the collector changes it.
unsafe impl<'gc> Trace<'gc> for Reference {
    fn trace_pointers(&self, tracer: &mut Tracer<'gc>) {
        if tracer.listing().wants_slots() {
            // SAFETY: `list` takes the address of a reference, which this is.
            tracer.defer(unsafe { Part::new(PartKind::Reference, self, 0, Self::list) });
        }
    }
}
