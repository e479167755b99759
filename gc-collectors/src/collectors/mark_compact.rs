//! Marks and then slides the live objects together, in one pause.

use crate::Settings;
use crate::engine::{Cycle, Kind, Plan, Triggers};
use crate::toolkit::{Layout, OneGeneration};
use std::sync::Arc;

pub(super) struct MarkCompact(OneGeneration);

impl MarkCompact {
    pub(super) fn new(settings: &Settings) -> Self {
        Self(OneGeneration::new(settings))
    }
}

impl Plan for MarkCompact {
    fn triggers(&self) -> Triggers {
        self.0.triggers(0)
    }

    async fn run(self: Arc<Self>, _: Kind, mut cycle: Cycle<'static>) {
        cycle
            .pause("Pause Full", async move |pause| self.0.collect(pause, Layout::Compacted).await)
            .await;
    }
}
