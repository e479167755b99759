//! Concurrent mark and sweep under a young generation that is collected in parallel pauses.
//!
//! 1. Initial mark: a young pause that starts marking.
//! 2. Concurrent mark. What dies meanwhile floats until the next cycle.
//! 3. Remark: a pause that promotes every survivor, and ends marking.
//! 4. Concurrent sweep into free lists. Nothing old moves.
//!
//! If memory runs out first, or the holes are too small for what must go in them, a full pause
//! follows, and compacts unless the options say otherwise.

use crate::engine::{Cycle, Plan};
use crate::policy::{Constraints, Pretenuring, Tuning, YoungGeneration};
use crate::policy::{Director, GROWTH, Generations, Goals, Kind, Settings};
use crate::toolkit::{Gaps, Tracking, begin_snapshot, collect_whole_heap, collect_young};
use chromagc_core::Cause;
use chromagc_core::internal::Mutex;
use std::sync::Arc;

struct State {
    generations: Generations,
    director: Director,
    /// Full pauses since the last that compacted.
    uncompacted: u32,
    /// A concurrent cycle has begun, and has not ended.
    is_cycling: bool,
}

pub(crate) struct Cms(Mutex<State>);

impl State {
    /// # Safety
    /// No young cycle is running.
    async unsafe fn collect_young(&mut self, pause: &mut Cycle<'_>) {
        let tenuring = self.generations.tenuring();
        // SAFETY: no other young cycle is running.
        let survivors = unsafe { collect_young(pause, tenuring, Tracking::Nothing) }.await.counts;
        self.generations.end_young(&survivors);
        self.director.observe(survivors.promoted());
    }

    /// # Safety
    /// No other collection is running, and the heap is this collector's.
    async unsafe fn collect_all(&mut self, pause: &mut Cycle<'_>) {
        let settings = &self.generations.settings;
        let allowed = settings.full_collections_before_compaction.unwrap_or(0);
        let is_due = self.uncompacted >= allowed || pause.cause == Cause::Request;
        let compacts = is_due && settings.may_compact();
        self.uncompacted = if is_due { 0 } else { self.uncompacted + 1 };
        let gaps = if compacts { Gaps::Closed } else { Gaps::Listed };
        // SAFETY: no other collection is running, and old objects move only after a marking.
        self.director.last =
            unsafe { collect_whole_heap(pause, gaps, self.generations.last) }.await;
        self.generations.resize(self.director.last, GROWTH);
    }
}

impl Cms {
    /// A young pause. If no promotion may fail and one could, it is a full pause instead, unless a
    /// concurrent cycle is making room already.
    ///
    /// # Safety
    /// No other young cycle is running, and the heap is this collector's.
    async unsafe fn collect_young(self: Arc<Self>, cycle: &mut Cycle<'_>) {
        let is_full = {
            let State { generations, is_cycling, .. } = &*self.0.lock();
            generations.settings.guarantees_promotion()
                && !is_cycling
                && !generations.can_promote(&cycle.ledger().balance())
        };
        let collect = async move |pause: &mut Cycle<'_>| {
            let state = &mut *self.0.lock();
            // SAFETY: only a concurrent cycle outlasts a pause. One may have begun before this pause
            // did, and then has said so.
            unsafe {
                match is_full && !state.is_cycling {
                    true => state.collect_all(pause).await,
                    false => state.collect_young(pause).await,
                }
            }
        };
        match is_full {
            true => cycle.full_pause(collect).await,
            false => cycle.pause("Pause Young", collect).await,
        }
    }

    /// # Safety
    /// No other old collection runs until this has ended, and the heap is this collector's.
    async unsafe fn collect_old(self: Arc<Self>, cycle: &mut Cycle<'_>) {
        self.0.lock().is_cycling = true;
        self.0.lock().director.begin_cycle(cycle.ledger().balance().old);
        let this = self.clone();
        let initial_mark = async move |pause: &mut Cycle<'_>| {
            let sizes = &mut this.0.lock().generations;
            // SAFETY: young cycles are over within their pauses, and only a full one moves old objects.
            let (marking, survivors) =
                unsafe { begin_snapshot(pause, sizes.last, sizes.tenuring(), Tracking::Nothing) }
                    .await;
            sizes.end_young(&survivors.counts);
            marking
        };
        let traced = cycle.pause("Pause Initial Mark", initial_mark).await.trace(cycle).await;
        let remark = async move |pause: &mut Cycle<'_>| {
            // SAFETY: young cycles are over within their pauses.
            unsafe { traced.remark(pause, Tracking::Nothing) }.await.0
        };
        let marked = cycle.pause("Pause Remark", remark).await.conclude(cycle).await;
        let found = marked.found;
        cycle.stage("Concurrent Sweep");
        // SAFETY: the remark emptied the remembered set, and old objects move only after a marking.
        unsafe { marked.sweep_into_free_lists(cycle) }.await;
        let occupancy = found.occupancy(cycle);
        let state = &mut *self.0.lock();
        state.is_cycling = false;
        state.director.end_cycle(occupancy);
        state.generations.resize(occupancy, GROWTH);
    }
}

impl Plan for Cms {
    const CONSTRAINTS: Constraints = Constraints {
        flags: &["-XX:+UseConcMarkSweepGC"],
        young: YoungGeneration::Aging,
        marks_concurrently: true,
        shares_pauses: true,
        falls_back: true,
        pretenuring: Pretenuring::BySize,
        tunings: &[
            Tuning::InitiatingOccupancy,
            Tuning::InitiatingOccupancyOnly,
            Tuning::Compaction,
            Tuning::HandlePromotionFailure,
        ],
        ..Constraints::stop_the_world("cms", "Concurrent Mark Sweep")
    };

    fn new(settings: &Settings) -> Self {
        let (generations, director) = (Generations::new(settings), Director::new(settings.limit()));
        Self(Mutex::new(State { generations, director, uncompacted: 0, is_cycling: false }))
    }

    fn goals(&self) -> Goals {
        let State { generations, director, .. } = &*self.0.lock();
        let occupied = generations.old / 100
            * generations.settings.initiating_occupancy.unwrap_or(92) as usize;
        let old_at = match generations.settings.initiating_occupancy_only {
            // It keeps no margin for what the cycle is forecast to need.
            Some(true) => director.last.trigger(generations.settings.limit(), occupied, 0),
            _ => director.trigger(occupied, generations.young),
        };
        Goals::new(generations.eden(), old_at, director.last)
    }

    async unsafe fn run(self: Arc<Self>, kind: Kind, mut cycle: Cycle<'static>) {
        // SAFETY: old and full cycles run one after another, and young ones are over within their pauses.
        unsafe {
            match kind {
                Kind::Young => self.collect_young(&mut cycle).await,
                Kind::Old => self.collect_old(&mut cycle).await,
                Kind::Full => {
                    cycle
                        .full_pause(async move |pause| self.0.lock().collect_all(pause).await)
                        .await
                }
            }
        }
    }
}
