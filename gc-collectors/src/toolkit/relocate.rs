//! Emptying sparse old pages while the program runs.

use super::sweep::Marked;
use super::verify;
use crate::engine::{Breakpoint, Cycle, Worker, each};
use crate::policy::{Candidate, worth_relocating};
use chromagc_core::internal::{Address, Forwarding, Object, PAGE, Page, move_object};
use std::{mem, ptr};

/// The pages that have forwarding tables. They keep them until the next marking has ended.
#[derive(Default)]
pub(crate) struct RelocationSet(Vec<&'static Page>);

impl RelocationSet {
    /// Replaces the set by the marked pages that are worth emptying.
    ///
    /// # Safety
    /// The set is empty, or is the last one of the same heap. That heap heals, so the marking has left
    /// no word that needs the old tables.
    pub async unsafe fn select(&mut self, marked: &mut Marked, cycle: &mut Cycle<'_>) {
        cycle.stage("Concurrent Select Relocation Set");
        // SAFETY: the marking has healed every word.
        unsafe { self.retire(cycle) }.await;
        // The emptiest pages come first, since they make room for the rest soonest.
        marked.sort_by_live(PAGE / 16);
        // SAFETY: only cycles of the heap use the set.
        let movable = unsafe { marked.pages() }
            .iter()
            .copied()
            .filter(|page| page.live() > 0 && page.is_movable());
        let describe = |page: &&Page| Candidate {
            size: page.size(),
            live: page.live(),
            table: page.forwarding_size(),
        };
        self.0 = worth_relocating(
            movable,
            describe,
            cycle.cause,
            marked.found.kept,
            cycle.ledger().limit,
            cycle.ledger().is_generational(),
        );
        // SAFETY: the pages are marked, and the earlier tables are gone.
        let start = |page: &&Page, worker: &mut Worker| unsafe {
            page.start_forwarding(worker.core.ledger())
        };
        cycle.run(each(self.0.clone(), start)).await;
    }

    /// Empties the set, and drops its tables.
    ///
    /// # Safety
    /// The set is this heap's. A marking has healed every word and has concluded, and no relocation has
    /// begun since.
    pub(super) async unsafe fn retire(&mut self, cycle: &mut Cycle<'_>) {
        // SAFETY: no word needs these tables, and the job that borrowed them has long ended.
        let retire = |page: &&Page, worker: &mut Worker| unsafe {
            page.retire_forwarding(Some(worker.core.ledger()))
        };
        cycle.run(each(mem::take(&mut self.0), retire)).await;
    }

    /// Gives up the relocation that this set was selected for, since its flip has been refused.
    ///
    /// # Safety
    /// The set was selected from `marked`. A cycle in place follows, before any young cycle.
    pub async unsafe fn abandon(mut self, marked: Marked, cycle: &mut Cycle<'_>) {
        // SAFETY: the relocation has not begun, and the cycle in place rebuilds the remembered set.
        unsafe {
            self.retire(cycle).await;
            marked.abandon(cycle).await;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Marked {
    /// Sweeps, and empties the pages that have tables.
    ///
    /// # Safety
    /// No remembered slot is in a dead object or a page with a table, and a relocation has begun if
    /// any page has one.
    pub async unsafe fn relocate(self, cycle: &mut Cycle<'_>) {
        cycle.stage("Concurrent Relocate");
        cycle.breakpoint(Breakpoint::RelocateStarted).await;
        let fills_holes = cycle.ledger().is_generational();
        // SAFETY: the sweep hands over pages whose dead are buried. Only the next cycle retires a table.
        let empty_or_keep = move |page: &'static Page, worker: &mut Worker| unsafe {
            match page.forwarding() {
                Some(table) => empty(page, table, worker),
                None if fills_holes && page.is_movable() && page.live() <= page.size() / 8 * 7 => {
                    worker.access().space.recycle(page)
                }
                None => worker.access().space.keep(page, page.live()),
            }
        };
        // SAFETY: no remembered slot is in a dead object.
        unsafe { self.sweep(cycle, empty_or_keep) }.await;
        verify::after_collection(cycle).await;
    }
}

/// Moves out each object that the program has not. If no page is free, slides them down instead,
/// and the rest of this page takes the objects of the next.
///
/// # Safety
/// The table is the page's, its relocation has begun, and a sweep has handed the page to the caller.
unsafe fn empty(page: &'static Page, table: &Forwarding, worker: &mut Worker) {
    let access = worker.access();
    // Where the objects that remain in the page end. All before the current one have their places.
    let mut end = page.start();
    let mut slides = false;
    for object in table.objects() {
        // SAFETY: the object is in the page, and the claim is ours. What lay between `end` and the
        // object has gone.
        let place = table.find_or_claim(object).unwrap_or_else(|claim| unsafe {
            let copy = if slides { None } else { worker.work.copy_out(page, object) };
            slides |= copy.is_none();
            claim.publish(copy.unwrap_or_else(|| slide(page, object, end, worker)))
        });
        // SAFETY: the place is in this heap.
        if ptr::eq(unsafe { Page::at(place) }, page) {
            // The program may be giving it an id, through the good view. Release and acquire are
            // defined only on one address.
            let seen = Address::new(access.phase().in_good_view(place.get(), || page));
            // SAFETY: the object has been published there.
            end = place.get() + unsafe { Object::at(seen) }.layout().after();
        }
    }
    // SAFETY: the dead are buried, and each live object has its place, below `end` or elsewhere.
    unsafe {
        if end == page.start() {
            page.marks().clear_all();
            access.space.free(page);
        } else {
            access.space.keep_packed(page, PAGE);
            worker.work.adopt(end..page.start() + PAGE);
        }
    }
}

/// Moves an object down to `free`, unless its page is pinned.
///
/// # Safety
/// The caller holds the claim to the object, and nothing uses the memory from `free` up to it.
unsafe fn slide(page: &Page, from: Address, free: usize, worker: &mut Worker) -> Address {
    // SAFETY: a claimed object is present.
    let object = unsafe { Object::at(from) };
    let (place, _) = object.layout().place(free);
    if place == from || page.is_pinned() {
        return from;
    }
    // SAFETY: the claim keeps others from the object, and the place is unused and below it.
    worker.work.count_moved(unsafe { move_object(object, place) });
    place
}

/// Where `address` is after the relocation that has just begun, unless it is in a dead object.
///
/// # Safety
/// The page holds the address, and is of the worker's heap.
pub(super) unsafe fn follow(page: &Page, address: usize, worker: &mut Worker) -> Option<usize> {
    // SAFETY: only the next old cycle retires the table.
    let Some(table) = (unsafe { page.forwarding() }) else { return Some(address) };
    let owner = table.object_before(address)?;
    // SAFETY: the table lists only objects that were live when the relocation began.
    let moved = unsafe { worker.work.relocate(owner) };
    let offset = address - owner.get();
    (offset < moved.layout().after()).then_some(moved.address().get() + offset)
}
