//! Marks in a pause, and never moves an object. Pages are swept into free lists as allocation
//! needs them.

use crate::Settings;
use crate::engine::{Cycle, Kind, Plan, Triggers};
use crate::toolkit::{Layout, OneGeneration};
use std::sync::Arc;

pub(super) struct MarkSweep(OneGeneration);

impl MarkSweep {
    pub(super) fn new(settings: &Settings) -> Self {
        Self(OneGeneration::new(settings))
    }
}

impl Plan for MarkSweep {
    const COMPACTS: bool = false;

    fn triggers(&self) -> Triggers {
        self.0.triggers(0)
    }

    async fn run(self: Arc<Self>, _: Kind, mut cycle: Cycle<'static>) {
        cycle
            .pause("Pause Full", async move |pause| self.0.collect(pause, Layout::FreeLists).await)
            .await;
    }
}
