//! Garbage first: young pauses that also empty the sparsest old regions, within a pause goal.
//!
//! 1. At the initiating occupancy, a young pause starts marking, which goes on concurrently.
//! 2. Remark ends it, and cleanup chooses the regions that are worth emptying.
//! 3. The slots that lead into those regions are found concurrently, and empty pages are freed.
//! 4. Each following pause is mixed: it takes as many of the emptiest regions as the goal allows.
//!
//! An object that finds no room stays, and its page becomes old. A full pause is the last resort.

mod predictor;

use crate::engine::{Cycle, Plan};
use crate::policy::{Constraints, LogStyle, Pauses, Pretenuring, Tuning, YoungGeneration};
use crate::policy::{Director, GROWTH, Generations, Goals, Kind, Occupancy, Settings};
use crate::toolkit::{Gaps, Regions, Tracking, begin_snapshot, collect_whole_heap, collect_young};
use chromagc_core::Cause;
use chromagc_core::internal::{Address, Instant, Mutex, PAGE};
use predictor::{Predictor, units};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

const DEFAULT_GOAL: Duration = Duration::from_millis(200);
/// What a `gc-time-ratio` of 0 stands for, as in HotSpot.
const USUAL_GC_TIME_RATIO: u32 = 12;
/// Garbage that is not worth mixed pauses, in percent of the heap.
const TOLERATED_WASTE: usize = 5;
/// The most that one pause evacuates of old regions, in percent of the heap.
const MAX_MIXED: usize = 10;
/// After this many cycles the start of marking follows a forecast, unless the user has set it.
const ADAPTS_AFTER: u32 = 3;

#[derive(Default)]
enum Mode {
    #[default]
    Young,
    /// With the objects that have become old since marking began.
    Marking(Vec<Address>),
    Rebuilding(Arc<Regions>),
    Mixed(Arc<Regions>),
}

struct State {
    generations: Generations,
    director: Director,
    predictor: Predictor,
    young_pauses: Pauses,
    mode: Mode,
}

pub(crate) struct G1(Mutex<State>);

impl State {
    fn budget(&self) -> usize {
        self.predictor.budget(self.generations.settings.pause_goal.unwrap_or(DEFAULT_GOAL))
    }

    fn resize(&mut self, occupancy: Occupancy) {
        self.director.last = occupancy;
        self.generations.resize(occupancy, GROWTH);
        self.fit_young_to_goal();
    }

    /// Leaves half of a mixed pause for old regions.
    fn fit_young_to_goal(&mut self) {
        if self.generations.settings.young_size.is_none() {
            let budget = self.budget() / if matches!(self.mode, Mode::Mixed(_)) { 2 } else { 1 };
            let fits = (budget as f64 / self.predictor.eden_cost()) as usize;
            self.generations.young_cap =
                fits.min(2 * self.generations.young_in_use()).max(2 * PAGE);
        }
    }

    /// The pause goal sizes the young generation, so a throughput goal sizes the whole heap.
    fn fit_heap_to_goal(&mut self, time: Duration, now: Duration) {
        if let Some(ratio) = self.generations.settings.gc_time_ratio {
            let ratio = if ratio == 0 { USUAL_GC_TIME_RATIO } else { ratio };
            self.young_pauses.record(time, now);
            self.generations.scale(self.young_pauses.factor(None, ratio));
        }
    }

    fn tracking(&self) -> Tracking {
        match &self.mode {
            Mode::Young => Tracking::Nothing,
            Mode::Marking(_) => Tracking::Promoted,
            Mode::Rebuilding(regions) | Mode::Mixed(regions) => Tracking::Pointers(regions.clone()),
        }
    }

    fn note_promoted(&mut self, mut objects: Vec<Address>) {
        if let Mode::Marking(promoted) = &mut self.mode {
            promoted.append(&mut objects);
        }
    }

    /// How many regions fit in this pause beside `eden`, and their work. One always does.
    fn choose(&self, regions: &Regions, eden: usize) -> (usize, usize) {
        let budget =
            self.budget().saturating_sub((eden as f64 * self.predictor.eden_cost()) as usize);
        let (mut count, mut work, mut bytes) = (0, 0, 0);
        for region in regions.waiting() {
            let more = units(region.live, region.remembered());
            bytes += region.live + region.garbage();
            if count > 0
                && (work + more > budget || bytes > self.generations.capacity() / 100 * MAX_MIXED)
            {
                break;
            }
            (count, work) = (count + 1, work + more);
        }
        (count, work)
    }

    /// # Safety
    /// No young cycle is running, and the pause is of this collector's heap.
    async unsafe fn collect_young(&mut self, pause: &mut Cycle<'_>) {
        let since = Instant::now();
        let (eden, tenuring) = (pause.ledger().balance().eden, self.generations.tenuring());
        let (survivors, old_work);
        if let Mode::Mixed(regions) = &self.mode {
            let count;
            let regions = regions.clone();
            (count, old_work) = self.choose(&regions, eden);
            // SAFETY: the mode says that the regions are rebuilt, and the cycle is finished here.
            survivors =
                unsafe { regions.begin_mixed(count, tenuring, pause) }.await.finish(pause).await;
            self.generations.end_young(&survivors.counts);
            if regions.waiting().is_empty() {
                // SAFETY: the pause is of this collector's heap.
                unsafe { self.end_mixed(pause) };
            }
        } else {
            // SAFETY: no other young cycle is running.
            survivors = unsafe { collect_young(pause, tenuring, self.tracking()) }.await;
            old_work = 0;
            self.generations.end_young(&survivors.counts);
            self.director.observe(survivors.counts.promoted());
        }
        self.note_promoted(survivors.promoted);
        self.predictor.record(since.elapsed(), eden, &survivors.counts, old_work);
        self.fit_heap_to_goal(since.elapsed(), pause.core().monitor.uptime());
        self.fit_young_to_goal();
    }

    /// # Safety
    /// The pause is of this collector's heap, and no marking or rebuilding is under way.
    unsafe fn end_mixed(&mut self, pause: &mut Cycle<'_>) {
        if let Mode::Mixed(regions) = mem::take(&mut self.mode) {
            // SAFETY: the mode said that the regions are rebuilt.
            unsafe { regions.abandon(pause.world()) };
            self.resize(Occupancy {
                footprint: pause.ledger().balance().old,
                ..self.director.last
            });
        }
    }

    /// # Safety
    /// No other collection is running, and the pause is of this collector's heap.
    async unsafe fn collect_all(&mut self, pause: &mut Cycle<'_>) {
        // SAFETY: once the waiting regions are given back, no collection has old pages.
        let occupancy = unsafe {
            self.end_mixed(pause);
            collect_whole_heap(pause, Gaps::Closed, self.director.last).await
        };
        self.resize(occupancy);
    }
}

impl G1 {
    /// # Safety
    /// No other old collection runs until this has ended, and the heap is this collector's.
    async unsafe fn mark(self: Arc<Self>, cycle: &mut Cycle<'_>) {
        self.0.lock().director.begin_cycle(cycle.ledger().balance().old);
        let this = self.clone();
        let concurrent_start = async move |pause: &mut Cycle<'_>| {
            let state = &mut *this.0.lock();
            // SAFETY: once the waiting regions are given back, no collection has old pages, and no old
            // object moves. Young cycles are over within their pauses.
            let (marking, survivors) = unsafe {
                state.end_mixed(pause);
                state.mode = Mode::Marking(Vec::new());
                let sizes = &state.generations;
                begin_snapshot(pause, sizes.last, sizes.tenuring(), state.tracking()).await
            };
            state.generations.end_young(&survivors.counts);
            state.note_promoted(survivors.promoted);
            marking
        };
        let marking = cycle.pause("Pause Young (Concurrent Start)", concurrent_start).await;
        let traced = marking.trace(cycle).await;

        let this = self.clone();
        let remark = async move |pause: &mut Cycle<'_>| {
            let state = &mut *this.0.lock();
            // SAFETY: young cycles are over within their pauses.
            let (ended, survivors) = unsafe { traced.remark(pause, state.tracking()) }.await;
            state.note_promoted(survivors.promoted);
            ended
        };
        let marked = cycle.pause("Pause Remark", remark).await.conclude(cycle).await;

        let (size, capacity) = {
            let state = self.0.lock();
            (state.generations.settings.region(), state.generations.capacity())
        };
        let tolerated =
            if cycle.cause == Cause::Test { 0 } else { capacity / 100 * TOLERATED_WASTE };
        // SAFETY: the regions stay with this collector, and are rebuilt below.
        let regions = unsafe { Regions::select(&marked, size, tolerated) };
        let (this, mode) = (self.clone(), Mode::Rebuilding(regions.clone()));
        let (tracks, found) = (!regions.waiting().is_empty(), marked.found);
        let cleanup = cycle.flip("Pause Cleanup", move |world| {
            // SAFETY: it is off only if there is no candidate.
            unsafe { world.remember_candidates(tracks) };
            mem::replace(&mut this.0.lock().mode, mode)
        });
        let Mode::Marking(promoted) = cleanup.await else {
            unreachable!("only this cycle ends marking")
        };
        cycle.stage("Concurrent Rebuild Remembered Sets");
        // SAFETY: the remark emptied the remembered set. Until the cleanup every young cycle listed what
        // it promoted, and from then on stores and young cycles track pointers.
        unsafe { regions.rebuild(marked, promoted, cycle) }.await;

        let occupancy = found.occupancy(cycle);
        let state = &mut *self.0.lock();
        state.mode = if tracks { Mode::Mixed(regions) } else { Mode::Young };
        state.director.end_cycle(occupancy);
        state.resize(state.director.last);
    }
}

impl Plan for G1 {
    const CONSTRAINTS: Constraints = Constraints {
        flags: &["-XX:+UseG1GC"],
        log: LogStyle {
            allocation: "G1 Evacuation Pause",
            shortage: "G1 Evacuation Pause",
            full_pause: Some("G1 Compaction Pause"),
            idle: "G1 Periodic Collection",
            ..LogStyle::FLAT
        },
        young: YoungGeneration::Aging,
        marks_concurrently: true,
        shares_pauses: true,
        falls_back: true,
        pretenuring: Pretenuring::ByRegion,
        tunings: &[
            Tuning::PauseGoal,
            Tuning::GcTimeRatio,
            Tuning::InitiatingOccupancy,
            Tuning::YoungPercent,
        ],
        ..Constraints::stop_the_world("g1", "G1")
    };

    fn new(settings: &Settings) -> Self {
        let mut generations = Generations::new(settings);
        generations.adapts = settings.gc_time_ratio.is_none();
        let (director, (predictor, young_pauses, mode)) =
            (Director::new(settings.limit()), Default::default());
        let mut state = State { generations, director, predictor, young_pauses, mode };
        state.fit_young_to_goal();
        Self(Mutex::new(state))
    }

    fn goals(&self) -> Goals {
        let state = self.0.lock();
        let State { generations, director, mode, .. } = &*state;
        let goal = match generations.settings.initiating_occupancy {
            None if director.cycles() >= ADAPTS_AFTER => generations.old,
            percent => generations.capacity() / 100 * percent.unwrap_or(45) as usize,
        };
        let old_at = if matches!(mode, Mode::Mixed(_)) {
            usize::MAX
        } else {
            director.trigger(goal, generations.young)
        };
        Goals::new(generations.eden(), old_at, director.last)
    }

    async unsafe fn run(self: Arc<Self>, kind: Kind, mut cycle: Cycle<'static>) {
        let name = if matches!(self.0.lock().mode, Mode::Mixed(_)) {
            "Pause Young (Mixed)"
        } else {
            "Pause Young (Normal)"
        };
        // SAFETY: old and full cycles run one after another, and young ones are over within their pauses.
        unsafe {
            match kind {
                Kind::Young => {
                    cycle
                        .pause(name, async move |pause| self.0.lock().collect_young(pause).await)
                        .await
                }
                Kind::Old => self.mark(&mut cycle).await,
                Kind::Full => {
                    cycle
                        .full_pause(async move |pause| self.0.lock().collect_all(pause).await)
                        .await
                }
            }
        }
    }
}
