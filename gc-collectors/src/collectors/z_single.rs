//! Classic ZGC: one generation, marked and relocated while the program runs.
//!
//! 1. A flip makes Marked0 or Marked1 the good color, in turn. Loads now mark what they heal.
//! 2. Marking heals every word, those that the last relocation left stale included.
//! 3. Marking closes, and references are processed.
//! 4. The sparsest pages get forwarding tables, and a flip makes Remapped the good color.
//! 5. Those pages are emptied, by the collector or by the first load of each object.
//!
//! While scopes overlap so that no flip is to be had, the heap is collected in place.

use crate::engine::{Cycle, Plan};
use crate::policy::{Constraints, Director, Goals, Kind, Movement, Overlap, Settings, Tuning};
use crate::toolkit::{BegunMarking, RelocationSet, collect_in_place};
use chromagc_core::internal::{Ledger, Marking, Mutex, World};
use std::mem;
use std::sync::Arc;

struct State {
    director: Director,
    relocated: RelocationSet,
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

pub(crate) struct ZSingle {
    floor: usize,
    state: Mutex<State>,
}

impl ZSingle {
    /// Unless it `insists`, overlapping scopes can refuse the flip.
    async fn flip<R, F>(
        &self,
        cycle: &mut Cycle<'_>,
        name: &'static str,
        insists: bool,
        change: F,
    ) -> Option<R>
    where
        R: Send + 'static,
        F: FnOnce(&mut World) -> R + Send + 'static,
    {
        let offer =
            (!insists).then(|| self.state.lock().overlap.offer(cycle.core().monitor.uptime()));
        let result = cycle.offer(name, offer, change).await;
        self.state.lock().overlap.note(result.is_some(), 0);
        result
    }

    /// A cycle that moves objects. There is no result if it has been refused a flip.
    ///
    /// # Safety
    /// This is the one cycle that runs, in this collector's heap. If it is refused, one in place follows.
    async unsafe fn relocating(&self, cycle: &mut Cycle<'_>, insists: bool) -> Option<()> {
        let cause = cycle.cause;
        let last = {
            let state = &mut *self.state.lock();
            state.observe(cycle.ledger());
            state.director.begin_cycle(cycle.ledger().balance().old)
        };
        let mark_start = move |world: &mut World| {
            // SAFETY: the heap heals and has one generation, whose cycles run one after another.
            unsafe { BegunMarking::new(world, Marking::OnLoad, cause, last) }
        };
        let mut marked =
            self.flip(cycle, "Pause Mark Start", insists, mark_start).await?.finish(cycle).await;
        let (found, mut set) = (marked.found, mem::take(&mut self.state.lock().relocated));
        // SAFETY: the set is this heap's last. The marking has concluded and has healed every word, and
        // with one generation no slot is remembered.
        unsafe {
            set.select(&mut marked, cycle).await;
            let relocate_start = |world: &mut World| world.begin_relocation();
            if self.flip(cycle, "Pause Relocate Start", insists, relocate_start).await.is_none() {
                set.abandon(marked, cycle).await;
                return None;
            }
            marked.relocate(cycle).await;
        }

        let state = &mut *self.state.lock();
        state.relocated = set;
        state.observe(cycle.ledger());
        state.director.end_cycle(found.occupancy(cycle));
        Some(())
    }

    /// Returns whether objects must be moved after all.
    ///
    /// # Safety
    /// This is the one cycle that runs, in this collector's heap, and it has no pages.
    async unsafe fn in_place(&self, cycle: &mut Cycle<'_>, kind: Kind) -> bool {
        let (last, set) = {
            let state = &mut *self.state.lock();
            (state.director.last, mem::take(&mut state.relocated))
        };
        // SAFETY: the heap heals, the set is its last, and nothing else runs.
        let occupancy = unsafe { collect_in_place(cycle, kind, last, set) }.await;
        self.state.lock().director.end_cycle(occupancy);
        let memory = cycle.ledger().balance();
        Overlap::must_compact((cycle.cause, cycle.rule), occupancy, &memory)
    }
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
            overlap: Overlap::default(),
            allocated: 0,
        };
        Self { floor: settings.floor(), state: Mutex::new(state) }
    }

    fn goals(&self) -> Goals {
        let State { director, overlap, .. } = &*self.state.lock();
        let old_at = director.trigger(director.last.goal(self.floor), 0);
        Goals {
            overlapping: overlap.retry_at().is_some(),
            ..Goals::old_only(old_at, director.last)
        }
    }

    async unsafe fn run(self: Arc<Self>, kind: Kind, mut cycle: Cycle<'static>) {
        // SAFETY: the cycles of this heap run one after another, and one that insists is never refused.
        unsafe {
            if self.relocating(&mut cycle, false).await.is_none()
                && self.in_place(&mut cycle, kind).await
            {
                self.relocating(&mut cycle, true).await;
            }
        }
    }
}
