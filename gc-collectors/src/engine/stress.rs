//! The `stress` option: cycles run all the time, and the program goes on at a different point of
//! each.

use super::{Cause, Engine, Kind, Lane};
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
        let finish = |lanes: &[&Lane]| self.work(lanes, Instant::now() + LIMIT, Duration::ZERO);
        let advance = |lanes: &[&Lane], steps| {
            (0..steps).for_each(|_| _ = self.work(lanes, Instant::now(), Duration::ZERO));
        };
        if self.core.config.generational {
            finish(&[young]);
            match turn % (2 * OLD_PERIOD) {
                0 => _ = finish(&[old, young]),
                _ => advance(&[old, young], 1 + turn / (2 * OLD_PERIOD) % OLD_STEPS),
            }
            self.request_if_idle(Kind::Young, Cause::Test);
            if turn.is_multiple_of(OLD_PERIOD) {
                self.request_if_idle(Kind::Old, Cause::Test);
            }
        } else {
            finish(&[old]);
            self.request_if_idle(Kind::Old, Cause::Test);
        }
        advance(&[young, old], 1 + turn % STEPS);
        self.call_crew();
    }
}
