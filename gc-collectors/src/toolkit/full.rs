//! Collecting the whole heap in one pause.

use super::marking::BegunMarking;
use super::scavenge::Tracking;
use super::verify;
use super::young::collect_young;
use crate::engine::Cycle;
use crate::policy::Occupancy;
use chromagc_core::internal::{Marking, Tenuring};

/// What becomes of the room between the live objects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Gaps {
    /// The objects slide together.
    Closed,
    /// It goes to the free lists.
    Listed,
    Unused,
}

/// In a pause: frees all that is unreachable, and measures the rest.
///
/// # Safety
/// No young cycle is running, no collection has old pages, and no word is stale. After
/// [`Gaps::Listed`], no old object moves before the next marking.
pub(crate) async unsafe fn collect_whole_heap(
    pause: &mut Cycle<'_>,
    gaps: Gaps,
    last: Occupancy,
) -> Occupancy {
    if pause.ledger().is_generational() {
        // A copy now would only be moved again.
        // SAFETY: no other young cycle is running.
        unsafe { collect_young(pause, Tenuring::InPlace, Tracking::Nothing) }.await;
    }
    let cause = pause.cause;
    // SAFETY: no other collection has old pages, and the marking is finished within the pause.
    let marking = unsafe { BegunMarking::new(pause.world(), Marking::Off, cause, last) };
    let marked = marking.finish(pause).await;
    let found = marked.found;
    // SAFETY: every object is old by now, so no slot is remembered.
    unsafe {
        match gaps {
            Gaps::Closed => marked.compact(pause).await,
            Gaps::Listed => marked.sweep_into_free_lists(pause).await,
            Gaps::Unused => marked.sweep_in_place(pause).await,
        }
    }
    verify::after_collection(pause).await;
    found.occupancy(pause)
}
