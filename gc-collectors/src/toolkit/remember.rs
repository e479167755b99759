//! Rebuilding the remembered set, so that old objects can be swept with no young cycle to use it up.
//!
//! A remembered slot may lie in memory that a dead object owns, and nothing leads from there to the owner.
//! So the set is discarded, and the live objects say what belongs in it.

use super::sweep::Marked;
use crate::engine::{Cycle, Worker, each};
use chromagc_core::internal::{Listing, LockScan, Object, Page, PartKind, SlotState};

/// # Safety
/// A cycle in place has marked the pages, which are all the old ones. Every entry that is not in the
/// heap's set yet was made since its Gray step, and so is of a marked object.
pub(super) async unsafe fn rebuild(marked: &Marked, cycle: &mut Cycle<'_>) {
    // SAFETY: whatever the set has of live objects is found again below.
    if cycle.with_access(|heap| unsafe { heap.remembered() }.take()).is_empty() {
        return;
    }
    // SAFETY: only this cycle uses the pages.
    let pages = unsafe { marked.pages() }.iter().copied().filter(|page| page.is_old()).collect();
    // SAFETY: the page is old and marked, and is not swept before the job has ended.
    cycle.run(each(pages, |&page, worker| unsafe { remember_page(page, worker) })).await;
}

/// A store that ends a watch after this has looked remembers the slot itself.
///
/// # Safety
/// The page is old, and its marked objects stay in place.
unsafe fn remember_page(page: &Page, worker: &mut Worker) {
    let mut listing = Listing::default();
    for object in page.marked() {
        // SAFETY: the object stays in place, and no lock is listed, so every slot and part is under none.
        unsafe {
            Object::at(object).list(&mut listing);
            loop {
                for item in listing.items.drain(..) {
                    let (slot, word) = (item.as_slot(), item.as_slot().open().load());
                    if word.is_young() || slot.is_mutable() && word.state() != SlotState::WATCHED {
                        worker.work.remember(item);
                    }
                }
                match listing.parts.pop() {
                    Some(part) if part.kind != PartKind::Lock => part.list(&mut listing),
                    Some(lock) if !LockScan::is_watched(lock) => worker.work.remember_lock(lock),
                    Some(_) => {}
                    None => break,
                }
            }
        }
    }
}
