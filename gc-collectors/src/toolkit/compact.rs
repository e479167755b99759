//! Sliding the live objects together in a pause, in their order and with no second space.
//!
//! 1. Each thread plans the new places for a run of pages, in forwarding tables.
//! 2. Every slot is updated while its owner is still in its old place.
//! 3. Each thread moves its run.

use super::sweep::Marked;
use crate::engine::{Cycle, Worker, each};
use chromagc_core::Cause;
use chromagc_core::internal::*;
use std::sync::Arc;

/// Pages at the start that are this full stay as they are.
const DENSE: usize = PAGE / 32 * 31;
/// A shorter run would waste too much of its last page.
const MIN_RUN: usize = 16;
/// Pages in one piece of the updating.
const UPDATE_STEP: usize = 4;
/// Slots whose targets are looked up together.
const UPDATE_BATCH: usize = 64;

impl Marked {
    /// # Safety
    /// This is the pause in which the marking began. The young generation is empty, no slot is
    /// remembered, and no word is stale.
    pub(super) async unsafe fn compact(self, pause: &mut Cycle<'_>) {
        // SAFETY: the pages are used only in this pause.
        let occupied: Vec<_> =
            unsafe { self.pages() }.iter().copied().filter(|page| page.live() > 0).collect();
        // SAFETY: no slot is remembered. The occupied pages are returned below.
        unsafe { self.sweep(pause, |_, _| {}) }.await;
        let dense = |page: &&Page| page.live() >= DENSE && pause.cause != Cause::Test;
        let sliding: Vec<_> =
            occupied.iter().copied().filter(|page| page.is_movable()).skip_while(dense).collect();
        let run_length = sliding.len().div_ceil(pause.threads()).max(MIN_RUN);
        let runs: Vec<Arc<[_]>> = sliding.chunks(run_length).map(Arc::from).collect();
        if !runs.is_empty() {
            let blocks = (0..pause.core().heap.roots.block_count()).collect();
            let pieces = occupied.chunks(UPDATE_STEP).map(Vec::from).collect();
            // SAFETY: these are the three steps in their order, each over all of its pages or roots.
            unsafe {
                pause.run(each(runs.clone(), |run, worker| plan(run, worker.core.ledger()))).await;
                pause.run(each(blocks, |&block, worker| update_roots(block, worker))).await;
                pause.run(each(pieces, |pages, worker| update_pages(pages, worker))).await;
                pause.run(each(runs, |run, worker| slide(run, worker))).await;
            }
        }
        let space = &pause.core().heap.space;
        for page in occupied {
            // SAFETY: the dead have been buried, and every word has been updated. A page whose live
            // bytes the plan left at 0 has no object any more.
            unsafe {
                let has_slid = page.with_forwarding(|_| ()).is_some();
                page.retire_forwarding(Some(pause.ledger()));
                match page.live() {
                    0 => {
                        page.marks().clear_all();
                        space.free(page);
                    }
                    live if has_slid => space.keep_packed(page, live),
                    live => space.keep(page, live),
                }
            }
        }
    }
}

/// Leaves each page's `live` at what it will hold.
///
/// # Safety
/// The pages are marked, swept and movable, and this thread has them to itself. The plan is carried
/// out in this pause.
unsafe fn plan(run: &[&Page], ledger: &Ledger) {
    let (mut target, mut free) = (0, run[0].start());
    for page in run {
        // SAFETY: the compaction has taken the page, and counts anew what it puts there.
        unsafe {
            page.set_live(0);
            page.start_forwarding(ledger);
        }
        let place = |object: Address| {
            // SAFETY: the object is marked, and nothing has moved yet.
            let layout = unsafe { Object::at(object) }.layout();
            if layout.place(free).1 > run[target].start() + PAGE {
                // It fits in its own page at the latest, so the target never passes the source.
                target += 1;
                free = run[target].start();
            }
            let (place, end) = layout.place(free);
            free = end;
            // SAFETY: the compaction has taken the page, and this much of it will be in use.
            unsafe { run[target].set_live(end - run[target].start()) };
            place
        };
        // SAFETY: `slide` moves each object to its place in this pause.
        page.with_forwarding(|table| unsafe { table.assign(place) });
    }
}

/// The table for a word's target, if that is to move.
///
/// # Safety
/// The word is from a root or a marked object of a heap that is being compacted, and the result is
/// used only within the job.
#[inline(always)]
unsafe fn table_for<'a>(word: Word) -> Option<&'a Forwarding> {
    // SAFETY: the word leads into that heap, whose tables are retired after the last job.
    (!word.is_null()).then(|| unsafe { Page::at(word.address()).forwarding() })?
}

/// # Safety
/// The table is that of the slot's target, and the slot has not been updated yet.
#[inline(always)]
unsafe fn update(slot: OpenSlot, table: &Forwarding) {
    let word = slot.load();
    if let Some(place) = table.find(word.address()) {
        // SAFETY: the program is stopped until the object is there, and no color changes.
        unsafe { slot.store(word.moved_to(place)) };
    }
}

/// # Safety
/// Every run has been planned, nothing has moved yet, and this is the one call for the block.
unsafe fn update_roots(block: usize, worker: &mut Worker) {
    for (slot, _) in worker.access().roots.block(block).slots() {
        // SAFETY: the slot is a root, and is visited once.
        unsafe { table_for(slot.load()).inspect(|table| update(slot, table)) };
    }
}

/// Works in passes over a few slots at a time, so that the tables' cache misses overlap.
///
/// # Safety
/// Every run has been planned, nothing has moved yet, and this is the one call for these pages.
unsafe fn update_pages(pages: &[&Page], worker: &mut Worker) {
    let (mut walker, mut batch) = (Walker::default(), Vec::new());
    let flush = |batch: &mut Vec<(Slot, Address, &Forwarding)>| {
        batch.iter().for_each(|&(_, target, table)| table.prefetch_entry(target));
        // SAFETY: nothing has moved yet, no lock has a writer in a pause, and each slot is listed once.
        batch.drain(..).for_each(|(slot, _, table)| unsafe { update(slot.open(), table) });
    };
    for object in pages.iter().flat_map(|page| page.marked()) {
        let visit = |slot: OpenSlot, _| {
            let word = slot.load();
            // SAFETY: the word is from a marked object, and the batch is flushed within this job.
            if let Some(table) = unsafe { table_for(word) } {
                table.prefetch_rank(word.address());
                batch.push((slot.slot(), word.address(), table));
            }
        };
        // SAFETY: the object is a marked one of this heap, and nothing has moved yet.
        unsafe { walker.walk(Object::at(object), worker.access(), visit) };
        if batch.len() >= UPDATE_BATCH {
            flush(&mut batch);
        }
    }
    flush(&mut batch);
}

/// # Safety
/// The run has been planned, every slot has been updated, and this is the one call for it.
unsafe fn slide(run: &[&Page], worker: &mut Worker) {
    for page in run {
        page.with_forwarding(|table| {
            for (object, place) in table.moves().filter(|(object, place)| object != place) {
                // SAFETY: the run is this thread's alone. Objects move in order and never upwards,
                // so the place is free and the object is still present.
                worker.work.count_moved(unsafe { move_object(Object::at(object), place) });
            }
        });
    }
}
