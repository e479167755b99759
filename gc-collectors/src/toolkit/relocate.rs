//! Emptying sparse old pages while the program runs.

use super::mark::Marked;
use super::sweep::Sweep;
use super::verify;
use crate::engine::{Breakpoint, Cause, Cycle, Worker, each};
use chromagc_core::internal::{Forwarding, Object, PAGE, Page};
use std::mem;

/// The pages that have forwarding tables. They keep them until the next marking has ended.
#[derive(Default)]
pub(crate) struct RelocationSet(Vec<&'static Page>);

impl RelocationSet {
    /// Replaces the set, whose tables no word needs any more, by the pages worth emptying.
    pub async fn select(&mut self, marked: &mut Marked, cycle: &mut Cycle<'_>) {
        cycle.phase("Concurrent Select Relocation Set");
        cycle.run(each(mem::take(&mut self.0), |page, _| page.retire_forwarding())).await;
        // The fullest page that is moved, and the least gain that is worth making every word stale.
        let (fullest, least_gain) = match cycle.cause {
            Cause::Test => (PAGE, 0),
            Cause::Request | Cause::Stall | Cause::ConcurrentModeFailure => (PAGE / 20 * 19, 0),
            _ => (PAGE / 2, 2 * PAGE + marked.live / 32),
        };
        let is_sparse = |page: &&Page| (1..=fullest).contains(&page.live()) && page.is_movable();
        self.0 = marked.pages.iter().copied().filter(is_sparse).collect();
        if self.0.iter().map(|page| PAGE - page.live()).sum::<usize>() < least_gain {
            self.0.clear();
        }
        // The emptiest pages come first, since they make room for the rest soonest.
        marked.pages.sort_by_key(|page| page.live() * 16 / PAGE);
        cycle.run(each(self.0.clone(), |page, _| page.start_forwarding())).await;
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Marked {
    /// Sweeps, and empties the pages that have tables. Words into those are stale by now.
    pub async fn relocate(&self, cycle: &mut Cycle<'_>) {
        cycle.phase("Concurrent Relocate");
        cycle.breakpoint(Breakpoint::RelocateStarted).await;
        let empty_or_keep = |page: &'static Page, worker: &mut Worker| {
            // SAFETY: only the next cycle retires the table.
            match unsafe { page.forwarding() } {
                Some(table) => empty(page, table, worker),
                None => Sweep::keep(page, worker),
            }
        };
        self.sweep(cycle, empty_or_keep).await;
        verify::after_collection(cycle).await;
    }
}

/// Moves out each object that the program has not. If no page is free, slides them down instead,
/// and the rest of this page takes the objects of the next.
fn empty(page: &'static Page, table: &Forwarding, worker: &mut Worker) {
    let Worker { core, work, .. } = worker;
    // Where the objects that remain in the page end. All before the current one are settled.
    let mut end = page.start();
    let mut slides = false;
    for object in table.objects() {
        let place = table.find_or_claim(object).unwrap_or_else(|claim| {
            // SAFETY: the object is in the page, and the claim is ours.
            let copy = if slides { None } else { unsafe { core.copy_out(page, object, work) } };
            slides |= copy.is_none();
            // SAFETY: as above, and what lay between `end` and the object has gone.
            claim.settle(
                copy.unwrap_or_else(|| unsafe { slide(page, object, end, &mut work.moved_bytes) }),
            )
        });
        if std::ptr::eq(Page::of(place), page) {
            // The program may be giving it an id, through the good view. Release and acquire
            // are defined only on one address.
            let place = Object::at(core.phase().in_good_view(place.address()));
            // SAFETY: the object is settled there.
            end = place.address() + unsafe { place.layout() }.after;
        }
    }
    page.marks().clear_all();
    if end == page.start() {
        // SAFETY: the sweep has buried the dead, and each live object has a place elsewhere.
        unsafe { core.space.free(page) };
    } else {
        core.space.keep(page, PAGE);
        work.old.adopt(end..page.start() + PAGE);
    }
}

/// Moves an object down to `free`, unless its page is pinned.
///
/// # Safety
/// The caller holds the claim to the object, and nothing uses the memory from `free` up to it.
unsafe fn slide(page: &Page, object: Object, free: usize, moved_bytes: &mut usize) -> Object {
    // SAFETY: a claimed object is present.
    let layout = unsafe { object.layout() };
    let (place, _) = layout.place(free);
    if place == object || page.is_pinned() {
        return object;
    }
    // SAFETY: the caller's promise.
    unsafe { object.move_to(place, layout) };
    *moved_bytes += layout.size();
    place
}

/// Where `address` is after the relocation that has just begun, unless it is in a dead object.
pub(super) fn follow(page: &Page, address: usize, worker: &mut Worker) -> Option<usize> {
    // SAFETY: only the next old cycle retires the table.
    let Some(table) = (unsafe { page.forwarding() }) else { return Some(address) };
    let owner = table.object_before(address)?;
    // SAFETY: the table lists only marked objects, and the result is where the object is present.
    let (place, size) = unsafe {
        let place = worker.core.relocate(owner, worker.work);
        (place, place.layout().after)
    };
    let offset = address - owner.address();
    (offset < size).then_some(place.address() + offset)
}
