//! Starting cycles as the program allocates, and having it help when they fall behind.

use super::crew::Crew;
use super::gauges::STEP;
use super::idle::IdleWatch;
use super::runner::Lanes;
use super::stall::Stalls;
use crate::policy::Kind;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// Between cycles, a thread looks in after allocating this much.
const STRIDE: usize = 1 << 20;
/// A young cycle that finds little alive ends within this time, which is less than waking a worker
/// for it would cost.
const FIRST_SLICE: Duration = Duration::from_micros(30);
/// The help that a step owes when the runway is used up.
const FULL_ASSIST: Duration = Duration::from_micros(120);

pub(super) struct Pacer {
    crew: Arc<Crew>,
    stalls: Stalls,
    idle: Arc<IdleWatch>,
    /// What had been allocated when a thread last looked in.
    paced_at: AtomicUsize,
}

impl Pacer {
    pub fn new(crew: Arc<Crew>, falls_back: bool) -> Self {
        let (stalls, idle) = (Stalls::new(crew.clone(), falls_back), IdleWatch::new(crew.clone()));
        Self { crew, stalls, idle, paced_at: 0.into() }
    }

    /// See `Driver::pace`.
    pub fn pace(&self, entering: bool) -> bool {
        let runner = self.crew.runner();
        let allocated = runner.core.ledger().allocated();
        let owing = allocated.saturating_sub(self.paced_at.swap(allocated, Relaxed));
        // What was allocated before a cycle was due owes it nothing.
        let owing = if runner.is_busy() { owing } else { 0 };
        let started_young = self.crew.scheduler.start_due_cycles();
        if runner.is_busy() {
            self.assist(owing, started_young);
        }
        self.crew.call_to_keep_up();
        self.idle.start();
        let again = self.stalls.is_needed() && (!entering || self.stalls.stall());
        self.plan_next_look();
        again
    }

    /// Does the work that `allocated` bytes owe. Workers are left the first half of each runway.
    fn assist(&self, allocated: usize, started_young: bool) {
        let runner = self.crew.runner();
        let [young, old] = [Kind::Young, Kind::Old].map(|kind| runner.gauges.pressure(kind));
        let owed = match young.max(old) {
            pressure if !runner.team.has_workers() => pressure.max(0.25),
            pressure => 2.0 * pressure - 1.0,
        };
        let steps = allocated as f64 / STEP as f64;
        let slice = FULL_ASSIST.mul_f64(owed.clamp(0.0, 2.0) * steps);
        let both = if old > young { Lanes::OldFirst } else { Lanes::YoungFirst };
        let lanes = match () {
            _ if !slice.is_zero() || !runner.team.has_workers() => both,
            _ if started_young => Lanes::Young,
            _ => return,
        };
        let stats = &runner.core.monitor.stats;
        let (since, flips) = (Instant::now(), stats.flip_time());
        runner.work(lanes, since + slice.max(FIRST_SLICE), Duration::ZERO);
        stats.assisted(since.elapsed().saturating_sub(stats.flip_time() - flips));
    }

    /// Has threads look in again when something may be due.
    fn plan_next_look(&self) {
        let runner = self.crew.runner();
        let (ledger, triggers, busy) =
            (runner.core.ledger(), runner.gauges.triggers(), runner.is_busy());
        let distance = [
            if busy { STEP } else { STRIDE },
            triggers.eden.saturating_sub(ledger.eden_used()),
            triggers.old_at.saturating_sub(ledger.old_footprint()),
            ledger.headroom().saturating_sub(runner.gauges.wanted_headroom(busy)),
        ];
        let next = ledger.allocated() + distance.into_iter().min().unwrap_or(0);
        ledger.demand.pace_at.store(next, Relaxed);
    }
}
