//! What the concurrent collectors of one generation share: when their cycles are due, on what terms they ask for a
//! flip, and the cycle in place that follows a refusal.

use super::in_place::collect_in_place;
use super::relocate::RelocationSet;
use crate::engine::Cycle;
use crate::policy::{Director, Goals, Kind, Occupancy, Overlap, Settings};
use chromagc_core::internal::{Ledger, Mutex};
use std::mem;

struct State {
    director: Director,
    overlap: Overlap,
    /// What the heap had allocated when the director was last told.
    allocated: u64,
}

impl State {
    fn observe(&mut self, ledger: &Ledger) {
        let memory = ledger.balance();
        let before = mem::replace(&mut self.allocated, memory.allocated);
        self.director.observe(memory.allocated_since(before));
    }
}

pub(crate) struct ConcurrentGeneration {
    floor: usize,
    limit: usize,
    state: Mutex<State>,
}

impl ConcurrentGeneration {
    pub fn new(settings: &Settings) -> Self {
        let state = State {
            director: Director::new(settings.limit()),
            overlap: Overlap::default(),
            allocated: 0,
        };
        Self { floor: settings.floor(), limit: settings.limit(), state: Mutex::new(state) }
    }

    /// The heap may grow to what `roomy` makes of the last cycle's result, if that is more than usual.
    pub fn goals(&self, roomy: impl FnOnce(Occupancy) -> usize) -> Goals {
        let State { director, overlap, .. } = &*self.state.lock();
        // Until a cycle has run, nothing is known of how fast the program allocates.
        let margin = if director.cycles() == 0 { self.limit / 4 } else { 0 };
        let old_at =
            director.trigger(director.last.goal(self.floor.max(roomy(director.last))), margin);
        Goals {
            overlapping: overlap.retry_at().is_some(),
            ..Goals::old_only(old_at, director.last)
        }
    }

    /// Returns what the last cycle left.
    pub fn begin_cycle(&self, cycle: &Cycle<'_>) -> Occupancy {
        let state = &mut *self.state.lock();
        state.observe(cycle.ledger());
        state.director.begin_cycle(cycle.ledger().balance().old)
    }

    pub fn end_cycle(&self, occupancy: Occupancy, cycle: &Cycle<'_>) {
        let state = &mut *self.state.lock();
        state.observe(cycle.ledger());
        state.director.end_cycle(occupancy);
    }

    /// Runs `body` while no scope is open. Unless it `insists`, overlapping scopes can refuse that.
    pub async fn pause<R, F>(
        &self,
        cycle: &mut Cycle<'_>,
        name: &'static str,
        insists: bool,
        body: F,
    ) -> Option<R>
    where
        R: Send + 'static,
        F: AsyncFnOnce(&mut Cycle<'_>) -> R + Send + 'static,
    {
        let offer =
            (!insists).then(|| self.state.lock().overlap.offer(cycle.core().monitor.uptime()));
        let result = cycle.offer_pause(name, offer, body).await;
        self.state.lock().overlap.note(result.is_some(), 0);
        result
    }

    /// Ends a cycle that has been refused a flip. Returns whether objects must be moved after all.
    ///
    /// # Safety
    /// This is the one cycle that runs, and it has no pages. The heap heals, and `relocated` is its last set.
    pub async unsafe fn collect_in_place(
        &self,
        cycle: &mut Cycle<'_>,
        kind: Kind,
        relocated: RelocationSet,
    ) -> bool {
        let last = self.state.lock().director.last;
        // SAFETY: it asks the same of the heap and the cycle.
        let occupancy = unsafe { collect_in_place(cycle, kind, last, relocated) }.await;
        self.state.lock().director.end_cycle(occupancy);
        Overlap::must_compact((cycle.cause, cycle.rule), occupancy, &cycle.ledger().balance())
    }
}
