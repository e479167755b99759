//! How fast two totals have grown lately.

use crate::base::{Instant, Mutex};
use std::time::Duration;

/// A rate covers at least this long, unless the heap is younger.
const WINDOW: Duration = Duration::from_secs(1);

type Sample = (Instant, [u64; 2]);

pub(super) struct Rates {
    pub(super) origin: Instant,
    /// The sample that rates are measured from, and the one that will take its place.
    samples: Mutex<[Sample; 2]>,
}

impl Default for Rates {
    fn default() -> Self {
        let origin = Instant::now();
        Self { origin, samples: Mutex::new([(origin, [0; 2]); 2]) }
    }
}

impl Rates {
    /// The growth of each total in a second.
    pub(super) fn measure(&self, totals: impl FnOnce() -> [u64; 2]) -> [f64; 2] {
        let samples = &mut *self.samples.lock();
        let (now, totals) = (Instant::now(), totals());
        if now - samples[1].0 >= WINDOW {
            *samples = [samples[1], (now, totals)];
        }
        let (then, earlier) = samples[0];
        let seconds = (now - then).as_secs_f64().max(1e-9);
        [0, 1].map(|index| totals[index].saturating_sub(earlier[index]) as f64 / seconds)
    }
}
