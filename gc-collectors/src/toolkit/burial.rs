//! Sending the dead of a page to their destructors.

use chromagc_core::internal::{Core, Flag, Graveyard, Ledger, Page};

/// Buries page by page, and sees that what the dead own counts until their destructors have run.
#[derive(Clone, Copy)]
pub(super) struct Undertaker {
    /// The share of each page that has burials.
    owned: usize,
}

impl Undertaker {
    pub(super) fn new(pages: &[&Page], dead_owned: usize, ledger: &Ledger) -> Self {
        let count = pages.iter().filter(|page| page.is(Flag::Burials)).count();
        let owned = dead_owned.checked_div(count).unwrap_or(0);
        ledger.owned.bury(dead_owned - owned * count, 0);
        Self { owned }
    }

    /// # Safety
    /// The page is the core's. Its unmarked objects are dead or evacuated, and nothing will look at
    /// them again.
    pub(super) unsafe fn bury(self, page: &Page, core: &Core) {
        if page.is(Flag::Burials) {
            let mut dead = Graveyard::default();
            // SAFETY: the unmarked objects are dead, and go to their own heap's destructors.
            unsafe {
                dead.bury_unmarked(page);
                core.destructors.submit(dead, self.owned);
            }
            core.heap.space.fit_limit();
        }
    }
}
