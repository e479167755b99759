//! How a collector visits what is under a lock.

use super::access::Access;
use super::exposure::break_seal;
use crate::object::{Listing, OpenSlot, Part, PartKind};
use crate::phase::LockState;
use std::mem;

/// Room for the scan of one lock, with the locks inside it.
#[derive(Default)]
pub struct LockScan {
    listing: Listing,
    /// The locks that are being scanned, the outermost first.
    held: Vec<Part>,
    /// It brings each lock's count of owned bytes up to date, so its user must tell the ledger.
    recounts: bool,
}

/// What a scan found.
pub struct Scanned {
    /// The lock was to be watched, but must be remembered instead.
    pub remember: bool,
    /// What the contents own.
    pub owned: usize,
    /// How far that is above what the locks had counted.
    pub uncounted: isize,
    /// The elements of containers that it has visited.
    pub elements: usize,
}

impl LockScan {
    /// Whether the next change under a lock will remember it.
    ///
    /// # Safety
    /// The lock is under no other, and its owner stays in place.
    pub unsafe fn is_watched(lock: Part) -> bool {
        // SAFETY: the lock's owner stays in place.
        unsafe { LockState::of(lock) }.is_watched()
    }

    pub fn recounting() -> Self {
        Self { recounts: true, ..Self::default() }
    }

    /// Visits the slots under `lock`, and keeps writers out meanwhile. A lock that is being written
    /// is skipped, as its writer has healed and logged the contents.
    ///
    /// If `watch` is set, the next write will remember the lock. `visit` returns whether its slot
    /// needs the lock to be remembered already.
    ///
    /// # Safety
    /// The lock is under no other, and its owner stays in place. `access` is to its heap.
    /// If `watch` is set, the lock is in an old object, and the
    /// caller remembers it if the result says so.
    #[inline]
    pub unsafe fn run(
        &mut self,
        lock: Part,
        access: Access<'_>,
        watch: bool,
        mut visit: impl FnMut(OpenSlot) -> bool,
    ) -> Scanned {
        access.end_solo();
        let epoch = access.phase().epoch();
        // SAFETY: the lock's owner stays in place.
        let state = unsafe { LockState::of(lock) };
        // SAFETY: the epoch is the present one, and the scan is ended below.
        let Some(watched) = (unsafe { state.begin_scan(epoch, watch, false) }) else {
            return Scanned { remember: watch, owned: state.counted(), uncounted: 0, elements: 0 };
        };
        // SAFETY: the scan has just begun. No lock under another is sealed.
        unsafe { break_seal(state, || 0) };
        let (mut dirty, mut owned, mut uncounted) = (false, 0_usize, 0_isize);
        self.held.push(lock);
        let mut listed = 0;
        // One lock at a time, so that each gets the count of its own contents.
        while let Some(&next) = self.held.get(listed) {
            listed += 1;
            let mut contents = next;
            contents.kind = PartKind::Plain;
            self.listing.parts.push(contents);
            while let Some(part) = self.listing.parts.pop() {
                if part.kind == PartKind::Lock {
                    // SAFETY: the scans of the locks around this one keep it in place.
                    let inner = unsafe { LockState::of(part) };
                    // SAFETY: the epoch is the present one, and the scan is ended below.
                    match unsafe { inner.begin_scan(epoch, watch, true) } {
                        Some(_) => self.held.push(part),
                        None => {
                            dirty = true;
                            owned = owned.saturating_add(inner.counted());
                        }
                    }
                    continue;
                }
                // SAFETY: the scans that have begun keep out every writer that could reach the part.
                unsafe { part.list(&mut self.listing) };
                for item in self.listing.items.drain(..) {
                    // SAFETY: those scans keep the slot in place too.
                    dirty |= visit(unsafe { item.as_slot().open() });
                }
            }
            let bytes = mem::take(&mut self.listing.owned);
            owned = owned.saturating_add(bytes);
            if self.recounts {
                // SAFETY: the lock is being scanned, so it is in place.
                uncounted = uncounted.saturating_add(unsafe { LockState::of(next) }.recount(bytes));
            }
        }
        // Innermost first: a scan admits readers, who can write an inner lock as soon as its own scan has
        // ended, and so free the locks inside that.
        for inner in self.held.drain(..).skip(1).rev() {
            // SAFETY: every lock around this one is still being scanned, which keeps it in place.
            unsafe { LockState::of(inner).end_scan() };
        }
        // If a reader has cleared the watch since the scan began, it has remembered the lock.
        // SAFETY: this thread scans the lock, and the caller remembers it if the watch ends here.
        let remember = watch && (!watched || dirty && unsafe { state.unwatch() });
        // SAFETY: this thread began the scan, and is done with the contents.
        unsafe { state.end_scan() };
        Scanned { remember, owned, uncounted, elements: mem::take(&mut self.listing.elements) }
    }
}
