//! `Serial`'s two generations, with pauses that several threads share, and sizes that adapt.
//!
//! After each pause the generation that was collected changes its size for the first goal that is
//! not met: it shrinks for the pause goal, grows for the throughput goal, or else shrinks a little
//! for footprint.

use crate::engine::{Cycle, Plan};
use crate::policy::{Average, GROWTH, Generations, Goals, Kind, Settings};
use crate::policy::{Constraints, Pretenuring, Tuning, YoungGeneration};
use crate::toolkit::{Gaps, Tracking, collect_whole_heap, collect_young};
use chromagc_core::internal::{Instant, Mutex, PAGE};
use std::sync::Arc;

const GROW: f64 = 0.2;
/// Added to `GROW` at first, and halved every few pauses.
const STARTUP_BONUS: f64 = 0.8;
const SHRINK: f64 = GROW / 4.0;
/// Bounds of the old generation's size, in live sizes.
const OLD_FACTORS: (f64, f64) = (1.5, 3.0);
/// The young generation may always grow this far, and beyond it as far as the live size.
const YOUNG_ALLOWANCE: usize = 64 << 20;

/// The recent pauses of one kind.
struct History {
    seconds: Average,
    /// The part of the time between two of them that the second took.
    share: Average,
    last_end: Instant,
}

struct State {
    generations: Generations,
    young: History,
    full: History,
    old_factor: f64,
    /// The young size that the goals have led to.
    adapted: Option<usize>,
}

pub(crate) struct Parallel(Mutex<State>);

impl History {
    fn new() -> Self {
        Self { seconds: Average::default(), share: Average::default(), last_end: Instant::now() }
    }

    /// Records a pause, and returns the factor by which its generation should change.
    fn judge(&mut self, since: Instant, settings: &Settings) -> f64 {
        let (now, seconds) = (Instant::now(), since.elapsed().as_secs_f64());
        self.seconds.add(seconds);
        self.share.add(seconds / (now - self.last_end).as_secs_f64().max(seconds).max(1e-9));
        self.last_end = now;
        let allowed_share = 1.0 / (1.0 + f64::from(settings.gc_time_ratio.unwrap_or(99)));
        match settings.pause_goal.map(|goal| goal.as_secs_f64() / self.seconds.padded(1.0)) {
            Some(fraction) if fraction < 1.0 => fraction.clamp(1.0 - GROW, 1.0 - SHRINK),
            _ if self.share.mean() > allowed_share => {
                1.0 + GROW + STARTUP_BONUS / 2_f64.powi((self.share.samples() / 8).min(64) as i32)
            }
            _ => 1.0 - SHRINK,
        }
    }
}

impl State {
    fn adapt_young(&mut self, size: usize) {
        let generations = &mut self.generations;
        if generations.settings.young_size.is_none() {
            let share = generations.settings.limit() / (generations.settings.old_per_young() + 1);
            let ceiling = YOUNG_ALLOWANCE.max(generations.last.live).min(share);
            generations.young = size.min(ceiling).min(generations.young_ceiling()).max(2 * PAGE);
            self.adapted = Some(generations.young);
        }
    }

    /// Returns whether a promotion failed.
    ///
    /// # Safety
    /// No other collection is running.
    async unsafe fn collect_young(&mut self, pause: &mut Cycle<'_>) -> bool {
        let since = Instant::now();
        let tenuring = self.generations.tenuring();
        // SAFETY: no other young cycle is running.
        let survivors = unsafe { collect_young(pause, tenuring, Tracking::Nothing) }.await.counts;
        self.generations.end_young(&survivors);
        let factor = self.young.judge(since, &self.generations.settings);
        self.adapt_young((self.generations.young as f64 * factor) as usize);
        survivors.failed
    }

    /// # Safety
    /// No other collection is running, and the heap does not heal.
    async unsafe fn collect_all(&mut self, pause: &mut Cycle<'_>) {
        let since = Instant::now();
        // SAFETY: no other collection is running, and the heap does not heal.
        let occupancy =
            unsafe { collect_whole_heap(pause, Gaps::Closed, self.generations.last) }.await;
        self.generations.end_full(occupancy, self.old_factor);
        let factor = self.full.judge(since, &self.generations.settings);
        self.old_factor = (self.old_factor * factor).clamp(OLD_FACTORS.0, OLD_FACTORS.1);
        self.adapt_young(self.adapted.unwrap_or(self.generations.young));
    }
}

impl Plan for Parallel {
    const CONSTRAINTS: Constraints = Constraints {
        flags: &["-XX:+UseParallelGC", "-XX:+UseParallelOldGC"],
        young: YoungGeneration::Aging,
        shares_pauses: true,
        pretenuring: Pretenuring::BySize,
        tunings: &[Tuning::PauseGoal, Tuning::GcTimeRatio],
        ..Constraints::stop_the_world("parallel", "Parallel")
    };

    fn new(settings: &Settings) -> Self {
        let mut generations = Generations::new(settings);
        generations.adapts = false;
        Self(Mutex::new(State {
            generations,
            young: History::new(),
            full: History::new(),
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
