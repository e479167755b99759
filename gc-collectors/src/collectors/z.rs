//! Generational ZGC: both generations are collected while the program runs.
//!
//! A young cycle has two flips. The first makes every word that leads to a young object stale, and
//! one pass then promotes the survivors: by copying, or where they lie if most of them survive.
//!
//! An old cycle runs beside young ones:
//!
//! 1. A young cycle starts marking by snapshot, and logs the old objects that its survivors hold.
//! 2. Marking heals the words that the last relocation left stale. References are processed.
//! 3. The sparsest pages get forwarding tables.
//! 4. Another young cycle swaps the good old color. It uses up the remembered set, whose slots may
//!    be dead or about to move. Later entries come from the program, which holds only new places.
//! 5. Dead objects are buried, and the sparse pages are emptied.

use crate::Settings;
use crate::engine::{Cause, Cycle, Kind, Plan, Triggers};
use crate::toolkit::{Census, Director, Extras, Marker, PROMOTE_ALL, RelocationSet, Scavenger};
use chromagc_core::internal::{Evacuation, MARKED0, MARKED1, Marking, Mutex, PAGE, World};
use std::mem;
use std::sync::Arc;

/// An eden of this size mostly stays in the cache.
const SMALL_EDEN: usize = 4 << 20;
/// Eden may always grow this far, and beyond it as far as a third of the live size.
const EDEN_ALLOWANCE: usize = 24 << 20;
/// Eden grows until its survivors are this small a part of it.
const EDEN_PER_SURVIVOR: f64 = 16.0;
/// Above this part of survivors, copying them frees too little to be worth it.
const DENSE: f64 = 0.6;

struct State {
    director: Director,
    relocated: RelocationSet,
    eden: usize,
    /// Most of the last eden survived.
    dense: bool,
}

pub(super) struct Z {
    floor: usize,
    limit: usize,
    young_size: Option<usize>,
    state: Mutex<State>,
}

impl Z {
    pub(super) fn new(settings: &Settings) -> Self {
        let (floor, limit) = (settings.floor(), settings.limit());
        let state = State {
            director: Director::new(limit),
            relocated: RelocationSet::default(),
            eden: SMALL_EDEN,
            dense: false,
        };
        Self { floor, limit, young_size: settings.young_size, state: Mutex::new(state) }
    }

    fn eden(&self, state: &State) -> usize {
        let last = state.director.last;
        let usual = state
            .eden
            .min(EDEN_ALLOWANCE.max(last.live / 3))
            .min(self.limit.saturating_sub(last.live) / 6);
        self.young_size.unwrap_or(usual).max(2 * PAGE)
    }

    /// A young cycle whose first flip also runs `change`.
    async fn young<R, F>(
        self: Arc<Self>,
        mut cycle: Cycle<'static>,
        name: &'static str,
        extras: Extras,
        change: F,
    ) -> R
    where
        R: Send + 'static,
        F: FnOnce(&mut World) -> R + Send + 'static,
    {
        let (dense, eden) = {
            let state = self.state.lock();
            (state.dense, self.eden(&state))
        };
        let (cause, held) = (cycle.cause, !extras.starts_marking && !extras.starts_relocation);
        let start = move |world: &mut World| {
            // One long scope either leaves nothing, or has built something that lasts.
            let spilled = world.core.space.eden_used() > 4 * eden.max(SMALL_EDEN);
            let in_place = cause == Cause::Allocation && (dense || spilled);
            (
                Scavenger::begin(world, Evacuation { in_place, ..PROMOTE_ALL }, 0, extras),
                change(world),
            )
        };
        let (scavenger, result) = cycle.flip(name, start).await;
        let survivors = match held {
            true => scavenger.finish_concurrently(&mut cycle).await,
            false => scavenger.finish(&mut cycle).await,
        };
        let (state, survived) = (&mut *self.state.lock(), survivors.bytes());
        state.director.observe(survived);
        if survivors.condemned >= eden / 2 {
            // By the rate, since an eden that overfilled during a slow cycle has more survivors.
            let survival = survived as f64 / survivors.condemned as f64;
            state.dense = survival > DENSE;
            let factor = (survival * EDEN_PER_SURVIVOR).max(0.75);
            state.eden = ((eden as f64 * factor) as usize).max(SMALL_EDEN);
        }
        result
    }

    async fn old(self: Arc<Self>, mut cycle: Cycle<'static>) {
        let (last, mut set) = {
            let state = &mut *self.state.lock();
            (state.director.begin_cycle(cycle.core()), mem::take(&mut state.relocated))
        };
        let (cause, extras) = (cycle.cause, Extras { starts_marking: true, ..Extras::default() });
        let start_marking =
            move |world: &mut World| Marker::begin(world, Marking::Snapshot, cause, last);
        let marker = cycle
            .as_young_cycle(|young| {
                self.clone().young(young, "Pause Mark Start", extras, start_marking)
            })
            .await;
        let mut marked = marker.finish(&mut cycle).await;
        set.select(&mut marked, &mut cycle).await;

        let (moves, extras) =
            (!set.is_empty(), Extras { starts_relocation: true, ..Extras::default() });
        let start_relocating = move |world: &mut World| {
            world.change_phase(|phase| match moves {
                true => (phase.stale_old, phase.old) = (phase.old, phase.old ^ (MARKED0 | MARKED1)),
                false => phase.stale_old = 0,
            });
        };
        cycle
            .as_young_cycle(|young| {
                self.clone().young(young, "Pause Relocate Start", extras, start_relocating)
            })
            .await;
        marked.relocate(&mut cycle).await;

        let state = &mut *self.state.lock();
        state.relocated = set;
        state.director.end_cycle(Census::take(marked.live, cycle.core()));
    }
}

impl Plan for Z {
    fn triggers(&self) -> Triggers {
        let state = self.state.lock();
        let (eden, director) = (self.eden(&state), &state.director);
        Triggers { eden, old_at: director.trigger(director.last.goal(self.floor), 2 * eden) }
    }

    async fn run(self: Arc<Self>, kind: Kind, mut cycle: Cycle<'static>) {
        let young =
            |cycle| self.clone().young(cycle, "Pause Young Start", Extras::default(), |_| ());
        match kind {
            Kind::Young => young(cycle).await,
            Kind::Old => self.old(cycle).await,
            Kind::Full => {
                // What a marking's own young cycle promotes is live for that marking.
                cycle.as_young_cycle(young).await;
                self.old(cycle).await;
            }
        }
    }
}
