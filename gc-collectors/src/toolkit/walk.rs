//! Visiting every slot of one object, in one go.

use chromagc_core::internal::*;

/// Where the target of a word is now, though the word may be stale. It moves nothing.
///
/// # Safety
/// The caller is in a flip, and has read the word from a root or a reachable object. It is not null.
pub(crate) unsafe fn present_place(word: Word, phase: &Phase) -> Address {
    let object = word.address();
    let moved = if word.has(phase.stale_old()) {
        // SAFETY: a reachable word leads into the flip's heap.
        unsafe { Page::at(object) }.with_forwarding(|table| table.find(object)).flatten()
    } else if word.has(phase.stale_young()) {
        // SAFETY: a condemned page is kept until its evacuation has ended.
        unsafe { object.header() }.forwarded().map(|(place, _)| place)
    } else {
        None
    };
    moved.unwrap_or(object)
}

/// Where in its owner a slot is.
#[derive(Clone, Copy)]
pub(crate) enum Site {
    Plain,
    /// Under this lock, which is under no other.
    Lock(Part),
    Reference,
}

#[derive(Default)]
pub(crate) struct Walker {
    listing: Listing,
    locks: LockScan,
}

impl Walker {
    /// Skips a lock that is being written.
    ///
    /// # Safety
    /// The object is of the heap that `access` is to.
    #[inline]
    pub unsafe fn walk(
        &mut self,
        object: Object,
        access: Access,
        mut visit: impl FnMut(OpenSlot, Site),
    ) {
        let mut site = Site::Plain;
        object.list(&mut self.listing);
        loop {
            // SAFETY: the owner stays in place, and these slots are under no lock.
            self.listing.items.drain(..).for_each(|it| visit(unsafe { it.as_slot().open() }, site));
            let Some(part) = self.listing.parts.pop() else { return };
            if part.kind == PartKind::Lock {
                let visit = |slot: OpenSlot| {
                    visit(slot, Site::Lock(part));
                    false
                };
                // SAFETY: the owner is present, the lock is under no other, and `access` keeps flips out.
                unsafe { self.locks.run(part, access.phase().epoch(), false, visit) };
            } else {
                site = if part.kind == PartKind::Reference { Site::Reference } else { Site::Plain };
                // SAFETY: the owner stays in place, and the part is under no lock.
                unsafe { part.list(&mut self.listing) };
            }
        }
    }
}
