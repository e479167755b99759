//! Concurrent mark and sweep under a young generation that is collected in parallel pauses.
//!
//! 1. Initial mark: a young pause that starts marking.
//! 2. Concurrent mark. What dies meanwhile floats until the next cycle.
//! 3. Remark: a pause that promotes every survivor, and ends marking.
//! 4. Concurrent sweep into free lists. Nothing old moves.
//!
//! If memory runs out first, or the holes are too small for what must go in them, a full pause
//! follows, and compacts.

use crate::Settings;
use crate::engine::{Cause, Cycle, Kind, Plan, Triggers};
use crate::toolkit::{
    Census, Director, Extras, GROWTH, Generations, Layout, Sweep, collect_whole_heap,
};
use chromagc_core::internal::Mutex;
use std::sync::Arc;

struct State {
    generations: Generations,
    director: Director,
    /// Full pauses since the last that compacted.
    uncompacted: u32,
}

pub(super) struct Cms(Mutex<State>);

impl State {
    async fn collect_young(&mut self, pause: &mut Cycle<'_>) {
        let survivors = self.generations.collect_young(pause, Extras::default()).await;
        self.director.observe(survivors.by_age[0]);
    }

    async fn collect_all(&mut self, pause: &mut Cycle<'_>) {
        let allowed = self.generations.settings.full_collections_before_compaction.unwrap_or(0);
        let compacts = self.uncompacted >= allowed || pause.cause == Cause::Request;
        self.uncompacted = if compacts { 0 } else { self.uncompacted + 1 };
        let layout = if compacts { Layout::Compacted } else { Layout::FreeLists };
        self.director.last = collect_whole_heap(pause, layout, self.generations.last).await;
        self.generations.resize(self.director.last, GROWTH);
    }
}

impl Cms {
    pub(super) fn new(settings: &Settings) -> Self {
        let (generations, director) = (Generations::new(settings), Director::new(settings.limit()));
        Self(Mutex::new(State { generations, director, uncompacted: 0 }))
    }

    async fn collect_old(self: Arc<Self>, cycle: &mut Cycle<'_>) {
        self.0.lock().director.begin_cycle(cycle.core());
        let this = self.clone();
        let initial_mark = async move |pause: &mut Cycle<'_>| {
            this.0.lock().generations.initial_mark(pause, Extras::default()).await.0
        };
        let marker = cycle.pause("Pause Initial Mark", initial_mark).await;
        marker.start(cycle).await;
        let ending = marker.clone();
        cycle
            .pause("Pause Remark", async move |pause| ending.remark(pause, Extras::default()).await)
            .await;
        let marked = marker.conclude(cycle).await;
        cycle.phase("Concurrent Sweep");
        marked.sweep(cycle, Sweep::recycle).await;
        let (census, state) = (Census::take(marked.live, cycle.core()), &mut *self.0.lock());
        state.director.end_cycle(census);
        state.generations.resize(census, GROWTH);
    }
}

impl Plan for Cms {
    const FALLS_BACK: bool = true;

    fn triggers(&self) -> Triggers {
        let State { generations, director, .. } = &*self.0.lock();
        let occupied = generations.old / 100
            * generations.settings.initiating_occupancy.unwrap_or(92) as usize;
        Triggers { eden: generations.eden(), old_at: director.trigger(occupied, generations.young) }
    }

    async fn run(self: Arc<Self>, kind: Kind, mut cycle: Cycle<'static>) {
        match kind {
            Kind::Young => {
                cycle
                    .pause("Pause Young", async move |pause| {
                        self.0.lock().collect_young(pause).await
                    })
                    .await
            }
            Kind::Old => self.collect_old(&mut cycle).await,
            Kind::Full => {
                cycle
                    .pause("Pause Full", async move |pause| self.0.lock().collect_all(pause).await)
                    .await
            }
        }
    }
}
