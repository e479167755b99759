//! The `stress` option: cycles run all the time, and the program goes on at a different point of
//! each.

use super::{Cause, Engine, Kind, Lane, Outcome, Ticket};
use chromagc_core::internal::Backoff;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// With two generations, an old cycle is asked for once in this many turns, and given twice as many.
const OLD_PERIOD: u32 = 4;
/// A turn takes an old cycle up to this many steps further.
const OLD_STEPS: u32 = 5;
/// It takes its own new cycle up to this many.
const STEPS: u32 = 7;
/// It spends at most this long on ending those of earlier turns.
const LIMIT: Duration = Duration::from_millis(100);

impl Engine {
    pub(super) fn take_stress_turn(&self) {
        let (turn, young, old) = (self.stress_turns.fetch_add(1, Relaxed), &self.young, &self.old);
        let advance = |lanes: &[&Lane], steps| {
            (0..steps).for_each(|_| _ = self.work(lanes, Instant::now(), Duration::ZERO));
        };
        if self.core.config.generational {
            self.finish(&[young]);
            match turn % (2 * OLD_PERIOD) {
                0 => self.finish(&[old, young]),
                _ => advance(&[old, young], 1 + turn / (2 * OLD_PERIOD) % OLD_STEPS),
            }
            self.request_if_idle(Kind::Young, Cause::Test);
            if turn.is_multiple_of(OLD_PERIOD) {
                self.request_if_idle(Kind::Old, Cause::Test);
            }
        } else {
            self.finish(&[old]);
            self.request_if_idle(Kind::Old, Cause::Test);
        }
        advance(&[young, old], 1 + turn % STEPS);
        self.call_crew();
    }

    /// Ends the cycles of the first of `lanes`, unless a scope or a breakpoint holds them up.
    fn finish(&self, lanes: &[&Lane]) {
        let (ticket, deadline) = (Ticket(lanes[0], lanes[0].enqueued()), Instant::now() + LIMIT);
        let mut backoff = Backoff::default();
        // A worker that is preempted in the middle of a step may be away for thousands of turns.
        while matches!(self.work(lanes, deadline, Duration::ZERO), Outcome::Blocked | Outcome::Flip)
            && !(ticket.is_done() || self.is_held_up(Duration::ZERO) || Instant::now() >= deadline)
        {
            backoff.wait();
        }
    }
}
