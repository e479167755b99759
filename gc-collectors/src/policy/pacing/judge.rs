//! Deciding on an allocation that would pass the limit.

use super::history::History;
use super::room::reserve;
use crate::policy::Goals;
use chromagc_core::Shortage;
use chromagc_core::internal::{Appeal, Balance, PAGE, Verdict};

/// What the last full collection left beside the live objects, and so the next one will too.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Waste {
    /// The bytes of the objects that it kept.
    kept: usize,
    /// Room in their pages that no object can use, and room that only small ones can.
    lost: usize,
    holes: usize,
    /// What was found alive by the last appeal that was granted since.
    granted_at: Option<usize>,
    /// The same for one that was granted in vain, since the heap was full after all.
    futile_at: Option<usize>,
}

impl Waste {
    /// A full collection has `left` so much.
    pub fn end_full(&mut self, left: &Balance, goals: &Goals, is_full: bool) {
        let kept = goals.last.kept;
        let lost = left.footprint().saturating_sub(kept + left.tables);
        let futile_at = self.granted_at.or(self.futile_at).filter(|_| is_full);
        *self = Self { kept, lost, holes: left.holes, granted_at: None, futile_at };
    }

    pub fn grant(&mut self, appeal: &Appeal) {
        self.granted_at = Some(appeal.live);
    }

    fn beside(&self, appeal: &Appeal, limit: usize) -> usize {
        // Holes serve small objects, but each overdraft that they win takes new pages, for good.
        let holes_serve = appeal.fits_holes && self.kept + self.lost + self.holes <= limit;
        let waste = self.lost + if holes_serve { 0 } else { self.holes };
        (waste as f64 * (appeal.live as f64 / self.kept.max(1) as f64).min(1.0)) as usize
    }
}

/// A scope may pass the limit by as much as a full collection would free, were the scope not in its way.
pub(crate) fn judge(memory: &Balance, appeal: &Appeal, history: &History) -> Verdict {
    let (limit, extent) = (memory.limit, memory.extent());
    let live = appeal.live.saturating_add(memory.tables.saturating_sub(memory.forwarding));
    let waste = history.waste.beside(appeal, limit);
    let lasting = live.saturating_add(waste);
    // A survey cannot see all that marking keeps. Once that has shown, only a fall in its result counts.
    let is_proven_full =
        history.waste.futile_at.is_some_and(|was| appeal.live.saturating_add(reserve(limit)) > was);
    let is_full = is_proven_full || lasting > limit - reserve(limit);
    // The survey has found those of the scope's objects that are linked in, so the two are not added.
    let garbage = extent.saturating_sub(lasting.max(appeal.in_scope));
    // The heap at most doubles. But any number of threads may be in short scopes when it fills, and each
    // of those must be able to end.
    let is_short =
        !appeal.is_guest && appeal.in_scope.saturating_add(appeal.size) <= reserve(limit);
    let most = if is_short { limit.max(extent.saturating_sub(limit) + limit / 8) } else { limit };
    let overdraft = if is_full { 0 } else { garbage.min(most) };
    // Objects take whole pages.
    let room = if is_full { 0 } else { (limit + overdraft).saturating_sub(extent) / PAGE * PAGE };
    let fits_alone = lasting.saturating_add(appeal.size).saturating_add(reserve(limit)) <= limit;
    let most_live = if is_proven_full { live.max(history.waste.kept) } else { live };
    let shortage = match fits_alone && !is_full {
        true => Shortage::LongScope,
        false if most_live.saturating_add(appeal.size) < limit / 5 * 4 && waste > 0 => {
            Shortage::Fragmented
        }
        false => Shortage::LiveData,
    };
    Verdict { room, overdraft, shortage }
}
