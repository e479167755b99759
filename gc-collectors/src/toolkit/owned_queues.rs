//! Finalization queues that objects of the heap own.
//!
//! What waits in a queue, or is about to arrive there, must live only if the queue does. Otherwise an
//! object that leads back to the queue's owner would keep both for ever. Not reaching a queue proves
//! nothing, as the program can move one out of the heap unseen. Finding it in a dead object does.
//!
//! 1. Before the roots are scanned, those in the queues that have ever been traced are made weak, and
//!    their objects are *withheld* from marking.
//! 2. When marking first runs out of work, the unmarked objects with destructors are searched for
//!    those queues. What was withheld for a queue that is not found is marked.
//! 3. A queue that is found waits for its owner, as an ephemeron does for its key. The program cannot
//!    pop from it or move it without reaching the owner, which marks that. A finalizer can revive it.
//! 4. When all marking is over, the weak roots are strong again, but for those whose objects are dead.

use super::mark::Marker;
use super::references::{consume, is_dead};
use crate::engine::{Cycle, Worker, each};
use chromagc_core::internal::*;
use rustc_hash::FxHashMap;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// The objects that are to be marked if one queue lives.
struct Withheld {
    objects: Vec<WorkItem>,
    has_owner: bool,
    charge: Charge,
}

impl Withheld {
    fn new(heap: &HeapState) -> Self {
        let charge = Charge::new(&heap.space.ledger, Table::References, 0);
        Self { objects: Vec::new(), has_owner: false, charge }
    }

    fn add(&mut self, object: Address) {
        self.objects.push(WorkItem::object(object));
        self.charge.set(self.objects.capacity() * size_of::<WorkItem>());
    }
}

#[derive(Default)]
struct State {
    suspended: Vec<FinalInbox>,
    /// The queues that are not yet known to live.
    undecided: FxHashMap<QueueId, Withheld>,
    /// The queues in each unmarked object, by its canonical address.
    owners: FxHashMap<Address, Vec<QueueId>>,
}

/// What one marking knows of them.
#[derive(Default)]
pub(super) struct OwnedQueues {
    state: Mutex<State>,
    /// Spares the marker the lock. It is set in a job, so never while the marker runs.
    has_owners: AtomicBool,
}

/// Step 1.
///
/// # Safety
/// The marker is of the cycle's heap, and has not run yet. The other steps follow.
pub(super) async unsafe fn suspend(marker: &Arc<Marker>, cycle: &mut Cycle<'_>) {
    // SAFETY: this module only suspends and resumes them.
    let (inboxes, marker) = (unsafe { cycle.core().heap.watches.stored_queues() }, marker.clone());
    let suspend = consume(inboxes, move |inbox, worker| {
        let access = worker.access();
        let mut withheld = Withheld::new(&access);
        // SAFETY: the roots have not been scanned, and the other steps follow. The word is a root's,
        // and marking follows it: a young one is promoted before an old marking traces.
        unsafe {
            let withhold =
                |slot: OpenSlot| withheld.add(worker.work.heal(slot.load()).object().address());
            inbox.suspend(access.number, withhold);
        }
        let state = &mut *marker.queues.state.lock();
        state.undecided.insert(inbox.id(), withheld);
        state.suspended.push(inbox);
    });
    cycle.run(suspend).await;
}

/// Step 2. It returns when the marker has run out of work again.
///
/// # Safety
/// The marker is of the cycle's heap, and its marking has not ended.
pub(super) async unsafe fn find_owners(marker: &Arc<Marker>, cycle: &mut Cycle<'_>) {
    if marker.queues.state.lock().undecided.is_empty() {
        return;
    }
    let subject = cycle.with_access(|heap| heap.phase().subject());
    let may_have_dead = |page: &&Page| subject.sweeps(page) && page.is(Flag::Burials);
    let pages = marker.pages.iter().copied().filter(may_have_dead).collect();
    let this = marker.clone();
    // SAFETY: this marking sweeps the pages, and the marker does not run meanwhile.
    cycle.run(each(pages, move |page, worker| unsafe { this.queues.search(page, worker) })).await;
    let unowned: Vec<_> =
        marker.queues.state.lock().undecided.extract_if(|_, it| !it.has_owner).collect();
    let release = consume(unowned, |(_, withheld), worker| {
        // SAFETY: marking follows the objects, which are not buried, and the marker runs next.
        unsafe { worker.access().to_mark() }
            .push(Batch { items: withheld.objects, parts: Vec::new() });
    });
    cycle.run(release).await;
    cycle.run(marker.clone()).await;
}

/// Step 4.
///
/// # Safety
/// The marker is of the cycle's heap. All of its marking is over, and nothing has been buried.
pub(super) async unsafe fn resume(marker: &Marker, cycle: &mut Cycle<'_>) {
    let State { suspended, .. } = mem::take(&mut *marker.queues.state.lock());
    let resume = consume(suspended, |inbox, worker| {
        let access = worker.access();
        // SAFETY: marking is over, and the slots are roots of this heap.
        unsafe { inbox.resume(access.number, |slot| is_dead(slot, access.phase())) };
    });
    cycle.run(resume).await;
}

impl OwnedQueues {
    /// Notes the queues that the page's unmarked objects own.
    ///
    /// # Safety
    /// The page is one of the running marking's, and the marker does not run meanwhile. So an object
    /// that the program marks from now on is yet to be passed to [`wake`](Self::wake).
    unsafe fn search(&self, page: &Page, worker: &Worker) {
        let mut walker = Walker::default();
        for owner in page.unmarked_burials() {
            // SAFETY: the object is of this heap, and is present until it is buried. Its pointers,
            // which may be stale, are not followed.
            let list = || _ = unsafe { walker.walk(Object::at(owner), worker.access(), |_, _| {}) };
            for queue in QueueId::traced_by(list) {
                let state = &mut *self.state.lock();
                let Some(withheld) = state.undecided.get_mut(&queue) else { continue };
                withheld.has_owner = true;
                state.owners.entry(page.canonical(owner)).or_default().push(queue);
                self.has_owners.store(true, Relaxed);
                // SAFETY: a queue waits for an object of the page.
                unsafe { page.set(Flag::Keys) };
            }
        }
    }

    /// Step 3: gives back what was withheld for the queues of `owner`, which has been marked.
    ///
    /// # Safety
    /// The running marking visits the items.
    #[cold]
    pub(super) unsafe fn wake(&self, owner: Object, items: &mut Vec<WorkItem>) {
        if self.has_owners.load(Relaxed) {
            let State { undecided, owners, .. } = &mut *self.state.lock();
            let queues = owners.remove(&Page::of(owner).canonical(owner.address()));
            let woken = queues.iter().flatten().filter_map(|queue| undecided.remove(queue));
            items.extend(woken.flat_map(|withheld| withheld.objects));
        }
    }

    /// The objects of these final watches that are to be marked now. The others are withheld, since
    /// the owners of their queues are unmarked.
    pub(super) fn admit(&self, ended: &[Watch]) -> Vec<WorkItem> {
        let undecided = &mut self.state.lock().undecided;
        let mut admitted = Vec::new();
        for watch in ended {
            let object = watch.slot().load().address();
            match watch.queue().and_then(|queue| undecided.get_mut(&queue)) {
                Some(withheld) => withheld.add(object),
                None => admitted.push(WorkItem::object(object)),
            }
        }
        admitted
    }
}
