//! Visiting every slot of one object, in one go.

use chromagc_core::internal::{Listing, LockScan, Object, OpenSlot, Part, PartKind};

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
    /// The object is present, and the caller is in a shift or a flip of `epoch`.
    #[inline]
    pub unsafe fn walk(
        &mut self,
        object: Object,
        epoch: u64,
        mut visit: impl FnMut(OpenSlot, Site),
    ) {
        let mut site = Site::Plain;
        // SAFETY: the caller's promise.
        unsafe { object.list(&mut self.listing) };
        loop {
            // SAFETY: the owner stays in place, and these slots are under no lock.
            self.listing.slots.drain(..).for_each(|slot| visit(unsafe { slot.open() }, site));
            let Some(part) = self.listing.parts.pop() else { return };
            if part.kind == PartKind::Lock {
                let visit = |slot: OpenSlot| {
                    visit(slot, Site::Lock(part));
                    false
                };
                // SAFETY: the caller's promise, and the lock was found under no other.
                unsafe { self.locks.run(part, epoch, false, visit) };
            } else {
                site = if part.kind == PartKind::Reference { Site::Reference } else { Site::Plain };
                // SAFETY: the owner stays in place, and the part is under no lock.
                unsafe { part.list(&mut self.listing) };
            }
        }
    }
}
