//! Classic ZGC: one generation, marked and relocated while the program runs.
//!
//! 1. A flip makes Marked0 or Marked1 the good color, in turn. Loads now mark what they heal.
//! 2. Marking heals every word, those that the last relocation left stale included.
//! 3. A flip ends marking, and references are processed.
//! 4. The sparsest pages get forwarding tables, and a flip makes Remapped the good color.
//! 5. Those pages are emptied, by the collector or by the first load of each object.

use crate::Settings;
use crate::engine::{Cause, Cycle, Kind, Plan, Triggers};
use crate::toolkit::{Census, Director, Marker, RelocationSet};
use chromagc_core::internal::{Core, MARKED0, MARKED1, Marking, Mutex, REMAPPED, World};
use std::mem;
use std::sync::Arc;

struct State {
    director: Director,
    relocated: RelocationSet,
    /// What the heap had allocated when the director was last told.
    allocated: usize,
}

impl State {
    fn observe(&mut self, core: &Core) {
        let allocated = core.space.allocated();
        self.director.observe(allocated - mem::replace(&mut self.allocated, allocated));
    }
}

pub(super) struct ZSingle {
    floor: usize,
    state: Mutex<State>,
}

fn start_marking(world: &mut World, cause: Cause, last: Census) -> Arc<Marker> {
    world.begin_epoch();
    world.change_phase(|phase| {
        phase.old = if phase.stale_old == MARKED0 { MARKED1 } else { MARKED0 }
    });
    Marker::begin(world, Marking::OnLoad, cause, last)
}

fn start_relocating(world: &mut World) {
    // A buffer's addresses are in the view of one color.
    world.retire_buffers();
    world.begin_epoch();
    world.change_phase(|phase| (phase.stale_old, phase.old) = (phase.old, REMAPPED));
}

impl ZSingle {
    pub(super) fn new(settings: &Settings) -> Self {
        let state = State {
            director: Director::new(settings.limit()),
            relocated: RelocationSet::default(),
            allocated: 0,
        };
        Self { floor: settings.floor(), state: Mutex::new(state) }
    }
}

impl Plan for ZSingle {
    fn triggers(&self) -> Triggers {
        let director = &self.state.lock().director;
        Triggers::old_only(director.trigger(director.last.goal(self.floor), 0))
    }

    async fn run(self: Arc<Self>, _: Kind, mut cycle: Cycle<'static>) {
        let cause = cycle.cause;
        let (last, mut set) = {
            let state = &mut *self.state.lock();
            state.observe(cycle.core());
            (state.director.begin_cycle(cycle.core()), mem::take(&mut state.relocated))
        };
        let marker =
            cycle.flip("Pause Mark Start", move |world| start_marking(world, cause, last)).await;
        let mut marked = marker.finish(&mut cycle).await;
        set.select(&mut marked, &mut cycle).await;
        cycle.flip("Pause Relocate Start", start_relocating).await;
        marked.relocate(&mut cycle).await;

        let state = &mut *self.state.lock();
        state.relocated = set;
        state.observe(cycle.core());
        state.director.end_cycle(Census::take(marked.live, cycle.core()));
    }
}
