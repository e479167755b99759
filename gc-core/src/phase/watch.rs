//! Objects whose death the program wants to hear of.
//!
//! Telling it runs none of its code, so the collector does that itself.

use super::charge::{Charge, malloc_size, tree_bytes};
use super::final_inbox::{FinalInbox, QueueId};
use super::inbox::Inbox;
use super::root_table::RawRoot;
use crate::base::Mutex;
use crate::memory::{Ledger, Table};
use crate::object::OpenSlot;
use rustc_hash::FxHashMap;
use std::mem;
use std::ops::Deref;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

/// Watches in one list, which is a unit of the collector's work.
const LIST: usize = 256;

/// Delivers its number when it is dropped, be that by a collection or with the heap.
struct Phantom(Weak<Inbox<usize>>, usize);

impl Drop for Phantom {
    fn drop(&mut self) {
        if let Some(inbox) = self.0.upgrade() {
            inbox.push(self.1);
        }
    }
}

enum Notice {
    Final(Weak<Inbox<RawRoot>>),
    Phantom(Phantom),
}

/// When a watch ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    /// When the program cannot reach the object. The object is given back.
    Final,
    /// When no finalizer can reach it either. The object is gone.
    Phantom,
}

/// A weak root, and whom to tell when its object has died.
pub struct Watch {
    root: RawRoot,
    notice: Notice,
}

impl Watch {
    pub fn slot(&self) -> OpenSlot<'_> {
        self.root.slot()
    }

    /// The queue of a final watch.
    pub fn queue(&self) -> Option<QueueId> {
        match &self.notice {
            Notice::Final(inbox) => Some(QueueId::of(inbox.as_ptr())),
            Notice::Phantom(_) => None,
        }
    }

    /// Whether its queue still exists.
    fn is_wanted(&self) -> bool {
        match &self.notice {
            Notice::Final(inbox) => inbox.strong_count() > 0,
            Notice::Phantom(Phantom(inbox, _)) => inbox.strong_count() > 0,
        }
    }

    /// Tells the program.
    ///
    /// # Safety
    /// The object of a final watch has been marked, with all that it leads to.
    pub unsafe fn deliver(mut self) {
        if let Notice::Final(inbox) = self.notice
            && let Some(inbox) = inbox.upgrade()
        {
            // SAFETY: a watch's root has no clone, and the object has been kept.
            unsafe { self.root.set_weak(false) };
            inbox.push(self.root);
        }
    }
}

/// A short list of watches of one heap and one strength. They count in the ledger wherever they go.
pub struct WatchList {
    watches: Vec<Watch>,
    charge: Charge,
}

impl Deref for WatchList {
    type Target = [Watch];

    fn deref(&self) -> &[Watch] {
        &self.watches
    }
}

impl WatchList {
    fn recount(&mut self) {
        let buffer = malloc_size(self.watches.capacity() * size_of::<Watch>());
        self.charge.set(size_of::<Self>() + buffer);
    }

    /// Takes the watches out. Their room counts until the list is dropped.
    pub fn drain(&mut self) -> impl Iterator<Item = Watch> {
        self.watches.drain(..)
    }
}

/// The finalization queues that have been registered with in one heap.
struct Queues {
    by_id: FxHashMap<QueueId, Weak<Inbox<RawRoot>>>,
    /// At this size, those that have been dropped are cleared out.
    purge_at: usize,
    charge: Charge,
}

impl Queues {
    fn purge(&mut self) {
        self.by_id.retain(|_, inbox| inbox.strong_count() > 0);
        self.purge_at = 2 * self.by_id.len() + 8;
        self.by_id.shrink_to(self.purge_at);
        self.charge.set(tree_bytes::<QueueId, Weak<()>>(self.purge_at));
    }
}

pub struct Watches {
    lists: [Mutex<Vec<WatchList>>; 2],
    /// The final watches that had begun when marking ended.
    sealed: Mutex<Vec<WatchList>>,
    queues: Mutex<Queues>,
    /// The heap has had a watch or a reference.
    needed: AtomicBool,
    ledger: Arc<Ledger>,
}

impl Watches {
    pub(crate) fn new(ledger: &Arc<Ledger>) -> Self {
        let charge = Charge::new(ledger, Table::References, 0);
        Self {
            lists: Default::default(),
            sealed: Mutex::default(),
            queues: Mutex::new(Queues { by_id: FxHashMap::default(), purge_at: 0, charge }),
            needed: AtomicBool::new(false),
            ledger: ledger.clone(),
        }
    }

    /// Whether a collection has anything but strong pointers to think of.
    pub fn are_needed(&self) -> bool {
        self.needed.load(Relaxed)
    }

    pub(crate) fn note_use(&self) {
        if !self.are_needed() {
            self.needed.store(true, Relaxed);
        }
    }

    /// Has the root arrive in `inbox` when the program cannot reach its object.
    ///
    /// # Safety
    /// As for [`start`](Self::start).
    pub(crate) unsafe fn start_final(&self, root: RawRoot, inbox: &FinalInbox) {
        if inbox.0.charge_to(&self.ledger) {
            let queues = &mut *self.queues.lock();
            if queues.by_id.len() >= queues.purge_at {
                queues.purge();
            }
            queues.by_id.insert(inbox.id(), Arc::downgrade(&inbox.0));
        }
        // SAFETY: it asks the same of the root as this function does.
        unsafe { self.start(root, Notice::Final(Arc::downgrade(&inbox.0))) };
    }

    /// Has `number` arrive in `inbox` when the root's object is gone.
    ///
    /// # Safety
    /// As for [`start`](Self::start).
    pub(crate) unsafe fn start_phantom(
        &self,
        root: RawRoot,
        inbox: &Arc<Inbox<usize>>,
        number: usize,
    ) {
        inbox.charge_to(&self.ledger);
        // SAFETY: it asks the same of the root as this function does.
        unsafe { self.start(root, Notice::Phantom(Phantom(Arc::downgrade(inbox), number))) };
    }

    /// # Safety
    /// An open scope of this heap has just made `root`, so it has no clone, and a running marking
    /// keeps its object anyway.
    unsafe fn start(&self, mut root: RawRoot, notice: Notice) {
        self.note_use();
        // SAFETY: the root has no clone, and from here on only the collector reads it.
        unsafe { root.set_weak(true) };
        let strength = match notice {
            Notice::Final(_) => Strength::Final,
            Notice::Phantom(_) => Strength::Phantom,
        };
        let lists = &mut *self.lists[strength as usize].lock();
        // Queues that come and go may allocate nothing, and then no collection would clear up.
        if let Some(full) = lists.last_mut().filter(|list| list.len() == LIST)
            && full.iter().filter(|watch| !watch.is_wanted()).count() >= LIST / 4
        {
            full.watches.retain(Watch::is_wanted);
        }
        self.append(lists, Watch { root, notice });
    }

    fn append(&self, lists: &mut Vec<WatchList>, watch: Watch) {
        if lists.last().is_none_or(|list| list.len() >= LIST) {
            let charge = Charge::new(&self.ledger, Table::References, 0);
            lists.push(WatchList { watches: Vec::new(), charge });
        }
        let list = lists.last_mut().expect("there is one with room");
        list.watches.push(watch);
        list.recount();
    }

    /// Leaves in `list` the watches that have ended. Those whose queues are gone are dropped, and the
    /// rest are put back.
    ///
    /// # Safety
    /// The list was [taken](Self::take) from here with this strength, and `has_ended` is true of each
    /// watch whose object has been found dead.
    pub unsafe fn sift(
        &self,
        strength: Strength,
        list: &mut WatchList,
        has_ended: impl Fn(&Watch) -> bool,
    ) {
        list.watches.retain(Watch::is_wanted);
        let living: Vec<_> = list.watches.extract_if(.., |watch| !has_ended(watch)).collect();
        list.watches.shrink_to_fit();
        list.recount();
        let lists = &mut *self.lists[strength as usize].lock();
        living.into_iter().for_each(|watch| self.append(lists, watch));
    }

    /// The finalization queues of this heap that some object may own.
    ///
    /// # Safety
    /// Nothing is popped from them: their owners may be dead, and then so is what waits in them.
    pub unsafe fn stored_queues(&self) -> Vec<FinalInbox> {
        let queues = &mut *self.queues.lock();
        if !queues.by_id.is_empty() {
            queues.purge();
        }
        let inboxes = queues.by_id.values().filter_map(Weak::upgrade);
        inboxes.filter(|inbox| inbox.stored.load(Relaxed)).map(FinalInbox).collect()
    }

    /// At the end of marking: sets the final watches aside. Returns whether there are any.
    pub(crate) fn seal(&self) -> bool {
        let mut sealed = self.sealed.lock();
        *sealed = mem::take(&mut self.lists[Strength::Final as usize].lock());
        !sealed.is_empty()
    }

    /// The watches that the marking decides on.
    ///
    /// # Safety
    /// Before the marking's dead are buried, the caller delivers, drops or puts back each of them.
    pub unsafe fn take(&self, strength: Strength) -> Vec<WatchList> {
        let lists = match strength {
            Strength::Final => &self.sealed,
            Strength::Phantom => &self.lists[strength as usize],
        };
        mem::take(&mut lists.lock())
    }

    /// For a heap that has closed: delivers every phantom, and finalizes nothing.
    pub(crate) fn end_all(&self) {
        self.lists.iter().chain([&self.sealed]).for_each(|lists| lists.lock().clear());
    }
}
