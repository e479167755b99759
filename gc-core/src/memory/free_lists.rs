//! The holes between live objects, for collectors that sweep.

use super::allocator::Buffer;
use super::page::{PAGE, Page};

/// Smaller holes are not worth listing.
const MIN_HOLE: usize = 16;
const CLASSES: usize = PAGE.ilog2() as usize + 1;
/// Pages that one request sweeps before it takes a fresh page, if there is one.
pub(super) const SWEEP_LIMIT: usize = 8;

#[derive(Default)]
pub(super) struct FreeLists {
    /// List `i` has the holes of `2^i` bytes and more.
    classes: [Vec<Buffer>; CLASSES],
    /// Pages whose holes are not listed yet. Their marks say where the live objects are.
    unswept: Vec<&'static Page>,
    bytes: usize,
}

impl FreeLists {
    /// The bytes in holes, listed or not.
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// # Safety
    /// Until it is swept or abandoned, the page's marked objects stay present, nothing else in it is
    /// in use, and its heap outlives this list.
    pub(super) unsafe fn add_page(&mut self, page: &'static Page) {
        self.bytes += page.size() - page.live();
        self.unswept.push(page);
    }

    /// A hole of at least `min` bytes, sweeping at most `pages` to find it.
    pub(super) fn take(&mut self, min: usize, pages: usize) -> Option<Buffer> {
        for _ in 0..=pages {
            let mut classes = self.classes.iter_mut().skip(min.ilog2() as usize);
            if let Some(hole) = classes.find_map(|list| list.pop_if(|hole| hole.len() >= min)) {
                self.bytes -= hole.len();
                return Some(hole);
            }
            let page = self.unswept.pop_if(|_| pages > 0)?;
            // SAFETY: it came from `unswept`.
            unsafe { self.sweep(page) };
        }
        None
    }

    /// # Safety
    /// The page has just been taken from `unswept`.
    unsafe fn sweep(&mut self, page: &Page) {
        self.bytes -= page.size() - page.live();
        // SAFETY: `add_page`'s caller keeps the marked objects present.
        unsafe { page.holes() }.for_each(|hole| self.list(hole));
        // SAFETY: the page was given to this list, and its marks were kept only to find the holes.
        unsafe { page.marks().clear_all() };
    }

    fn list(&mut self, hole: Buffer) {
        if hole.len() >= MIN_HOLE {
            self.bytes += hole.len();
            self.classes[hole.len().ilog2() as usize].push(hole);
        }
    }

    /// Forgets every hole. The next marking finds them again.
    pub(super) fn abandon(&mut self) {
        self.classes.iter_mut().for_each(Vec::clear);
        // SAFETY: the pages were given to this list, and their marks were kept only to find holes.
        self.unswept.drain(..).for_each(|page| unsafe { page.marks().clear_all() });
        self.bytes = 0;
    }
}
