//! Copies all that is live from one set of pages to another, in one pause.
//!
//! Copying cannot tell weak pointers from strong ones, so a heap that has any is marked first. Live
//! data that has outgrown half of the limit has no room for its copy, and is compacted instead.

use crate::Settings;
use crate::engine::{Cycle, Kind, Plan, Triggers};
use crate::toolkit::{Census, Extras, Layout, OneGeneration, PROMOTE_ALL, Scavenger};
use chromagc_core::internal::World;
use std::sync::Arc;

pub(super) struct SemiSpace(OneGeneration);

fn condemn_everything(world: &mut World) -> Arc<Scavenger> {
    let owned = &world.core.space.owned;
    // The scavenger condemns only the young count.
    let marked = owned.condemn_old();
    _ = owned.settle(marked, [0, marked]);
    let old_pages = world.take_old();
    Scavenger::begin(world, PROMOTE_ALL, 0, Extras { old_pages, ..Extras::default() })
}

impl SemiSpace {
    pub(super) fn new(settings: &Settings) -> Self {
        Self(OneGeneration::new(settings))
    }

    async fn collect(&self, pause: &mut Cycle<'_>) {
        if pause.core().watches.are_needed() {
            self.0.collect(pause, Layout::Untouched).await;
        }
        let survivors = pause.flip("", condemn_everything).await.finish(pause).await;
        let live = survivors.bytes() + pause.core().space.owned.young();
        *self.0.last.lock() = Census::take(live, pause.core());
        if survivors.failed {
            self.0.collect(pause, Layout::Compacted).await;
        }
    }
}

impl Plan for SemiSpace {
    fn triggers(&self) -> Triggers {
        self.0.triggers(self.0.limit / 2)
    }

    async fn run(self: Arc<Self>, _: Kind, mut cycle: Cycle<'static>) {
        cycle.pause("Pause Full", async move |pause| self.collect(pause).await).await;
    }
}
