//! Marks and then slides the live objects together, in one pause.

use crate::engine::{Cycle, Plan};
use crate::policy::{Constraints, Goals, Kind, OneGeneration, Settings};
use crate::toolkit::{Gaps, collect_whole_heap};
use chromagc_core::internal::Mutex;
use std::sync::Arc;

pub(crate) struct MarkCompact(Mutex<OneGeneration>);

impl Plan for MarkCompact {
    const CONSTRAINTS: Constraints = Constraints::stop_the_world("mark-compact", "MarkCompact");

    fn new(settings: &Settings) -> Self {
        Self(Mutex::new(OneGeneration::new(settings)))
    }

    fn goals(&self) -> Goals {
        self.0.lock().goals(0)
    }

    async unsafe fn run(self: Arc<Self>, _: Kind, mut cycle: Cycle<'static>) {
        let collect = async move |pause: &mut Cycle<'_>| {
            let sizes = &mut *self.0.lock();
            // SAFETY: every collection is over within its pause.
            sizes.last = unsafe { collect_whole_heap(pause, Gaps::Closed, sizes.last) }.await;
        };
        cycle.full_pause(collect).await;
    }
}
