//! The *gaps* that a cycle in place leaves between survivors, for new objects.
//!
//! Unlike the holes of the free lists, they are listed at once and are used page by page. So they need no
//! marks, and the next cycle can spare some pages and sweep the rest.

use super::allocator::Buffer;
use super::page::{PAGE, Page};
use std::collections::VecDeque;
use std::ops::Range;

/// Taking a buffer for fewer bytes would cost more than they are worth.
const MIN_GAP: usize = 64;
/// A page with less room than this is left as it is.
const MIN_ROOM: usize = PAGE / 8;
/// A request looks at so many pages before it takes a fresh one.
const TRIES: usize = 8;

/// The gaps of one page.
pub(super) struct PageGaps {
    pub(super) page: &'static Page,
    /// Offsets in the page, the shortest gap first.
    gaps: VecDeque<Range<u32>>,
    bytes: usize,
    /// The next cycle may spare the page while it has at least this much room.
    spared_from: usize,
}

impl PageGaps {
    /// # Safety
    /// The page is small. Its marked objects are present, and nothing else in it is in use.
    pub(super) unsafe fn of(page: &'static Page) -> Option<Self> {
        if page.live() + MIN_ROOM > page.size() {
            return None;
        }
        let offset = |address| (address - page.start()) as u32;
        // SAFETY: the marked objects are present.
        let holes = unsafe { page.holes() }.filter(|hole| hole.len() >= MIN_GAP);
        let mut gaps: Vec<_> = holes.map(|hole| offset(hole.start)..offset(hole.end)).collect();
        gaps.sort_by_key(|gap| gap.len().ilog2());
        let bytes = gaps.iter().map(ExactSizeIterator::len).sum();
        (bytes >= MIN_ROOM).then(|| Self { page, gaps: gaps.into(), bytes, spared_from: bytes / 2 })
    }

    fn buffer(&self, gap: &Range<u32>) -> Buffer {
        self.page.start() + gap.start as usize..self.page.start() + gap.end as usize
    }

    pub(super) fn buffers(&self) -> impl Iterator<Item = Buffer> {
        self.gaps.iter().map(|gap| self.buffer(gap))
    }

    /// At least `min` bytes, and not much more than `most`. Long gaps are kept for objects that need them.
    pub(super) fn take(&mut self, min: usize, most: usize) -> Option<Buffer> {
        let fits = |&end: &usize| self.gaps[end].len() >= min;
        let end = [0, self.gaps.len().checked_sub(1)?].into_iter().find(fits)?;
        let mut gap = self.gaps.remove(end)?;
        if gap.len() >= 2 * most.max(min) {
            let rest = gap.start + most.max(min) as u32..gap.end;
            gap.end = rest.start;
            self.gaps.push_back(rest);
        }
        self.bytes -= gap.len();
        Some(self.buffer(&gap))
    }
}

/// The pages that have gaps, in the order in which they are used.
#[derive(Default)]
pub(super) struct Gaps {
    pages: VecDeque<PageGaps>,
    bytes: usize,
}

impl Gaps {
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn add(&mut self, page: PageGaps) {
        self.bytes += page.bytes;
        self.pages.push_back(page);
    }

    /// Offers `take` one page after another, until it finds what it needs.
    pub(super) fn search<R>(
        &mut self,
        mut take: impl FnMut(&mut PageGaps) -> Option<R>,
    ) -> Option<R> {
        for _ in 0..self.pages.len().min(TRIES) {
            let page = self.pages.front_mut()?;
            let (before, found) = (page.bytes, take(page));
            self.bytes -= before - page.bytes;
            if page.gaps.is_empty() {
                self.pages.pop_front();
            } else if found.is_none() {
                self.pages.rotate_left(1);
            }
            if found.is_some() {
                return found;
            }
        }
        None
    }

    /// Takes out the pages whose gaps are mostly unused, but none for a second time: its garbage would
    /// never be freed.
    pub(super) fn split_off_spared(&mut self) -> Self {
        let mut spared = Self::default();
        for _ in 0..self.pages.len() {
            match self.pages.pop_front() {
                Some(page) if page.bytes >= page.spared_from => {
                    self.bytes -= page.bytes;
                    spared.add(PageGaps { spared_from: usize::MAX, ..page });
                }
                other => self.pages.extend(other),
            }
        }
        spared
    }

    pub(super) fn pages(&self) -> impl Iterator<Item = &'static Page> {
        self.pages.iter().map(|it| it.page)
    }
}
