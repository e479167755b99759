//! Rebuilding the remembered set, so that old objects can be swept with no young cycle to use it up.
//!
//! A remembered slot may lie in memory that a dead object owns, and nothing leads from there to the owner.
//! So the set is discarded, and the live objects say what belongs in it.

use super::stack;
use super::sweep::Marked;
use crate::engine::{Cursor, Cycle, Job, Worker};
use chromagc_core::internal::*;
use std::sync::Arc;

/// # Safety
/// A cycle in place has marked the pages, which are all the old ones. Every entry that is not in the
/// heap's set yet was made since its Gray step, and so is of a marked object.
pub(super) async unsafe fn rebuild(marked: &Marked, cycle: &mut Cycle<'_>) {
    // SAFETY: whatever the set has of live objects is found again below.
    if cycle.with_access(|heap| unsafe { heap.remembered() }.take()).is_empty() {
        return;
    }
    // SAFETY: only this cycle uses the pages.
    let pages: Vec<_> =
        unsafe { marked.pages() }.iter().copied().filter(|page| page.is_old()).collect();
    let job = Rebuilding { next: Cursor::new(pages.len()), pages, parts: Queue::default() };
    cycle.run(Arc::new(job)).await;
}

/// The pages are old and marked, and are not swept before the job has ended.
struct Rebuilding {
    pages: Vec<&'static Page>,
    next: Cursor,
    /// What is left of long objects. It is under no lock.
    parts: Queue,
}

impl Job for Rebuilding {
    fn has_work(&self, _: &HeapState) -> bool {
        self.next.has_more() || !self.parts.is_empty()
    }

    fn work(&self, worker: &mut Worker) {
        let mut listing = Listing::default();
        // SAFETY: marked objects stay in place, and no lock is listed, so every slot and part is under none.
        unsafe {
            loop {
                if let Some(part) = listing.parts.pop() {
                    match part.kind {
                        PartKind::Lock if LockScan::is_watched(part) => continue,
                        PartKind::Lock => worker.work.remember_lock(part),
                        _ => part.list(&mut listing),
                    }
                    remember_slots(&mut listing, worker);
                } else if stack::refill(&mut listing, &self.parts) {
                    continue;
                } else if let Some(index) = self.next.take() {
                    for object in self.pages[index].marked_and_fetched() {
                        Object::at(object).list(&mut listing);
                        remember_slots(&mut listing, worker);
                    }
                } else {
                    return;
                }
                if worker.should_stop() {
                    return stack::put_back(&mut listing, &self.parts);
                }
            }
        }
    }
}

/// A store that ends a watch after this has looked remembers the slot itself.
///
/// # Safety
/// The listed slots are in old objects that stay in place, and under no lock.
unsafe fn remember_slots(listing: &mut Listing, worker: &mut Worker) {
    for item in listing.items.drain(..) {
        // SAFETY: the slot is in place, old, and under no lock.
        unsafe {
            let word = item.as_slot().open().load();
            if word.is_young() || item.as_slot().is_mutable() && word.state() != SlotState::WATCHED
            {
                worker.work.remember(item);
            }
        }
    }
}
