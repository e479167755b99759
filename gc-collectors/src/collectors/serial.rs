//! Generational copying, in pauses on one thread.
//!
//! A young pause copies survivors to a survivor space, or promotes them when they are old enough or
//! it is full. If the old generation is not likely to hold them, or turns out not to, a full pause
//! marks the heap and slides it together.

use crate::engine::{Cycle, Plan};
use crate::policy::{
    Constraints, GROWTH, Generations, Goals, Kind, Pretenuring, Settings, Tuning, YoungGeneration,
};
use crate::toolkit::{Gaps, Tracking, collect_whole_heap, collect_young};
use chromagc_core::internal::Mutex;
use std::sync::Arc;

pub(crate) struct Serial(Mutex<Generations>);

impl Plan for Serial {
    const CONSTRAINTS: Constraints = Constraints {
        flags: &["-XX:+UseSerialGC"],
        young: YoungGeneration::Aging,
        callback_threads: false,
        pretenuring: Pretenuring::BySize,
        tunings: &[Tuning::HandlePromotionFailure],
        ..Constraints::stop_the_world("serial", "Serial")
    };

    fn new(settings: &Settings) -> Self {
        Self(Mutex::new(Generations::new(settings)))
    }

    fn goals(&self) -> Goals {
        self.0.lock().goals()
    }

    async unsafe fn run(self: Arc<Self>, kind: Kind, mut cycle: Cycle<'static>) {
        let this = self.clone();
        let young = async move |pause: &mut Cycle<'_>| {
            let sizes = &mut *this.0.lock();
            // SAFETY: every collection is over within its pause.
            let survivors =
                unsafe { collect_young(pause, sizes.tenuring(), Tracking::Nothing) }.await;
            sizes.end_young(&survivors.counts);
            survivors.counts.failed
        };
        let is_young = kind == Kind::Young && self.0.lock().can_promote(&cycle.ledger().balance());
        let full = async move |pause: &mut Cycle<'_>| {
            let sizes = &mut *self.0.lock();
            // SAFETY: every collection is over within its pause.
            sizes.end_full(
                unsafe { collect_whole_heap(pause, Gaps::Closed, sizes.last) }.await,
                GROWTH,
            );
        };
        if !is_young || cycle.pause("Pause Young", young).await {
            cycle.full_pause(full).await;
        }
    }
}
