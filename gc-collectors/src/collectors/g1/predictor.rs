//! How long a pause will take.

use crate::policy::{Average, Survival};
use std::time::Duration;

/// Visiting a remembered slot costs about as much as copying this many bytes.
const SLOT_COST: usize = 48;
/// Freeing this many bytes of pages costs about as much as copying one.
const FREE_RATIO: usize = 1024;
/// What is assumed before a pause has been timed.
const FIRST_SECONDS_PER_UNIT: f64 = 2e-9;
/// Smaller pauses are mostly fixed costs, and say nothing about the rest.
const TELLING: usize = 64 << 10;

/// Work is counted in units, each the cost of copying one byte.
#[derive(Default)]
pub(super) struct Predictor {
    seconds_per_unit: Average,
    units_per_eden_byte: Average,
}

pub(super) fn units(bytes: usize, remembered: usize) -> usize {
    bytes.saturating_add(remembered.saturating_mul(SLOT_COST))
}

impl Predictor {
    /// `old_units` is the part of the work that was for old regions.
    pub(super) fn record(
        &mut self,
        time: Duration,
        eden: usize,
        survivors: &Survival,
        old_units: usize,
    ) {
        let all = units(survivors.bytes(), survivors.remembered) + eden / FREE_RATIO;
        if all >= TELLING {
            self.seconds_per_unit.add(time.as_secs_f64() / all as f64);
        }
        if eden >= TELLING {
            self.units_per_eden_byte.add(all.saturating_sub(old_units) as f64 / eden as f64);
        }
    }

    /// The work that fits in `time`.
    pub(super) fn budget(&self, time: Duration) -> usize {
        let known = self.seconds_per_unit.samples() > 0;
        (time.as_secs_f64()
            / if known { self.seconds_per_unit.padded(2.0) } else { FIRST_SECONDS_PER_UNIT })
            as usize
    }

    /// The work of one byte of eden.
    pub(super) fn eden_cost(&self) -> f64 {
        if self.units_per_eden_byte.samples() == 0 {
            1.0
        } else {
            self.units_per_eden_byte.padded(1.0)
        }
    }
}
