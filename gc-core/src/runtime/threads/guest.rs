//! A *guest* scope: one that a thread opens from a pointer, under the scope that the pointer is of.
//!
//! That scope, the *lender's*, may be another thread's, and may be waiting for this one. It keeps flips out
//! for as long as the guest's lasts. So a guest needs no rendezvous, and must wait for nothing.

use super::mutator::{GRACE, PACE, PACE_AGAIN, RENDEZVOUS, Seat, UNREPAID};
use super::registry;
use super::rendezvous::Rendezvous;
use crate::barrier::{Frame, HeapState, ThreadBarriers};
use crate::memory::Page;
use crate::object::GoodWord;
use std::panic::Location;
use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

/// Ends a guest scope, after a panic too.
struct Leave<'a> {
    seat: &'a Seat,
    rendezvous: &'a Rendezvous,
    frame: &'a Frame,
}

impl Drop for Leave<'_> {
    fn drop(&mut self) {
        // SAFETY: `as_guest` has counted two scopes on this thread's seat, and both end here.
        unsafe {
            self.seat.mutator().guests.update(|guests| guests - 1);
            self.seat.depth().update(|depth| depth - 1);
            let (rendezvous, signal) = (self.rendezvous, &self.seat.flags().signal);
            // This thread may never call the driver, so the lender does, as its scope ends. That also answers
            // for a flip or a grace.
            if self.seat.end_scope(self.frame) && signal.load(Relaxed) & PACE != 0 {
                rendezvous.signal_all();
                signal.fetch_and(!PACE, Relaxed);
                signal.fetch_or(PACE_AGAIN, Relaxed);
            }
        }
    }
}

/// Runs `body` in a scope of the heap that `lent` leads into.
///
/// # Panics
/// If that is a local heap, and this is not its thread.
#[track_caller]
pub(crate) fn as_guest<R>(lent: GoodWord<'_>, body: impl FnOnce(&Frame) -> R) -> R {
    let page = Page::of(lent.object());
    let lend = |frame: &Frame| {
        let thread = frame.thread();
        thread.borrow(page, lent.object().address().get());
        // The two scopes may be of different epochs, and the pointer has passed between them with no barrier.
        if thread.access().phase().progress().is_in_place() {
            // SAFETY: a good word is reachable.
            unsafe { thread.log(lent.word()) };
        }
        body(frame)
    };
    // SAFETY: a word is good only under an open scope.
    unsafe { as_guest_of(HeapState::of(page), lend) }
        .expect("`Gc::with_scope` was called for a local heap, on another thread than that heap's")
}

/// Runs `body` in a scope of `heap`, unless that is a local heap and this is not its thread.
///
/// # Safety
/// Some thread has a scope of the heap open until this returns.
#[track_caller]
pub(crate) unsafe fn as_guest_of<R>(heap: &HeapState, body: impl FnOnce(&Frame) -> R) -> Option<R> {
    if heap.config.local && ThreadBarriers::open_in(heap.number).is_none() {
        return None;
    }
    let mut lease = None;
    // SAFETY: the lease stays here, and is dropped after the scope has ended.
    let leave = unsafe { enter(heap, &mut lease) };
    Some(body(leave.frame))
}

/// # Safety
/// The lender's scope outlasts the result. That and `lease` stay on this thread, and `lease` is not dropped before
/// the result is.
#[track_caller]
unsafe fn enter<'a>(heap: &'a HeapState, lease: &mut Option<registry::Lease>) -> Leave<'a> {
    // SAFETY: the lender's scope borrows the core that exposed this address.
    let rendezvous: &Rendezvous =
        unsafe { &*ptr::with_exposed_provenance(heap.rendezvous.load(Relaxed)) };
    // SAFETY: the rendezvous never moves, and the caller keeps the lease for the scope.
    let seat = registry::last_used(rendezvous)
        .unwrap_or_else(|| unsafe { registry::find(rendezvous, lease) });
    // SAFETY: this thread has adopted the seat. The lender's scope keeps flips out until it is known to be
    // active, and the scopes that are counted here keep it so until the result is dropped.
    unsafe {
        if seat.depth().get() == 0 {
            seat.flags().active.swap(true, SeqCst);
            let signal = seat.flags().signal.fetch_and(!UNREPAID, SeqCst);
            if signal & RENDEZVOUS != 0 {
                rendezvous.admit_guest(seat);
            }
            if signal & GRACE != 0 {
                rendezvous.graces.catch_up_own(seat);
                // Whoever saw it active just now has left it to this thread to have the workers called.
                seat.flags().signal.fetch_or(PACE, Relaxed);
            }
            seat.begin_outermost(Location::caller());
        }
        // It counts twice, so that `should_yield` is false as in any nested scope.
        seat.depth().update(|depth| depth + 2);
        let mutator = seat.mutator();
        mutator.use_mask();
        mutator.guests.update(|guests| guests + 1);
        Leave { seat, rendezvous, frame: mutator.nest() }
    }
}
