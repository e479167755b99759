//! Allocates, and never collects.

use crate::engine::{Cycle, Plan};
use crate::policy::{Constraints, Goals, Kind, Movement, Occupancy, Settings};
use std::sync::Arc;

pub(crate) struct Epsilon;

impl Plan for Epsilon {
    const CONSTRAINTS: Constraints = Constraints {
        flags: &["-XX:+UseEpsilonGC"],
        frees: false,
        movement: Movement::Never,
        ..Constraints::stop_the_world("epsilon", "Epsilon")
    };

    fn new(_: &Settings) -> Self {
        Self
    }

    fn goals(&self) -> Goals {
        Goals::old_only(usize::MAX, Occupancy::default())
    }

    async unsafe fn run(self: Arc<Self>, _: Kind, _: Cycle<'static>) {}
}
