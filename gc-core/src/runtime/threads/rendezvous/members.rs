//! The list of a heap's seats: giving threads theirs, signaling them, and asking about them.

use super::{Rendezvous, State};
use crate::barrier::Access;
use crate::base::{Instant, fences};
use crate::phase::MAX_HOLDERS;
use crate::runtime::threads::grace::Grace;
use crate::runtime::threads::mutator::{GRACE, Mutator, PACE, RENDEZVOUS, Seat};
use crate::runtime::threads::{LateScope, assert_not_barred};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::thread::{self, Thread};
use std::time::Duration;

/// A grace holds up no thread, so it reports only a scope that it has awaited this long.
const REPORTED_BY_GRACE_FROM: Duration = Duration::from_secs(1);

pub(super) struct Member {
    pub(super) seat: Arc<Seat>,
    thread: Thread,
    /// Its scope has outlasted a rendezvous.
    pub(super) late: bool,
    /// When a grace last found it caught up, and how long after that a report is due.
    signaled: (Instant, Duration),
}

impl Member {
    pub(super) fn is_active(&self) -> bool {
        self.seat.flags().active.load(SeqCst)
    }

    pub(super) fn last_scope(&self, waited: Duration) -> Option<LateScope> {
        // SAFETY: only static locations are stored.
        let location = unsafe { self.seat.flags().location.load(Relaxed).as_ref() }?;
        Some(LateScope { thread: self.thread.clone(), location, waited })
    }

    /// Its open scope, if a grace is waiting for that.
    fn scope_in_grace(&self) -> Option<LateScope> {
        let is_awaited = self.seat.flags().signal.load(SeqCst) & GRACE != 0 && self.is_active();
        is_awaited.then(|| self.last_scope(self.signaled.0.elapsed()))?
    }

    pub(super) fn release(&mut self) {
        self.late = false;
        self.seat.flags().signal.fetch_and(!RENDEZVOUS, SeqCst);
    }
}

impl Rendezvous {
    /// Gives the calling thread the seat of one that has ended, or a new one.
    ///
    /// # Safety
    /// The rendezvous never moves.
    pub(in crate::runtime::threads) unsafe fn adopt(&self) -> Arc<Seat> {
        let thread = thread::current();
        let state = &mut *self.state.lock();
        let is_free = |member: &&mut Member| !member.seat.flags().adopted.swap(true, Acquire);
        if let Some(member) = state.members.iter_mut().find(is_free) {
            member.thread = thread;
            member.seat.flags().signal.fetch_or(PACE, Relaxed);
            let seat = member.seat.clone();
            self.count_threads(state);
            return seat;
        }
        let number = state.members.len() as u64 + 1;
        assert!(number <= MAX_HOLDERS, "more than {MAX_HOLDERS} threads use one heap at once");
        // SAFETY: flips run under the lock that this thread holds, and the seat is a member by the
        // time that it lets go.
        let seat = unsafe { Seat::new(self, Access::new(&self.heap)) };
        debug_assert_eq!(seat.index(), state.members.len());
        let signaled = (Instant::now(), REPORTED_BY_GRACE_FROM);
        state.members.push(Member { seat: seat.clone(), thread, late: false, signaled });
        state.seats.push(seat.clone());
        self.count_threads(state);
        seat
    }

    pub(super) fn count_threads(&self, state: &State) {
        let count = state.seats.iter().filter(|seat| seat.flags().adopted.load(Relaxed)).count();
        if count != self.threads() {
            self.threads.store(count, Relaxed);
            self.heap.space.share_among(count);
        }
    }

    /// A count that has risen if an object may have died since the last call: some scope has replaced
    /// a pointer, or a root has been dropped.
    pub fn changes(&self) -> u64 {
        let state = &mut *self.state.lock();
        let stored = state
            .seats
            .iter()
            .fold(false, |any, seat| seat.flags().stored.swap(false, Relaxed) | any);
        // The root of a young object is dropped without a trace, so any of those may have died.
        // SAFETY: flips run under the lock that this thread holds.
        let may_have_died = unsafe { Access::new(&self.heap) }.phase().has_young_survivors();
        state.changes += u64::from(stored | self.heap.roots.take_dropped() | may_have_died);
        state.changes
    }

    /// About how many threads that have used the heap are still running.
    pub fn threads(&self) -> usize {
        self.threads.load(Relaxed)
    }

    /// Begins a grace, after the change of the phase that all threads are to learn of.
    pub fn begin_grace(&self) -> Grace {
        let (state, now) = (&mut *self.state.lock(), Instant::now());
        let grace = self.graces.begin(state.seats.clone());
        for member in &mut state.members {
            if member.seat.flags().signal.fetch_or(GRACE, SeqCst) & GRACE == 0 {
                member.signaled = (now, REPORTED_BY_GRACE_FROM);
            }
        }
        grace
    }

    /// Takes a grace as far as the open scopes allow. Returns whether it is over.
    ///
    /// # Safety
    /// The grace is of this heap, and the caller has a shift.
    pub unsafe fn poll_grace(&self, grace: &mut Grace) -> bool {
        // SAFETY: the shift keeps flips out.
        let is_over = unsafe { self.graces.poll(grace, Access::new(&self.heap)) };
        if !is_over && self.monitor.events.are_heard() {
            for member in &mut self.state.lock().members {
                if let Some(late) =
                    member.scope_in_grace().filter(|it| it.waited >= member.signaled.1)
                {
                    member.signaled.1 = late.waited * 10;
                    self.monitor.report_late_scope(late.thread, late.location, late.waited);
                }
            }
        }
        is_over
    }

    /// A scope that a grace is waiting for. Its thread calls the driver as it leaves.
    pub fn scope_in_grace(&self) -> Option<LateScope> {
        let find = || self.state.lock().members.iter().find_map(Member::scope_in_grace);
        self.graces.are_running().then(find)?
    }

    /// Has every thread call the driver at its next scope boundary.
    pub fn signal_all(&self) {
        // A flip holds this lock, and an `owns` function can get here by charging a resource.
        assert_not_barred();
        for member in &self.state.lock().members {
            member.seat.flags().signal.fetch_or(PACE, Relaxed);
        }
    }

    /// Makes the thread of `own` the soloist, if no other has a scope or a shift.
    #[cold]
    pub(crate) fn offer_solo(&self, own: &Mutator) {
        own.guards.solo.patience.set(self.heap.solo_patience(self.threads()));
        let Some(state) = self.state.try_lock().filter(|_| fences::are_available()) else { return };
        let is_other = |member: &&Member| member.seat.index() as u64 + 1 != own.number();
        let is_alone =
            || state.shifts == 0 && !state.members.iter().filter(is_other).any(Member::is_active);
        if is_alone() {
            // SAFETY: a scope sets its flag by a `SeqCst` swap, and a shift begins under the lock.
            unsafe { own.begin_solo(is_alone) };
        }
    }

    /// Whether some open scope seems to have a guard of the lock at this address.
    pub(crate) fn has_guard_of(&self, lock: usize) -> bool {
        self.state.lock().members.iter().any(|member| member.seat.has_guard_of(lock))
    }
}
