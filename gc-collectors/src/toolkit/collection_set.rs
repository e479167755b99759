//! Emptying sparse pages while the program runs, with each object's new address in its old header:
//! [`CollectionSet`], [`Evacuating`], [`Updating`].
//!
//! It needs no table. In return a page is free only when no word leads into it any more, which takes a pass over the heap.

use super::sweep::{Found, Marked, end_collection};
use super::update::Updater;
use super::verify;
use crate::engine::{Breakpoint, Cycle, Job, Worker, each};
use crate::policy::{Candidate, worth_evacuating};
use chromagc_core::internal::{Flag, Graveyard, Object, PAGE, Page, World};
use std::sync::Arc;

/// The marked pages that are worth emptying.
pub(crate) struct CollectionSet {
    pages: Vec<&'static Page>,
    /// More would be, were there room for the copies.
    pub is_cramped: bool,
}

/// A collection set that has been condemned, and the pages that have come into use since its marking began.
pub(crate) struct Condemned {
    set: CollectionSet,
    fresh: Vec<&'static Page>,
}

/// All that a collection holds until it ends.
struct Taken {
    /// Those with marked objects, the condemned ones among them.
    occupied: Vec<&'static Page>,
    fresh: Vec<&'static Page>,
    ended: Ended,
}

/// What a collection has come to.
pub(crate) struct Ended {
    pub found: Found,
    /// Some objects were worth moving, and there was no room for their copies.
    pub is_cramped: bool,
}

/// A collection whose dead are buried, and whose objects are being moved.
pub(crate) struct Evacuating(Taken, Arc<dyn Job>);

/// One whose objects all have their places.
pub(crate) struct Updating(Taken, Arc<dyn Job>);

impl CollectionSet {
    /// # Safety
    /// The result is used only in a flip of the marking's heap.
    pub unsafe fn choose(marked: &mut Marked, cycle: &Cycle<'_>) -> Self {
        marked.sort_by_live(1);
        // SAFETY: only cycles of the heap use the set.
        let all = unsafe { marked.pages() }.iter().copied();
        let emptied: usize = all.clone().filter(|page| page.live() == 0).map(Page::size).sum();
        let room = cycle.ledger().balance().whole_room() + emptied;
        let mut pages: Vec<_> = all.filter(|page| page.live() > 0 && page.is_movable()).collect();
        // One that has shed its tail would look fuller than it is among the others.
        let describe = |page: &&Page| Candidate { size: PAGE, live: page.live(), table: 0 };
        let [fitting, worthwhile] = [room, usize::MAX].map(|room| {
            worth_evacuating(pages.iter().map(describe), cycle.cause, marked.found.kept, room)
        });
        pages.truncate(fitting);
        Self { pages, is_cramped: fitting < worthwhile }
    }

    pub fn is_empty(&self) -> bool {
        self.pages.is_empty()
    }

    /// Makes every word stale. From now on a load moves its object out of the set.
    ///
    /// # Safety
    /// The heap heals, and has one generation and one view. The set's marking has healed every word and still has its
    /// pages, and the result is taken through all of its steps by cycles of this heap.
    pub unsafe fn condemn(self, world: &mut World) -> Condemned {
        // SAFETY: the following steps evacuate the pages, and keep all until the updating has ended.
        unsafe {
            self.pages.iter().for_each(|page| page.set(Flag::Condemned));
            Condemned { fresh: world.begin_old_evacuation(), set: self }
        }
    }
}

impl Condemned {
    /// Buries the dead, and frees the pages that have nothing else, which makes room for the copies.
    ///
    /// # Safety
    /// The set was chosen from `marked`.
    pub async unsafe fn clean_up(self, marked: Marked, cycle: &mut Cycle<'_>) -> Evacuating {
        cycle.stage("Concurrent Cleanup");
        cycle.breakpoint(Breakpoint::RelocateStarted).await;
        // SAFETY: only cycles of the heap use the pages.
        let occupied =
            unsafe { marked.pages() }.iter().copied().filter(|page| page.live() > 0).collect();
        let ended = Ended { found: marked.found, is_cramped: self.set.is_cramped };
        let taken = Taken { occupied, fresh: self.fresh, ended };
        // SAFETY: with one generation no slot is remembered. `Updating::try_finish` returns the occupied pages.
        unsafe { marked.sweep_pages(cycle, |_, _| {}) }.await;
        let evacuate = |page: &&Page, worker: &mut Worker| {
            let (how, alone) = (worker.access().phase().evacuation(), worker.is_alone());
            for object in page.marked_and_fetched() {
                // SAFETY: the page is condemned, a marked object is not buried, and the updating visits each.
                unsafe { worker.work.evacuate(object, how, alone) };
            }
        };
        Evacuating(taken, each(self.set.pages, evacuate))
    }
}

impl Evacuating {
    /// Moves the objects that the program has not. It gives itself back as [`Cycle::try_run`] returns false.
    pub async fn try_finish(self, cycle: &mut Cycle<'_>) -> Result<Updating, Self> {
        cycle.stage("Concurrent Evacuation");
        if !cycle.try_run(self.1.clone()).await {
            return Err(self);
        }
        // SAFETY: the job has ended. A root in a later block has a good word, and no block is freed meanwhile.
        let job =
            unsafe { Updater::new(self.0.occupied.clone(), cycle.core().heap.roots.block_count()) };
        Ok(Updating(self.0, job))
    }
}

impl Updating {
    /// Heals every word, and frees the collection set. It gives itself back as [`Cycle::try_run`] returns false.
    pub async fn try_finish(self, cycle: &mut Cycle<'_>) -> Result<Ended, Self> {
        cycle.stage("Concurrent Update References");
        cycle.breakpoint(Breakpoint::UpdateStarted).await;
        loop {
            if !cycle.try_run(self.1.clone()).await {
                return Err(self);
            }
            cycle.grace().await;
            // SAFETY: the job ran out of work before that grace.
            if cycle.with_access(|heap| unsafe { heap.try_end_updating() }) {
                break;
            }
        }
        cycle.stage("Concurrent Cleanup");
        let Taken { occupied, fresh, mut ended } = self.0;
        ended.is_cramped |= occupied.iter().any(|page| page.is(Flag::Stayers) && page.is_movable());
        // SAFETY: no reachable word is stale, so nothing goes by the marks or the old headers. This collection took
        // the pages, and has finished with the roots.
        unsafe {
            cycle.run(each(occupied, |&page, worker| release(page, worker))).await;
            cycle.run(each(fresh, |&page, worker| worker.access().space.put_back(page))).await;
            end_collection(cycle).await;
        }
        verify::after_collection(cycle).await;
        Ok(ended)
    }
}

/// Frees a page that has been emptied, and returns any other to the space.
///
/// # Safety
/// The page is one of a collection whose updating has ended, and its dead have been buried.
unsafe fn release(page: &'static Page, worker: &Worker) {
    let space = &worker.access().heap().space;
    // SAFETY: each marked object is present, unless its header says where it has gone. The marks are left on just those
    // that are present, and burying the others only clears their bits.
    unsafe {
        if !page.is(Flag::Condemned) {
            return space.keep(page, page.live());
        }
        let marked = page.marked().take_while(|_| page.is(Flag::Stayers));
        let stayers: Vec<_> = marked
            .filter(|it| it.header().forwarded().is_none())
            .map(|it| Object::at(it))
            .collect();
        page.marks().clear_all();
        if stayers.is_empty() {
            return space.free(page);
        }
        for object in &stayers {
            page.marks().set(object.address(), false);
            object.forget_stay();
        }
        Graveyard::default().bury_unmarked(page);
        page.unset(Flag::Stayers);
        page.unset(Flag::Condemned);
        space.keep(page, stayers.iter().map(|object| object.layout().size()).sum());
    }
}
