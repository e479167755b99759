//! The course of an old marking: [`BegunMarking`], [`TracingMarking`], [`TracedMarking`], [`EndedMarking`], [`Marked`].
//!
//! Beside the program, marking keeps what was reachable when it began. Pages that became old since
//! then are live as a whole.

use super::mark::Marker;
use super::owned_queues;
use super::references;
use super::scavenge::{Occasion, Survivors, Tracking};
use super::sweep::{Found, Marked};
use super::verify;
use super::young::{YoungCycle, collect_young};
use crate::engine::{Breakpoint, Cycle};
use crate::policy::Occupancy;
use chromagc_core::Cause;
use chromagc_core::internal::{Flag, Marking, Progress, Tenuring, World, sum_owned};
use std::sync::Arc;

/// A marking that has its pages, and has traced nothing.
pub(crate) struct BegunMarking(pub(super) Arc<Marker>);

/// One whose job may run.
pub(crate) struct TracingMarking(Arc<Marker>);

/// One that has run out of work once.
pub(crate) struct TracedMarking(Arc<Marker>);

/// One that has marked all that the program can reach.
pub(crate) struct EndedMarking {
    marker: Arc<Marker>,
    /// What it has left to decide on.
    progress: Progress,
}

impl BegunMarking {
    /// Takes the old pages. `last` is what the marking before found.
    ///
    /// # Safety
    /// As for [`World::begin_marking`]. The result is taken through all of its steps by cycles of this
    /// heap, and no old object moves meanwhile.
    pub unsafe fn new(world: &mut World, barrier: Marking, cause: Cause, last: Occupancy) -> Self {
        // SAFETY: no other collection has old pages, and the barrier suits the heap.
        let pages = unsafe { world.begin_marking(barrier) };
        let access = world.access();
        let (ledger, roots) = (access.ledger(), access.roots.block_count());
        // With one generation, what new objects own is for this marking to decide on too.
        let new = if ledger.is_generational() { 0 } else { ledger.owned.condemn_young() };
        let owned = sum_owned(ledger.owned.condemn_old(), new);
        // SAFETY: the marking has just begun with these pages, and only its own steps run the marker.
        Self(unsafe { Marker::new(pages, owned, roots, last.clears_soft(cause, ledger.limit)) })
    }

    /// Does what must come before the first object is traced.
    pub async fn prepare(self, cycle: &mut Cycle<'_>) -> TracingMarking {
        cycle.stage("Concurrent Mark");
        for (index, page) in self.0.pages.iter().enumerate() {
            // SAFETY: this marking has taken the page, and its job has not run yet.
            unsafe { page.set_index(index) };
        }
        cycle.breakpoint(Breakpoint::MarkStarted).await;
        // SAFETY: the marker has not run yet. A heap with a queue has references, so `conclude` resumes.
        unsafe { owned_queues::suspend(&self.0, cycle) }.await;
        TracingMarking(self.0)
    }

    /// Marks until it has run out of work once.
    pub async fn trace(self, cycle: &mut Cycle<'_>) -> TracedMarking {
        self.prepare(cycle).await.trace(cycle).await
    }

    /// All of the steps.
    pub async fn finish(self, cycle: &mut Cycle<'_>) -> Marked {
        self.prepare(cycle).await.finish(cycle).await
    }
}

impl TracingMarking {
    /// Does the bulk of the marking, as [`Cycle::try_run`] does a job.
    pub async fn try_mark(&self, cycle: &mut Cycle<'_>) -> bool {
        cycle.try_run(self.0.clone()).await
    }

    async fn trace(self, cycle: &mut Cycle<'_>) -> TracedMarking {
        cycle.run(self.0.clone()).await;
        // SAFETY: the marking has not ended.
        unsafe { owned_queues::find_owners(&self.0, cycle) }.await;
        cycle.breakpoint(Breakpoint::MarkEnding).await;
        TracedMarking(self.0)
    }

    /// All of the remaining steps.
    pub async fn finish(self, cycle: &mut Cycle<'_>) -> Marked {
        self.trace(cycle).await.end(cycle).await.conclude(cycle).await
    }
}

/// In a pause: a young collection that starts a marking by snapshot, which HotSpot calls the initial mark.
///
/// # Safety
/// No young cycle is running, and no collection has old pages. The marking is taken through all of
/// its steps by cycles of this heap, and no old object moves meanwhile.
pub(crate) async unsafe fn begin_snapshot(
    pause: &mut Cycle<'_>,
    last: Occupancy,
    tenuring: Tenuring,
    tracking: Tracking,
) -> (BegunMarking, Survivors) {
    let cause = pause.cause;
    // SAFETY: nothing else is running, and the young cycle in the same pause logs for the snapshot.
    unsafe {
        let marking = BegunMarking::new(pause.world(), Marking::Snapshot, cause, last);
        let young = YoungCycle::begin(pause.world(), tenuring, Occasion::MarkStart, tracking);
        (marking, young.finish(pause).await)
    }
}

impl TracedMarking {
    /// Closes the marking, and marks what the program has logged meanwhile.
    pub async fn end(self, cycle: &mut Cycle<'_>) -> EndedMarking {
        // SAFETY: the marker has run out of work, so it has visited every root.
        for _ in 0..cycle.with_access(|heap| unsafe { heap.close_marking() }) {
            cycle.grace().await;
        }
        loop {
            cycle.run(self.0.clone()).await;
            // SAFETY: the graces have ended, and the marker has just run out of work. `conclude` has another.
            if let Some(progress) = cycle.with_access(|heap| unsafe { heap.try_end_marking() }) {
                return EndedMarking { marker: self.0, progress };
            }
        }
    }

    /// [`end`](Self::end) in a pause. It promotes every young survivor first, which leaves no
    /// remembered slot in an object that is about to be found dead.
    ///
    /// # Safety
    /// No young cycle is running.
    pub async unsafe fn remark(
        self,
        pause: &mut Cycle<'_>,
        tracking: Tracking,
    ) -> (EndedMarking, Survivors) {
        // SAFETY: no other young cycle is running.
        let survivors = unsafe { collect_young(pause, Tenuring::All, tracking) }.await;
        (self.end(pause).await, survivors)
    }
}

impl EndedMarking {
    /// Decides on references and finalizers, and counts what lives.
    pub async fn conclude(self, cycle: &mut Cycle<'_>) -> Marked {
        let Self { marker, progress } = self;
        let has_finalizers = progress.is_finalizing();
        cycle.breakpoint(Breakpoint::MarkEnded).await;
        let reachable = has_finalizers
            .then(|| marker.found_owned() + marker.live_bytes().iter().sum::<usize>());
        // Either way a grace outlasts the barriers that read a word before marking ended.
        if progress.is_weak_blocked() {
            // SAFETY: the end of the marking blocked weak loads, and said whether it is finalizing.
            unsafe { references::process(&marker, has_finalizers, cycle) }.await;
        } else {
            cycle.grace().await;
        }
        verify::after_marking(cycle).await;
        let mut live = marker.found_owned();
        let dead_owned = cycle.ledger().owned.credit_survivors(marker.owned, [live, 0]);
        for (page, bytes) in marker.pages.iter().zip(marker.live_bytes()) {
            // SAFETY: all marking is over, so the count is final and no reference waits.
            unsafe {
                page.set_live(bytes);
                page.unset(Flag::Keys);
            }
            live += bytes;
        }
        let found = Found { reachable: reachable.unwrap_or(live), kept: live };
        // SAFETY: the pages are marked and counted, and the references are cleared.
        unsafe { Marked::new(marker.pages.clone(), found, dead_owned) }
    }
}
