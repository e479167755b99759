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
use crate::policy::{Constraints, Goals, Kind, LogStyle, Movement, Settings, Tuning};
use crate::toolkit::{BegunMarking, ConcurrentGeneration, RelocationSet};
use chromagc_core::internal::{Marking, Mutex};
use std::mem;
use std::sync::Arc;

pub(crate) struct ZSingle {
    generation: ConcurrentGeneration,
    relocated: Mutex<RelocationSet>,
}

impl ZSingle {
    fn take_relocated(&self) -> RelocationSet {
        mem::take(&mut self.relocated.lock())
    }

    /// A cycle that moves objects. There is no result if it has been refused a flip.
    ///
    /// # Safety
    /// This is the one cycle that runs, in this collector's heap. If it is refused, one in place follows.
    async unsafe fn relocating(&self, cycle: &mut Cycle<'_>, insists: bool) -> Option<()> {
        let (cause, last) = (cycle.cause, self.generation.begin_cycle(cycle));
        let mark_start = async move |pause: &mut Cycle<'_>| {
            // SAFETY: the heap heals and has one generation, whose cycles run one after another.
            unsafe { BegunMarking::new(pause.world(), Marking::OnLoad, cause, last) }
        };
        let marking = self.generation.pause(cycle, "Pause Mark Start", insists, mark_start).await?;
        let mut marked = marking.finish(cycle).await;
        let (found, mut set) = (marked.found, self.take_relocated());
        // SAFETY: the set is this heap's last. The marking has concluded and has healed every word, and
        // with one generation no slot is remembered.
        unsafe {
            set.select(&mut marked, cycle).await;
            let relocate_start = async |pause: &mut Cycle<'_>| pause.world().begin_relocation();
            if self
                .generation
                .pause(cycle, "Pause Relocate Start", insists, relocate_start)
                .await
                .is_none()
            {
                set.abandon(marked, cycle).await;
                return None;
            }
            marked.relocate(cycle).await;
        }
        *self.relocated.lock() = set;
        self.generation.end_cycle(found.occupancy(cycle), cycle);
        Some(())
    }
}

impl Plan for ZSingle {
    const CONSTRAINTS: Constraints = Constraints {
        log: LogStyle::NESTED,
        movement: Movement::Concurrent,
        marks_concurrently: true,
        tunings: &[Tuning::MultiMapping],
        ..Constraints::stop_the_world("z-single", "The Z Garbage Collector")
    };

    fn new(settings: &Settings) -> Self {
        Self { generation: ConcurrentGeneration::new(settings), relocated: Mutex::default() }
    }

    fn goals(&self) -> Goals {
        self.generation.goals(|_| 0)
    }

    async unsafe fn run(self: Arc<Self>, kind: Kind, mut cycle: Cycle<'static>) {
        // SAFETY: the cycles of this heap run one after another, and one that insists is never refused.
        unsafe {
            if self.relocating(&mut cycle, false).await.is_none()
                && self.generation.collect_in_place(&mut cycle, kind, self.take_relocated()).await
            {
                self.relocating(&mut cycle, true).await;
            }
        }
    }
}
