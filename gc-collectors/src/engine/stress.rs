//! The `stress` option: cycles run all the time, and the program goes on at a different point of
//! each.

use super::crew::Crew;
use super::runner::Outcome;
use crate::policy::{Kind, Lanes, Rule};
use chromagc_core::Cause;
use chromagc_core::internal::{Backoff, Instant};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// With two generations, an old cycle is asked for once in this many turns, and given twice as many.
const OLD_PERIOD: u32 = 4;
/// A turn takes an old cycle up to this many steps further.
const OLD_STEPS: u32 = 5;
/// It takes its own new cycle up to this many.
const STEPS: u32 = 7;
/// It spends at most this long on ending those of earlier turns.
const LIMIT: Duration = Duration::from_millis(100);

pub(super) struct Stress {
    crew: Arc<Crew>,
    turns: AtomicU32,
}

impl Stress {
    pub fn new(crew: Arc<Crew>) -> Self {
        Self { crew, turns: AtomicU32::new(0) }
    }

    pub fn take_turn(&self) {
        let (runner, scheduler) = (self.crew.runner(), &self.crew.scheduler);
        let turn = self.turns.fetch_add(1, Relaxed);
        let advance = |lanes, steps| {
            (0..steps).for_each(|_| _ = runner.work(lanes, Instant::now(), Duration::ZERO));
        };
        let start = |kind| {
            if !runner.lane(kind).is_busy() {
                scheduler.request(kind, Cause::Test, Rule::STRESS);
            }
        };
        if runner.core.ledger().is_generational() && !runner.governor.is_overlapping() {
            self.finish(Kind::Young, Lanes::Young);
            match turn % (2 * OLD_PERIOD) {
                0 => self.finish(Kind::Old, Lanes::OldFirst),
                _ => advance(Lanes::OldFirst, 1 + turn / (2 * OLD_PERIOD) % OLD_STEPS),
            }
            start(Kind::Young);
            if turn.is_multiple_of(OLD_PERIOD) {
                start(Kind::Old);
            }
        } else {
            self.finish(Kind::Old, Lanes::OldFirst);
            start(Kind::Old);
        }
        advance(Lanes::YoungFirst, 1 + turn % STEPS);
        self.crew.call();
    }

    /// Ends the cycles of one kind, unless a scope or a breakpoint holds them up.
    fn finish(&self, kind: Kind, lanes: Lanes) {
        let runner = self.crew.runner();
        let (ticket, deadline) = (runner.lane(kind).last(), Instant::now() + LIMIT);
        let mut backoff = Backoff::default();
        // A worker that is preempted in the middle of a step may be away for thousands of turns.
        while matches!(
            runner.work(lanes, deadline, Duration::ZERO),
            Outcome::Blocked | Outcome::Flip
        ) && !(ticket.is_done() || !runner.held_up().is_zero() || Instant::now() >= deadline)
        {
            backoff.wait();
        }
    }
}
