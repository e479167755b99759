//! Old regions that wait to be evacuated in pauses, each with the slots that lead into it.
//!
//! Their pages keep their marks, and every marked object is evacuated. So nothing old dies while
//! regions wait, and a filed slot can only have moved with its owner.

use super::mark::Marked;
use super::scavenge::Scavenger;
use super::sweep::Sweep;
use super::walk::{Site, Walker};
use crate::engine::{Cycle, Worker, each};
use chromagc_core::internal::*;
use std::collections::{BTreeMap, HashMap};
use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// A region that is fuller than this is not worth evacuating.
const MAX_LIVE_PERCENT: usize = 85;
/// Promoted objects in one piece of the rebuilding.
const REBUILD_STEP: usize = 2048;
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
    pub fn select(marked: &Marked, size: usize, tolerated: usize) -> Arc<Self> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for &page in marked.pages.iter().filter(|page| page.live() > 0 && page.is_movable()) {
            groups.entry(page.start() / size).or_default().push(page);
        }
        let region = |pages: Vec<&'static Page>| Region {
            live: pages.iter().map(|page| page.live()).sum(),
            pages,
            remembered: Mutex::default(),
        };
        let percent = |region: &Region| region.live * 100 / (region.pages.len() * PAGE);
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
            page.set_index(number);
            page.set(Flag::Candidate);
            by_page.insert(page.start(), number);
        }
        Arc::new(Self { all, by_page, taken: AtomicUsize::new(0) })
    }

    /// Those that have not been taken yet.
    pub fn waiting(&self) -> &[Region] {
        &self.all[self.taken.load(Relaxed)..]
    }

    #[inline]
    fn file(&self, word: Word, add: impl FnOnce(&mut Batch)) {
        if word.is_null() || word.has(YOUNG) || !Page::of(word.object()).is(Flag::Candidate) {
            return;
        }
        let (taken, mut batches) =
            (self.taken.load(Relaxed), self.all[Page::of(word.object()).index()].remembered.lock());
        match batches.last_mut().filter(|(when, batch)| *when == taken && batch.len() < BATCH) {
            Some((_, batch)) => add(batch),
            None => add(&mut batches.push_mut((taken, Batch::default())).1),
        }
    }

    /// Files a slot that is old and under no lock, if `word` leads into a waiting region.
    pub(super) fn file_slot(&self, word: Word, slot: Slot) {
        self.file(word, |batch| batch.slots.push(slot));
    }

    pub(super) fn file_lock(&self, word: Word, lock: Part) {
        self.file(word, |batch| {
            if batch.parts.last().is_none_or(|last| last.address != lock.address) {
                batch.parts.push(lock);
            }
        });
    }

    fn file_objects(&self, objects: impl Iterator<Item = Object>, worker: &Worker) {
        let mut walker = Walker::default();
        for object in objects.filter(|_| !self.all.is_empty()) {
            let home = Page::of(object);
            let file = |slot: OpenSlot, site| {
                let word = slot.load();
                // A page is evacuated as a whole, which updates the slots that stay inside it.
                if word.object().address() / PAGE != home.start() / PAGE {
                    match site {
                        Site::Lock(lock) => self.file_lock(word, lock),
                        Site::Plain | Site::Reference => self.file_slot(word, slot.slot),
                    }
                }
            };
            // SAFETY: the object is live and old, and nothing old moves before this job has ended.
            unsafe { walker.walk(object, worker.core.phase().epoch, file) };
        }
    }

    /// Sweeps, and files the slots of every live old object: the marked ones, and those `promoted`
    /// while they were marked. Stores and young cycles file the rest.
    pub async fn rebuild(
        self: &Arc<Self>,
        marked: &Marked,
        promoted: Vec<Object>,
        cycle: &mut Cycle<'_>,
    ) {
        let this = self.clone();
        let sweep = move |page: &'static Page, worker: &mut Worker| {
            this.file_objects(page.marked(), worker);
            if !page.is(Flag::Candidate) {
                Sweep::keep(page, worker);
            }
        };
        marked.sweep(cycle, sweep).await;
        let (this, pieces) = (self.clone(), (0..promoted.len()).step_by(REBUILD_STEP).collect());
        let file = move |&first: &usize, worker: &mut Worker| {
            this.file_objects(promoted[first..].iter().take(REBUILD_STEP).copied(), worker);
        };
        cycle.run(each(pieces, file)).await;
    }

    /// In a pause: takes the next `count` regions. Returns their numbers and their pages.
    pub fn take(&self, count: usize) -> (Range<usize>, Vec<&'static Page>) {
        let first = self.taken.fetch_add(count, Relaxed);
        let pages: Vec<_> =
            self.all[first..first + count].iter().flat_map(|region| region.pages.clone()).collect();
        pages.iter().for_each(|page| page.unset(Flag::Candidate));
        (first..first + count, pages)
    }

    /// Gives the scavenger that has condemned the `taken` regions their objects, and the slots
    /// that lead to them.
    pub async fn hand_over(
        &self,
        taken: Range<usize>,
        scavenger: &Scavenger,
        cycle: &mut Cycle<'_>,
    ) {
        let regions = &self.all[taken.clone()];
        for (when, mut batch) in
            regions.iter().flat_map(|region| mem::take(&mut *region.remembered.lock()))
        {
            let is_in_place = |address: usize| {
                self.by_page
                    .get(&(address / PAGE * PAGE))
                    .is_none_or(|owner| !(when..taken.end).contains(owner))
            };
            batch.slots.retain(|slot| is_in_place(slot.address()));
            batch.parts.retain(|lock| is_in_place(lock.address));
            scavenger.remember(batch);
        }
        let evacuate = |page: &&Page, worker: &mut Worker| {
            let objects: Vec<_> = page.marked().collect();
            let how = Evacuation { tenuring_threshold: 0, ..worker.core.phase().evacuation };
            // From here on a mark means that the object has stayed.
            page.marks().clear_all();
            // SAFETY: the page is condemned, and nothing old has died since it was marked.
            let evacuate =
                |object| unsafe { worker.core.evacuate(object, how, worker.work, worker.alone) }.object;
            let slots = objects.into_iter().map(evacuate).map(Slot::all_of).collect();
            worker.core.gray.push(Batch { slots, parts: Vec::new() });
        };
        cycle
            .run(each(regions.iter().flat_map(|region| region.pages.clone()).collect(), evacuate))
            .await;
    }

    /// In a pause: returns the regions that still wait to the old generation.
    pub fn abandon(&self, world: &mut World) {
        for page in self.take(self.waiting().len()).1 {
            page.marks().clear_all();
            world.core.space.keep(page, page.live());
        }
        world.change_phase(|phase| phase.tracks_candidates = false);
    }
}
