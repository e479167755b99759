//! Allocates, and never collects.

use crate::engine::{Cycle, Plan};
use crate::policy::{Constraints, Kind, Movement, Settings, Triggers};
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

    fn triggers(&self) -> Triggers {
        Triggers::old_only(usize::MAX)
    }

    async unsafe fn run(self: Arc<Self>, _: Kind, _: Cycle<'static>) {}
}
