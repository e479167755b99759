//! Garbage first: young pauses that also empty the sparsest old regions, within a pause goal.
//!
//! 1. At the initiating occupancy, a young pause starts marking, which goes on concurrently.
//! 2. Remark ends it, and cleanup chooses the regions that are worth emptying.
//! 3. The slots that lead into those regions are found concurrently, and empty pages are freed.
//! 4. Each following pause is mixed: it takes as many of the emptiest regions as the goal allows.
//!
//! An object that finds no room stays, and its page becomes old. A full pause is the last resort.

mod predictor;

use crate::Settings;
use crate::engine::{Cause, Cycle, Kind, Plan, Triggers};
use crate::toolkit::{
    Census, Director, Extras, GROWTH, Generations, Layout, Regions, collect_whole_heap,
};
use chromagc_core::internal::{Mutex, Object, PAGE};
use predictor::{Predictor, units};
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

const DEFAULT_GOAL: Duration = Duration::from_millis(200);
/// Garbage that is not worth mixed pauses, in percent of the heap.
const TOLERATED_WASTE: usize = 5;
/// The most that one pause evacuates of old regions, in percent of the heap.
const MAX_MIXED: usize = 10;
/// After this many cycles the start of marking follows a forecast, unless the user has set it.
const ADAPTS_AFTER: u32 = 3;

#[derive(Default)]
enum Stage {
    #[default]
    Young,
    /// With the objects that have become old since marking began.
    Marking(Vec<Object>),
    Rebuilding(Arc<Regions>),
    Mixed(Arc<Regions>),
}

struct State {
    generations: Generations,

    director: Director,
    predictor: Predictor,
    stage: Stage,
}

pub(super) struct G1(Mutex<State>);

impl State {
    fn capacity(&self) -> usize {
        self.generations.old + self.generations.young
    }

    fn budget(&self) -> usize {
        self.predictor.budget(self.generations.settings.pause_goal.unwrap_or(DEFAULT_GOAL))
    }

    fn resize(&mut self, census: Census) {
        self.director.last = census;
        self.generations.resize(census, GROWTH);
        self.fit_young_to_goal();
    }

    /// Leaves half of a mixed pause for old regions.
    fn fit_young_to_goal(&mut self) {
        if self.generations.settings.young_size.is_none() {
            let budget = self.budget() / if matches!(self.stage, Stage::Mixed(_)) { 2 } else { 1 };
            let fits = (budget as f64 / self.predictor.eden_cost()) as usize;
            self.generations.young_cap =
                fits.min(2 * self.generations.young_in_use()).max(2 * PAGE);
        }
    }

    fn extras(&self) -> Extras {
        match &self.stage {
            Stage::Young => Extras::default(),
            Stage::Marking(_) => Extras { lists_promoted: true, ..Extras::default() },
            Stage::Rebuilding(regions) | Stage::Mixed(regions) => {
                Extras { regions: Some(regions.clone()), ..Extras::default() }
            }
        }
    }

    fn note_promoted(&mut self, mut objects: Vec<Object>) {
        if let Stage::Marking(promoted) = &mut self.stage {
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
            if count > 0 && (work + more > budget || bytes > self.capacity() / 100 * MAX_MIXED) {
                break;
            }
            (count, work) = (count + 1, work + more);
        }
        (count, work)
    }

    async fn collect_young(&mut self, pause: &mut Cycle<'_>) {
        let (since, eden, mut extras) =
            (Instant::now(), pause.core().space.eden_used(), self.extras());
        let (mut survivors, old_work);
        if let Stage::Mixed(regions) = &self.stage {
            let (count, taken);
            let regions = regions.clone();
            (count, old_work) = self.choose(&regions, eden);
            (taken, extras.old_pages) = regions.take(count);
            let scavenger = self.generations.begin_young(pause, extras).await;
            regions.hand_over(taken, &scavenger, pause).await;
            survivors = scavenger.finish(pause).await;
            self.generations.end_young(&survivors);
            if regions.waiting().is_empty() {
                self.end_mixed(pause).await;
            }
        } else {
            (survivors, old_work) = (self.generations.collect_young(pause, extras).await, 0);
            self.director.observe(survivors.by_age[0]);
        }
        self.note_promoted(mem::take(&mut survivors.promoted));
        self.predictor.record(since.elapsed(), eden, &survivors, old_work);
        self.fit_young_to_goal();
    }

    async fn end_mixed(&mut self, pause: &mut Cycle<'_>) {
        if let Stage::Mixed(regions) = mem::take(&mut self.stage) {
            pause.flip("", move |world| regions.abandon(world)).await;
            self.resize(Census::take(self.director.last.live, pause.core()));
        }
    }

    async fn collect_all(&mut self, pause: &mut Cycle<'_>) {
        self.end_mixed(pause).await;
        let census = collect_whole_heap(pause, Layout::Compacted, self.director.last).await;
        self.resize(census);
    }
}

impl G1 {
    pub(super) fn new(settings: &Settings) -> Self {
        let (generations, director) = (Generations::new(settings), Director::new(settings.limit()));
        let predictor = Predictor::default();
        let mut state = State { generations, director, predictor, stage: Stage::Young };
        state.fit_young_to_goal();
        Self(Mutex::new(state))
    }

    async fn mark(self: Arc<Self>, cycle: &mut Cycle<'_>) {
        self.0.lock().director.begin_cycle(cycle.core());
        let this = self.clone();
        let concurrent_start = async move |pause: &mut Cycle<'_>| {
            let state = &mut *this.0.lock();
            state.end_mixed(pause).await;
            state.stage = Stage::Marking(Vec::new());
            let (marker, survivors) = state.generations.initial_mark(pause, state.extras()).await;
            state.note_promoted(survivors.promoted);
            marker
        };
        let marker = cycle.pause("Pause Young (Concurrent Start)", concurrent_start).await;
        marker.start(cycle).await;

        let (this, ending) = (self.clone(), marker.clone());
        let remark = async move |pause: &mut Cycle<'_>| {
            let state = &mut *this.0.lock();
            let survivors = ending.remark(pause, state.extras()).await;
            state.note_promoted(survivors.promoted);
        };
        cycle.pause("Pause Remark", remark).await;
        let marked = marker.conclude(cycle).await;

        let (size, capacity) = {
            let state = self.0.lock();
            (state.generations.settings.region(), state.capacity())
        };
        let tolerated =
            if cycle.cause == Cause::Test { 0 } else { capacity / 100 * TOLERATED_WASTE };
        let regions = Regions::select(&marked, size, tolerated);
        let (this, stage) = (self.clone(), Stage::Rebuilding(regions.clone()));
        let tracks = !regions.waiting().is_empty();
        let cleanup = cycle.flip("Pause Cleanup", move |world| {
            world.change_phase(|phase| phase.tracks_candidates = tracks);
            mem::replace(&mut this.0.lock().stage, stage)
        });
        let Stage::Marking(promoted) = cleanup.await else {
            unreachable!("only this cycle ends marking")
        };
        cycle.phase("Concurrent Rebuild Remembered Sets");
        regions.rebuild(&marked, promoted, cycle).await;

        let (census, state) = (Census::take(marked.live, cycle.core()), &mut *self.0.lock());
        state.stage = if tracks { Stage::Mixed(regions) } else { Stage::Young };
        state.director.end_cycle(census);
        state.resize(state.director.last);
    }
}

impl Plan for G1 {
    const FALLS_BACK: bool = true;

    fn triggers(&self) -> Triggers {
        let state = self.0.lock();
        let State { generations, director, stage, .. } = &*state;
        let goal = match generations.settings.initiating_occupancy {
            None if director.cycles() >= ADAPTS_AFTER => generations.old,
            percent => state.capacity() / 100 * percent.unwrap_or(45) as usize,
        };
        let old_at = if matches!(stage, Stage::Mixed(_)) {
            usize::MAX
        } else {
            director.trigger(goal, generations.young)
        };
        Triggers { eden: generations.eden(), old_at }
    }

    async fn run(self: Arc<Self>, kind: Kind, mut cycle: Cycle<'static>) {
        let name = if matches!(self.0.lock().stage, Stage::Mixed(_)) {
            "Pause Young (Mixed)"
        } else {
            "Pause Young (Normal)"
        };
        match kind {
            Kind::Young => {
                cycle.pause(name, async move |pause| self.0.lock().collect_young(pause).await).await
            }
            Kind::Old => self.mark(&mut cycle).await,
            Kind::Full => {
                cycle
                    .pause("Pause Full", async move |pause| self.0.lock().collect_all(pause).await)
                    .await
            }
        }
    }
}
