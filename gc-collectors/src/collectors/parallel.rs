//! `Serial`'s two generations, with pauses that several threads share, and sizes that adapt.
//!
//! After each pause the generation that was collected changes its size for the first goal that is
//! not met: it shrinks for the pause goal, grows for the throughput goal, or else shrinks a little
//! for footprint.
//!
//! That is Parallel Scavenge with Parallel Old. Two options give the older pairings: full pauses on one
//! thread are Serial Old, and `Serial`'s sizes in place of the goals make the young generation ParNew.

use crate::engine::{Cycle, Plan};
use crate::policy::{Constraints, Pretenuring, Tuning, YoungGeneration};
use crate::policy::{GROWTH, Generations, Goals, Kind, Pauses, Settings};
use crate::toolkit::{Gaps, Tracking, collect_whole_heap, collect_young};
use chromagc_core::internal::{Mutex, PAGE};
use std::sync::Arc;
use std::time::Duration;

const DEFAULT_GC_TIME_RATIO: u32 = 99;
/// Bounds of the old generation's size, in live sizes.
const OLD_FACTORS: (f64, f64) = (1.5, 3.0);
/// The young generation may always grow this far, and beyond it as far as the live size.
const YOUNG_ALLOWANCE: usize = 64 << 20;

struct State {
    generations: Generations,
    young: Pauses,
    full: Pauses,
    old_factor: f64,
    /// The young size that the goals have led to.
    adapted: Option<usize>,
}

pub(crate) struct Parallel(Mutex<State>);

/// Records the pause that began at the uptime `since`, and returns the factor by which its generation
/// should change. There is none if the goals do not count.
fn judge(
    pauses: &mut Pauses,
    pause: &Cycle<'_>,
    since: Duration,
    settings: &Settings,
) -> Option<f64> {
    let now = pause.core().monitor.uptime();
    pauses.record(now.saturating_sub(since), now);
    let ratio = settings.gc_time_ratio.unwrap_or(DEFAULT_GC_TIME_RATIO);
    settings.follows_goals().then(|| pauses.factor(settings.pause_goal, ratio))
}

impl State {
    fn adapt_young(&mut self, size: usize) {
        let generations = &mut self.generations;
        if generations.settings.young_size.is_none() {
            let settings = &generations.settings;
            let [least, most] = [settings.floor(), settings.limit()]
                .map(|heap| heap / (settings.old_per_young() + 1));
            let ceiling = YOUNG_ALLOWANCE.max(generations.last.live).clamp(least, most);
            generations.young = size.min(ceiling).min(generations.young_ceiling()).max(2 * PAGE);
            self.adapted = Some(generations.young);
        }
    }

    /// Returns whether a promotion failed.
    ///
    /// # Safety
    /// No other collection is running.
    async unsafe fn collect_young(&mut self, pause: &mut Cycle<'_>) -> bool {
        let since = pause.core().monitor.uptime();
        let tenuring = self.generations.tenuring();
        // SAFETY: no other young cycle is running.
        let survivors = unsafe { collect_young(pause, tenuring, Tracking::Nothing) }.await.counts;
        self.generations.end_young(&survivors);
        if let Some(factor) = judge(&mut self.young, pause, since, &self.generations.settings) {
            self.adapt_young((self.generations.young as f64 * factor) as usize);
        }
        survivors.failed
    }

    /// # Safety
    /// No other collection is running, and the heap does not heal.
    async unsafe fn collect_all(&mut self, pause: &mut Cycle<'_>) {
        let since = pause.core().monitor.uptime();
        if !self.generations.settings.shares_full_pauses() {
            pause.work_alone();
        }
        // SAFETY: no other collection is running, and the heap does not heal.
        let occupancy =
            unsafe { collect_whole_heap(pause, Gaps::Closed, self.generations.last) }.await;
        self.generations.end_full(occupancy, self.old_factor);
        if let Some(factor) = judge(&mut self.full, pause, since, &self.generations.settings) {
            self.old_factor = (self.old_factor * factor).clamp(OLD_FACTORS.0, OLD_FACTORS.1);
            self.adapt_young(self.adapted.unwrap_or(self.generations.young));
        }
    }
}

impl Plan for Parallel {
    const CONSTRAINTS: Constraints = Constraints {
        flags: &["-XX:+UseParallelGC"],
        young: YoungGeneration::Aging,
        shares_pauses: true,
        pretenuring: Pretenuring::BySize,
        tunings: &[
            Tuning::PauseGoal,
            Tuning::GcTimeRatio,
            Tuning::Pairing,
            Tuning::HandlePromotionFailure,
        ],
        ..Constraints::stop_the_world("parallel", "Parallel")
    };

    fn new(settings: &Settings) -> Self {
        let mut generations = Generations::new(settings);
        generations.adapts = !settings.follows_goals();
        Self(Mutex::new(State {
            generations,
            young: Pauses::default(),
            full: Pauses::default(),
            old_factor: GROWTH,
            adapted: None,
        }))
    }

    fn goals(&self) -> Goals {
        self.0.lock().generations.goals()
    }

    async unsafe fn run(self: Arc<Self>, kind: Kind, mut cycle: Cycle<'static>) {
        let is_young =
            kind == Kind::Young && self.0.lock().generations.can_promote(&cycle.ledger().balance());
        let this = self.clone();
        let young = async move |pause: &mut Cycle<'_>| {
            // SAFETY: every collection is over within its pause.
            unsafe { this.0.lock().collect_young(pause).await }
        };
        let full = async move |pause: &mut Cycle<'_>| {
            // SAFETY: every collection is over within its pause, and objects move only there.
            unsafe { self.0.lock().collect_all(pause).await }
        };
        if !is_young || cycle.pause("Pause Young", young).await {
            cycle.full_pause(full).await;
        }
    }
}
