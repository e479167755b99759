//! The destructors of dead objects, from burial until they have run.

use super::delivery::{Delivery, Recipient};
use crate::base::{Instant, has_passed};
use crate::memory::{Grave, Graveyard, Ledger};
use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, ThreadId};
use std::time::Duration;

/// The ledger hears of freed memory in steps of this size, so that a wait for it ends in time.
const RELEASE_STEP: usize = 16 << 10;

/// Empties graves, and counts what that frees.
struct Emptier {
    ledger: Arc<Ledger>,
    /// It changes with each destructor. Threads may overwrite each other's steps, so it counts nothing.
    progress: AtomicU64,
    /// The thread of a local heap.
    owner: Option<ThreadId>,
}

impl Recipient for Emptier {
    type Item = Grave;
    const THREAD: &'static str = "chromagc-drop";
    const IN_ORDER: bool = false;

    fn receive(&self, mut grave: Grave, deadline: Option<Instant>) -> Option<Grave> {
        let mut freed = 0;
        assert!(self.owner.is_none_or(|owner| owner == thread::current().id()));
        // SAFETY: the objects are `Send`, or this is their own thread.
        while unsafe { grave.drop_next() } {
            grave.look_ahead();
            freed += grave.owned_each;
            // An atomic addition would wait for each cache miss of the destructor before it.
            self.progress.store(self.progress.load(Relaxed).wrapping_add(1), Relaxed);
            let is_late = has_passed(deadline);
            if freed >= RELEASE_STEP || is_late {
                self.ledger.owned.release(mem::take(&mut freed));
            }
            if is_late {
                return Some(grave);
            }
        }
        let size = grave.size();
        drop(grave);
        self.ledger.owned.release(freed + size);
        None
    }
}

#[derive(Clone)]
pub struct Destructors(Arc<Delivery<Emptier>>);

impl Destructors {
    /// # Safety
    /// For a local heap, `local` is set, and this is its thread.
    pub(super) unsafe fn new(
        heap: u64,
        may_start_thread: bool,
        local: bool,
        ledger: Arc<Ledger>,
    ) -> Self {
        let emptier =
            Emptier { ledger, progress: 0.into(), owner: local.then(|| thread::current().id()) };
        Self(Delivery::new(emptier, heap, may_start_thread))
    }

    /// A number that changes as destructors run.
    pub fn progress(&self) -> u64 {
        self.0.recipient.progress.load(Relaxed)
    }

    /// Whether this thread is in a destructor or a listener of the heap, so that it must not wait
    /// for the others.
    pub fn is_calling(&self) -> bool {
        self.0.is_calling()
    }

    /// Queues the dead of a collection, and takes over `owned` bytes of the count for them. It may
    /// be called in a flip, so it calls no thread: `Core::dispatch` does that later.
    ///
    /// # Safety
    /// The dead are of this heap.
    pub unsafe fn submit(&self, dead: Graveyard, owned: usize) {
        let graves = dead.close(owned);
        self.0.recipient.ledger.owned.bury(owned, graves.iter().map(Grave::backlog).sum());
        graves.into_iter().for_each(|grave| self.0.push(grave));
    }

    /// Runs the destructors of an inner frame's dead at once.
    ///
    /// # Safety
    /// The dead are of this heap. If that is a local one, this is its thread.
    pub(super) unsafe fn run_here(&self, dead: Graveyard) {
        // SAFETY: the objects are `Send`, or this is their own thread.
        unsafe { dead.drop_all() };
    }

    /// See [`Delivery::needs_program`].
    pub(crate) fn need_program(&self) -> bool {
        self.0.needs_program()
    }

    /// Does a share of the work that waits for the program. Returns whether some is left.
    pub(crate) fn run_some(&self) -> bool {
        // A share that follows the queue's length keeps up with any rate of death.
        self.0.attend(|graves| graves / 4 + 4, None)
    }

    /// From a program thread: runs destructors for about `limit`, or waits that long for another thread to.
    pub fn help_or_wait(&self, limit: Duration) {
        self.0.help_or_wait(limit, Some(Instant::now() + limit));
    }

    /// Waits for every destructor that is queued now. Returns false at the deadline.
    pub fn finish(&self, deadline: Option<Instant>) -> bool {
        self.0.finish(deadline)
    }

    pub(crate) fn close(&self) {
        self.0.close();
    }
}
