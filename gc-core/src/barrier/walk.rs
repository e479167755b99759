//! Visiting every slot of one object, in one go.

use super::access::Access;
use super::lock_scan::LockScan;
use crate::memory::{Flag, Page};
use crate::object::{Address, Listing, Object, OpenSlot, Part, PartKind, Word};
use crate::phase::Phase;
use std::mem;

/// Where the target of a word is now, though the word may be stale. It moves nothing.
///
/// # Safety
/// The caller is in a flip, or has access while nothing moves. It has read the word from a root or a reachable object. It is not null.
pub unsafe fn present_place(word: Word, phase: &Phase) -> Address {
    let object = word.address();
    // SAFETY: a reachable word leads into the flip's heap.
    let stale_page = word.has(phase.stale_old()).then(|| unsafe { Page::at(object) });
    let moved =
        if word.has(phase.stale_young()) || stale_page.is_some_and(|it| it.is(Flag::Condemned)) {
            // SAFETY: a condemned page is kept until its evacuation has ended.
            unsafe { object.header() }.forwarded().map(|(place, _)| place)
        } else {
            stale_page.and_then(|page| page.with_forwarding(|table| table.find(object))?)
        };
    moved.unwrap_or(object)
}

/// Where in its owner a slot is.
#[derive(Clone, Copy)]
pub enum Site {
    Plain,
    /// Under this lock, which is under no other.
    Lock(Part),
    Reference,
}

#[derive(Default)]
pub struct Walker {
    listing: Listing,
    locks: LockScan,
}

impl Walker {
    /// Returns the size of the object and of what it owns. Skips a lock that is being written.
    ///
    /// # Safety
    /// The object is of the heap that `access` is to.
    #[inline]
    pub unsafe fn walk(
        &mut self,
        object: Object,
        access: Access,
        mut visit: impl FnMut(OpenSlot, Site),
    ) -> usize {
        let mut site = Site::Plain;
        let mut bytes = object.list(&mut self.listing);
        loop {
            // SAFETY: the owner stays in place, and these slots are under no lock.
            self.listing.items.drain(..).for_each(|it| visit(unsafe { it.as_slot().open() }, site));
            let Some(part) = self.listing.parts.pop() else {
                return bytes.saturating_add(mem::take(&mut self.listing.owned));
            };
            if part.kind == PartKind::Lock {
                let visit = |slot: OpenSlot| {
                    visit(slot, Site::Lock(part));
                    false
                };
                // SAFETY: the owner is present, the lock is under no other, and `access` keeps flips out.
                let scanned = unsafe { self.locks.run(part, access, false, visit) };
                bytes = bytes.saturating_add(scanned.owned);
            } else {
                site = if part.kind == PartKind::Reference { Site::Reference } else { Site::Plain };
                // SAFETY: the owner stays in place, and the part is under no lock.
                unsafe { part.list(&mut self.listing) };
            }
        }
    }
}
