//! One thread's state in one heap.

use super::allocation::Eden;
use super::reclaim::Unburied;
use super::rendezvous::Rendezvous;
use super::shortage::Hearing;
use crate::barrier::{Access, Frame, ThreadBarriers};
use crate::base::Mutex;
use crate::base::primitive::{AtomicBool, AtomicPtr, AtomicU8, AtomicU64};
use crate::memory::NewBurials;
use crate::object::GoodWord;
use crate::phase::{RawRoot, RootCursor};
use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// In `signal`: a flip is waiting for this thread.
pub(super) const RENDEZVOUS: u8 = 1;
/// In `signal`: the driver wants to be called.
pub(super) const PACE: u8 = 2;
/// In `signal`: stress wants a collection.
pub(super) const STRESS: u8 = 4;
/// In `signal`: the last scope forgot a guard.
pub(super) const FORGOT: u8 = 8;
/// In `signal`: [`PACE`], left over from before the open scope. The driver has just had its turn, so
/// this is no reason to end the scope.
pub(super) const PACE_AGAIN: u8 = 16;
/// In `signal`: the open scope began with the heap past its limit, since the wait for a collection could
/// not go on. It gets no more memory.
pub(super) const UNREPAID: u8 = 32;
/// In `signal`: a grace has begun, and the seat has not caught up since.
pub(super) const GRACE: u8 = 64;
/// In `signal`: it is this thread's own allocation that calls for the driver.
pub(super) const HUNGRY: u8 = 128;

/// What any thread may read and write of another.
pub(super) struct Flags {
    /// It has a scope open.
    pub(super) active: AtomicBool,
    pub(super) signal: AtomicU8,
    /// The number of the last grace that the seat has caught up with.
    pub(super) caught_up: AtomicU64,
    /// Held by the thread that catches the seat up, be that its own or a collector's.
    pub(super) catching_up: Mutex<()>,
    /// A thread has this seat. Otherwise the next new thread may take it.
    pub(super) adopted: AtomicBool,
    /// A scope has replaced a pointer since the driver last asked. It is only a hint.
    pub(super) stored: std::sync::atomic::AtomicBool,
    /// Where the outermost open scope was opened.
    pub(super) location: AtomicPtr<Location<'static>>,
}

/// Like its [`ThreadBarriers`], it is borrowed only by its thread in a scope, by a flip, or to catch it up.
#[repr(C)]
pub(crate) struct Mutator {
    /// It comes first, so that a frame needs no second pointer.
    barriers: ThreadBarriers,
    flags: Flags,
    /// How many scopes are open. No flip touches it.
    depth: Cell<usize>,
    /// The open scope has been asked whether it should yield.
    pub(super) asked: Cell<bool>,
    /// How many of the open scopes are a guest's.
    pub(super) guests: Cell<usize>,
    /// Scopes until the thread looks at the clock, for a heap that has no timer.
    pub(super) exits_until_clock: Cell<u32>,
    pub(super) last_clock: Cell<Duration>,
    pub(super) hearing: Cell<Option<Hearing>>,
    pub(super) eden: RefCell<Eden>,
    pub(super) new_burials: NewBurials,
    /// Bytes that new objects own, not yet reported.
    pub(super) owned: Cell<isize>,
    pub(super) unburied: RefCell<Unburied>,
    pub(super) exits_until_stress: Cell<u32>,
    rendezvous: *const Rendezvous,
    roots: RootCursor,
}

impl Deref for Mutator {
    type Target = ThreadBarriers;

    #[inline(always)]
    fn deref(&self) -> &ThreadBarriers {
        &self.barriers
    }
}

/// A mutator as other threads hold it, and as its own does between scopes.
#[repr(C, align(128))]
pub(super) struct Seat(Mutator);

// SAFETY: the safe methods reach only atomics, constants, and the guards' table under its lock. The rest is behind `mutator` and
// `depth`, whose callers have it to themselves.
unsafe impl Sync for Seat {}
// SAFETY: nothing in it is tied to a thread while no scope is open, and an open scope borrows it.
unsafe impl Send for Seat {}

impl Seat {
    /// # Safety
    /// The rendezvous makes the result a member before its next flip, and never moves.
    pub(super) unsafe fn new(rendezvous: &Rendezvous, access: Access<'_>) -> Arc<Self> {
        // SAFETY: only `mutator` lends it, in a scope or a flip, and flips visit every member.
        let barriers = unsafe { ThreadBarriers::new(access) };
        let seat = Arc::new(Self(Mutator {
            flags: Flags {
                active: AtomicBool::new(false),
                // It has missed every signal so far.
                signal: AtomicU8::new(RENDEZVOUS | PACE | GRACE),
                caught_up: AtomicU64::new(0),
                catching_up: Mutex::default(),
                adopted: AtomicBool::new(true),
                stored: false.into(),
                location: AtomicPtr::default(),
            },
            depth: Cell::new(0),
            asked: Cell::new(false),
            guests: Default::default(),
            exits_until_clock: Cell::new(1),
            barriers,
            last_clock: Cell::default(),
            hearing: Cell::new(None),
            eden: RefCell::default(),
            exits_until_stress: Cell::new(access.config.stress),
            rendezvous,
            new_burials: NewBurials::default(),
            owned: Cell::new(0),
            unburied: RefCell::default(),
            roots: RootCursor::default(),
        }));
        Arc::as_ptr(&seat).expose_provenance();
        // SAFETY: the barriers are the seat's first field, and it stays in its `Arc`.
        unsafe { ThreadBarriers::settle(Arc::as_ptr(&seat).cast()) };
        seat
    }

    /// This thread's seat in the heap with this number, if it has a scope of that open.
    pub(super) fn open_in(heap: u64) -> Option<*const Self> {
        // The barriers are a field of a seat, whose provenance `new` has exposed.
        let offset = std::mem::offset_of!(Mutator, barriers);
        ThreadBarriers::open_in(heap)
            .map(|it| std::ptr::with_exposed_provenance(it.addr() - offset))
    }

    #[inline(always)]
    pub(super) fn flags(&self) -> &Flags {
        &self.0.flags
    }

    /// Its place among the members of the rendezvous.
    pub(super) fn index(&self) -> usize {
        self.0.number() as usize - 1
    }

    /// Whether its thread seems to have a guard of the lock at this address.
    pub(super) fn has_guard_of(&self, lock: usize) -> bool {
        self.0.guards.lists(lock)
    }

    /// # Safety
    /// This thread has adopted the seat.
    #[inline(always)]
    pub(super) unsafe fn depth(&self) -> &Cell<usize> {
        &self.0.depth
    }

    /// # Safety
    /// While the result is in use, the heap is alive, and this thread either has the seat and is
    /// active, or runs a flip and changes no phase, or has a shift and keeps the seat's thread out.
    #[inline(always)]
    pub(super) unsafe fn mutator(&self) -> &Mutator {
        &self.0
    }
}

impl Frame {
    /// Its thread, for a use that gives the program no pointer and stores none.
    #[inline(always)]
    pub(crate) fn mutator(&self) -> &Mutator {
        // SAFETY: barriers are settled only as the first field of a seat, and a frame proves as much as they do.
        unsafe { &*self.thread_pointer().cast() }
    }
}

impl Mutator {
    /// The frame for a scope that begins inside another, of this thread or of a lender.
    ///
    /// # Safety
    /// The result goes to [`Seat::end_scope`] when that scope ends.
    #[inline]
    pub(super) unsafe fn nest(&self) -> &Frame {
        let frame = self.innermost();
        // Under an inner frame, the outermost one's token would raise floors at each use.
        // SAFETY: `end_scope` pops it.
        if frame.is_outermost() { frame } else { unsafe { frame.push() } }
    }

    /// Hands the collector all that the thread has for it.
    pub(super) fn flush(&self) {
        self.with_workspace(|work| work.flush());
        self.flush_owned();
        self.queue_unburied();
    }

    /// # Safety
    /// The thread has no scope open.
    pub(super) unsafe fn learn_phase(&self) {
        if self.barriers.learn_phase() {
            // SAFETY: the thread has no scope open.
            unsafe { self.retire_buffers() };
        }
    }

    #[inline(always)]
    pub(crate) fn rendezvous(&self) -> &Rendezvous {
        // SAFETY: a scope or a flip borrows the rendezvous, which never moves.
        unsafe { &*self.rendezvous }
    }

    /// Where the outermost open scope was opened.
    pub(super) fn location(&self) -> Option<&'static Location<'static>> {
        // SAFETY: only static locations are stored.
        unsafe { self.flags.location.load(Relaxed).as_ref() }
    }

    /// Has this thread do something at the end of the scope.
    pub(super) fn signal(&self, signal: u8) {
        self.flags.signal.fetch_or(signal, Relaxed);
    }

    #[inline]
    pub(super) fn is_signaled(&self, signal: u8) -> bool {
        self.flags.signal.load(Relaxed) & signal != 0
    }

    /// Whether the thread is in a scope that it has opened from a pointer.
    pub(crate) fn is_guest(&self) -> bool {
        self.guests.get() != 0
    }

    /// Whether ending the innermost scope would let the collector get on. The first answer in each
    /// scope is no, so a loop that obeys it takes at least one step, whatever other threads do.
    #[inline]
    pub(crate) fn should_yield(&self) -> bool {
        let is_awaited = self.is_signaled(RENDEZVOUS | PACE | GRACE);
        self.asked.replace(true) && is_awaited && self.depth.get() == 1
    }

    /// # Safety
    /// The word is of this heap.
    #[inline(always)]
    pub(crate) unsafe fn root(&self, word: GoodWord<'_>) -> RawRoot {
        self.publish(word.word());
        // SAFETY: the cursor serves this one heap, and the target is shared.
        unsafe { self.roots.root(&self.access().roots, word) }
    }
}
