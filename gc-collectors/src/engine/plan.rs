//! What the engine asks of a collector.

use super::cycle::Cycle;
use crate::policy::{Constraints, Goals, Kind, Settings};
use std::sync::Arc;

/// A collector.
pub(crate) trait Plan: Send + Sync + 'static {
    const CONSTRAINTS: Constraints;

    fn new(settings: &Settings) -> Self;

    /// Asked at the start, and after each cycle.
    fn goals(&self) -> Goals;

    /// Describes one cycle.
    ///
    /// # Safety
    /// Every cycle of this plan is of one heap, which was configured by its constraints and has no
    /// other plan. Young cycles run one after another, and so do all others. Each is run to its end,
    /// unless the heap is closed.
    unsafe fn run(
        self: Arc<Self>,
        kind: Kind,
        cycle: Cycle<'static>,
    ) -> impl Future<Output = ()> + Send + 'static;
}
