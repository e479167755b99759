//! Entering and leaving a scope, which are the only safepoints: there a thread meets the collector.

use super::mutator::{
    FORGOT, GRACE, HUNGRY, Mutator, PACE, PACE_AGAIN, RENDEZVOUS, STRESS, Seat, UNREPAID,
};
use super::registry::{self, Lease};
use super::rendezvous::Rendezvous;
use crate::barrier::{Frame, ThreadBarriers};
use crate::base::Instant;
use std::panic::Location;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::time::Duration;
use std::{mem, ptr, thread};

/// A thread that has forgotten a guard waits this long for the flip that frees its lock.
const RELEASE_WAIT: Duration = Duration::from_millis(200);

/// A heap with no timer has its threads look at the clock after this many scopes, or after each if they
/// come seldom. Any other has them find that out after so many.
const CLOCK_PERIOD: u32 = 8;
const SELDOM: Duration = Duration::from_millis(50);
const TIMED_PERIOD: u32 = 64;

/// What the driver says to a thread between scopes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    Go,
    /// It must be called again at the next boundary.
    CallAgain,
    /// The same, and the heap is past its limit: something holds up the collection that would repay it.
    Unrepaid,
}

/// What runs a heap's collections. It is called between scopes.
pub trait Driver {
    /// Starts, helps or waits for collections, as allocation calls for. It may wait only if the
    /// thread is `entering` a scope. One that `is_hungry` has come because it allocates.
    fn pace(&self, entering: bool, is_hungry: bool) -> Admission;

    /// Collects, or takes the running collection a step further.
    fn stress(&self);

    /// Runs the callbacks that wait for the program's threads. Returns whether some are left.
    fn run_callbacks(&self) -> bool;
}

/// A thread at the edge of a scope.
#[derive(Clone, Copy)]
struct Boundary<'a> {
    /// This thread has adopted it.
    seat: &'a Seat,
    rendezvous: &'a Rendezvous,
    driver: &'a dyn Driver,
}

/// A scope that this thread has open.
pub(crate) struct OpenScope<'a>(Boundary<'a>, &'a Frame);

impl<'a> OpenScope<'a> {
    /// # Safety
    /// The rendezvous never moves. The result and `lease` stay on this thread, and `lease` is not
    /// dropped before the result is.
    #[inline(always)]
    pub(crate) unsafe fn enter(
        rendezvous: &'a Rendezvous,
        driver: &'a dyn Driver,
        at: &'static Location<'static>,
        lease: &mut Option<Lease>,
    ) -> Self {
        // SAFETY: the rendezvous never moves, and the caller keeps the lease for the scope.
        let find = || unsafe { registry::find(rendezvous, lease) };
        let seat = registry::last_used(rendezvous).unwrap_or_else(find);
        let (boundary, flags) = (Boundary { seat, rendezvous, driver }, seat.flags());
        // SAFETY: the registry gives only seats that this thread has adopted.
        let depth = unsafe { seat.depth() };
        let frame = if depth.get() == 0 {
            // Either a flip or a grace sees this thread active, or this thread sees its signal.
            flags.active.swap(true, SeqCst);
            if flags.signal.load(SeqCst) != 0 {
                enter_slowly(seat, rendezvous, driver);
            }
            // SAFETY: the thread is active, and had no scope open. `leave` closes the barriers.
            unsafe { seat.begin_outermost(at) }
        } else {
            // SAFETY: the thread is active, and `leave` ends the scope.
            unsafe { seat.mutator().nest() }
        };
        depth.update(|depth| depth + 1);
        // SAFETY: the thread is active and its barriers are open. `leave` restores the mask.
        unsafe { seat.mutator().use_mask() };
        Self(boundary, frame)
    }

    #[inline(always)]
    pub(crate) fn frame(&self) -> &Frame {
        self.1
    }

    /// The same as dropping it, but inlined.
    #[inline(always)]
    pub(crate) fn close(self) {
        // SAFETY: `self` is given up, and is not dropped.
        unsafe { mem::ManuallyDrop::new(self).leave() };
    }

    /// # Safety
    /// This is the last use of `self`.
    #[inline(always)]
    unsafe fn leave(&self) {
        let Boundary { seat, rendezvous, driver } = self.0;
        // SAFETY: this thread has adopted the seat, and is done with this scope.
        let was_outermost = unsafe { seat.end_scope(self.1) };
        // With no fence this can miss a signal, so those who wait for a flip also poll.
        if was_outermost && seat.flags().signal.load(Relaxed) != 0 && !thread::panicking() {
            leave_slowly(seat, rendezvous, driver);
        }
    }
}

impl Seat {
    /// # Safety
    /// This thread has adopted the seat, is active, keeps flips out, and has no scope open. It counts one
    /// next, and ends that with [`end_scope`](Self::end_scope).
    #[inline(always)]
    pub(super) unsafe fn begin_outermost(&self, at: &'static Location<'static>) -> &Frame {
        self.flags().location.store(ptr::from_ref(at).cast_mut(), Relaxed);
        // SAFETY: the thread is active, and its barriers are not open.
        unsafe {
            self.mutator().asked.set(false);
            self.mutator().open();
            self.mutator().outermost()
        }
    }

    /// Returns whether it was the last that was open, so that the thread is no longer active.
    ///
    /// # Safety
    /// This thread has adopted the seat, and is done with one of the scopes that it counts, which has this frame.
    #[inline(always)]
    pub(super) unsafe fn end_scope(&self, frame: &Frame) -> bool {
        // SAFETY: this thread has adopted the seat, and is still active.
        let (depth, mutator) = unsafe { (self.depth(), self.mutator()) };
        depth.update(|depth| depth - 1);
        if depth.get() != 0 {
            if !frame.is_outermost() {
                // SAFETY: the scope's token is not used again.
                unsafe { frame.pop() };
            }
            ThreadBarriers::restore_mask();
            return false;
        }
        mutator.close();
        ThreadBarriers::restore_mask();
        mutator.exits_until_clock.update(|exits| exits - 1);
        if mutator.exits_until_clock.get() == 0 {
            mutator.look_at_clock();
        }
        // SAFETY: the outermost scope is ending.
        unsafe {
            if mutator.is_untidy() || !mutator.guards.is_empty() || !mutator.try_rewind() {
                mutator.tidy_up();
            }
        }
        if mutator.has_stored() {
            self.flags().stored.store(true, Relaxed);
        }
        self.flags().active.store(false, Release);
        true
    }
}

impl Drop for OpenScope<'_> {
    #[cold]
    #[inline(never)]
    fn drop(&mut self) {
        // SAFETY: nothing uses a value after its drop.
        unsafe { self.leave() };
    }
}

// These two take a boundary's fields one by one, which then stay in registers on the fast path.

/// Answers the signals of a thread that has just become active, and makes it active again.
#[cold]
#[inline(never)]
fn enter_slowly(seat: &Seat, rendezvous: &Rendezvous, driver: &dyn Driver) {
    let flags = seat.flags();
    flags.active.store(false, Release);
    Boundary { seat, rendezvous, driver }.answer_signals(true);
    loop {
        flags.active.swap(true, SeqCst);
        let signal = flags.signal.load(SeqCst);
        // A thread can wait long on the way in, and others may have overdrawn the heap meanwhile.
        if signal & (PACE | UNREPAID) == PACE && rendezvous.is_overdrawn() {
            flags.active.store(false, Release);
            Boundary { seat, rendezvous, driver }.answer_signals(true);
            continue;
        } else if signal & RENDEZVOUS == 0 {
            if signal & GRACE != 0 {
                // SAFETY: the thread is active, has seen no flip's signal, and has no scope open yet.
                unsafe { rendezvous.graces.catch_up_own(seat) };
                // Whoever saw it active just now has left it to this thread to call the workers.
                flags.signal.fetch_or(PACE_AGAIN, Relaxed);
            }
            // What the collector's work on the way in has asked for can wait for the exit.
            if flags.signal.fetch_and(!PACE, Relaxed) & PACE != 0 {
                flags.signal.fetch_or(PACE_AGAIN, Relaxed);
            }
            return;
        }
        flags.active.store(false, Release);
        let since = Instant::now();
        if rendezvous.attend(seat, true) {
            driver.pace(false, false);
        }
        rendezvous.monitor().stats.held_up(since.elapsed());
    }
}

#[cold]
#[inline(never)]
fn leave_slowly(seat: &Seat, rendezvous: &Rendezvous, driver: &dyn Driver) {
    let flags = seat.flags();
    if flags.signal.load(Relaxed) & GRACE != 0 {
        flags.active.swap(true, SeqCst);
        if flags.signal.load(SeqCst) & RENDEZVOUS == 0 {
            // SAFETY: the thread is active, has seen no flip's signal, and has no scope open any more.
            unsafe { rendezvous.graces.catch_up_own(seat) };
        }
        flags.active.store(false, Release);
        // The workers may have left a cycle whose grace was waiting for this scope.
        flags.signal.fetch_or(PACE_AGAIN, Relaxed);
    }
    Boundary { seat, rendezvous, driver }.answer_signals(false);
}

impl Boundary<'_> {
    /// The thread is not active, so flips can run.
    fn answer_signals(self, entering: bool) {
        let Self { seat, rendezvous, driver } = self;
        let since = Instant::now();
        let signal = seat.flags().signal.fetch_and(RENDEZVOUS | GRACE, Relaxed);
        let mut flipped = signal & FORGOT != 0 && rendezvous.await_flips(RELEASE_WAIT);
        flipped |= signal & RENDEZVOUS != 0 && rendezvous.attend(seat, entering);
        if signal & STRESS != 0 {
            driver.stress();
        }
        let paces = flipped || signal & (PACE | PACE_AGAIN) != 0;
        let admission =
            if paces { driver.pace(entering, signal & HUNGRY != 0) } else { Admission::Go };
        rendezvous.monitor().stats.held_up(since.elapsed());
        if driver.run_callbacks() || admission != Admission::Go {
            let unrepaid = if admission == Admission::Unrepaid { UNREPAID } else { 0 };
            seat.flags().signal.fetch_or(PACE_AGAIN | unrepaid | signal & HUNGRY, Relaxed);
        }
    }
}

impl Mutator {
    /// Stands in for the timer of a heap that may start no thread.
    #[cold]
    #[inline(never)]
    fn look_at_clock(&self) {
        let wake_at = Duration::from_nanos(self.access().ledger().demand.wake_at.load(Relaxed));
        if wake_at.is_zero() {
            return self.exits_until_clock.set(TIMED_PERIOD);
        }
        let now = self.rendezvous().monitor().uptime();
        let is_seldom = now.saturating_sub(self.last_clock.replace(now)) >= SELDOM;
        self.exits_until_clock.set(if is_seldom { 1 } else { CLOCK_PERIOD });
        if now >= wake_at {
            self.signal(PACE);
        }
    }

    /// The slow path of leaving a scope.
    ///
    /// # Safety
    /// The thread's outermost scope of the heap is ending.
    #[inline(never)]
    unsafe fn tidy_up(&self) {
        // SAFETY: the scope is ending, so its objects and its guards are not used again.
        let forgot_guard = unsafe {
            self.rewind_all();
            self.guards.tidy()
        };
        self.with_workspace(|work| work.flush_gray());
        self.report_unmeasured();
        self.hearing.set(None);
        if forgot_guard {
            self.rendezvous().release_locks(self.access().phase().era());
            self.signal(FORGOT);
        }
        let stress = self.access().config.stress;
        if stress == 0 {
            // SAFETY: the scope is ending, and they were flushed above.
            unsafe { self.mark_tidy() };
        } else {
            self.exits_until_stress.update(|exits| exits - 1);
            if self.exits_until_stress.get() == 0 {
                self.exits_until_stress.set(stress);
                self.signal(STRESS);
            }
        }
    }
}
