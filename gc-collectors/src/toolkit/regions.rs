//! Old regions that wait to be evacuated in pauses, each with the slots that lead into it.
//!
//! Their pages keep their marks, and every marked object is evacuated. So nothing old dies while
//! regions wait, and a filed slot can only have moved with its owner.

use super::scavenge::{Filer, Occasion, Tracking};
use super::sweep::Marked;
use super::young::YoungCycle;
use crate::engine::{Cycle, Worker, each};
use chromagc_core::internal::*;
use std::collections::{BTreeMap, HashMap};
use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// A region that is fuller than this is not worth evacuating.
const MAX_LIVE_PERCENT: usize = 85;
/// Promoted objects in one piece of the rebuilding.
const REBUILD_STEP: usize = 2048;
/// Filing the slots of a small object takes about this long.
const FILING: Duration = Duration::from_nanos(15);
/// Entries in one batch of a remembered set.
const BATCH: usize = 512;

pub(crate) struct Region {
    pages: Vec<&'static Page>,
    pub live: usize,
    /// Each batch has the number of regions that had been taken when it was filed.
    remembered: Mutex<Vec<(usize, Batch)>>,
}

impl Region {
    pub fn garbage(&self) -> usize {
        self.pages.len() * PAGE - self.live
    }

    /// How many slots and locks have been filed.
    pub fn remembered(&self) -> usize {
        self.remembered.lock().iter().map(|(_, batch)| batch.len()).sum()
    }
}

pub(crate) struct Regions {
    /// Emptiest first. A candidate page's index is its region's place here.
    all: Vec<Region>,
    /// The same place by the page's address, for pages that have been evacuated.
    by_page: HashMap<usize, usize>,
    /// How many have been taken for evacuation.
    taken: AtomicUsize,
}

impl Regions {
    /// Chooses among the marked pages, in aligned groups of `size` bytes. The fullest regions are
    /// left out while their garbage adds up to less than `tolerated` bytes.
    ///
    /// # Safety
    /// The result is used only with cycles of this heap, and `marked` is swept by its `rebuild`.
    pub unsafe fn select(marked: &Marked, size: usize, tolerated: usize) -> Arc<Self> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        // SAFETY: only cycles of the heap use the regions.
        let pages = unsafe { marked.pages() };
        for &page in pages.iter().filter(|page| page.live() > 0 && page.is_movable()) {
            groups.entry(page.start() / size).or_default().push(page);
        }
        let region = |pages: Vec<&'static Page>| Region {
            live: pages.iter().map(|page| page.live()).sum(),
            pages,
            remembered: Mutex::default(),
        };
        let percent = |region: &Region| region.live / region.pages.len() * 100 / PAGE;
        let mut all: Vec<_> =
            groups.into_values().map(region).filter(|it| percent(it) <= MAX_LIVE_PERCENT).collect();
        all.sort_by_key(percent);
        let mut left_out = 0;
        while let Some(fullest) = all.pop_if(|fullest| left_out + fullest.garbage() < tolerated) {
            left_out += fullest.garbage();
        }
        let mut by_page = HashMap::new();
        for (number, page) in all
            .iter()
            .enumerate()
            .flat_map(|(number, it)| it.pages.iter().map(move |page| (number, page)))
        {
            // SAFETY: the marking has taken the page, and its job has ended. The page waits from now on.
            unsafe {
                page.set_index(number);
                page.set(Flag::Candidate);
            }
            by_page.insert(page.start(), number);
        }
        Arc::new(Self { all, by_page, taken: AtomicUsize::new(0) })
    }

    /// Those that have not been taken yet.
    pub fn waiting(&self) -> &[Region] {
        &self.all[self.taken.load(Relaxed)..]
    }

    /// # Safety
    /// The word is null, or leads into this heap.
    #[inline]
    unsafe fn file(&self, word: Word, add: impl FnOnce(&mut Batch)) {
        // SAFETY: an old word is not null, so it leads into this heap.
        let page = word.is_old().then(|| unsafe { Page::at(word.address()) });
        let Some(page) = page.filter(|page| page.is(Flag::Candidate)) else { return };
        let taken = self.taken.load(Relaxed);
        let mut batches = self.all[page.index()].remembered.lock();
        if batches.last().is_none_or(|(when, batch)| *when != taken || batch.len() >= BATCH) {
            batches.push((taken, Batch::default()));
        }
        add(&mut batches.last_mut().expect("there is one with room").1);
    }

    /// # Safety
    /// The objects are live and old, and nothing old moves before the worker's job has ended.
    unsafe fn file_objects(&self, objects: impl Iterator<Item = Address>, worker: &Worker) {
        let mut walker = Walker::default();
        for object in objects.filter(|_| !self.all.is_empty()) {
            let file = |slot: OpenSlot, site| {
                let word = slot.load();
                // A page is evacuated as a whole, which updates the slots that stay inside it.
                if word.address().get() / PAGE != object.get() / PAGE {
                    // SAFETY: the slot is in a live old object, at the site that the walk gives.
                    unsafe {
                        match site {
                            Site::Lock(lock) => self.file_lock(word, lock),
                            Site::Plain | Site::Reference => self.file_slot(word, slot.slot()),
                        }
                    }
                }
            };
            // SAFETY: the object is live in this heap, and does not move meanwhile.
            unsafe { walker.walk(Object::at(object), worker.access(), file) };
            count_work(FILING);
        }
    }

    /// Sweeps, and files the slots of every live old object: the marked ones, and those `promoted`
    /// while they were marked. Stores and young cycles file the rest.
    ///
    /// # Safety
    /// The regions were selected from `marked`, and `promoted` is complete. No remembered slot is in a
    /// dead object. If any region waits, stores remember candidates, and young cycles track pointers.
    pub async unsafe fn rebuild(
        self: &Arc<Self>,
        marked: Marked,
        promoted: Vec<Address>,
        cycle: &mut Cycle<'_>,
    ) {
        let this = self.clone();
        // SAFETY: the sweep hands over pages whose dead are buried. No region is taken before this ends.
        let file_page = move |page: &'static Page, worker: &mut Worker| unsafe {
            this.file_objects(page.marked(), worker);
            if !page.is(Flag::Candidate) {
                worker.access().space.keep(page, page.live());
            }
        };
        // SAFETY: no remembered slot is in a dead object.
        unsafe { marked.sweep(cycle, file_page) }.await;
        let (this, pieces) = (self.clone(), (0..promoted.len()).step_by(REBUILD_STEP).collect());
        // SAFETY: what was promoted during a marking is live for it.
        let file = move |&first: &usize, worker: &mut Worker| unsafe {
            this.file_objects(promoted[first..].iter().take(REBUILD_STEP).copied(), worker);
        };
        cycle.run(each(pieces, file)).await;
    }

    /// Takes the next `count` regions. Returns their numbers and their pages.
    ///
    /// # Safety
    /// This is a pause, which evacuates the pages or gives them back.
    unsafe fn take(&self, count: usize) -> (Range<usize>, Vec<&'static Page>) {
        let first = self.taken.fetch_add(count, Relaxed);
        let pages: Vec<_> =
            self.all[first..first + count].iter().flat_map(|region| region.pages.clone()).collect();
        // SAFETY: the pages wait no longer.
        pages.iter().for_each(|page| unsafe { page.unset(Flag::Candidate) });
        (first..first + count, pages)
    }

    /// In a pause: begins a young cycle that also evacuates the next `count` regions.
    ///
    /// # Safety
    /// The regions have been rebuilt, no young cycle is running, and this one is finished in the pause.
    pub async unsafe fn begin_mixed(
        self: &Arc<Self>,
        count: usize,
        tenuring: Tenuring,
        pause: &mut Cycle<'_>,
    ) -> YoungCycle {
        // SAFETY: the young cycle evacuates the pages in this pause, and gets their filed slots below.
        let (taken, pages, young) = unsafe {
            let (taken, pages) = self.take(count);
            let (occasion, tracking) =
                (Occasion::OldPages(pages.clone()), Tracking::Pointers(self.clone()));
            (taken, pages, YoungCycle::begin(pause.world(), tenuring, occasion, tracking))
        };
        let regions = self.all[taken.clone()].iter();
        for (when, mut batch) in
            regions.flat_map(|region| mem::take(&mut *region.remembered.lock()))
        {
            let is_in_place = |address: usize| {
                self.by_page
                    .get(&(address / PAGE * PAGE))
                    .is_none_or(|owner| !(when..taken.end).contains(owner))
            };
            batch.items.retain(|slot| is_in_place(slot.address()));
            batch.parts.retain(|lock| is_in_place(lock.address));
            // SAFETY: nothing old has died since they were filed, and those that moved are left out.
            unsafe { young.add_roots(batch) };
        }
        let evacuate = |page: &&Page, worker: &mut Worker| {
            let objects: Vec<_> = page.marked().collect();
            let (access, alone) = (worker.access(), worker.is_alone());
            let how = access.phase().evacuation().promoting_all();
            // SAFETY: the page is condemned, and nothing old has died since it was marked. From here on
            // a mark means that the object has stayed. Each object goes to the young cycle's queue.
            unsafe {
                page.marks().clear_all();
                let moved =
                    objects.into_iter().map(|object| worker.work.evacuate(object, how, alone));
                let items = moved.map(|moved| WorkItem::object(moved.object.address())).collect();
                access.gray().push(Batch { items, parts: Vec::new() });
            }
        };
        pause.run(each(pages, evacuate)).await;
        young
    }

    /// Returns the regions that still wait to the old generation.
    ///
    /// # Safety
    /// The regions have been rebuilt, and the flip is of their heap.
    pub unsafe fn abandon(&self, world: &mut World) {
        // SAFETY: the pages have been swept, and none of them will be evacuated now.
        unsafe {
            for page in self.take(self.waiting().len()).1 {
                world.access().space.keep(page, page.live());
            }
            world.remember_candidates(false);
        }
    }
}

impl Filer for Regions {
    unsafe fn file_slot(&self, word: Word, slot: Slot) {
        // SAFETY: the word is good or null.
        unsafe { self.file(word, |batch| batch.items.push(WorkItem::slot(slot))) };
    }

    unsafe fn file_lock(&self, word: Word, lock: Part) {
        let add = |batch: &mut Batch| {
            if batch.parts.last().is_none_or(|last| last.address != lock.address) {
                batch.parts.push(lock);
            }
        };
        // SAFETY: the word is good or null.
        unsafe { self.file(word, add) };
    }
}
