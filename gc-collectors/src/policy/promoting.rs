//! The size of an eden whose survivors are all promoted, while the program runs.

use super::settings::Settings;
use super::survival::Survival;
use chromagc_core::internal::{PAGE, Tenuring};

/// An eden of this size mostly stays in the cache.
const SMALL_EDEN: usize = 4 << 20;
/// Eden may always grow this far, and beyond it as far as a third of the live size.
const EDEN_ALLOWANCE: usize = 24 << 20;
/// Eden grows until its survivors are this small a part of it.
const EDEN_PER_SURVIVOR: f64 = 16.0;
/// Above this part of survivors, copying them frees too little to be worth it.
const DENSE: f64 = 0.6;

#[derive(Clone, Copy)]
pub(crate) struct PromotingEden {
    limit: usize,
    chosen: Option<usize>,
    /// The size that survival has led to.
    adapted: usize,
    /// Most of the last eden survived.
    dense: bool,
}

impl PromotingEden {
    pub fn new(settings: &Settings) -> Self {
        Self {
            limit: settings.limit(),
            chosen: settings.young_size,
            adapted: SMALL_EDEN,
            dense: false,
        }
    }

    /// Beside `live` bytes of old objects.
    pub fn size(&self, live: usize) -> usize {
        let usual =
            self.adapted.min(EDEN_ALLOWANCE.max(live / 3)).min(self.limit.saturating_sub(live) / 6);
        self.chosen.unwrap_or(usual).max(2 * PAGE)
    }

    /// For an eden that has filled, with `used` bytes, beside so many bytes of `holes` among old objects.
    pub fn tenuring(&self, used: usize, live: usize, holes: usize) -> Tenuring {
        // One long scope either leaves nothing, or has built something that lasts.
        let spilled = used / 4 > self.size(live).max(SMALL_EDEN);
        if self.dense && holes < used / 2 || spilled { Tenuring::InPlace } else { Tenuring::All }
    }

    pub fn end_young(&mut self, survivors: &Survival, live: usize) {
        let size = self.size(live);
        if survivors.condemned >= size / 2 {
            // By the rate, since an eden that overfilled during a slow cycle has more survivors.
            let survival = survivors.bytes() as f64 / survivors.condemned as f64;
            self.dense = survival > DENSE;
            let factor = (survival * EDEN_PER_SURVIVOR).max(0.75);
            self.adapted = ((size as f64 * factor) as usize).max(SMALL_EDEN);
        }
    }
}
