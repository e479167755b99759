//! Classic ZGC: one generation, marked and relocated while the program runs.
//!
//! 1. A flip makes Marked0 or Marked1 the good color, in turn. Loads now mark what they heal.
//! 2. Marking heals every word, those that the last relocation left stale included.
//! 3. A flip ends marking, and references are processed.
//! 4. The sparsest pages get forwarding tables, and a flip makes Remapped the good color.
//! 5. Those pages are emptied, by the collector or by the first load of each object.

use crate::engine::{Cycle, Plan};
use crate::policy::{Constraints, Director, Goals, Kind, Movement, Settings, Tuning};
use crate::toolkit::{BegunMarking, RelocationSet};
use chromagc_core::internal::{Ledger, Marking, Mutex, World};
use std::mem;
use std::sync::Arc;

struct State {
    director: Director,
    relocated: RelocationSet,
    /// What the heap had allocated when the director was last told.
    allocated: usize,
}

impl State {
    fn observe(&mut self, ledger: &Ledger) {
        let allocated = ledger.allocated();
        self.director.observe(allocated - mem::replace(&mut self.allocated, allocated));
    }
}

pub(crate) struct ZSingle {
    floor: usize,
    state: Mutex<State>,
}

impl Plan for ZSingle {
    const CONSTRAINTS: Constraints = Constraints {
        movement: Movement::Concurrent,
        marks_concurrently: true,
        tunings: &[Tuning::MultiMapping],
        ..Constraints::stop_the_world("z-single", "The Z Garbage Collector")
    };

    fn new(settings: &Settings) -> Self {
        let state = State {
            director: Director::new(settings.limit()),
            relocated: RelocationSet::default(),
            allocated: 0,
        };
        Self { floor: settings.floor(), state: Mutex::new(state) }
    }

    fn goals(&self) -> Goals {
        let director = &self.state.lock().director;
        Goals::old_only(director.trigger(director.last.goal(self.floor), 0), director.last)
    }

    async unsafe fn run(self: Arc<Self>, _: Kind, mut cycle: Cycle<'static>) {
        let cause = cycle.cause;
        let (last, mut set) = {
            let state = &mut *self.state.lock();
            state.observe(cycle.ledger());
            let last = state.director.begin_cycle(cycle.ledger().balance().old);
            (last, mem::take(&mut state.relocated))
        };
        let mark_start = move |world: &mut World| {
            // SAFETY: the heap heals and has one generation, whose cycles run one after another.
            unsafe { BegunMarking::new(world, Marking::OnLoad, cause, last) }
        };
        let mut marked = cycle.flip("Pause Mark Start", mark_start).await.finish(&mut cycle).await;
        let found = marked.found;
        // SAFETY: the set is this heap's last. The marking has concluded and has healed every word, and
        // with one generation no slot is remembered.
        unsafe {
            set.select(&mut marked, &mut cycle).await;
            cycle.flip("Pause Relocate Start", |world| world.begin_relocation()).await;
            marked.relocate(&mut cycle).await;
        }

        let state = &mut *self.state.lock();
        state.relocated = set;
        state.observe(cycle.ledger());
        state.director.end_cycle(found.occupancy(&cycle));
    }
}
