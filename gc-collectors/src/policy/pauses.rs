//! Sizing a space by how long its pauses take, and how often they come.

use super::average::Average;
use std::time::Duration;

const GROW: f64 = 0.2;
/// Added to `GROW` at first, and halved every few pauses.
const STARTUP_BONUS: f64 = 0.8;
const SHRINK: f64 = GROW / 4.0;

/// The recent pauses of one kind.
#[derive(Default)]
pub(crate) struct Pauses {
    seconds: Average,
    /// The part of the time between two of them that the second took.
    share: Average,
    last_end: Duration,
}

impl Pauses {
    /// Records a pause that took `time`, and ended at the heap's uptime `now`.
    pub fn record(&mut self, time: Duration, now: Duration) {
        let (seconds, period) = (time.as_secs_f64(), now.saturating_sub(self.last_end));
        self.seconds.add(seconds);
        self.share.add(seconds / period.as_secs_f64().max(seconds).max(1e-9));
        self.last_end = now;
    }

    /// The factor by which the space should change, for the first goal that is not met: it shrinks for
    /// the pause goal, grows for the throughput goal, or else shrinks a little for footprint.
    pub fn factor(&self, pause_goal: Option<Duration>, gc_time_ratio: u32) -> f64 {
        let allowed_share = 1.0 / (1.0 + f64::from(gc_time_ratio));
        match pause_goal.map(|goal| goal.as_secs_f64() / self.seconds.padded(1.0)) {
            Some(fraction) if fraction < 1.0 => fraction.clamp(1.0 - GROW, 1.0 - SHRINK),
            _ if self.share.mean() > allowed_share => {
                1.0 + GROW + STARTUP_BONUS / 2_f64.powi((self.share.samples() / 8).min(64) as i32)
            }
            _ => 1.0 - SHRINK,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn first_goal_that_is_missed_decides() {
        // A tenth of the time is in pauses of 10 ms.
        let (mut pauses, ms) = (Pauses::default(), Duration::from_millis);
        (1..=5).for_each(|turn| pauses.record(ms(10), ms(100 * turn)));
        assert_eq!(pauses.factor(Some(ms(1)), 12), 0.8);
        assert_eq!(pauses.factor(Some(ms(20)), 12), 2.0);
        assert_eq!(pauses.factor(None, 8), 0.95);
    }
}
