//! Which seat a thread has in each heap that it uses.

use super::mutator::Seat;
use super::rendezvous::Rendezvous;
use crate::base::primitive::thread_local;
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Release;

/// In [`LAST`], in place of a heap's number: the thread is inside [`barred_from_heaps`]. No heap has
/// this number, so every scope takes the slow path, and the fast one needs no test of its own.
const BARRED: u64 = u64::MAX;

thread_local! {
    /// The heap that the thread used last, and its seat there.
    static LAST: Cell<(u64, *const Seat)> = const { Cell::new((0, ptr::null())) };
    static OWN: RefCell<Own> = RefCell::default();
}

#[derive(Default)]
struct Own {
    by_heap: FxHashMap<u64, Lease>,
    /// At this size, the seats of dropped heaps are cleared out.
    purge_at: usize,
}

/// A thread's hold on a seat. Another thread may adopt it afterwards.
pub(crate) struct Lease {
    seat: Arc<Seat>,
    heap: u64,
}

impl Lease {
    /// # Safety
    /// The rendezvous never moves.
    unsafe fn new(rendezvous: &Rendezvous) -> Self {
        // SAFETY: the rendezvous never moves.
        Self { seat: unsafe { rendezvous.adopt() }, heap: rendezvous.heap_number() }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if LAST.get().0 == self.heap {
            LAST.set((0, ptr::null()));
        }
        // SAFETY: a lease stays on the thread that adopted the seat.
        if unsafe { self.seat.depth() }.get() == 0 {
            self.seat.flags().adopted.store(false, Release);
        }
    }
}

/// Runs the user's code from inside tracing, where the thread may hold a flip or a shift. A scope or
/// a wait for any heap could then never end, so it panics instead. `user_code` must not unwind.
#[inline]
pub(crate) fn barred_from_heaps(user_code: impl FnOnce()) {
    // Only `find` and the end of the thread drop leases, so this seat is still leased afterwards.
    let last = LAST.get();
    LAST.set((BARRED, ptr::null()));
    user_code();
    LAST.set(last);
}

pub(crate) fn is_barred() -> bool {
    LAST.get().0 == BARRED
}

pub(crate) fn assert_not_barred() {
    assert!(!is_barred(), "an `owns` function cannot use a heap, since the collector waits for it");
}

/// This thread's seat in the heap, if that is the one it used last.
#[inline(always)]
pub(super) fn last_used(rendezvous: &Rendezvous) -> Option<&Seat> {
    let (heap, seat) = LAST.get();
    // SAFETY: heap numbers are never reused, and a rendezvous keeps its seats.
    (heap == rendezvous.heap_number()).then(|| unsafe { &*seat })
}

/// This thread's seat in the heap. While the thread is ending, it is only leased for one scope.
///
/// # Safety
/// The rendezvous never moves, and `temporary` is kept on this thread until the scope has ended.
#[cold]
pub(super) unsafe fn find<'a>(
    rendezvous: &'a Rendezvous,
    temporary: &mut Option<Lease>,
) -> &'a Seat {
    assert_not_barred();
    // SAFETY: the rendezvous never moves.
    let lease = || unsafe { Lease::new(rendezvous) };
    let heap = rendezvous.heap_number();
    let register = |own: &RefCell<Own>| {
        let own = &mut *own.borrow_mut();
        if own.by_heap.len() >= own.purge_at {
            own.by_heap.retain(|_, lease| Arc::strong_count(&lease.seat) > 1);
            own.purge_at = 2 * own.by_heap.len() + 8;
        }
        let seat = Arc::as_ptr(&own.by_heap.entry(heap).or_insert_with(lease).seat);
        LAST.set((heap, seat));
        seat
    };
    let seat = OWN.try_with(register).unwrap_or_else(|_| {
        Seat::open_in(heap).unwrap_or_else(|| Arc::as_ptr(&temporary.insert(lease()).seat))
    });
    // SAFETY: a rendezvous keeps its seats.
    unsafe { &*seat }
}
