//! Moving one old object out of a page that has a forwarding table.

use super::workspace::Workspace;
use crate::memory::{Page, move_object};
use crate::object::{Address, Object};

impl<'a> Workspace<'a> {
    /// Where an old object is, given its address before the last relocation began. It is moved now
    /// if it has not been, and stays if no page is free: the program never waits for room.
    ///
    /// # Safety
    /// The object was live when that relocation of this heap began.
    #[inline]
    pub unsafe fn relocate(&mut self, from: Address) -> Object<'a> {
        // SAFETY: the address is in this heap.
        let page = unsafe { Page::at(from) };
        let place = page.with_forwarding(|table| {
            // SAFETY: the claim is ours, and the object is then present at its copy, or else stays.
            table.find_or_claim(from).unwrap_or_else(|claim| unsafe {
                claim.publish(self.copy_out(page, from).unwrap_or(from))
            })
        });
        // SAFETY: a page with no table has not moved, and a published place holds until the next
        // relocation, which takes a flip.
        unsafe { Object::at(place.unwrap_or(from)) }
    }

    /// Moves an old object to another page, unless its own is pinned or none has room.
    ///
    /// # Safety
    /// The object is in `page`, and the caller holds the claim to it, and publishes the result.
    #[inline]
    pub unsafe fn copy_out(&mut self, page: &Page, from: Address) -> Option<Address> {
        if page.is_pinned() || self.access.config.stress > 0 && self.buffers.is_sabotaged() {
            return None;
        }
        // SAFETY: a page is not reused while an entry lacks an address, so the object is present.
        let object = unsafe { Object::at(from) };
        let copy = self.allocate_old(object.layout())?;
        // SAFETY: the claim keeps others from the object, and nobody knows of the copy.
        self.count_moved(unsafe { move_object(object, copy) });
        Some(copy)
    }
}
