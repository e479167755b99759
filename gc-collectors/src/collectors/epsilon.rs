//! Allocates, and never collects.

use crate::engine::{Cycle, Kind, Plan, Triggers};
use std::sync::Arc;

pub(super) struct Epsilon;

impl Plan for Epsilon {
    fn triggers(&self) -> Triggers {
        Triggers::old_only(usize::MAX)
    }

    async fn run(self: Arc<Self>, _: Kind, _: Cycle<'static>) {}
}
