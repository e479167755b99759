//! Burying the dead of marked pages, and deciding what becomes of each page.

use super::mark::Marked;
use crate::engine::{Cycle, Worker, each};
use chromagc_core::internal::{Core, Flag, Graveyard, Page};

/// Buries page by page, and sees that what the dead own counts until their destructors have run.
#[derive(Clone, Copy)]
pub(super) struct Undertaker {
    /// The share of each page that has burials.
    owned: usize,
}

impl Undertaker {
    pub(super) fn new(pages: &[&Page], dead_owned: usize, core: &Core) -> Self {
        let count = pages.iter().filter(|page| page.is(Flag::Burials)).count();
        let owned = dead_owned.checked_div(count).unwrap_or(0);
        core.space.owned.adjust_dead(-(dead_owned - owned * count).cast_signed());
        Self { owned }
    }

    /// # Safety
    /// The page's unmarked objects are dead, and nothing will look at them again.
    pub(super) unsafe fn bury(self, page: &Page, core: &Core) {
        if page.is(Flag::Burials) {
            let mut dead = Graveyard::default();
            // SAFETY: the caller's promise.
            unsafe { dead.bury_unmarked(page) };
            core.destructors.submit(dead, self.owned);
        }
    }
}

/// What a sweep can do with a page that has live objects.
pub(crate) struct Sweep;

impl Sweep {
    /// Leaves the page as it is.
    pub fn keep(page: &'static Page, worker: &mut Worker) {
        page.marks().clear_all();
        worker.core.space.keep(page, page.live());
    }

    /// Lets allocation fill the page's holes. Nothing may move before the next marking.
    pub fn recycle(page: &'static Page, worker: &mut Worker) {
        if page.is(Flag::Large) {
            return Self::keep(page, worker);
        }
        // SAFETY: the sweep has buried the unmarked objects, and the collector moves nothing.
        unsafe { worker.core.space.recycle(page) }
    }
}

impl Marked {
    /// Buries the dead, frees the empty pages, and passes each of the others to `rest`. No
    /// remembered slot may be in a dead object.
    pub async fn sweep<F>(&self, cycle: &mut Cycle<'_>, rest: F)
    where
        F: Fn(&'static Page, &mut Worker) + Send + Sync + 'static,
    {
        let undertaker = Undertaker::new(&self.pages, self.dead_owned, cycle.core());
        let sweep = each(self.pages.clone(), move |&page, worker| {
            // SAFETY: marking has ended, and references to unmarked objects have been cleared.
            unsafe { undertaker.bury(page, worker.core) };
            worker.core.stats.count_freed(page.used().saturating_sub(page.live()));
            match page.live() {
                // SAFETY: it has no marks, so all of its objects have been buried.
                0 => unsafe { worker.core.space.free(page) },
                _ => rest(page, worker),
            }
        });
        cycle.run(sweep).await;
        cycle.core().stats.count_collection(false);
    }
}
