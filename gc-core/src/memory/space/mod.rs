//! The pages that a heap has in use.

mod commit;
mod in_place;

use super::allocator::{Buffer, MAX_TINY};
use super::free_lists::{FreeLists, SWEEP_LIMIT};
use super::gaps::Gaps;
use super::ledger::Ledger;
use super::page::{Flag, PAGE, Page};
use super::reserve::{self, Reserve};
use super::views::Views;
use crate::base::Mutex;
use crate::base::os::Topology;
use crate::object::{Address, Layout, Object, POISON};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::{io, iter, mem, ptr};

/// How much a thread takes at a time, unless so many threads share the heap that their buffers would
/// fill more than an eighth of it.
const BUFFER: usize = 32 << 10;
const SMALLEST_BUFFER: usize = 1 << 10;

/// # Safety
/// The memory is in a page of a live heap, and nothing uses it.
unsafe fn poison(memory: Buffer) {
    // SAFETY: the memory is mapped, and no other thread touches it.
    unsafe {
        ptr::with_exposed_provenance_mut::<u8>(memory.start).write_bytes(POISON, memory.len())
    };
}

/// Where an object is placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Area {
    /// New objects. They are young if the heap has generations.
    Eden,
    Survivor,
    Old,
}

/// After those of the areas, the open page of the new objects that are [kept apart](Space::keeps_apart).
const APART: usize = Area::Old as usize + 1;

impl Area {
    /// Their indices in [`Pages::open`].
    fn open_pages(self) -> impl Iterator<Item = usize> {
        iter::once(self as usize).chain((self == Self::Eden).then_some(APART))
    }
}

/// The references to pages here are not truly `'static`: they last as long as `reserve`.
struct Pages {
    reserve: Reserve,
    /// For each NUMA node, what is left of the pages that buffers are cut from: one for each area, and [`APART`].
    open: Vec<[Buffer; APART + 1]>,
    /// The pages that no running collection has taken.
    young: Vec<&'static Page>,
    old: Vec<&'static Page>,
    holes: FreeLists,
    gaps: Gaps,
    /// A cycle in place is tracing, so what is allocated in a gap must count as marked.
    blackens: bool,
    /// What the running young cycle may still copy to survivor pages.
    survivor_room: usize,
    /// The number of the last marking that has begun.
    markings: u64,
    buffer_size: usize,
}

impl Pages {
    /// Has the area's later buffers come from other pages.
    fn close(&mut self, area: Area) {
        for open in &mut self.open {
            area.open_pages().for_each(|index| open[index] = 0..0);
        }
    }
}

pub struct Space {
    pages: Mutex<Pages>,
    pub ledger: Arc<Ledger>,
    views: Views,
    poisons: bool,
    /// The pins of all its pages.
    pins: AtomicUsize,
}

impl Space {
    /// # Safety
    /// `owner` is the exposed address of the heap's state, which owns the result. Each page is told it.
    pub(crate) unsafe fn new(
        owner: usize,
        ledger: Arc<Ledger>,
        views: Views,
        poisons: bool,
    ) -> Self {
        let topology = Topology::detect();
        let pages = Pages {
            reserve: Reserve::new(owner, views, topology),
            open: vec![Default::default(); topology.nodes],
            young: Vec::new(),
            old: Vec::new(),
            holes: FreeLists::default(),
            gaps: Gaps::default(),
            blackens: false,
            survivor_room: 0,
            markings: 0,
            buffer_size: BUFFER,
        };
        Self { pages: Mutex::new(pages), ledger, views, poisons, pins: AtomicUsize::new(0) }
    }

    /// Sets the bytes in use in a page. `_locked` proves that the caller has the lock.
    fn set_used(&self, _locked: &mut Pages, page: &Page, used: usize) {
        let (counts, change) = (&self.ledger.pages, used.wrapping_sub(page.used()));
        page.used.store(used, Relaxed);
        counts.used.store(counts.used.load(Relaxed).wrapping_add(change), Relaxed);
        if page.is_old() {
            counts.old_used.store(counts.old_used.load(Relaxed).wrapping_add(change), Relaxed);
        }
    }

    /// Why the system last refused to map memory, if it did.
    pub(crate) fn refusal(&self) -> Option<io::ErrorKind> {
        self.pages.lock().reserve.report_refusal()
    }

    fn is_old(&self, area: Area) -> bool {
        area == Area::Old || !self.ledger.is_generational()
    }

    /// A buffer of at least `min` bytes. If it is a small hole, more of them go to `more`.
    pub(crate) fn take_buffer(
        &self,
        area: Area,
        min: usize,
        mut more: Option<&mut Vec<Buffer>>,
    ) -> Option<Buffer> {
        let pages = &mut *self.pages.lock();
        if area == Area::Survivor && pages.survivor_room < min {
            return None;
        }
        if area == Area::Eden
            && pages.gaps.bytes() > 0
            && let Some(gap) = self.take_gaps(pages, min, more.as_deref_mut())
        {
            return Some(gap);
        }
        let count = |pages: &mut Pages, buffer: &Buffer| {
            // SAFETY: the buffer has just been cut from one of this space's pages.
            let page = unsafe { Page::at(Address::new(buffer.start)) };
            self.set_used(pages, page, page.used() + buffer.len());
            if area == Area::Eden {
                self.ledger.count_allocation(buffer.len());
            }
        };
        let holes = self.is_old(area) && pages.holes.bytes() > 0;
        let buffer = holes.then(|| pages.holes.take(min, SWEEP_LIMIT)).flatten();
        let buffer = buffer.or_else(|| self.cut(pages, area, min));
        let buffer = buffer.or_else(|| holes.then(|| pages.holes.take(min, usize::MAX - 1))?)?;
        count(pages, &buffer);
        if holes {
            let mut total = buffer.len();
            if let Some(more) = more {
                while total < pages.buffer_size
                    && let Some(hole) = pages.holes.take(min, 0)
                {
                    count(pages, &hole);
                    total += hole.len();
                    more.push(hole);
                }
            }
            self.ledger.pages.holes.store(pages.holes.bytes(), Relaxed);
        }
        Some(buffer)
    }

    /// Cuts a buffer from the area's open page, or from a new one.
    fn cut(&self, pages: &mut Pages, area: Area, min: usize) -> Option<Buffer> {
        let node = pages.reserve.topology.node();
        let index = if area == Area::Eden && self.keeps_apart(min) { APART } else { area as usize };
        if pages.open[node][index].len() < min {
            let run = self.take_run(pages, PAGE, node)?;
            let rest = mem::take(&mut pages.open[node][index]);
            // New objects mostly die soon, so their pages shed only if a collection keeps them.
            if area != Area::Eden && !rest.is_empty() {
                // SAFETY: the rest is in one of this space's pages, and will never be handed out.
                unsafe { self.shed_tail(pages, Page::at(Address::new(rest.start)), || rest.start) };
            }
            // SAFETY: the run has just been taken.
            unsafe { self.enlist(pages, &run, self.is_old(area)) };
            pages.open[node][index] = run;
        }
        let open = &mut pages.open[node][index];
        // A whole number of the requested objects leaves no waste if more of them follow.
        let mut len =
            if min > pages.buffer_size / 8 { min } else { pages.buffer_size }.min(open.len());
        if area == Area::Survivor {
            len = len.min(pages.survivor_room);
            pages.survivor_room -= len;
        }
        open.start += len;
        Some(open.start - len..open.start)
    }

    /// Takes back the unused end of a buffer, if nothing was cut after it.
    ///
    /// # Safety
    /// `rest` is empty, or came from this space for `area` and is not used again.
    pub(crate) unsafe fn give_back(&self, area: Area, rest: Buffer) {
        if rest.is_empty() {
            return;
        }
        let pages = &mut *self.pages.lock();
        // SAFETY: the buffer is in one of this space's pages.
        let page = unsafe { Page::at(Address::new(rest.start)) };
        // Only this area's are asked. A used-up page of another may since have been freed, and become this one.
        let open = &mut pages.open[page.node];
        let follows = |&index: &usize| open[index] == (rest.end..page.start() + PAGE);
        if let Some(index) = area.open_pages().find(follows) {
            open[index].start = rest.start;
            self.set_used(pages, page, page.used() - rest.len());
            if area == Area::Survivor {
                pages.survivor_room += rest.len();
            }
        }
    }

    /// Sizes the buffers for so many threads.
    pub(crate) fn share_among(&self, threads: usize) {
        let share = self.ledger.limit / 8 / threads.max(1);
        self.pages.lock().buffer_size = 1 << share.clamp(SMALLEST_BUFFER, BUFFER).ilog2();
    }

    /// Puts a run in use.
    ///
    /// # Safety
    /// The caller has taken it from the reserve.
    unsafe fn enlist(&self, pages: &mut Pages, run: &Buffer, old: bool) -> &Page {
        // SAFETY: the run is this space's, and the reference goes only to its own lists.
        let page = unsafe { Page::at(Address::new(run.start)) };
        page.run.store(run.len() / PAGE, Relaxed);
        // SAFETY: it is in use from here on.
        unsafe { page.set(Flag::InUse) };
        page.marks().touch();
        self.ledger.pages.in_use.fetch_add(run.len(), Relaxed);
        // SAFETY: the page is empty, and in no list.
        unsafe { self.enlist_as(pages, page, old) };
        page
    }

    /// # Safety
    /// The page is this space's, and is in no list. Every word that leads into it will be `old`, or none.
    unsafe fn enlist_as(&self, pages: &mut Pages, page: &'static Page, old: bool) {
        if old && !page.is_old() {
            self.ledger.pages.old.fetch_add(page.size(), Relaxed);
            self.ledger.pages.old_used.fetch_add(page.used(), Relaxed);
        }
        // SAFETY: `pages` is the locked state, which counts the markings.
        unsafe { page.set_birth(pages.markings, old) };
        if old { &mut pages.old } else { &mut pages.young }.push(page);
    }

    /// Room for an object in a run of its own.
    pub(crate) fn allocate_large(&self, area: Area, layout: Layout) -> Option<Address> {
        if !self.views.admit(layout) {
            return None;
        }
        let pages = &mut *self.pages.lock();
        let node = pages.reserve.topology.node();
        let taken = self.take_run(pages, layout.padded_size().next_multiple_of(PAGE), node)?;
        let (object, end) = layout.place(taken.start);
        // A header must be in the first page of its run, however the value is aligned.
        let run = object.get() / PAGE * PAGE..end.next_multiple_of(PAGE);
        // SAFETY: all three pieces have just been taken. The middle one holds one large object.
        let page = unsafe {
            pages.reserve.give_back(taken.start..run.start, true);
            pages.reserve.give_back(run.end..taken.end, true);
            let page = self.enlist(pages, &run, self.is_old(area));
            page.set(Flag::Large);
            page
        };
        self.set_used(pages, page, end - run.start);
        self.ledger.count_allocation(end - run.start);
        Some(object)
    }

    /// Takes the young pages for a collection, which may fill `survivor_room` bytes of new ones.
    ///
    /// # Safety
    /// No thread has a buffer in them, and they are not used after the heap is dropped.
    pub(crate) unsafe fn take_young(&self, survivor_room: usize) -> Vec<&'static Page> {
        let pages = &mut *self.pages.lock();
        pages.close(Area::Eden);
        pages.close(Area::Survivor);
        pages.survivor_room = survivor_room / 8 * 8;
        self.ledger.begin_eden();
        self.replace_gaps(pages, Gaps::default());
        mem::take(&mut pages.young)
    }

    /// Takes the old pages for the marking with this number.
    ///
    /// # Safety
    /// No thread has a buffer in them, and they are not used after the heap is dropped.
    pub(crate) unsafe fn take_old(&self, marking: u64) -> Vec<&'static Page> {
        let pages = &mut *self.pages.lock();
        pages.close(Area::Old);
        pages.holes.abandon();
        self.ledger.pages.holes.store(0, Relaxed);
        if self.is_old(Area::Eden) {
            pages.close(Area::Eden);
            self.replace_gaps(pages, Gaps::default());
        }
        pages.markings = marking;
        mem::take(&mut pages.old)
    }

    /// Returns a page as an old one with `used` bytes in it. The room between its objects is left unused,
    /// unless a pin keeps them from ever being brought together.
    ///
    /// # Safety
    /// A collection took the page from this space, and is done with it. Its marked objects are present,
    /// all others have moved or been buried, and every reachable word that leads into it is old. It has
    /// no forwarding table that is yet to be used.
    pub unsafe fn keep(&self, page: &'static Page, used: usize) {
        // SAFETY: only marked objects matter. A pinned page is not chosen to move before the next marking.
        unsafe {
            if page.is_pinned() && !page.is(Flag::Large) {
                page.set_live(
                    page.marked()
                        .map(|it| Object::at(page.in_fixed_view(it)).layout().size())
                        .sum(),
                );
                return self.recycle(page);
            }
            let pages = &mut *self.pages.lock();
            self.shed_tail(pages, page, || page.end_of_marked());
            page.marks().clear_all();
            self.set_used(pages, page, used);
            self.enlist_as(pages, page, true);
        }
    }

    /// [`keep`](Self::keep) for a page whose objects have slid, so that its marks mean nothing.
    ///
    /// # Safety
    /// As for `keep`, but that nothing beyond its first `used` bytes is used or will be handed out.
    pub unsafe fn keep_packed(&self, page: &'static Page, used: usize) {
        // SAFETY: the collection is done with the page, whose contents end there.
        unsafe {
            page.marks().clear_all();
            let pages = &mut *self.pages.lock();
            if used > page.size() {
                self.set_shed(pages, page, 0);
            }
            self.shed_tail(pages, page, || page.start() + used);
            self.set_used(pages, page, used);
            self.enlist_as(pages, page, true);
        }
    }

    /// Returns a page, and lets allocation use the holes between its marked objects.
    ///
    /// # Safety
    /// As for [`keep`](Self::keep). Also the page is small, its live bytes are set, and none of its
    /// objects moves before the next marking starts.
    pub unsafe fn recycle(&self, page: &'static Page) {
        let pages = &mut *self.pages.lock();
        // SAFETY: a page that is taken is in no list. Its marked objects stay put until `take_old`
        // abandons the holes, and the rest are buried.
        unsafe {
            self.shed_tail(pages, page, || page.end_of_marked());
            self.set_used(pages, page, page.live());
            self.enlist_as(pages, page, true);
            pages.holes.add_page(page);
        }
        self.ledger.pages.holes.store(pages.holes.bytes(), Relaxed);
    }

    /// # Safety
    /// A collection took the page from this space. Its objects have moved or been buried, and its
    /// marks are clear.
    pub unsafe fn free(&self, page: &'static Page) {
        let (run, is_whole) = (page.span(), page.size() == page.span().len());
        if self.poisons {
            // SAFETY: nothing uses the page, and no more than its size was handed out.
            unsafe { poison(run.start..run.start + page.used()) };
        }
        if page.is(Flag::Burials) {
            // SAFETY: the bits that are left belong to objects that have been evacuated.
            unsafe { page.burials().clear_all() };
        }
        let pages = &mut *self.pages.lock();
        self.set_used(pages, page, 0);
        self.ledger.pages.in_use.fetch_sub(page.size(), Relaxed);
        if page.is_old() {
            self.ledger.pages.old.fetch_sub(page.size(), Relaxed);
        }
        pages.reserve.adjust_shed(-(run.len() - page.size()).cast_signed());
        // SAFETY: the run came from the reserve, and holds no object any more.
        unsafe {
            page.reset();
            // A free page is either all committed or not at all.
            if !is_whole {
                reserve::decommit(run.clone(), self.views);
            }
            pages.reserve.give_back(run, is_whole);
        }
        self.cool(pages, self.ledger.excess(pages.reserve.committed()));
    }

    /// Frees a page or a run whose objects one thread has found dead. Returns false if a cycle in place has
    /// taken it, which then decides on it.
    ///
    /// # Safety
    /// The page is this space's. All of it was handed out for new objects since the last flip, and these have
    /// been buried. Nothing leads into it.
    pub(crate) unsafe fn take_back(&self, start: Address) -> bool {
        // SAFETY: the page is this space's.
        let page = unsafe { Page::at(start) };
        let mut pages = self.pages.lock();
        let list = if page.is_old() { &mut pages.old } else { &mut pages.young };
        let Some(index) = list.iter().rposition(|&other| ptr::eq(other, page)) else {
            return false;
        };
        list.swap_remove(index);
        drop(pages);
        // SAFETY: the page is in no list, and holds no object. Only a page that is taken gets marks.
        unsafe { self.free(page) };
        true
    }

    /// Under `verify`, makes any later use of what was in `memory` fail.
    ///
    /// # Safety
    /// The memory is in a page of this space, and nothing uses it.
    #[inline]
    pub(crate) unsafe fn poison(&self, memory: Buffer) {
        if self.poisons {
            // SAFETY: nothing uses the memory.
            unsafe { poison(memory) };
        }
    }

    /// Every page in use, whoever has taken it.
    pub(crate) fn pages_in_use(&self) -> Vec<&Page> {
        let pages = self.pages.lock();
        let in_use = pages.reserve.pages().filter(|page| page.is(Flag::InUse));
        // SAFETY: the pages are this space's, which the result borrows.
        in_use.map(|page| unsafe { Page::at(Address::new(page.start())) }).collect()
    }

    /// The pins of all its pages.
    #[inline]
    pub(crate) fn pins(&self) -> usize {
        self.pins.load(Acquire)
    }

    /// Whether new objects of this size get pages of their own, apart from the tiny ones.
    ///
    /// Garbage in front of an object that gets pinned leaves a gap that the next one may not fit in, so each pin
    /// can waste about its own size. That cannot be undone, so it is stopped well before the heap is full.
    #[inline]
    pub(crate) fn keeps_apart(&self, size: usize) -> bool {
        size > MAX_TINY && self.pins().saturating_mul(size) > self.ledger.limit / 64
    }

    /// Keeps all of the object's page in place.
    ///
    /// # Safety
    /// The object is this space's, and a scope of its heap got this address from the load barrier.
    pub(crate) unsafe fn pin(&self, object: Object<'_>) {
        let page = Page::of(object);
        Page::fix_view(object);
        page.pins.fetch_add(1, Relaxed);
        self.pins.fetch_add(1, Relaxed);
    }

    /// # Safety
    /// It undoes one [`pin`](Self::pin) of this object, on which nothing relies any more.
    pub(crate) unsafe fn unpin(&self, object: Address) {
        // SAFETY: the object is in this space.
        unsafe { Page::at(object) }.pins.fetch_sub(1, Release);
        self.pins.fetch_sub(1, Release);
    }
}

impl Drop for Space {
    fn drop(&mut self) {
        self.ledger.set_committed(0);
    }
}
