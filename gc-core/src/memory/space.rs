//! The pages that a heap has in use, and the limit on them.

use super::allocator::Buffer;
use super::free_lists::{FreeLists, SWEEP_LIMIT};
use super::os::{self, Topology};
use super::owned::Owned;
use super::page::{Flag, PAGE, Page};
use super::reserve::{self, HUGE_PAGE, Reserve};
use crate::object::{Layout, Object};
use crate::sync::Mutex;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{io, mem, ptr};

/// How much a thread takes at a time.
const BUFFER: usize = 32 << 10;
/// Fills freed memory under `verify`. It is neither a valid header nor a mapped address.
const POISON: u8 = 0xde;

/// Where an object is placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    /// New objects. They are young if the heap has generations.
    Eden,
    Survivor,
    Old,
}

struct Pages {
    reserve: Reserve,
    /// For each NUMA node and area, what is left of the page that buffers are cut from.
    open: Vec<[Buffer; 3]>,
    /// The pages that no running collection has taken.
    young: Vec<&'static Page>,
    old: Vec<&'static Page>,
    holes: FreeLists,
    survivor_room: usize,
    mark_epoch: u64,
}

pub struct Space {
    pages: Mutex<Pages>,
    generational: bool,
    multi_mapped: bool,
    poisons: bool,
    /// The most that pages in use and owned bytes may add up to.
    pub limit: usize,
    pub owned: Arc<Owned>,
    /// The pins of all its pages.
    pub(crate) pins: AtomicUsize,
    // These are written under the lock, and read without it.
    page_bytes: AtomicUsize,
    hole_bytes: AtomicUsize,
    used: AtomicUsize,
    old_used: AtomicUsize,
    old_bytes: AtomicUsize,
    committed: AtomicUsize,
    /// All that the program has ever allocated, owned bytes included.
    allocated: AtomicUsize,
    /// What `allocated` was when the last young cycle began.
    allocated_before_eden: AtomicUsize,
}

impl Space {
    pub(crate) fn new(core: usize, config: &crate::Config) -> Self {
        let topology = Topology::detect();
        let pages = Pages {
            reserve: Reserve::new(core, config.multi_mapped, topology),
            open: vec![Default::default(); topology.nodes],
            young: Vec::new(),
            old: Vec::new(),
            holes: FreeLists::default(),
            survivor_room: 0,
            mark_epoch: 0,
        };
        Self {
            pages: Mutex::new(pages),
            generational: config.generational,
            multi_mapped: config.multi_mapped,
            poisons: config.verify,
            limit: config.max_heap,
            owned: Arc::default(),
            pins: AtomicUsize::new(0),
            page_bytes: AtomicUsize::new(0),
            hole_bytes: AtomicUsize::new(0),
            used: AtomicUsize::new(0),
            old_used: AtomicUsize::new(0),
            old_bytes: AtomicUsize::new(0),
            committed: AtomicUsize::new(0),
            allocated: AtomicUsize::new(0),
            allocated_before_eden: AtomicUsize::new(0),
        }
    }

    /// Bytes handed out of pages and not yet found dead.
    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    /// The part of `used` that is in old pages.
    pub fn old_used(&self) -> usize {
        self.old_used.load(Relaxed)
    }

    /// Sets the bytes in use in a page. The caller has the lock.
    fn set_used(&self, page: &Page, used: usize) {
        let change = used.wrapping_sub(page.used());
        page.used.store(used, Relaxed);
        self.used.store(self.used().wrapping_add(change), Relaxed);
        if page.is_old() {
            self.old_used.store(self.old_used().wrapping_add(change), Relaxed);
        }
    }

    /// What counts against the limit: whole pages less their holes, and owned bytes.
    pub fn footprint(&self) -> usize {
        self.page_bytes.load(Relaxed).saturating_sub(self.holes()) + self.owned.total()
    }

    /// The old generation's part of the footprint, which is all of it if there is no other.
    pub fn old_footprint(&self) -> usize {
        let (pages, young_owned) = match self.generational {
            true => (&self.old_bytes, 0),
            false => (&self.page_bytes, self.owned.young()),
        };
        pages.load(Relaxed).saturating_sub(self.holes()) + self.owned.old() + young_owned
    }

    /// The room for new objects. Young ones cannot use holes.
    pub fn headroom(&self) -> usize {
        self.limit
            .saturating_sub(self.footprint() + if self.generational { self.holes() } else { 0 })
    }

    /// The part of `headroom` that is in holes, which large objects and owned bytes cannot use.
    pub fn scattered_headroom(&self) -> usize {
        if self.generational { 0 } else { self.holes().min(self.headroom()) }
    }

    /// Bytes between live objects that old ones can use.
    pub(crate) fn holes(&self) -> usize {
        self.hole_bytes.load(Relaxed)
    }

    pub fn committed(&self) -> usize {
        self.committed.load(Relaxed)
    }

    /// Bytes of free pages that take no fault to use.
    pub fn warm(&self) -> usize {
        self.committed().saturating_sub(self.page_bytes.load(Relaxed))
    }

    pub fn allocated(&self) -> usize {
        self.allocated.load(Relaxed)
    }

    /// What has been allocated since the last young cycle began.
    pub fn eden_used(&self) -> usize {
        self.allocated().saturating_sub(self.allocated_before_eden.load(Relaxed))
    }

    pub(crate) fn count_allocation(&self, bytes: usize) {
        self.allocated.fetch_add(bytes, Relaxed);
    }

    /// Why the system last refused to map memory, if it did.
    pub(crate) fn refusal(&self) -> Option<io::ErrorKind> {
        self.pages.lock().reserve.report_refusal()
    }

    /// The footprint with its holes.
    pub fn extent(&self) -> usize {
        self.page_bytes.load(Relaxed) + self.owned.total()
    }

    /// Whether `bytes` more would pass the limit.
    pub(crate) fn would_exceed(&self, bytes: usize) -> bool {
        self.extent().saturating_add(bytes) > self.limit
    }

    fn is_old(&self, area: Area) -> bool {
        area == Area::Old || !self.generational
    }

    /// A buffer of at least `min` bytes. If it is a small hole, more of them go to `more`.
    pub(super) fn take_buffer(
        &self,
        area: Area,
        min: usize,
        more: Option<&mut Vec<Buffer>>,
    ) -> Option<Buffer> {
        let pages = &mut *self.pages.lock();
        if area == Area::Survivor && pages.survivor_room < min {
            return None;
        }
        let holes = self.is_old(area) && pages.holes.bytes() > 0;
        let buffer = holes.then(|| pages.holes.take(min, SWEEP_LIMIT)).flatten();
        let buffer = buffer.or_else(|| self.cut(pages, area, min));
        let buffer = buffer.or_else(|| holes.then(|| pages.holes.take(min, usize::MAX - 1))?)?;
        self.count(area, &buffer);
        if holes {
            let mut total = buffer.len();
            if let Some(more) = more {
                while total < BUFFER
                    && let Some(hole) = pages.holes.take(min, 0)
                {
                    self.count(area, &hole);
                    total += hole.len();
                    more.push(hole);
                }
            }
            self.hole_bytes.store(pages.holes.bytes(), Relaxed);
        }
        Some(buffer)
    }

    fn cut(&self, pages: &mut Pages, area: Area, min: usize) -> Option<Buffer> {
        let node = pages.reserve.topology.node();
        if pages.open[node][area as usize].len() < min {
            let run = self.take_run(pages, PAGE, node)?;
            self.enlist(pages, &run, self.is_old(area));
            pages.open[node][area as usize] = run;
        }
        let open = &mut pages.open[node][area as usize];
        // A whole number of the requested objects leaves no waste if more of them follow.
        let mut len = if min > BUFFER / 8 { min } else { BUFFER }.min(open.len());
        if area == Area::Survivor {
            len = len.min(pages.survivor_room);
            pages.survivor_room -= len;
        }
        open.start += len;
        Some(open.start - len..open.start)
    }

    fn count(&self, area: Area, buffer: &Buffer) {
        let page = Page::of(Object::at(buffer.start));
        self.set_used(page, page.used() + buffer.len());
        if area == Area::Eden {
            self.count_allocation(buffer.len());
        }
    }

    /// Takes back the unused end of a buffer, if nothing was cut after it.
    pub(super) fn give_back(&self, area: Area, rest: Buffer) {
        if rest.is_empty() {
            return;
        }
        let pages = &mut *self.pages.lock();
        let page = Page::of(Object::at(rest.start));
        let open = &mut pages.open[page.node][area as usize];
        if open.start == rest.end && open.end == page.start() + PAGE {
            open.start = rest.start;
            self.set_used(page, page.used() - rest.len());
            if area == Area::Survivor {
                pages.survivor_room += rest.len();
            }
        }
    }

    fn take_run(&self, pages: &mut Pages, bytes: usize, node: usize) -> Option<Buffer> {
        if self.would_exceed(bytes) {
            return None;
        }
        let run = pages.reserve.take(bytes, node, self.limit)?;
        self.committed.store(pages.reserve.committed(), Relaxed);
        Some(run)
    }

    fn enlist(&self, pages: &mut Pages, run: &Buffer, old: bool) -> &'static Page {
        let page = Page::of(Object::at(run.start));
        page.run.store(run.len() / PAGE, Relaxed);
        page.set(Flag::InUse);
        page.marks().touch();
        self.page_bytes.fetch_add(run.len(), Relaxed);
        if old {
            self.enlist_old(pages, page);
        } else {
            pages.young.push(page);
        }
        page
    }

    fn enlist_old(&self, pages: &mut Pages, page: &'static Page) {
        if !page.is_old() {
            self.old_bytes.fetch_add(page.size(), Relaxed);
            self.old_used.fetch_add(page.used(), Relaxed);
        }
        page.make_old(pages.mark_epoch);
        pages.old.push(page);
    }

    /// Room for an object in a run of its own.
    pub(crate) fn allocate_large(&self, area: Area, layout: Layout) -> Option<Object> {
        // The views of a page are only a whole number of pages apart.
        if self.multi_mapped && layout.align > PAGE {
            return None;
        }
        let pages = &mut *self.pages.lock();
        let node = pages.reserve.topology.node();
        let taken = self.take_run(pages, layout.padded_size().next_multiple_of(PAGE), node)?;
        let (object, end) = layout.place(taken.start);
        // A header must be in the first page of its run, however the value is aligned.
        let run = object.address() / PAGE * PAGE..end.next_multiple_of(PAGE);
        pages.reserve.give_back(taken.start..run.start, true);
        pages.reserve.give_back(run.end..taken.end, true);
        self.enlist(pages, &run, self.is_old(area)).set(Flag::Large);
        self.count(Area::Eden, &(run.start..end));
        Some(object)
    }

    /// Takes the young pages for a collection, which may fill `survivor_room` bytes of new ones.
    /// No thread may have a buffer in them.
    pub(crate) fn take_young(&self, survivor_room: usize) -> Vec<&'static Page> {
        let pages = &mut *self.pages.lock();
        for open in &mut pages.open {
            (open[Area::Eden as usize], open[Area::Survivor as usize]) = (0..0, 0..0);
        }
        pages.survivor_room = survivor_room / 8 * 8;
        self.allocated_before_eden.store(self.allocated(), Relaxed);
        mem::take(&mut pages.young)
    }

    /// Takes the old pages for a collection. No thread may have a buffer in them.
    pub(crate) fn take_old(&self, mark_epoch: u64) -> Vec<&'static Page> {
        let pages = &mut *self.pages.lock();
        for open in &mut pages.open {
            open[Area::Old as usize] = 0..0;
            if !self.generational {
                open[Area::Eden as usize] = 0..0;
            }
        }
        pages.holes.abandon();
        self.hole_bytes.store(0, Relaxed);
        pages.mark_epoch = mark_epoch;
        mem::take(&mut pages.old)
    }

    /// Returns a page that a collection took, as an old one with `used` bytes in it.
    pub fn keep(&self, page: &'static Page, used: usize) {
        let pages = &mut *self.pages.lock();
        self.set_used(page, used);
        self.enlist_old(pages, page);
    }

    /// `keep`, and lets allocation use what lies between the page's marked objects.
    ///
    /// # Safety
    /// The page is small, its other objects are dead and buried, and no object moves before the
    /// next marking starts.
    pub unsafe fn recycle(&self, page: &'static Page) {
        self.keep(page, page.live());
        let pages = &mut *self.pages.lock();
        // SAFETY: the caller's promise, and `take_old` abandons the holes.
        unsafe { pages.holes.add_page(page) };
        self.hole_bytes.store(pages.holes.bytes(), Relaxed);
    }

    /// Frees a page that a collection took.
    ///
    /// # Safety
    /// Its objects have moved or been buried, and its marks are clear.
    pub unsafe fn free(&self, page: &'static Page) {
        let run = page.start()..page.start() + page.size();
        if self.poisons {
            // SAFETY: nothing uses the page, and no more than its size was handed out.
            unsafe {
                ptr::with_exposed_provenance_mut::<u8>(run.start).write_bytes(POISON, page.used())
            };
        }
        if page.is(Flag::Burials) {
            page.burials().clear_all();
        }
        let pages = &mut *self.pages.lock();
        self.set_used(page, 0);
        self.page_bytes.fetch_sub(run.len(), Relaxed);
        if page.is_old() {
            self.old_bytes.fetch_sub(run.len(), Relaxed);
        }
        page.reset();
        pages.reserve.give_back(run, true);
    }

    /// Every page in use, whoever has taken it.
    pub fn pages_in_use(&self) -> Vec<&'static Page> {
        let pages = self.pages.lock();
        let in_use = pages.reserve.pages().filter(|page| page.is(Flag::InUse));
        in_use.map(|page| Page::of(Object::at(page.start()))).collect()
    }

    /// Touches some free pages, so that allocation meets no fault. Returns whether it found any.
    pub fn warm_up(&self) -> bool {
        let mut pages = self.pages.lock();
        if pages.reserve.committed() + HUGE_PAGE > self.limit {
            return false;
        }
        let node = pages.reserve.topology.node();
        let Some(run) = pages.reserve.take_to_warm(node) else { return false };
        drop(pages);
        // SAFETY: the run is out of the reserve, so nothing else uses it.
        unsafe { os::touch(run.clone()) };
        run.clone().step_by(PAGE).for_each(|start| Page::of(Object::at(start)).marks().touch());
        self.put_back(run, true);
        true
    }

    /// Gives the system free pages until at most `keep` bytes of them are warm.
    pub fn trim(&self, keep: usize) {
        loop {
            let mut pages = self.pages.lock();
            let excess = pages.reserve.warm().saturating_sub(keep) / PAGE * PAGE;
            let run = (excess > 0).then(|| pages.reserve.take_to_cool(excess.min(16 * HUGE_PAGE)));
            let Some(Some(run)) = run else { return };
            drop(pages);
            // SAFETY: the run is out of the reserve.
            unsafe { reserve::decommit(run.clone(), self.multi_mapped) };
            self.put_back(run, false);
        }
    }

    fn put_back(&self, run: Buffer, warm: bool) {
        let reserve = &mut self.pages.lock().reserve;
        reserve.give_back(run, warm);
        self.committed.store(reserve.committed(), Relaxed);
    }
}
