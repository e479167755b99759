//! Taking memory from the system and giving it back, so that what is committed stays under the limit.

use super::{Pages, Space};
use crate::base::os;
use crate::memory::allocator::Buffer;
use crate::memory::page::{PAGE, Page};
use crate::memory::reserve::{self, HUGE_PAGE};
use crate::object::Address;
use std::sync::atomic::Ordering::Relaxed;

/// With this much free memory that is too scattered for a large object, as much as that takes is given
/// back.
const SCATTERED: usize = 8 << 20;
/// Memory is given back in pieces of at most this size, so that the lock is free between them.
const COOLING_STEP: usize = 16 * HUGE_PAGE;

impl Space {
    pub(super) fn take_run(&self, pages: &mut Pages, bytes: usize, node: usize) -> Option<Buffer> {
        if !self.ledger.has_room_for(bytes) {
            return None;
        }
        let warm = pages.reserve.warm();
        let run = pages.reserve.take(bytes, node, self.ledger.limit)?;
        // Runs that are too short for a growing object would otherwise pile up behind it.
        let passed_over = if warm >= SCATTERED && pages.reserve.warm() == warm { bytes } else { 0 };
        let excess = self.ledger.excess(pages.reserve.committed());
        self.cool(pages, excess.max(passed_over));
        Some(run)
    }

    /// Gives the system `bytes` of free pages, or as many as there are.
    pub(super) fn cool(&self, pages: &mut Pages, mut bytes: usize) {
        while bytes > 0
            && let Some(run) = pages.reserve.take_to_cool(bytes.next_multiple_of(PAGE))
        {
            bytes = bytes.saturating_sub(run.len());
            // SAFETY: the run has just been taken out of the reserve, so nothing uses it.
            unsafe {
                reserve::decommit(run.clone(), self.views);
                pages.reserve.give_back(run, false);
            }
        }
        self.ledger.set_committed(pages.reserve.committed());
    }

    /// Gives back the free pages that no longer fit in the limit, beside what is counted outside them.
    #[inline]
    pub fn fit_limit(&self) {
        let committed = self.ledger.committed();
        if self.ledger.excess(committed) > 0 && committed > self.ledger.pages.in_use.load(Relaxed) {
            let pages = &mut *self.pages.lock();
            self.cool(pages, self.ledger.excess(pages.reserve.committed()));
        }
    }

    /// Has a page give back what lies after `end`, if the heap is over half full.
    ///
    /// # Safety
    /// The page is in use in this space, and nothing after `end` is used or will be handed out.
    pub(super) unsafe fn shed_tail(
        &self,
        pages: &mut Pages,
        page: &Page,
        end: impl FnOnce() -> usize,
    ) {
        let is_short = !self.ledger.has_room_for(self.ledger.limit / 2);
        let Some(tail) = is_short.then(|| page.tail_after(end())).flatten() else { return };
        pages.reserve.keep_cold(tail.clone(), tail.clone());
        // SAFETY: the tail is in a chunk, and is unused.
        unsafe { self.views.give_back(tail.clone(), true) };
        self.set_shed(pages, page, page.span().end - tail.start);
    }

    pub(super) fn set_shed(&self, pages: &mut Pages, page: &Page, shed: usize) {
        let more = shed.wrapping_sub(page.shed.swap(shed, Relaxed));
        self.ledger.pages.in_use.fetch_sub(more, Relaxed);
        if page.is_old() {
            self.ledger.pages.old.fetch_sub(more, Relaxed);
        }
        pages.reserve.adjust_shed(more.cast_signed());
        self.ledger.set_committed(pages.reserve.committed());
    }

    /// Touches some free pages, so that allocation meets no fault. Returns whether it found any.
    pub fn warm_up(&self) -> bool {
        let mut pages = self.pages.lock();
        if self.ledger.excess(pages.reserve.committed() + HUGE_PAGE) > 0 {
            return false;
        }
        let node = pages.reserve.topology.node();
        let Some(run) = pages.reserve.take_to_warm(node) else { return false };
        drop(pages);
        // SAFETY: the run is this space's and is out of the reserve, so nothing else uses it.
        unsafe {
            os::touch(run.clone());
            run.clone().step_by(PAGE).for_each(|at| Page::at(Address::new(at)).marks().touch());
            self.return_run(run, true);
        }
        true
    }

    /// Gives the system free pages, until at most `keep` bytes of them are left.
    pub fn trim(&self, keep: usize) {
        loop {
            let mut pages = self.pages.lock();
            let surplus =
                (pages.reserve.warm().saturating_sub(keep) / PAGE * PAGE).min(COOLING_STEP);
            let Some(Some(run)) = (surplus > 0).then(|| pages.reserve.take_to_cool(surplus)) else {
                return;
            };
            drop(pages);
            // SAFETY: the run is out of the reserve, so nothing else uses it.
            unsafe {
                reserve::decommit(run.clone(), self.views);
                self.return_run(run, false);
            }
        }
    }

    /// # Safety
    /// The run was taken from the reserve, and nothing uses it any more.
    unsafe fn return_run(&self, run: Buffer, warm: bool) {
        let reserve = &mut self.pages.lock().reserve;
        // SAFETY: `give_back` asks the same of the run as this function does.
        unsafe { reserve.give_back(run, warm) };
        self.ledger.set_committed(reserve.committed());
    }
}
