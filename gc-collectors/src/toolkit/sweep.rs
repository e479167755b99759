//! Burying the dead of marked pages, and deciding what becomes of each page.

use super::burial::Undertaker;
use crate::engine::{Cycle, Worker, each};
use crate::policy::Occupancy;
use chromagc_core::internal::{Flag, Page};

/// The bytes of the objects that a collection has kept, with what they own.
#[derive(Clone, Copy)]
pub(crate) struct Found {
    /// Those that the program could reach. The others go to finalizers, which mostly let them die.
    pub reachable: usize,
    pub kept: usize,
}

impl Found {
    /// The old generation now.
    pub fn occupancy(self, cycle: &Cycle<'_>) -> Occupancy {
        let memory = cycle.ledger().balance();
        let live = self.reachable + memory.tables.saturating_sub(memory.forwarding);
        Occupancy { live, kept: self.kept, footprint: memory.old }
    }
}

/// The pages of a marking that has concluded. Each knows its live bytes. They must be swept.
pub(crate) struct Marked {
    pages: Vec<&'static Page>,
    pub found: Found,
    dead_owned: usize,
}

impl Marked {
    /// # Safety
    /// A marking took the pages, has marked all that must be kept in them, has set their live bytes
    /// and has cleared the references to the rest. The result is used only with that heap's cycles.
    pub(super) unsafe fn new(pages: Vec<&'static Page>, found: Found, dead_owned: usize) -> Self {
        Self { pages, found, dead_owned }
    }

    /// # Safety
    /// The references are not used after the heap is dropped.
    pub(super) unsafe fn pages(&self) -> &[&'static Page] {
        &self.pages
    }

    /// Returns the pages that are `unswept` to the space, with their dead.
    ///
    /// # Safety
    /// Nothing goes by their marks any more. No young cycle or finalizer comes upon one of those dead
    /// that leads to a swept object.
    pub(super) async unsafe fn put_back(
        &mut self,
        cycle: &mut Cycle<'_>,
        unswept: impl Fn(&Page) -> bool,
    ) {
        let pages = self.pages.extract_if(.., |page| unswept(page)).collect();
        // SAFETY: this marking took the page, and is done with it.
        cycle.run(each(pages, |&page, it| unsafe { it.access().space.put_back(page) })).await;
    }

    /// Sweeps nothing. The dead are left for the next marking.
    ///
    /// # Safety
    /// No page has a forwarding table. No young cycle runs before the remembered set has been rebuilt, since
    /// marking has not healed the words of the dead.
    pub async unsafe fn abandon(mut self, cycle: &mut Cycle<'_>) {
        _ = cycle.ledger().owned.credit_survivors(self.dead_owned, [self.dead_owned, 0]);
        // SAFETY: the marking has concluded, and nothing is swept.
        unsafe { self.put_back(cycle, |_| true) }.await;
    }

    /// Has the sweep take the emptiest pages first.
    pub(super) fn sort_by_live(&mut self, granularity: usize) {
        self.pages.sort_unstable_by_key(|page| (page.live() / granularity, page.start()));
    }

    /// Buries the dead, frees the empty pages, and passes each of the others to `rest`, which takes
    /// it over.
    ///
    /// # Safety
    /// No remembered slot is in a dead object.
    pub(super) async unsafe fn sweep<F>(self, cycle: &mut Cycle<'_>, rest: F)
    where
        F: Fn(&'static Page, &mut Worker) + Send + Sync + 'static,
    {
        // SAFETY: no remembered slot is in a dead object, and the marking is over.
        unsafe {
            self.sweep_pages(cycle, rest).await;
            end_collection(cycle).await;
        }
    }

    /// [`sweep`](Self::sweep) for a collection that has more to do, and then calls [`end_collection`].
    ///
    /// # Safety
    /// No remembered slot is in a dead object.
    pub(super) async unsafe fn sweep_pages<F>(self, cycle: &mut Cycle<'_>, rest: F)
    where
        F: Fn(&'static Page, &mut Worker) + Send + Sync + 'static,
    {
        let undertaker = Undertaker::new(&self.pages, self.dead_owned, cycle.ledger());
        let sweep = each(self.pages, move |&page, worker| {
            // SAFETY: marking has ended, and no reference or remembered slot leads to the unmarked.
            unsafe { undertaker.bury(page, worker.core) };
            worker.core.monitor.stats.count_freed(page.used().saturating_sub(page.live()));
            match page.live() {
                // SAFETY: it has no marks, so all of its objects have been buried.
                0 => unsafe { worker.access().space.free(page) },
                _ => rest(page, worker),
            }
        });
        cycle.run(sweep).await;
    }

    /// Sweeps, and leaves the room between live objects unused.
    ///
    /// # Safety
    /// No remembered slot is in a dead object.
    pub async unsafe fn sweep_in_place(self, cycle: &mut Cycle<'_>) {
        // SAFETY: the sweep's own condition holds, and it hands over pages whose dead are buried.
        unsafe { self.sweep(cycle, |page, it| it.access().space.keep(page, page.live())) }.await;
    }

    /// Sweeps, and lets allocation fill the holes between live objects.
    ///
    /// # Safety
    /// No remembered slot is in a dead object, and no old object moves before the next marking.
    pub async unsafe fn sweep_into_free_lists(self, cycle: &mut Cycle<'_>) {
        let recycle = |page: &'static Page, worker: &mut Worker| {
            let space = &worker.access().heap().space;
            // SAFETY: the sweep hands over pages whose dead are buried, and nothing old will move.
            unsafe {
                if page.is(Flag::Large) {
                    space.keep(page, page.live())
                } else {
                    space.recycle(page)
                }
            }
        };
        // SAFETY: no remembered slot is in a dead object.
        unsafe { self.sweep(cycle, recycle) }.await;
    }
}

/// # Safety
/// The cycle is the one old collection that runs, and has finished with the roots.
pub(super) async unsafe fn end_collection(cycle: &mut Cycle<'_>) {
    // SAFETY: it asks the same of the cycle.
    unsafe { super::shrink_roots(cycle) }.await;
    cycle.core().monitor.stats.count_collection(false);
}
