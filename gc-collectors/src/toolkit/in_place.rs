//! Collecting the whole heap with no flip, while scopes overlap. `docs/overlap.md` has the protocol.

use super::mark::Marker;
use super::marking::BegunMarking;
use super::relocate::RelocationSet;
use super::{remember, verify};
use crate::engine::Cycle;
use crate::policy::{Kind, Occupancy};
use chromagc_core::Cause;
use chromagc_core::internal::sum_owned;

/// Marks and sweeps both generations. Returns their occupancy, without what was allocated meanwhile.
///
/// # Safety
/// The heap heals, and `relocated` is its last set. No collection has pages, and no other cycle runs until
/// this has ended.
pub(crate) async unsafe fn collect_in_place(
    cycle: &mut Cycle<'_>,
    kind: Kind,
    last: Occupancy,
    mut relocated: RelocationSet,
) -> Occupancy {
    cycle.stage("Concurrent Start In Place");
    // SAFETY: nothing else runs, and each step follows the one before and a grace.
    cycle.with_access(|heap| unsafe { heap.arm() });
    cycle.grace().await;

    // The policy takes the unmeasured memory that outlasts such a cycle for live.
    let spares_gaps =
        kind != Kind::Full && cycle.cause != Cause::Idle && !cycle.rule.is_for_unmeasured();
    // SAFETY: a grace has followed Arm, and only this cycle uses the pages.
    let mut pages = cycle.with_access(|heap| unsafe { heap.begin_gray(spares_gaps) });
    let (owned, allocated) = (&cycle.ledger().owned, cycle.ledger().allocated());
    let (old_owned, young_owned) = (owned.condemn_old(), owned.condemn_young());
    cycle.grace().await;

    // SAFETY: a grace has followed Gray, and the spared pages are put back below.
    pages.extend(cycle.with_access(|heap| unsafe { heap.begin_trace() }));
    let (roots, limit) = (cycle.core().heap.roots.block_count(), cycle.ledger().limit);
    // SAFETY: the marking has just begun with these pages, and only its own steps run the marker.
    let marker = unsafe {
        Marker::new(
            pages,
            sum_owned(old_owned, young_owned),
            roots,
            last.clears_soft(cycle.cause, limit),
        )
    };
    let mut marked = BegunMarking(marker.clone()).finish(cycle).await;
    // Marking counts all that survivors own as old. A young cycle would count the young ones' again.
    if cycle.ledger().is_generational() {
        cycle.ledger().owned.make_young(marker.found_owned().saturating_sub(old_owned));
    }

    cycle.stage("Concurrent Sweep");
    let (found, subject) = (marked.found, cycle.with_access(|heap| heap.phase().subject()));
    // SAFETY: the marking has healed every word and has concluded. The dead of spared pages are young or
    // of the one generation, and no watch leads to one. The rebuilt set has only slots of marked objects.
    unsafe {
        cycle.core().heap.space.stop_blackening();
        marked.put_back(cycle, |page| !subject.sweeps(page)).await;
        remember::rebuild(&marked, cycle).await;
        marked.sweep(cycle, |page, it| it.access().space.keep_in_place(page)).await;
        relocated.retire(cycle).await;
        cycle.with_access(|heap| {
            heap.skip_relocation();
            heap.end_in_place();
        });
    }
    verify::after_collection(cycle).await;
    let memory = cycle.ledger().balance();
    let footprint =
        memory.footprint().saturating_sub(memory.backlog + memory.allocated_since(allocated));
    let occupancy = found.occupancy(cycle);
    Occupancy { footprint: footprint.max(occupancy.live), ..occupancy }
}
