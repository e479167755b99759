//! Taking pages and giving them back while threads allocate, for a cycle in place.

use super::{Area, Pages, Space, poison};
use crate::memory::allocator::Buffer;
use crate::memory::gaps::{Gaps, PageGaps};
use crate::memory::page::{Flag, Page};
use std::mem;
use std::sync::atomic::Ordering::Relaxed;

impl Space {
    /// Gaps of one page, as [`take_buffer`](Self::take_buffer) gives them.
    pub(super) fn take_gaps(
        &self,
        pages: &mut Pages,
        min: usize,
        mut more: Option<&mut Vec<Buffer>>,
    ) -> Option<Buffer> {
        let (blackens, most) = (pages.blackens, pages.buffer_size);
        let (page, first, total) = pages.gaps.search(|gaps| {
            let page = gaps.page;
            // SAFETY: the page is spared, so its marks only stop the marker, and are then cleared.
            let blacken = |gap: &Buffer| _ = blackens.then(|| unsafe { page.marks().fill(gap) });
            let first = gaps.take(min, most).inspect(blacken)?;
            let mut total = first.len();
            while total < most
                && let Some(more) = &mut more
                && let Some(gap) = gaps.take(min, most).inspect(blacken)
            {
                total += gap.len();
                more.push(gap);
            }
            Some((page, first, total))
        })?;
        self.set_used(pages, page, page.used() + total);
        self.ledger.count_allocation(total);
        self.ledger.pages.gaps.store(pages.gaps.bytes(), Relaxed);
        Some(first)
    }

    /// Returns the gaps that there were, so that they can be dropped outside the lock.
    pub(super) fn replace_gaps(&self, pages: &mut Pages, gaps: Gaps) -> Gaps {
        self.ledger.pages.gaps.store(gaps.bytes(), Relaxed);
        mem::replace(&mut pages.gaps, gaps)
    }

    /// Takes the pages of both generations that predate `marking`. Later buffers come from others.
    fn take_both(pages: &mut Pages, marking: u64) -> Vec<&'static Page> {
        pages.open.fill(Default::default());
        pages.markings = marking;
        let is_earlier = |page: &mut &Page| page.predates(marking, true);
        pages.young.extract_if(.., is_earlier).chain(pages.old.extract_if(.., is_earlier)).collect()
    }

    /// Takes the pages that the marking with this number is to sweep.
    ///
    /// # Safety
    /// Every thread gives up its buffers before they are swept, and they are not used after the heap is
    /// dropped. No collection has pages.
    pub(crate) unsafe fn take_white(&self, marking: u64, spares_gaps: bool) -> Vec<&'static Page> {
        let mut pages = self.pages.lock();
        pages.holes.abandon();
        self.ledger.pages.holes.store(0, Relaxed);
        let spared = if spares_gaps { pages.gaps.split_off_spared() } else { Gaps::default() };
        // SAFETY: this thread has the lock, and each page stays in its generation.
        spared.pages().for_each(|page| unsafe { page.set_birth(marking, page.is_old()) });
        let withdrawn = self.replace_gaps(&mut pages, spared);
        let white = Self::take_both(&mut pages, marking);
        drop(pages);
        drop(withdrawn);
        white
    }

    /// Takes the pages that have been in use for new objects since [`take_white`](Self::take_white).
    /// Threads go on filling their buffers and their gaps. What they put in a new gap is black.
    ///
    /// # Safety
    /// `marking` is the next number after that call's. The pages are only traced, and are
    /// [put back](Self::put_back) after [`stop_blackening`](Self::stop_blackening).
    pub(crate) unsafe fn take_spared(&self, marking: u64) -> Vec<&'static Page> {
        let pages = &mut *self.pages.lock();
        pages.blackens = true;
        Self::take_both(pages, marking)
    }

    /// # Safety
    /// No marking runs.
    pub unsafe fn stop_blackening(&self) {
        self.pages.lock().blackens = false;
    }

    /// Returns a page as it was taken, with all of its objects.
    ///
    /// # Safety
    /// A collection took the page from this space, and nothing goes by its marks any more.
    pub unsafe fn put_back(&self, page: &'static Page) {
        // SAFETY: the page is taken, and so in no list. It stays in its generation.
        unsafe {
            page.marks().clear_all();
            self.enlist_as(&mut self.pages.lock(), page, page.is_old());
        }
    }

    /// Returns a swept page to its generation. If new objects are of that, they get its gaps.
    ///
    /// # Safety
    /// A cycle in place took the page from this space, and has stopped blackening. Its live bytes are
    /// set, its marked objects are present, and all others have been buried.
    pub unsafe fn keep_in_place(&self, page: &'static Page) {
        // SAFETY: the collection is done with the page, and only its marked objects are in use.
        unsafe {
            if page.is_old() != self.is_old(Area::Eden) {
                return self.keep(page, page.live());
            }
            let gaps = if page.is(Flag::Large) { None } else { PageGaps::of(page) };
            if self.poisons {
                gaps.iter().flat_map(PageGaps::buffers).for_each(|gap| poison(gap));
            }
            if gaps.is_none() {
                self.shed_tail(&mut self.pages.lock(), page, || page.end_of_marked());
            }
            page.marks().clear_all();
            let pages = &mut *self.pages.lock();
            self.set_used(pages, page, page.live());
            self.enlist_as(pages, page, page.is_old());
            gaps.into_iter().for_each(|gaps| pages.gaps.add(gaps));
            self.ledger.pages.gaps.store(pages.gaps.bytes(), Relaxed);
        }
    }
}
