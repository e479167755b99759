//! Starting cycles as the program allocates, and having it help when they fall behind.

use super::{Cause, Engine, Kind, Triggers};
use chromagc_core::internal::Driver;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// While a cycle runs, a thread looks in after allocating this much.
const STEP: usize = 32 << 10;
/// Between cycles, after this much.
const STRIDE: usize = 1 << 20;
/// A young cycle that finds little alive ends within this time, which is less than waking a worker
/// for it would cost.
const FIRST_SLICE: Duration = Duration::from_micros(30);
/// The help that a step owes when the runway is used up.
const FULL_ASSIST: Duration = Duration::from_micros(120);
/// A cycle may always take as long as the heap needs to grow this much.
const MIN_RUNWAY: usize = 16 << 20;

/// How far the heap may grow while a cycle runs.
#[derive(Default)]
struct Runway {
    start: AtomicUsize,
    length: AtomicUsize,
    /// What had been allocated at the start.
    allocated: AtomicUsize,
}

pub(super) struct Pacing {
    pub(super) eden: AtomicUsize,
    pub(super) old_at: AtomicUsize,
    young: Runway,
    old: Runway,
    /// What had been allocated when a thread last looked in.
    paced_at: AtomicUsize,
}

impl Pacing {
    pub(super) fn new(triggers: Triggers) -> Self {
        Self {
            eden: triggers.eden.into(),
            old_at: triggers.old_at.into(),
            young: Runway::default(),
            old: Runway::default(),
            paced_at: 0.into(),
        }
    }

    fn runway(&self, kind: Kind) -> &Runway {
        if kind == Kind::Young { &self.young } else { &self.old }
    }
}

impl Engine {
    pub(super) fn begin_runway(&self, kind: Kind) {
        let (space, pacing) = (&self.core.space, &self.pacing);
        let allowed = match kind {
            Kind::Young => pacing.eden.load(Relaxed).saturating_mul(4).max(MIN_RUNWAY),
            Kind::Old | Kind::Full => {
                space.old_footprint().min(pacing.old_at.load(Relaxed)).max(MIN_RUNWAY)
            }
        };
        let room = space.headroom().saturating_sub(self.wanted_headroom());
        pacing.runway(kind).allocated.store(space.allocated(), Relaxed);
        pacing.runway(kind).start.store(space.footprint(), Relaxed);
        pacing.runway(kind).length.store(allowed.min(room).max(STEP), Relaxed);
    }

    pub(super) fn note_end(&self, kind: Kind) {
        let (core, pacing, triggers) = (&*self.core, &self.pacing, self.plan.triggers());
        pacing.eden.store(triggers.eden, Relaxed);
        pacing.old_at.store(triggers.old_at, Relaxed);
        pacing.runway(kind).length.store(0, Relaxed);
        self.note_room(kind, core.space.allocated() - pacing.runway(kind).allocated.load(Relaxed));
        core.dispatch();
        core.pace_at.store(0, Relaxed);
    }

    /// The part of its runway that a lane's cycle has used.
    pub(super) fn pressure(&self, kind: Kind) -> f64 {
        let Runway { start, length, .. } = self.pacing.runway(kind);
        match length.load(Relaxed) {
            0 => 0.0,
            length => {
                self.core.space.footprint().saturating_sub(start.load(Relaxed)) as f64
                    / length as f64
            }
        }
    }

    /// Returns whether it started a young cycle.
    pub(super) fn start_due_cycles(&self) -> bool {
        let (space, pacing) = (&self.core.space, &self.pacing);
        if !self.old.is_busy() && space.old_footprint() >= pacing.old_at.load(Relaxed) {
            self.request_if_idle(Kind::Old, Cause::Allocation);
        }
        !self.young.is_busy()
            && space.eden_used() >= pacing.eden.load(Relaxed)
            && self.request_if_idle(Kind::Young, Cause::Allocation)
    }

    /// Does the work that `allocated` bytes owe. Workers are left the first half of each runway.
    fn assist(&self, allocated: usize, started_young: bool) {
        let (young, old) = (self.pressure(Kind::Young), self.pressure(Kind::Old));
        let owed = match young.max(old) {
            pressure if !self.crew.exists() => pressure.max(0.25),
            pressure => 2.0 * pressure - 1.0,
        };
        let steps = allocated as f64 / STEP as f64;
        let slice = FULL_ASSIST.mul_f64(owed.clamp(0.0, 2.0) * steps);
        let both = if old > young { [&self.old, &self.young] } else { [&self.young, &self.old] };
        let lanes = match () {
            _ if !slice.is_zero() || !self.crew.exists() => &both[..],
            _ if started_young => &[&self.young],
            _ => return,
        };
        let stats = &self.core.stats;
        let (since, flips) = (Instant::now(), stats.flip_time());
        self.work(lanes, since + slice.max(FIRST_SLICE), Duration::ZERO);
        stats.assisted(since.elapsed().saturating_sub(stats.flip_time() - flips));
    }

    /// Has threads look in again when something may be due.
    fn plan_next_look(&self) {
        let (space, pacing) = (&self.core.space, &self.pacing);
        let distance = [
            if self.is_busy() { STEP } else { STRIDE },
            pacing.eden.load(Relaxed).saturating_sub(space.eden_used()),
            pacing.old_at.load(Relaxed).saturating_sub(space.old_footprint()),
            space.headroom().saturating_sub(self.wanted_headroom()),
        ];
        self.core
            .pace_at
            .store(space.allocated() + distance.into_iter().min().unwrap_or(0), Relaxed);
    }
}

impl Driver for Engine {
    fn pace(&self, entering: bool) -> bool {
        let allocated = self.core.space.allocated();
        let owing = allocated.saturating_sub(self.pacing.paced_at.swap(allocated, Relaxed));
        // What was allocated before a cycle was due owes it nothing.
        let owing = if self.is_busy() { owing } else { 0 };
        let started_young = self.start_due_cycles();
        if self.is_busy() {
            self.assist(owing, started_young);
        }
        self.call_crew_to_keep_up();
        let again = self.must_stall() && (!entering || self.stall());
        self.plan_next_look();
        again
    }

    fn stress(&self) {
        self.take_stress_turn();
    }
}
