//! A heap's address space, and its free pages.

use super::page::{Bitmaps, PAGE, Page};
use super::page_table;
use super::runs::Runs;
use super::views::{PageViews, Views};
use crate::base::os::{self, Mapping, Topology};
use crate::base::{Instant, host};
use crate::object::Address;
use std::io;
use std::ops::Range;
use std::time::Duration;

pub(super) const HUGE_PAGE: usize = 2 << 20;
const FIRST_CHUNK: usize = 2 << 20;
/// Chunks double up to this size. After that they grow by a sixteenth of the total.
const DOUBLING_ENDS: usize = 128 << 20;
/// Under a limit on mappings, a heap leaves this much, and half of its own size, to the allocator.
/// The collector's tables come from there, and a refusal would abort the process.
const SPARE: usize = 16 << 20;
/// How long a refusal stands. An evacuation would otherwise ask again for each object.
const RETRY_AFTER: Duration = Duration::from_millis(5);

/// One mapping: its pages, once for each view, and then their bitmaps. Those keep the runs of
/// different chunks apart.
struct Chunk {
    pages: Vec<Page>,
    span: Range<usize>,
    /// It has asked for huge pages.
    huge: bool,
    _mapping: Mapping,
}

impl Drop for Chunk {
    fn drop(&mut self) {
        // SAFETY: the span is this chunk's. Its heap is being dropped, so no word is left.
        unsafe {
            self.span.clone().step_by(PAGE).for_each(|address| page_table::set(address, None));
            self.pages.iter().for_each(|page| page.retire_forwarding(None));
        }
    }
}

/// The free pages of one NUMA node.
#[derive(Default)]
struct Node {
    /// They have been touched, so using them takes no fault.
    warm: Runs,
    cold: Runs,
}

pub(super) struct Reserve {
    /// What each page is told of its heap.
    owner: usize,
    views: Views,
    pub(super) topology: Topology,
    nodes: Vec<Node>,
    chunks: Vec<Chunk>,
    reserved: usize,
    /// Bytes in use or warm.
    committed: usize,
    /// Why the last mapping failed, if it did.
    refusal: Option<io::ErrorKind>,
    /// The same for the last commit, which can fail though no mapping is needed.
    commit_refusal: Option<io::ErrorKind>,
    /// When a single page was refused, unless the program has been told since.
    refused_at: Option<Instant>,
}

impl Reserve {
    pub(super) fn new(owner: usize, views: Views, topology: Topology) -> Self {
        Self {
            owner,
            views,
            topology,
            nodes: (0..topology.nodes).map(|_| Node::default()).collect(),
            chunks: Vec::new(),
            reserved: 0,
            committed: 0,
            refusal: None,
            commit_refusal: None,
            refused_at: None,
        }
    }

    /// Why the last mapping failed, for the program. It may remove the cause, so the next request
    /// goes to the system.
    pub(super) fn report_refusal(&mut self) -> Option<io::ErrorKind> {
        self.refused_at = None;
        self.commit_refusal.or(self.refusal)
    }

    pub(super) fn committed(&self) -> usize {
        self.committed
    }

    pub(super) fn pages(&self) -> impl Iterator<Item = &Page> {
        self.chunks.iter().flat_map(|chunk| &chunk.pages)
    }

    /// Takes a run from `node` while committing it stays within `limit`, and from others after.
    pub(super) fn take(&mut self, bytes: usize, node: usize, limit: usize) -> Option<Range<usize>> {
        let any_warm =
            |this: &mut Self| this.nodes.iter_mut().find_map(|node| node.warm.take(bytes));
        let local = self.nodes[node].warm.take(bytes);
        local
            .or_else(|| (self.committed + bytes > limit).then(|| any_warm(self))?)
            .or_else(|| self.take_cold(bytes, node))
            .or_else(|| any_warm(self))
    }

    fn take_cold(&mut self, bytes: usize, node: usize) -> Option<Range<usize>> {
        let run = self.nodes[node].cold.take(bytes).or_else(|| {
            self.grow(bytes, node);
            self.nodes[node].cold.take(bytes)
        });
        let run = run.or_else(|| self.nodes.iter_mut().find_map(|node| node.cold.take(bytes)))?;
        self.commit(run)
    }

    /// Makes a run usable that has just been taken from the cold ones, or else puts it back.
    fn commit(&mut self, run: Range<usize>) -> Option<Range<usize>> {
        self.committed += run.len();
        // SAFETY: the run is in a chunk, and is free.
        self.commit_refusal = unsafe { os::commit(run.clone()) }.err().map(|error| error.kind());
        if self.commit_refusal.is_none() {
            return Some(run);
        }
        // SAFETY: the run is this reserve's, and has not been used.
        unsafe { self.give_back(run, false) };
        None
    }

    /// Takes cold pages for the caller to touch and give back.
    pub(super) fn take_to_warm(&mut self, node: usize) -> Option<Range<usize>> {
        if self.nodes[node].cold.bytes() == 0 {
            self.grow(PAGE, node);
        }
        let run = self.nodes[node].cold.take_some(HUGE_PAGE)?;
        self.commit(run)
    }

    /// Takes at most `bytes` of warm pages for the caller to decommit and give back.
    pub(super) fn take_to_cool(&mut self, bytes: usize) -> Option<Range<usize>> {
        self.nodes.iter_mut().find_map(|node| node.warm.take_last(bytes))
    }

    /// # Safety
    /// The run was taken from this reserve, and nothing uses it any more.
    pub(super) unsafe fn give_back(&mut self, run: Range<usize>, warm: bool) {
        if run.is_empty() {
            return;
        }
        // SAFETY: the run is in one of this reserve's chunks.
        let node = &mut self.nodes[unsafe { Page::at(Address::new(run.start)) }.node];
        if warm {
            node.warm.insert(run);
        } else {
            self.committed -= run.len();
            let cold = node.cold.insert(run.clone());
            self.keep_cold(run, cold);
        }
    }

    /// Sees that a range which has just been decommitted stays so. `cold` is all that is unused around it.
    ///
    /// Linux would in time make a huge page of any frame that is partly in use, and so commit the rest
    /// again. Frames that are wholly unused may be huge again when they are next touched.
    pub(super) fn keep_cold(&self, range: Range<usize>, cold: Range<usize>) {
        let holder = self.chunks.iter().find(|chunk| chunk.span.contains(&range.start));
        let Some(chunk) = holder.filter(|chunk| chunk.huge) else { return };
        let down = |address: usize| address / HUGE_PAGE * HUGE_PAGE;
        let frames = down(range.start)..range.end.next_multiple_of(HUGE_PAGE).min(chunk.span.end);
        let start = cold.start.next_multiple_of(HUGE_PAGE).clamp(frames.start, frames.end);
        let end = down(cold.end).clamp(start, frames.end);
        os::advise_huge_pages(frames.start..start, false);
        os::advise_huge_pages(start..end, true);
        os::advise_huge_pages(end..frames.end, false);
    }

    /// Counts a change in the tails that pages in use have shed.
    pub(super) fn adjust_shed(&mut self, bytes: isize) {
        self.committed = self.committed.wrapping_add_signed(-bytes);
    }

    pub(super) fn warm(&self) -> usize {
        self.nodes.iter().map(|node| node.warm.bytes()).sum()
    }

    /// Maps a chunk of at least `bytes`, settling for less than the usual size if it must.
    fn grow(&mut self, bytes: usize, node: usize) {
        if bytes == PAGE && self.refused_at.is_some_and(|at| at.elapsed() < RETRY_AFTER) {
            return;
        }
        let usual = self.reserved.clamp(FIRST_CHUNK, DOUBLING_ENDS).max(self.reserved / 16);
        let mut len = usual.max(bytes).next_multiple_of(HUGE_PAGE);
        loop {
            self.refusal = self.map_chunk(len, node).err().map(|error| error.kind());
            if self.refusal.is_none() || len == bytes {
                self.refused_at = (self.refusal.is_some() && len == PAGE).then(Instant::now);
                return;
            }
            len = (len / 2).next_multiple_of(PAGE).max(bytes);
        }
    }

    fn map_chunk(&mut self, len: usize, node: usize) -> io::Result<()> {
        let total = self.reserved.saturating_add(len);
        // A small heap would pay for a whole huge page.
        let huge = total > 2 * FIRST_CHUNK && os::has_huge_pages_of(HUGE_PAGE);
        let align = if huge { HUGE_PAGE } else { PAGE };
        let bitmaps_len = len / PAGE * size_of::<Bitmaps>();
        let spare = || Mapping::new(SPARE + total / 2);
        let _held_back = host::mapping_limit().map(|_| spare()).transpose()?;
        let all = len.saturating_mul(self.views.count()).saturating_add(align + bitmaps_len);
        let mapping = Mapping::new(all)?;
        let start = mapping.range().start.next_multiple_of(align);
        let span = start..start + self.views.count() * len;
        // Placing an object and rounding to a huge page may pass the span's end, and must not wrap.
        if !span.end.checked_add(HUGE_PAGE).is_some_and(page_table::admits) {
            return Err(io::ErrorKind::AddrNotAvailable.into());
        }
        // SAFETY: the span and the bitmaps after it are inside the new mapping.
        unsafe {
            self.views.map(start, len)?;
            os::commit_zeroed(span.end..span.end + bitmaps_len)?;
        }
        if huge {
            os::advise_huge_pages(span.clone(), true);
        } else {
            // Linux may otherwise supply them unasked.
            os::advise_huge_pages(mapping.range(), false);
        }
        if self.nodes.len() > 1 {
            os::prefer_node(mapping.range(), node);
        }
        let describe = |i| {
            let bitmaps = span.end + i * size_of::<Bitmaps>();
            // SAFETY: the new mapping has zeroed room for them after the span, and the chunk drops
            // it after the descriptions.
            unsafe { Page::new(self.owner, start + i * PAGE, bitmaps, PageViews::new(len), node) }
        };
        let pages: Vec<Page> = (0..len / PAGE).map(describe).collect();
        for (address, page) in span.clone().step_by(PAGE).zip(pages.iter().cycle()) {
            // SAFETY: the chunk holds the address, and its `Drop` removes the entry.
            unsafe { page_table::set(address, Some(page)) };
        }
        self.chunks.push(Chunk { pages, span, huge, _mapping: mapping });
        self.nodes[node].cold.insert(start..start + len);
        self.reserved += len;
        Ok(())
    }
}

/// Gives the system the memory of a run of free pages, and of their bitmaps.
///
/// # Safety
/// The caller has taken the run out of the reserve.
pub(super) unsafe fn decommit(run: Range<usize>, views: Views) {
    // SAFETY: the run is in a chunk of the caller's heap. Nothing uses free pages, and their bitmaps
    // are all zero, before and after.
    unsafe {
        let bitmaps = std::ptr::from_ref(Page::at(Address::new(run.start)).marks()).addr();
        Views::One.give_back(bitmaps..bitmaps + run.len() / PAGE * size_of::<Bitmaps>(), true);
        views.give_back(run, false);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn node_of(run: &Range<usize>) -> usize {
        // SAFETY: each test keeps its reserve.
        unsafe { Page::holding(run.start) }.unwrap().node
    }

    fn two_nodes() -> Reserve {
        Reserve::new(0, Views::One, Topology { nodes: 2, current: || 1 })
    }

    #[test]
    fn pages_come_from_the_threads_own_node_first() {
        let mut reserve = two_nodes();
        let remote = reserve.take(PAGE, 0, usize::MAX).unwrap();
        // SAFETY: the run came from this reserve, and is unused.
        unsafe { reserve.give_back(remote, true) };
        let own = reserve.topology.node();
        assert_eq!(node_of(&reserve.take(PAGE, own, usize::MAX).unwrap()), 1);
    }

    #[test]
    fn at_the_limit_pages_come_from_other_nodes() {
        let mut reserve = two_nodes();
        let runs = [0, 1].map(|node| reserve.take(PAGE, node, 2 * PAGE).unwrap());
        // SAFETY: the runs came from this reserve, and are unused.
        runs.into_iter().for_each(|run| unsafe { reserve.give_back(run, true) });
        let taken = [1, 1].map(|node| node_of(&reserve.take(PAGE, node, 2 * PAGE).unwrap()));
        assert_eq!(taken, [1, 0]);
        assert_eq!(reserve.committed(), 2 * PAGE);
    }
}
