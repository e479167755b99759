//! Copies all that is live from one set of pages to another, in one pause.
//!
//! Copying cannot tell weak pointers from strong ones, so a heap that has any is marked first. Live
//! data that has outgrown half of the limit has no room for its copy, and is compacted instead.

use crate::engine::{Cycle, Plan};
use crate::policy::{Constraints, Goals, Kind, OneGeneration, Settings};
use crate::toolkit::{
    Found, Gaps, Occasion, Tracking, YoungCycle, collect_whole_heap, shrink_roots,
};
use chromagc_core::internal::{Marking, Mutex, Tenuring};
use std::sync::Arc;

pub(crate) struct SemiSpace(Mutex<OneGeneration>);

/// # Safety
/// The heap has one generation and does not heal, and no other collection is running.
async unsafe fn collect(sizes: &mut OneGeneration, pause: &mut Cycle<'_>) {
    let mut for_finalizers = 0;
    if pause.core().heap.watches.are_needed() {
        // SAFETY: no other collection is running.
        sizes.last = unsafe { collect_whole_heap(pause, Gaps::Unused, sizes.last) }.await;
        for_finalizers = sizes.last.kept.saturating_sub(sizes.last.live);
    }
    // The scavenger condemns only the young count.
    let owned = &pause.ledger().owned;
    let marked = owned.condemn_old();
    _ = owned.credit_survivors(marked, [0, marked]);
    // SAFETY: every page is condemned, so only roots lead into them, and the pause finishes the copy.
    let copying = unsafe {
        let everything = Occasion::OldPages(pause.world().begin_marking(Marking::Off));
        YoungCycle::begin(pause.world(), Tenuring::All, everything, Tracking::Nothing)
    };
    let survivors = copying.finish(pause).await.counts;
    // SAFETY: the copy has ended, and no other collection is running.
    unsafe { shrink_roots(pause) }.await;
    let kept = survivors.bytes() + pause.ledger().owned.young();
    sizes.last = Found { reachable: kept - for_finalizers.min(kept), kept }.occupancy(pause);
    if survivors.failed {
        // SAFETY: the copy has ended, and no other collection is running.
        sizes.last = unsafe { collect_whole_heap(pause, Gaps::Closed, sizes.last) }.await;
    }
}

impl Plan for SemiSpace {
    const CONSTRAINTS: Constraints = Constraints::stop_the_world("semi-space", "SemiSpace");

    fn new(settings: &Settings) -> Self {
        Self(Mutex::new(OneGeneration::new(settings)))
    }

    fn goals(&self) -> Goals {
        let sizes = self.0.lock();
        sizes.goals(sizes.limit / 2)
    }

    async unsafe fn run(self: Arc<Self>, _: Kind, mut cycle: Cycle<'static>) {
        let copy = async move |pause: &mut Cycle<'_>| {
            // SAFETY: the constraints give the heap one generation, and every collection is one pause.
            unsafe { collect(&mut self.0.lock(), pause).await }
        };
        cycle.full_pause(copy).await;
    }
}
