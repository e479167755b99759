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
use crate::policy::{
    Constraints, Director, Goals, Kind, Movement, PromotingEden, Settings, YoungGeneration,
};
use crate::toolkit::{BegunMarking, Occasion, RelocationSet, Tracking, YoungCycle};
use chromagc_core::Cause;
use chromagc_core::internal::{Marking, Mutex, Tenuring, World};
use std::mem;
use std::sync::Arc;

struct State {
    director: Director,
    relocated: RelocationSet,
    eden: PromotingEden,
}

pub(crate) struct Z {
    floor: usize,
    state: Mutex<State>,
}

impl Z {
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
        let (eden, live) = {
            let state = self.state.lock();
            (state.eden, state.director.last.live)
        };
        let (cause, may_be_held) = (cycle.cause, matches!(occasion, Occasion::Alone));
        let budget = cycle.prune_budget();
        let start = move |world: &mut World| {
            let used = world.access().ledger().balance().eden;
            let tenuring =
                if cause == Cause::Allocation { eden.tenuring(used, live) } else { Tenuring::All };
            // SAFETY: the heap heals and every survivor is promoted, so the cycle may outlast the flip. It
            // has no regions.
            let young = unsafe {
                YoungCycle::begin(world, tenuring, occasion, Tracking::Nothing)
                    .pruning(world, budget)
            };
            (young, change(world))
        };
        let (young, result) = cycle.flip(name, start).await;
        if may_be_held {
            cycle.breakpoint(Breakpoint::YoungStarted).await;
        }
        let survivors = young.finish(&mut cycle).await.counts;
        let state = &mut *self.state.lock();
        state.director.observe(survivors.bytes());
        state.eden.end_young(&survivors, live);
        result
    }

    /// # Safety
    /// This is the one old cycle that runs, in this collector's heap.
    async unsafe fn old(self: Arc<Self>, mut cycle: Cycle<'static>) {
        let last = self.state.lock().director.begin_cycle(cycle.ledger().balance().old);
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

        let (moves, found) = (!set.is_empty(), marked.found);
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
        state.director.end_cycle(found.occupancy(&cycle));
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
            eden: PromotingEden::new(settings),
        };
        Self { floor, state: Mutex::new(state) }
    }

    fn goals(&self) -> Goals {
        let state = self.state.lock();
        let (eden, director) = (state.eden.size(state.director.last.live), &state.director);
        let old_at = director.trigger(director.last.goal(self.floor), 2 * eden);
        Goals { eden, old_at, last: director.last }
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
