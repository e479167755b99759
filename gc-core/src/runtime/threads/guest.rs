//! A *guest* scope: one that a thread opens from a pointer, under the scope that the pointer is of.
//!
//! That scope, the *lender's*, may be another thread's, and may be waiting for this one. It keeps flips out
//! for as long as the guest's lasts. So a guest needs no rendezvous, and must wait for nothing.

use super::mutator::{GRACE, Mutator, PACE, PACE_AGAIN, RENDEZVOUS, Seat, UNREPAID};
use super::registry;
use super::rendezvous::Rendezvous;
use crate::barrier::{HeapState, ThreadBarriers};
use crate::memory::Page;
use crate::object::GoodWord;
use crate::phase::Marking;
use std::panic::Location;
use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

/// Ends a guest scope, after a panic too.
struct Leave<'a, F: Fn(&ThreadBarriers)> {
    seat: &'a Seat,
    rendezvous: &'a Rendezvous,
    number: u64,
    /// The number of the guest scope that was innermost before this one.
    outer: u64,
    restore_escapes: F,
}

impl<F: Fn(&ThreadBarriers)> Drop for Leave<'_, F> {
    fn drop(&mut self) {
        // SAFETY: `as_guest` has counted two scopes on this thread's seat, and both end here.
        unsafe {
            let mutator = self.seat.mutator();
            // What has escaped may lead to the lender's new objects. If coroutines end their scopes out of
            // order, another guest may have set this one's escapes aside.
            if mutator.guests[0].replace(self.outer) != self.number || mutator.has_escaped() {
                mutator.access().expose();
            }
            (self.restore_escapes)(mutator);
            self.seat.depth().update(|depth| depth - 1);
            let (rendezvous, signal) = (self.rendezvous, &self.seat.flags().signal);
            // This thread may never call the driver, so the lender does, as its scope ends. That also answers
            // for a flip or a grace.
            if self.seat.end_scope() && signal.load(Relaxed) & PACE != 0 {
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
pub(crate) fn as_guest<R>(lent: GoodWord<'_>, body: impl FnOnce(&Mutator) -> R) -> R {
    let mut lease = None;
    // SAFETY: the lease stays here, and is dropped after the scope has ended.
    let leave = unsafe { enter(lent, &mut lease) };
    // SAFETY: the thread is active until `leave` is dropped.
    body(unsafe { leave.seat.mutator() })
}

/// # Safety
/// The result and `lease` stay on this thread, and `lease` is not dropped before the result is.
#[track_caller]
unsafe fn enter<'a>(
    lent: GoodWord<'a>,
    lease: &mut Option<registry::Lease>,
) -> Leave<'a, impl Fn(&ThreadBarriers) + use<>> {
    let heap = HeapState::of(Page::of(lent.object()));
    let is_allowed = !heap.config.local || ThreadBarriers::open_in(heap.number).is_some();
    assert!(
        is_allowed,
        "`Gc::with_scope` was called for a local heap, on another thread than that heap's"
    );
    // SAFETY: a word is good only under an open scope, which borrows the core that exposed this address.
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
        if mutator.has_stored() {
            seat.flags().stored.store(true, Relaxed);
        }
        let [innermost, begun] = &mutator.guests;
        begun.update(|begun| begun + 1);
        let (number, outer) = (begun.get(), innermost.replace(begun.get()));
        let leave =
            Leave { seat, rendezvous, number, outer, restore_escapes: mutator.set_escapes_aside() };
        // The two scopes may be of different epochs, and the pointer has passed between them with no barrier.
        let progress = mutator.access().phase().progress();
        if progress.is_in_place() && progress.marking() != Marking::Off {
            mutator.note_escape();
            mutator.with_workspace(|work| work.log(lent.word()));
        }
        leave
    }
}
