//! Locks with no atomic read-modify-write, for a thread that is the only one to use a heap's.
//!
//! Such a thread is the heap's *soloist*. It changes the words of locks by a load and a store, and leaves them as
//! the atomic operations would. Any other thread ends the solo before it touches a word. That waits for at most
//! one of the soloist's changes, and never for its scope.
//!
//! The soloist says that it is busy, and then looks whether it still is one. The other thread says that it is
//! not, and then looks whether it is busy. Only that side pays for the fence between the two.

use super::heap_state::HeapState;
use super::thread::ThreadBarriers;
use crate::base::cold_path;
use crate::base::primitive::{AtomicBool, AtomicUsize, fence};
use crate::base::{Backoff, Mutex, fences};
use crate::memory::Page;
use crate::object::{ListFn, Part, PartKind};
use crate::phase::{LockState, Taken};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::cell::Cell;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::{PoisonError, Weak};

/// A soloist's further guards take the usual way.
const HANDS: usize = 4;

/// In a hand, in place of a lock's address.
const FREE: usize = 0;
const BUSY: usize = 1;
/// The thread has found that it is no soloist, so it need not look again.
const CLOSED: usize = 2;

/// The heaps that have a soloist, for a peek at a lock that is in no page.
static SOLOS: std::sync::Mutex<FxHashMap<u64, Weak<HeapState>>> =
    std::sync::Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
/// The peeks that go on in the process. No solo begins meanwhile.
static PEEKS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);

fn solos() -> std::sync::MutexGuard<'static, FxHashMap<u64, Weak<HeapState>>> {
    SOLOS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What is known of a lock's type.
pub(crate) struct LockKind {
    /// With its contents.
    pub(crate) size: usize,
    pub(crate) list: ListFn,
}

impl LockKind {
    /// # Safety
    /// The lock is of this kind, and its address has been exposed by `GcLock`, contents and all.
    #[inline(always)]
    pub(crate) unsafe fn part(&self, lock: *const LockState) -> Part {
        // SAFETY: `list` takes the address of such a lock, whose first field is its state.
        unsafe { Part::new(PartKind::Lock, lock, 0, self.list) }
    }
}

/// The record of one guard that a soloist has taken.
pub(crate) struct Hand {
    lock: AtomicUsize,
    kind: Cell<Option<&'static LockKind>>,
    /// The flags that a lock that is being read had when it was taken.
    flags: Cell<u8>,
}

impl Hand {
    fn held(&self) -> Option<usize> {
        Some(self.lock.load(Relaxed)).filter(|&lock| lock > CLOSED)
    }

    /// # Safety
    /// Its guard is being dropped.
    #[inline(always)]
    pub(crate) unsafe fn free(&self) {
        self.lock.store(FREE, Release);
    }
}

/// One thread's side. Other threads use only its atomics.
pub(crate) struct Soloist {
    is_solo: AtomicBool,
    hands: [Hand; HANDS],
    /// The atomic operations on locks until the thread tries for a solo.
    pub(crate) patience: Cell<u32>,
}

impl Soloist {
    pub(super) fn new(patience: u32) -> Self {
        let hand = |()| Hand { lock: CLOSED.into(), kind: Cell::default(), flags: Cell::default() };
        Self { is_solo: false.into(), hands: [(); HANDS].map(hand), patience: Cell::new(patience) }
    }

    /// Returns whether the thread is the soloist. If so, it stays that until the hand is stored to again.
    #[inline(always)]
    fn begin(&self, hand: &Hand) -> bool {
        hand.lock.store(BUSY, Release);
        fences::light();
        self.is_solo.load(Relaxed)
    }

    /// Takes `lock` by `change`, if this thread is the soloist, has a hand free, and `change` can.
    ///
    /// # Safety
    /// The lock is of this thread's open scope, and of this kind.
    #[inline(always)]
    pub(crate) unsafe fn take(
        &self,
        lock: &LockState,
        kind: &'static LockKind,
        change: impl FnOnce() -> Option<u8>,
    ) -> Option<&Hand> {
        let is_free = |hand: &&Hand| hand.lock.load(Relaxed) == FREE;
        let [first, others @ ..] = &self.hands;
        let hand = if is_free(&first) { first } else { others.iter().find(is_free)? };
        if !self.begin(hand) {
            cold_path();
            hand.lock.store(CLOSED, Release);
            return None;
        }
        let Some(flags) = change() else {
            cold_path();
            hand.lock.store(FREE, Release);
            return None;
        };
        hand.lock.store(ptr::from_ref(lock).expose_provenance(), Release);
        hand.kind.set(Some(kind));
        hand.flags.set(flags);
        Some(hand)
    }

    /// Returns false if the solo is over. The caller then frees the hand at once, and ends the read.
    ///
    /// # Safety
    /// The hand is this thread's, and its guard of `lock` reads, and is being dropped.
    #[inline(always)]
    pub(crate) unsafe fn end_read(&self, hand: &Hand, lock: &LockState) -> bool {
        let is_solo = self.begin(hand);
        if is_solo {
            // SAFETY: the word counts the guard's read, and no other thread changes it during a solo.
            unsafe {
                lock.end_read_alone();
                hand.free();
            }
        }
        is_solo
    }

    #[inline(always)]
    pub(super) fn has_guards(&self) -> bool {
        self.hands.iter().fold(0, |all, hand| all | hand.lock.load(Relaxed)) > BUSY | CLOSED
    }

    /// To any other thread this is only a hint.
    pub(super) fn lists(&self, lock: usize) -> bool {
        self.hands.iter().any(|hand| hand.held() == Some(lock))
    }

    pub(super) fn surrounds(&self, address: usize) -> bool {
        let mut held = self.hands.iter().filter_map(|hand| hand.held().zip(hand.kind.get()));
        held.any(|(lock, kind)| (lock + 1..lock + kind.size).contains(&address))
    }

    /// Takes one of the locks that are being read, and were watched when they were taken.
    pub(super) fn pop_watched(&self) -> Option<Part> {
        self.hands.iter().find_map(|hand| {
            let lock = hand.held().filter(|_| Taken::from_flags(hand.flags.take()).is_watched())?;
            // SAFETY: a watched lock stays in place until the scope ends, and the hand has its kind.
            hand.kind.get().map(|kind| unsafe { kind.part(ptr::with_exposed_provenance(lock)) })
        })
    }

    /// # Safety
    /// The scope is ending, so no guard is used again.
    pub(super) unsafe fn drop_guards(&self) {
        // SAFETY: the guard has been forgotten.
        self.hands
            .iter()
            .filter(|hand| hand.held().is_some())
            .for_each(|hand| unsafe { hand.free() });
    }
}

/// A heap's side.
#[derive(Default)]
pub(super) struct Solo {
    /// Set from before a solo begins until it has ended. Written under the lock.
    is_on: AtomicBool,
    /// The exposed address of the soloist, or 0.
    soloist: Mutex<usize>,
}

impl HeapState {
    /// How many atomic operations on locks a thread makes between two tries for a solo. That is so many that a
    /// solo which ends at once, or a look at so many `threads`, adds little to them.
    pub(crate) fn solo_patience(&self, threads: usize) -> u32 {
        match self.config.stress {
            _ if !fences::are_available() => u32::MAX,
            0 => (16 * threads as u32).max(2048),
            _ => 1,
        }
    }

    /// Comes before an atomic operation on the word of a lock, by a thread that is not the soloist. A scope or a
    /// shift keeps a new solo from beginning afterwards, and so does a peek.
    #[inline(always)]
    pub(crate) fn end_solo(&self) {
        if self.solo.is_on.load(SeqCst) {
            self.end_solo_slowly();
        }
    }

    #[cold]
    #[inline(never)]
    fn end_solo_slowly(&self) {
        let address = &mut *self.solo.soloist.lock();
        if *address != 0 {
            let soloist = ptr::with_exposed_provenance::<Soloist>(std::mem::take(address));
            // SAFETY: a rendezvous keeps its seats, and ends the solo as it closes. Only atomics are used.
            let (is_solo, hands) = unsafe { (&(*soloist).is_solo, &(*soloist).hands) };
            is_solo.store(false, Relaxed);
            fences::heavy();
            let mut backoff = Backoff::default();
            while hands.iter().any(|hand| hand.lock.load(Acquire) == BUSY) {
                backoff.wait();
            }
            solos().remove(&self.number);
            self.solo.is_on.store(false, SeqCst);
        }
    }
}

impl ThreadBarriers {
    /// It may cease to be at any moment.
    #[inline(always)]
    pub(super) fn is_solo(&self) -> bool {
        self.guards.solo.is_solo.load(Relaxed)
    }

    /// Comes before an atomic operation on the word of a lock. Returns whether this thread is the soloist.
    #[inline(always)]
    pub(crate) fn end_other_solo(&self) -> bool {
        let is_solo = self.is_solo();
        if !is_solo {
            self.access().end_solo();
        }
        is_solo
    }

    /// Makes this thread the soloist, if it `is_alone` once every other can see that it means to be.
    ///
    /// # Safety
    /// `is_alone` says whether no other thread has a scope or a shift, by `SeqCst` loads or under a lock that
    /// beginning one takes.
    pub(crate) unsafe fn begin_solo(&self, is_alone: impl FnOnce() -> bool) {
        let (heap, own) = (self.access().heap(), &self.guards.solo);
        let Some(mut soloist) = heap.solo.soloist.try_lock().filter(|it| **it == 0) else { return };
        heap.solo.is_on.store(true, SeqCst);
        solos().insert(heap.number, heap.this.clone());
        if is_alone() && PEEKS.load(SeqCst) == 0 {
            *soloist = ptr::from_ref(own).expose_provenance();
            own.is_solo.store(true, Relaxed);
            own.hands
                .iter()
                .filter(|hand| hand.held().is_none())
                .for_each(|hand| hand.lock.store(FREE, Release));
        } else {
            solos().remove(&heap.number);
            heap.solo.is_on.store(false, SeqCst);
        }
    }
}

/// Keeps other threads' solos off a lock, for a reader that has no token, and so may not know the lock's heap.
pub(crate) struct NoSolo(());

impl NoSolo {
    pub(crate) fn begin(lock: &LockState) -> Self {
        PEEKS.fetch_add(1, SeqCst);
        fence(SeqCst);
        let end_in = |heap: &HeapState| match ThreadBarriers::open_in(heap.number) {
            // SAFETY: the scope is open, and nothing here ends it.
            Some(own) => _ = unsafe { &*own }.end_other_solo(),
            None => heap.end_solo(),
        };
        // SAFETY: if the lock is in a heap, the borrow keeps that alive.
        match unsafe { Page::holding(lock.address()) } {
            Some(page) => end_in(HeapState::of(page)),
            None => {
                let heaps: Vec<_> = solos().values().filter_map(Weak::upgrade).collect();
                heaps.iter().for_each(|heap| end_in(heap));
            }
        }
        Self(())
    }
}

impl Drop for NoSolo {
    fn drop(&mut self) {
        PEEKS.fetch_sub(1, Release);
    }
}
