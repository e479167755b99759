//! The course of a young cycle.

use super::burial::Undertaker;
use super::prune::prune;
use super::scavenge::{Occasion, Scavenger, Survivors, Tracking};
use super::verify;
use crate::engine::{Cycle, Worker, each};
use chromagc_core::internal::{Batch, Flag, Object, Page, Tenuring, World};
use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

/// A young cycle that has condemned its pages.
pub(crate) struct YoungCycle {
    scavenger: Arc<Scavenger>,
    in_place: bool,
    /// Whether pruning has succeeded, if it was tried.
    pruned: Option<bool>,
}

/// In a pause: a whole young cycle.
///
/// # Safety
/// No young cycle is running.
pub(crate) async unsafe fn collect_young(
    pause: &mut Cycle<'_>,
    tenuring: Tenuring,
    tracking: Tracking,
) -> Survivors {
    // The pause of a full collection promotes in place, and finds the dead anyway.
    let is_plain = matches!(tracking, Tracking::Nothing) && tenuring != Tenuring::InPlace;
    let budget = pause.prune_budget().filter(|_| is_plain);
    // SAFETY: no other is running, and this one is finished within the pause. With no tracking, no old
    // region waits.
    let young = unsafe {
        YoungCycle::begin(pause.world(), tenuring, Occasion::Alone, tracking)
            .pruning(pause.world(), budget)
    };
    young.finish(pause).await
}

impl YoungCycle {
    /// # Safety
    /// No young cycle is running, and the occasion is what begins in this flip. The result is finished
    /// by a cycle of this heap: within this flip, unless the heap heals, every survivor is promoted and
    /// there are no old pages. Whatever else leads into old pages is [added](Self::add_roots).
    pub unsafe fn begin(
        world: &mut World,
        tenuring: Tenuring,
        occasion: Occasion,
        tracking: Tracking,
    ) -> Self {
        // SAFETY: no other young cycle runs. This one evacuates all that leads into its pages, the old
        // ones included, before `finish` ends it.
        let scavenger = unsafe {
            let condemned = world.begin_young(tenuring);
            occasion.old_pages().iter().for_each(|page| page.set(Flag::Condemned));
            Scavenger::new(condemned, occasion, tracking, world.access().roots.block_count())
        };
        Self { scavenger, in_place: tenuring == Tenuring::InPlace, pruned: None }
    }

    /// Drops the remembered slots of dead objects, if a trace within `budget` can tell which they are.
    ///
    /// # Safety
    /// The cycle has just begun in this flip. The budget is from [`Cycle::prune_budget`], and no old region
    /// waits to be evacuated.
    pub unsafe fn pruning(self, world: &World, budget: Option<usize>) -> Self {
        // SAFETY: a heap with generations has one view, and a budget means that no old cycle is under way.
        let try_it = |budget| unsafe { prune(world, &self.scavenger.condemned.remembered, budget) };
        Self { pruned: budget.map(try_it), ..self }
    }

    /// More slots and locks that may lead into the condemned pages.
    ///
    /// # Safety
    /// They are in old objects that have not been buried or moved, and under no lock.
    pub(super) unsafe fn add_roots(&self, batch: Batch) {
        self.scavenger.condemned.remembered.push(batch);
    }

    /// Evacuates the survivors, buries the rest, and frees the pages.
    pub async fn finish(self, cycle: &mut Cycle<'_>) -> Survivors {
        let Self { scavenger, in_place, pruned } = self;
        cycle.stage("Concurrent Young Evacuate");
        loop {
            cycle.run(scavenger.clone()).await;
            cycle.grace().await;
            // SAFETY: the scavenger ran out of work before that grace.
            if cycle.with_access(|heap| unsafe { heap.try_end_young() }) {
                break;
            }
        }
        let mut survivors = mem::take(&mut *scavenger.survivors.lock());
        cycle.stage("Concurrent Young Sweep");
        let Scavenger { condemned, occasion, tracking, .. } = &*scavenger;
        let were_old: usize = occasion.old_pages().iter().map(|page| page.live()).sum();
        let pages = [&condemned.pages[..], occasion.old_pages()].concat();
        let copied = if in_place { 0 } else { survivors.counts.bytes() };
        let fates = Arc::new(Fates { copied: copied.into(), ..Fates::default() });
        let [old, young] = survivors.owned;
        // What evacuated old objects own was never condemned.
        let old =
            if matches!(tracking, Tracking::Pointers(_)) { old.min(condemned.owned) } else { old };
        let dead_owned = cycle.ledger().owned.credit_survivors(condemned.owned, [old, young]);
        let undertaker = Undertaker::new(&pages, dead_owned, cycle.ledger());
        let shared = fates.clone();
        // SAFETY: the evacuation has ended, so what was neither evacuated nor marked is dead.
        let sweep = each(pages, move |&page, worker| unsafe {
            undertaker.bury(page, worker.core);
            shared.dispose(page, in_place, worker);
        });
        cycle.run(sweep).await;
        let counts = &mut survivors.counts;
        counts.condemned = fates.used.load(Relaxed);
        counts.failed = fates.stayers.load(Relaxed);
        counts.pruned = pruned == Some(true);
        cycle.note_survival(counts, pruned.is_some());
        let still_young = counts.bytes() - counts.promoted();
        cycle.count_survivors(
            counts.promoted().saturating_sub(were_old),
            still_young,
            counts.failed,
        );
        cycle.core().monitor.stats.count_collection(cycle.ledger().is_generational());
        verify::after_collection(cycle).await;
        survivors
    }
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
    ///
    /// # Safety
    /// An evacuation that has ended condemned the page, and its dead have been buried.
    unsafe fn dispose(&self, page: &'static Page, in_place: bool, worker: &Worker) {
        let (space, used) = (&worker.access().heap().space, page.used());
        self.used.fetch_add(used, Relaxed);
        let stayers = page.is(Flag::Stayers);
        let occupied = stayers || in_place && page.marked().next().is_some();
        if !occupied {
            let set_off = |bytes: usize| Some(bytes.saturating_sub(used));
            let (Ok(copied) | Err(copied)) = self.copied.fetch_update(Relaxed, Relaxed, set_off);
            worker.core.monitor.stats.count_freed(used.saturating_sub(copied));
            // SAFETY: nothing in it is marked, so each object has been evacuated or buried.
            return unsafe { space.free(page) };
        }
        // SAFETY: the evacuation has ended. The marked objects have stayed, and have old words now.
        unsafe {
            page.unset(Flag::Condemned);
            if stayers {
                self.stayers.fetch_or(page.is_movable(), Relaxed);
                page.unset(Flag::Stayers);
                page.marked().for_each(|object| Object::at(object).forget_stay());
            }
            space.keep(page, used);
        }
    }
}
