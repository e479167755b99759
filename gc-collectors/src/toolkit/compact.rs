//! Sliding the live objects together in a pause, in their order and with no second space.
//!
//! 1. Each thread plans the new places for a run of pages, in forwarding tables.
//! 2. Every slot is updated while its owner is still in its old place.
//! 3. Each thread moves its run.

use super::mark::Marked;
use super::walk::Walker;
use crate::engine::{Cause, Cycle, Worker, each};
use chromagc_core::internal::{Forwarding, Object, OpenSlot, PAGE, Page, Phase, Slot, Word};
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
    /// The young generation is empty, and no slot is remembered.
    pub async fn compact(&self, cycle: &mut Cycle<'_>) {
        let occupied: Vec<_> = self.pages.iter().copied().filter(|page| page.live() > 0).collect();
        self.sweep(cycle, |_, _| {}).await;
        let dense = |page: &&Page| page.live() >= DENSE && cycle.cause != Cause::Test;
        let sliding: Vec<_> =
            occupied.iter().copied().filter(|page| page.is_movable()).skip_while(dense).collect();
        let run_length = sliding.len().div_ceil(cycle.threads()).max(MIN_RUN);
        let runs: Vec<Arc<[_]>> = sliding.chunks(run_length).map(Arc::from).collect();
        if !runs.is_empty() {
            cycle.run(each(runs.clone(), |run, _| plan(run))).await;
            let blocks = (0..cycle.core().roots.block_count()).collect();
            cycle.run(each(blocks, update_roots)).await;
            cycle
                .run(each(
                    occupied.chunks(UPDATE_STEP).map(Vec::from).collect(),
                    |pages, worker| update_pages(pages, worker),
                ))
                .await;
            cycle.run(each(runs, |run, worker| slide(run, worker))).await;
        }
        let space = &cycle.core().space;
        for page in occupied {
            page.marks().clear_all();
            page.retire_forwarding();
            match page.live() {
                // SAFETY: the dead have been buried, and the plan left no object here.
                0 => unsafe { space.free(page) },
                live => space.keep(page, live),
            }
        }
    }
}

/// Leaves each page's `live` at what it will hold.
fn plan(run: &[&Page]) {
    let (mut target, mut free) = (0, run[0].start());
    for page in run {
        page.set_live(0);
        page.start_forwarding();
        let place = |object: Object| {
            // SAFETY: the object is marked, and nothing has moved yet.
            let layout = unsafe { object.layout() };
            if layout.place(free).1 > run[target].start() + PAGE {
                // It fits in its own page at the latest, so the target never passes the source.
                target += 1;
                free = run[target].start();
            }
            let place;
            (place, free) = layout.place(free);
            run[target].set_live(free - run[target].start());
            place
        };
        page.with_forwarding(|table| table.assign(place));
    }
}

/// The table for a word's target, if that is to move.
#[inline(always)]
fn table_for(word: Word) -> Option<&'static Forwarding> {
    // SAFETY: the tables are retired after the last job of this pause.
    (!word.is_null()).then(|| unsafe { Page::of(word.object()).forwarding() })?
}

#[inline(always)]
fn update(slot: OpenSlot, table: &Forwarding, phase: &Phase) {
    let word = slot.load();
    if let Some(place) = table.find(word.object()) {
        slot.store(phase.old_word(place).with_state(word.state()));
    }
}

fn update_roots(&block: &usize, worker: &mut Worker) {
    for (slot, _) in worker.core.roots.block(block).slots() {
        table_for(slot.load()).inspect(|table| update(slot, table, worker.core.phase()));
    }
}

/// Works in passes over a few slots at a time, so that the tables' cache misses overlap.
fn update_pages(pages: &[&Page], worker: &mut Worker) {
    let (phase, mut walker, mut batch) = (worker.core.phase(), Walker::default(), Vec::new());
    let flush = |batch: &mut Vec<(Slot, Object, &Forwarding)>| {
        batch.iter().for_each(|&(_, target, table)| table.prefetch_entry(target));
        // SAFETY: nothing has moved yet, and no lock has a writer in a pause.
        batch.drain(..).for_each(|(slot, _, table)| update(unsafe { slot.open() }, table, phase));
    };
    for object in pages.iter().flat_map(|page| page.marked()) {
        let visit = |slot: OpenSlot, _| {
            let word = slot.load();
            if let Some(table) = table_for(word) {
                table.prefetch_rank(word.object());
                batch.push((slot.slot, word.object(), table));
            }
        };
        // SAFETY: the object is marked, and nothing has moved yet.
        unsafe { walker.walk(object, phase.epoch, visit) };
        if batch.len() >= UPDATE_BATCH {
            flush(&mut batch);
        }
    }
    flush(&mut batch);
}

fn slide(run: &[&Page], worker: &mut Worker) {
    for page in run {
        page.with_forwarding(|table| {
            for (object, place) in table.moves().filter(|(object, place)| object != place) {
                // SAFETY: the run is this thread's alone. Objects move in order and never upwards,
                // so the place is free and the object is still present.
                unsafe {
                    let layout = object.layout();
                    object.move_to(place, layout);
                    worker.work.moved_bytes += layout.size();
                }
            }
        });
    }
}
