//! Generational copying, in pauses on one thread.
//!
//! A young pause copies survivors to a survivor space, or promotes them when they are old enough or
//! it is full. If the old generation is not likely to hold them, or turns out not to, a full pause
//! marks the heap and slides it together.

use crate::Settings;
use crate::engine::{Cycle, Kind, Plan, Triggers};
use crate::toolkit::{GROWTH, Generations};
use chromagc_core::internal::Mutex;
use std::sync::Arc;

pub(super) struct Serial(Mutex<Generations>);

impl Serial {
    pub(super) fn new(settings: &Settings) -> Self {
        Self(Mutex::new(Generations::new(settings)))
    }
}

impl Plan for Serial {
    fn triggers(&self) -> Triggers {
        self.0.lock().triggers()
    }

    async fn run(self: Arc<Self>, kind: Kind, mut cycle: Cycle<'static>) {
        let kind = self.0.lock().guarantee_promotion(kind, &cycle);
        if kind == Kind::Young {
            let this = self.clone();
            let young = async move |pause: &mut Cycle<'_>| {
                this.0.lock().collect_young(pause, Default::default()).await
            };
            if !cycle.pause("Pause Young", young).await.failed {
                return;
            }
        }
        cycle
            .pause("Pause Full", async move |pause| self.0.lock().collect_all(pause, GROWTH).await)
            .await;
    }
}
