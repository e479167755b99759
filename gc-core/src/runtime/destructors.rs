//! The destructors of dead objects, from burial until they have run.

use super::delivery::{Delivery, Recipient};
use crate::base::has_passed;
use crate::memory::{Grave, Graveyard, Ledger};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

/// Empties graves, and counts what that frees.
struct Emptier {
    ledger: Arc<Ledger>,
    backlog: AtomicUsize,
    finished: AtomicU64,
}

impl Recipient for Emptier {
    type Item = Grave;
    const THREAD: &'static str = "chromagc-drop";
    const IN_ORDER: bool = false;

    fn receive(&self, mut grave: Grave, deadline: Option<Instant>) -> Option<Grave> {
        // SAFETY: the maker of `Destructors` sees that a local heap's run only on its thread.
        while unsafe { grave.drop_next() } {
            self.finished.fetch_add(1, Relaxed);
            if has_passed(deadline) {
                return Some(grave);
            }
        }
        self.ledger.owned.adjust_dead(-grave.bytes.cast_signed());
        self.backlog.fetch_sub(grave.bytes, Relaxed);
        None
    }
}

pub struct Destructors(Arc<Delivery<Emptier>>);

impl Destructors {
    /// # Safety
    /// For a local heap, no thread may be started, and only the heap's own thread calls the methods
    /// that run destructors: `run_some`, `help_or_wait`, `finish` and `close`.
    pub(super) unsafe fn new(heap: u64, may_start_thread: bool, ledger: Arc<Ledger>) -> Self {
        let emptier = Emptier { ledger, backlog: 0.into(), finished: 0.into() };
        Self(Delivery::new(emptier, heap, may_start_thread))
    }

    /// The bytes that are waiting for destructors.
    pub fn backlog(&self) -> usize {
        self.0.recipient.backlog.load(Relaxed)
    }

    /// How many destructors have run.
    pub fn finished(&self) -> u64 {
        self.0.recipient.finished.load(Relaxed)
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
        let (graves, emptier) = (dead.close(owned), &self.0.recipient);
        let bytes: usize = graves.iter().map(|grave| grave.bytes).sum();
        emptier.ledger.owned.adjust_dead(bytes.wrapping_sub(owned).cast_signed());
        emptier.backlog.fetch_add(bytes, Relaxed);
        graves.into_iter().for_each(|grave| self.0.push(grave));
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

    /// From a program thread: empties a grave, or waits at most `limit` for another thread to.
    pub fn help_or_wait(&self, limit: Duration) {
        self.0.help_or_wait(limit, None);
    }

    /// Waits for every destructor that is queued now. Returns false at the deadline.
    pub fn finish(&self, deadline: Option<Instant>) -> bool {
        self.0.finish(deadline)
    }

    pub(crate) fn close(&self) {
        self.0.close();
    }
}
