//! How a collector visits what is under a lock.

use crate::color::{NESTED, WATCHED};
use crate::pointers::LockState;
use crate::slot::OpenSlot;
use crate::tracer::{Listing, Part, PartKind};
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
    /// The state that a `Link` under a watched lock takes.
    pub const LINK_STATE: u64 = WATCHED | NESTED;

    /// Visits the slots under `lock`, and keeps writers out meanwhile. A lock that is being written
    /// is skipped, as its writer has healed and logged the contents.
    ///
    /// If `watch` is set, the next write will remember the lock. `visit` returns whether its slot
    /// needs the lock to be remembered already.
    ///
    /// # Safety
    /// The lock is under no other, and its owner stays in place. No flip can happen meanwhile.
    #[inline]
    pub unsafe fn run(
        &mut self,
        lock: Part,
        epoch: u64,
        watch: bool,
        mut visit: impl FnMut(OpenSlot) -> bool,
    ) -> Scanned {
        // SAFETY: the caller's promise.
        let state = unsafe { LockState::of(lock) };
        let Some(watched) = state.begin_scan(epoch, watch, false) else {
            return Scanned { remember: watch, owned: 0 };
        };
        let mut dirty = false;
        self.listing.parts.push(Part { kind: PartKind::Plain, ..lock });
        while let Some(part) = self.listing.parts.pop() {
            if part.kind == PartKind::Lock {
                // SAFETY: the scans of the locks around this one keep it in place.
                if unsafe { LockState::of(part) }.begin_scan(epoch, watch, true).is_none() {
                    dirty = true;
                    continue;
                }
                self.held.push(part);
            }
            // SAFETY: the scans that have begun keep out every writer that could reach the part.
            unsafe { part.list(&mut self.listing) };
            for slot in self.listing.slots.drain(..) {
                // SAFETY: as above.
                dirty |= visit(unsafe { slot.open() });
            }
        }
        for inner in self.held.drain(..) {
            // SAFETY: the scan of the outermost lock keeps the inner ones in place.
            unsafe { LockState::of(inner) }.end_scan();
        }
        // If a reader has cleared the watch since the scan began, it has remembered the lock.
        let remember = watch && (!watched || dirty && state.unwatch());
        state.end_scan();
        Scanned { remember, owned: mem::take(&mut self.listing.owned) }
    }
}
