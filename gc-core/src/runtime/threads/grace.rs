//! Outlasting the scopes that are open, with no thread waiting for that.
//!
//! A grace signals every seat, and is over once each has *caught up* between two scopes. A thread does
//! that as it leaves or enters one. The collector does it for a thread that is in none, and the signal keeps that
//! thread out meanwhile.

use super::mutator::{GRACE, Seat};
use crate::barrier::Access;
use crate::base::primitive::AtomicU64;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

/// The graces of one heap. A young cycle and an old one may each have one running.
#[derive(Default)]
pub(super) struct Graces {
    /// The number of the last to begin.
    last: AtomicU64,
    /// How many are running. It is only a hint.
    running: AtomicUsize,
}

/// A grace that has begun.
pub struct Grace {
    number: u64,
    /// The seats that may not have caught up yet.
    behind: Vec<Arc<Seat>>,
}

impl Graces {
    /// The caller signals each of `seats` next. A seat that is made later starts out signaled.
    pub(super) fn begin(&self, seats: Vec<Arc<Seat>>) -> Grace {
        self.running.fetch_add(1, Relaxed);
        // The lock of the rendezvous makes this the only writer.
        let number = self.last.load(Relaxed) + 1;
        self.last.store(number, SeqCst);
        Grace { number, behind: seats }
    }

    pub(super) fn are_running(&self) -> bool {
        self.running.load(Relaxed) > 0
    }

    /// Catches up the seats that are idle. Returns whether the grace is over, which it says only once.
    ///
    /// # Safety
    /// The grace and the access are of this heap, and the access is a shift's.
    pub(super) unsafe fn poll(&self, grace: &mut Grace, access: Access<'_>) -> bool {
        let is_behind = |seat: &Seat| seat.flags().caught_up.load(Acquire) < grace.number;
        // SAFETY: the caller has a shift of the seats' heap.
        grace.behind.retain(|seat| is_behind(seat) && !unsafe { self.catch_up_idle(seat) });
        let is_over = grace.behind.is_empty();
        if is_over {
            // Threads that were lent pointers by those scopes have logged here.
            access.each_spare_workspace(|mut work| work.flush());
            self.running.fetch_sub(1, Relaxed);
        }
        is_over
    }

    /// # Safety
    /// The caller keeps flips and all other users from the seat, which has no scope open.
    unsafe fn catch_up(&self, seat: &Seat) -> u64 {
        // The number comes first, so that the phase is at least as new.
        let number = self.last.load(SeqCst);
        // SAFETY: this thread has the seat to itself, between two of its scopes.
        unsafe {
            seat.mutator().flush();
            seat.mutator().learn_phase();
        }
        seat.flags().caught_up.store(number, Release);
        number
    }

    /// # Safety
    /// This thread has the seat and is active, so that no flip can run, but has no scope open.
    pub(super) unsafe fn catch_up_own(&self, seat: &Seat) {
        let _catching_up = seat.flags().catching_up.lock();
        if seat.flags().signal.fetch_and(!GRACE, SeqCst) & GRACE != 0 {
            // SAFETY: the lock keeps the collector from the seat.
            unsafe { self.catch_up(seat) };
        }
    }

    /// Returns false if the seat is in use.
    ///
    /// # Safety
    /// The caller has a shift of the seat's heap.
    unsafe fn catch_up_idle(&self, seat: &Seat) -> bool {
        let flags = seat.flags();
        let is_idle = || flags.signal.load(SeqCst) & GRACE != 0 && !flags.active.load(SeqCst);
        // The first look leaves the lock to a thread that is about to need it.
        let catching_up = is_idle().then(|| flags.catching_up.try_lock()).flatten();
        if catching_up.is_none() || !is_idle() {
            return false;
        }
        // SAFETY: the seat's thread is in no scope. If it enters one, it sees the signal and waits for the lock.
        let number = unsafe { self.catch_up(seat) };
        flags.signal.fetch_and(!GRACE, SeqCst);
        // That may have taken back the signal of a grace that has begun meanwhile.
        if self.last.load(SeqCst) != number {
            flags.signal.fetch_or(GRACE, SeqCst);
        }
        true
    }
}
