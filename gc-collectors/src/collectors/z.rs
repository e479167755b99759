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

use crate::engine::{Breakpoint, Cycle, Plan};
use crate::policy::{Constraints, Director, Kind, Movement, Settings, Triggers, YoungGeneration};
use crate::toolkit::{BegunMarking, Occasion, RelocationSet, Tracking, YoungCycle, occupancy};
use chromagc_core::Cause;
use chromagc_core::internal::{Marking, Mutex, PAGE, Tenuring, World};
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

pub(crate) struct Z {
    floor: usize,
    limit: usize,
    young_size: Option<usize>,
    state: Mutex<State>,
}

impl Z {
    fn eden(&self, state: &State) -> usize {
        let last = state.director.last;
        let usual = state
            .eden
            .min(EDEN_ALLOWANCE.max(last.live / 3))
            .min(self.limit.saturating_sub(last.live) / 6);
        self.young_size.unwrap_or(usual).max(2 * PAGE)
    }

    /// A young cycle whose first flip also runs `change`.
    ///
    /// # Safety
    /// This is the one young cycle that runs, in this collector's heap. `change` begins what `occasion`
    /// says, which is not an evacuation of old pages.
    async unsafe fn young<R, F>(
        self: Arc<Self>,
        mut cycle: Cycle<'static>,
        name: &'static str,
        occasion: Occasion,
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
        let (cause, may_be_held) = (cycle.cause, matches!(occasion, Occasion::Alone));
        let start = move |world: &mut World| {
            // One long scope either leaves nothing, or has built something that lasts.
            let spilled = world.access().ledger().eden_used() > 4 * eden.max(SMALL_EDEN);
            let in_place = cause == Cause::Allocation && (dense || spilled);
            let tenuring = if in_place { Tenuring::InPlace } else { Tenuring::All };
            // SAFETY: the heap heals and every survivor is promoted, so the cycle may outlast the flip.
            let young = unsafe { YoungCycle::begin(world, tenuring, occasion, Tracking::Nothing) };
            (young, change(world))
        };
        let (young, result) = cycle.flip(name, start).await;
        if may_be_held {
            cycle.breakpoint(Breakpoint::YoungStarted).await;
        }
        let survivors = young.finish(&mut cycle).await.counts;
        let state = &mut *self.state.lock();
        state.director.observe(survivors.bytes());
        if survivors.condemned >= eden / 2 {
            // By the rate, since an eden that overfilled during a slow cycle has more survivors.
            let survival = survivors.bytes() as f64 / survivors.condemned as f64;
            state.dense = survival > DENSE;
            let factor = (survival * EDEN_PER_SURVIVOR).max(0.75);
            state.eden = ((eden as f64 * factor) as usize).max(SMALL_EDEN);
        }
        result
    }

    /// # Safety
    /// This is the one old cycle that runs, in this collector's heap.
    async unsafe fn old(self: Arc<Self>, mut cycle: Cycle<'static>) {
        let last = self.state.lock().director.begin_cycle(cycle.ledger().old_footprint());
        let mut set = mem::take(&mut self.state.lock().relocated);
        let cause = cycle.cause;
        // SAFETY: the last relocation has ended, and the young cycle logs for the snapshot. It takes its
        // turn in the young lane.
        let mark_start = |young| unsafe {
            let begin =
                move |world: &mut World| BegunMarking::new(world, Marking::Snapshot, cause, last);
            self.clone().young(young, "Pause Mark Start", Occasion::MarkStart, begin)
        };
        let mut marked = cycle.as_young_cycle(mark_start).await.finish(&mut cycle).await;
        // SAFETY: the set is this heap's last, and the heap heals.
        unsafe { set.select(&mut marked, &mut cycle) }.await;

        let (moves, live) = (!set.is_empty(), marked.live);
        // SAFETY: the marking has concluded, and the young cycle uses up the remembered set. It takes its
        // turn in the young lane.
        let relocate_start = |young| unsafe {
            let begin = move |world: &mut World| {
                if moves { world.begin_relocation() } else { world.skip_relocation() }
            };
            self.clone().young(young, "Pause Relocate Start", Occasion::RelocateStart, begin)
        };
        cycle.as_young_cycle(relocate_start).await;
        // SAFETY: since that young cycle, only slots that the program has reached are remembered.
        unsafe { marked.relocate(&mut cycle) }.await;

        let state = &mut *self.state.lock();
        state.relocated = set;
        state.director.end_cycle(occupancy(live, &cycle));
    }
}

impl Plan for Z {
    const CONSTRAINTS: Constraints = Constraints {
        flags: &["-XX:+UseZGC"],
        young: YoungGeneration::Promoting,
        movement: Movement::Concurrent,
        marks_concurrently: true,
        ..Constraints::stop_the_world("z", "The Z Garbage Collector")
    };

    fn new(settings: &Settings) -> Self {
        let (floor, limit) = (settings.floor(), settings.limit());
        let state = State {
            director: Director::new(limit),
            relocated: RelocationSet::default(),
            eden: SMALL_EDEN,
            dense: false,
        };
        Self { floor, limit, young_size: settings.young_size, state: Mutex::new(state) }
    }

    fn triggers(&self) -> Triggers {
        let state = self.state.lock();
        let (eden, director) = (self.eden(&state), &state.director);
        Triggers { eden, old_at: director.trigger(director.last.goal(self.floor), 2 * eden) }
    }

    async unsafe fn run(self: Arc<Self>, kind: Kind, mut cycle: Cycle<'static>) {
        // SAFETY: each young cycle has its turn in the young lane, and each old one in the other.
        unsafe {
            let young =
                |cycle| self.clone().young(cycle, "Pause Young Start", Occasion::Alone, |_| ());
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
}
