//! The course of a young cycle, once its pages are condemned.

use super::scavenge::{Scavenger, Survivors};
use super::sweep::Undertaker;
use super::verify;
use crate::engine::{Breakpoint, Cycle, Worker, each};
use chromagc_core::internal::{Evacuation, Flag, Page, World};
use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

/// Copies every survivor to the old generation.
pub(crate) const PROMOTE_ALL: Evacuation =
    Evacuation { tenuring_threshold: 0, in_place: false, sabotage: false, minds_pins: false };

/// Ends the evacuation, unless the program has found more to do.
fn try_to_end(world: &mut World) -> Option<bool> {
    world.core.gray.is_empty().then(|| {
        world.change_phase(|phase| phase.stale_young = 0);
        world.core.phase().evacuation.in_place
    })
}

/// What became of the condemned pages.
#[derive(Default)]
struct Fates {
    used: AtomicUsize,
    /// The bytes of copies that have not yet been set against a freed page.
    copied: AtomicUsize,
    stayers: AtomicBool,
}

impl Fates {
    /// Frees a page, or makes it old if objects remain in it.
    fn settle(&self, page: &'static Page, in_place: bool, worker: &Worker) {
        let (space, used) = (&worker.core.space, page.used());
        self.used.fetch_add(used, Relaxed);
        let stayers = page.is(Flag::Stayers);
        let occupied = stayers || in_place && page.marked().next().is_some();
        if !occupied {
            let copied = self.copied.update(Relaxed, Relaxed, |bytes| bytes.saturating_sub(used));
            worker.core.stats.count_freed(used.saturating_sub(copied));
            // SAFETY: nothing in it is marked, so each object has been evacuated or buried.
            return unsafe { space.free(page) };
        }
        page.unset(Flag::Condemned);
        if stayers {
            self.stayers.fetch_or(page.is_movable(), Relaxed);
            page.unset(Flag::Stayers);
            // SAFETY: the marked objects stayed, and the evacuation has ended.
            page.marked().for_each(|object| unsafe { object.settle() });
        }
        page.marks().clear_all();
        space.keep(page, used);
    }
}

impl Scavenger {
    /// Evacuates the survivors, buries the rest, and frees the pages.
    pub async fn finish(self: Arc<Self>, cycle: &mut Cycle<'_>) -> Survivors {
        cycle.phase("Concurrent Young Evacuate");
        let in_place = loop {
            cycle.run(self.clone()).await;
            if let Some(in_place) = cycle.flip("Pause Young End", try_to_end).await {
                break in_place;
            }
        };
        let mut survivors = mem::take(&mut *self.survivors.lock());
        cycle.phase("Concurrent Young Sweep");
        let were_old: usize = self.extras.old_pages.iter().map(|page| page.live()).sum();
        let pages = [&self.condemned.pages[..], &self.extras.old_pages].concat();
        let copied = if in_place { 0 } else { survivors.bytes() };
        let fates = Arc::new(Fates { copied: copied.into(), ..Fates::default() });
        let [old, young] = survivors.owned;
        // What evacuated old objects own was never condemned.
        let old = if self.extras.regions.is_some() { old.min(self.condemned.owned) } else { old };
        let dead_owned = cycle.core().space.owned.settle(self.condemned.owned, [old, young]);
        let undertaker = Undertaker::new(&pages, dead_owned, cycle.core());
        let shared = fates.clone();
        let sweep = each(pages, move |&page, worker| {
            // SAFETY: the evacuation has ended, so what was neither evacuated nor marked is dead.
            unsafe { undertaker.bury(page, worker.core) };
            shared.settle(page, in_place, worker);
        });
        cycle.run(sweep).await;
        (survivors.condemned, survivors.failed) =
            (fates.used.load(Relaxed), fates.stayers.load(Relaxed));
        let (now_old, still_young) = (survivors.by_age[0], survivors.bytes() - survivors.by_age[0]);
        cycle.count_survivors(now_old.saturating_sub(were_old), still_young, survivors.failed);
        cycle.core().stats.count_collection(cycle.core().config.generational);
        verify::after_collection(cycle).await;
        survivors
    }

    /// [`finish`](Self::finish), for a cycle that tests may hold.
    pub async fn finish_concurrently(self: Arc<Self>, cycle: &mut Cycle<'_>) -> Survivors {
        cycle.breakpoint(Breakpoint::YoungStarted).await;
        self.finish(cycle).await
    }
}
