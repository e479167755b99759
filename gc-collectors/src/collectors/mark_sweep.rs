//! Marks in a pause, and never moves an object. Pages are swept into free lists as allocation
//! needs them.

use crate::engine::{Cycle, Plan};
use crate::policy::{Constraints, Goals, Kind, Movement, OneGeneration, Settings};
use crate::toolkit::{Gaps, collect_whole_heap};
use chromagc_core::internal::Mutex;
use std::sync::Arc;

pub(crate) struct MarkSweep(Mutex<OneGeneration>);

impl Plan for MarkSweep {
    const CONSTRAINTS: Constraints = Constraints {
        movement: Movement::Never,
        ..Constraints::stop_the_world("mark-sweep", "MarkSweep")
    };

    fn new(settings: &Settings) -> Self {
        Self(Mutex::new(OneGeneration::new(settings)))
    }

    fn goals(&self) -> Goals {
        self.0.lock().goals(0)
    }

    async unsafe fn run(self: Arc<Self>, _: Kind, mut cycle: Cycle<'static>) {
        let collect = async move |pause: &mut Cycle<'_>| {
            let sizes = &mut *self.0.lock();
            // SAFETY: every collection is over within its pause, and nothing ever moves.
            sizes.last = unsafe { collect_whole_heap(pause, Gaps::Listed, sizes.last) }.await;
        };
        cycle.full_pause(collect).await;
    }
}
