//! How a collector visits what is under a lock.

use crate::object::{Listing, OpenSlot, Part, PartKind};
use crate::phase::{Epoch, LockState};
use std::mem;

/// Room for the scan of one lock, with the locks inside it.
#[derive(Default)]
pub struct LockScan {
    listing: Listing,
    held: Vec<Part>,
}

/// What a scan found.
pub struct Scanned {
    /// The lock was to be watched, but must be remembered instead.
    pub remember: bool,
    pub owned: usize,
}

impl LockScan {
    /// Visits the slots under `lock`, and keeps writers out meanwhile. A lock that is being written
    /// is skipped, as its writer has healed and logged the contents.
    ///
    /// If `watch` is set, the next write will remember the lock. `visit` returns whether its slot
    /// needs the lock to be remembered already.
    ///
    /// # Safety
    /// The lock is under no other, and its owner stays in place. `epoch` is its heap's present one,
    /// and no flip can happen meanwhile. If `watch` is set, the lock is in an old object, and the
    /// caller remembers it if the result says so.
    #[inline]
    pub unsafe fn run(
        &mut self,
        lock: Part,
        epoch: Epoch,
        watch: bool,
        mut visit: impl FnMut(OpenSlot) -> bool,
    ) -> Scanned {
        // SAFETY: the lock's owner stays in place.
        let state = unsafe { LockState::of(lock) };
        // SAFETY: the epoch is the present one, and the scan is ended below.
        let Some(watched) = (unsafe { state.begin_scan(epoch, watch, false) }) else {
            return Scanned { remember: watch, owned: 0 };
        };
        let mut dirty = false;
        self.listing.parts.push_mut(lock).kind = PartKind::Plain;
        while let Some(part) = self.listing.parts.pop() {
            if part.kind == PartKind::Lock {
                // SAFETY: the scans of the locks around this one keep it in place, and its own
                // is ended below.
                if unsafe { LockState::of(part).begin_scan(epoch, watch, true) }.is_none() {
                    dirty = true;
                    continue;
                }
                self.held.push(part);
            }
            // SAFETY: the scans that have begun keep out every writer that could reach the part.
            unsafe { part.list(&mut self.listing) };
            for item in self.listing.items.drain(..) {
                // SAFETY: those scans keep the slot in place too.
                dirty |= visit(unsafe { item.as_slot().open() });
            }
        }
        for inner in self.held.drain(..) {
            // SAFETY: the scan of the outermost lock keeps this one in place, and it is being scanned.
            unsafe { LockState::of(inner).end_scan() };
        }
        // If a reader has cleared the watch since the scan began, it has remembered the lock.
        // SAFETY: this thread scans the lock, and the caller remembers it if the watch ends here.
        let remember = watch && (!watched || dirty && unsafe { state.unwatch() });
        // SAFETY: this thread began the scan, and is done with the contents.
        unsafe { state.end_scan() };
        Scanned { remember, owned: mem::take(&mut self.listing.owned) }
    }
}
