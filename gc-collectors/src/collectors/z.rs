//! Generational ZGC: both generations are collected while the program runs.
//!
//! A young cycle has one flip, which makes every word that leads to a young object stale, and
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
//!
//! While scopes overlap so that no flip is to be had, both generations are collected in place.

use crate::engine::{Breakpoint, Cycle, Plan};
use crate::policy::{
    Constraints, Director, Goals, Kind, LogStyle, Movement, Overlap, PromotingEden, Settings,
    YoungGeneration,
};
use crate::toolkit::{
    BegunMarking, Occasion, RelocationSet, Tracking, YoungCycle, collect_in_place,
};
use chromagc_core::Cause;
use chromagc_core::internal::{Marking, Mutex, Tenuring, World};
use std::mem;
use std::sync::Arc;

struct State {
    director: Director,
    relocated: RelocationSet,
    eden: PromotingEden,
    overlap: Overlap,
    /// The old cycle has been refused a flip, and no young one may run until it has collected in place.
    in_place: bool,
}

pub(crate) struct Z {
    floor: usize,
    state: Mutex<State>,
}

impl Z {
    /// A young cycle whose flip also runs `change`. Unless it `insists`, overlapping scopes can refuse it.
    ///
    /// # Safety
    /// This is the one young cycle that runs, in this collector's heap. `change` begins what `occasion`
    /// says, which is not an evacuation of old pages.
    async unsafe fn young<R, F>(
        self: Arc<Self>,
        mut cycle: Cycle<'static>,
        name: &'static str,
        occasion: Occasion,
        insists: bool,
        change: F,
    ) -> Option<R>
    where
        R: Send + 'static,
        F: FnOnce(&mut World) -> R + Send + 'static,
    {
        let (eden, live, offer) = {
            let state = &mut *self.state.lock();
            if state.in_place {
                state.overlap.note(false, cycle.ledger().balance().eden);
                return None;
            }
            let offer = (!insists).then(|| state.overlap.offer(cycle.core().monitor.uptime()));
            (state.eden, state.director.last.live, offer)
        };
        let (cause, is_alone) = (cycle.cause, matches!(occasion, Occasion::Alone));
        let budget = cycle.prune_budget();
        let start = move |world: &mut World| {
            let memory = world.access().ledger().balance();
            let tenuring = if cause == Cause::Allocation {
                eden.tenuring(memory.eden, live, memory.holes)
            } else {
                Tenuring::All
            };
            // SAFETY: the heap heals and every survivor is promoted, so the cycle may outlast the flip. It
            // has no regions.
            let young = unsafe {
                YoungCycle::begin(world, tenuring, occasion, Tracking::Nothing)
                    .pruning(world, budget)
            };
            (young, change(world))
        };
        let begun = cycle.offer(name, offer, start).await;
        {
            let state = &mut *self.state.lock();
            state.overlap.note(begun.is_some(), cycle.ledger().balance().eden);
            state.in_place = begun.is_none() && !is_alone;
        }
        let (young, result) = begun?;
        if is_alone {
            cycle.breakpoint(Breakpoint::YoungStarted).await;
        }
        let survivors = young.finish(&mut cycle).await.counts;
        let state = &mut *self.state.lock();
        state.director.observe(survivors.bytes());
        state.eden.end_young(&survivors, live);
        Some(result)
    }

    /// An old cycle that moves objects. There is no result if it has been refused a flip.
    ///
    /// # Safety
    /// This is the one old cycle that runs, in this collector's heap. If it is refused, one in place follows.
    async unsafe fn relocating(
        self: &Arc<Self>,
        cycle: &mut Cycle<'static>,
        insists: bool,
    ) -> Option<()> {
        let last = self.state.lock().director.begin_cycle(cycle.ledger().balance().old);
        let cause = cycle.cause;
        // SAFETY: the last relocation has ended, and the young cycle logs for the snapshot. It takes its
        // turn in the young lane.
        let mark_start = |young| unsafe {
            let begin =
                move |world: &mut World| BegunMarking::new(world, Marking::Snapshot, cause, last);
            self.clone().young(young, "Pause Mark Start", Occasion::MarkStart, insists, begin)
        };
        let mut marked = cycle.as_young_cycle(mark_start).await?.finish(cycle).await;
        let mut set = mem::take(&mut self.state.lock().relocated);
        // SAFETY: the set is this heap's last, and the heap heals.
        unsafe { set.select(&mut marked, cycle) }.await;

        let (moves, found) = (!set.is_empty(), marked.found);
        // SAFETY: the marking has concluded, and the young cycle uses up the remembered set. It takes its
        // turn in the young lane.
        let relocate_start = |young| unsafe {
            let begin = move |world: &mut World| {
                if moves { world.begin_relocation() } else { world.access().skip_relocation() }
            };
            self.clone().young(
                young,
                "Pause Relocate Start",
                Occasion::RelocateStart,
                insists,
                begin,
            )
        };
        if cycle.as_young_cycle(relocate_start).await.is_none() {
            // SAFETY: the refusal has stopped young cycles until one in place has run.
            unsafe { set.abandon(marked, cycle) }.await;
            return None;
        }
        // SAFETY: since that young cycle, only slots that the program has reached are remembered.
        unsafe { marked.relocate(cycle) }.await;

        let state = &mut *self.state.lock();
        state.relocated = set;
        state.director.end_cycle(found.occupancy(cycle));
        Some(())
    }

    /// Returns whether objects must be moved after all.
    ///
    /// # Safety
    /// This is the one old cycle that runs, in this collector's heap, and it has just been refused a flip.
    async unsafe fn in_place(&self, cycle: &mut Cycle<'static>, kind: Kind) -> bool {
        let (last, set) = {
            let state = &mut *self.state.lock();
            let footprint = cycle.ledger().balance().footprint();
            (state.director.begin_cycle(footprint), mem::take(&mut state.relocated))
        };
        // SAFETY: the refusal came in the young lane, and has stopped all later young cycles.
        let occupancy = unsafe { collect_in_place(cycle, kind, last, set) }.await;
        let (state, memory) = (&mut *self.state.lock(), cycle.ledger().balance());
        state.in_place = false;
        state.director.end_cycle(occupancy);
        Overlap::must_compact((cycle.cause, cycle.rule), occupancy, &memory)
    }
}

impl Plan for Z {
    const CONSTRAINTS: Constraints = Constraints {
        flags: &["-XX:+UseZGC"],
        log: LogStyle::NESTED,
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
            overlap: Overlap::default(),
            in_place: false,
        };
        Self { floor, state: Mutex::new(state) }
    }

    fn goals(&self) -> Goals {
        let state = self.state.lock();
        let (eden, director) = (state.eden.size(state.director.last.live), &state.director);
        let old_at = director.trigger(state.overlap.goal(director.last, self.floor), 2 * eden);
        let retry_at = state.overlap.retry_at();
        Goals {
            overlapping: retry_at.is_some(),
            ..Goals::new(retry_at.unwrap_or(eden), old_at, director.last)
        }
    }

    async unsafe fn run(self: Arc<Self>, kind: Kind, mut cycle: Cycle<'static>) {
        // SAFETY: each young cycle has its turn in the young lane, and each old one in the other. One that
        // insists is never refused.
        unsafe {
            let young = |cycle, insists| {
                self.clone().young(cycle, "Pause Young Start", Occasion::Alone, insists, |_| ())
            };
            match kind {
                Kind::Young => return young(cycle, false).await.unwrap_or_default(),
                Kind::Old => {}
                // What a marking's own young cycle promotes is live for that marking.
                Kind::Full => {
                    let has_run = cycle.as_young_cycle(|cycle| young(cycle, false)).await.is_some();
                    // Without it only a cycle in place frees all. This refuses the next flip too.
                    self.state.lock().in_place = !has_run;
                }
            }
            if self.relocating(&mut cycle, false).await.is_none()
                && self.in_place(&mut cycle, kind).await
            {
                cycle.as_young_cycle(|cycle| young(cycle, true)).await;
                self.relocating(&mut cycle, true).await;
            }
        }
    }
}
