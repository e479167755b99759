//! One thread's state in one heap.

use super::allocation::Eden;
use super::guards::{GuardKey, Guards};
use crate::Core;
use crate::barrier::{Workspace, load_fixed};
use crate::batch::FULL;
use crate::color::Word;
use crate::object::Object;
use crate::phase::{Marking, Phase};
use crate::pointers::{LockState, RawRoot, RootCursor};
use crate::primitive::{AtomicBool, AtomicPtr, AtomicU8};
use crate::tracer::Listing;
use std::cell::{Cell, UnsafeCell};
use std::panic::Location;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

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

/// The cells belong to the thread while `active` is set, and to a flip while it is not. The thread
/// never runs user code while it borrows one.
#[repr(C, align(128))]
pub(crate) struct Mutator {
    pub(super) eden: UnsafeCell<Eden>,
    // Copies from the phase, which save the fast paths a load.
    /// The word of a new object, if its address were 0.
    pub(super) fresh_origin: Cell<Word>,
    pub(super) load_mask: Cell<u64>,
    epoch: Cell<u64>,
    slow_store_from: Cell<u8>,
    /// Something that this scope allocated may be reachable after it.
    pub(super) escaped: Cell<bool>,
    /// Leaving the scope takes more than the fast path.
    pub(super) untidy: Cell<bool>,
    pub(super) active: AtomicBool,
    pub(super) signal: AtomicU8,
    /// The open scope has been asked whether it should yield.
    pub(super) asked: Cell<bool>,
    pub(crate) guards: Guards,
    /// Where the outermost open scope was opened.
    pub(super) location: AtomicPtr<Location<'static>>,

    // No flip touches these three.
    pub(super) depth: Cell<usize>,
    /// The next of this thread's mutators that have a scope open.
    pub(super) outer: Cell<*const Self>,
    pub(super) exits_until_stress: Cell<u32>,

    core: *const Core,
    pub(super) heap: u64,
    number: u64,
    roots: RootCursor,
    workspace: UnsafeCell<Workspace>,
    listing: UnsafeCell<Listing>,
    /// A thread has it. Otherwise the next new thread may take it.
    pub(super) adopted: AtomicBool,
}

// SAFETY: the rendezvous hands the cells over between the thread and a flip.
unsafe impl Send for Mutator {}
// SAFETY: as above.
unsafe impl Sync for Mutator {}

impl Mutator {
    pub(super) fn new(core: &Core, number: u64) -> Self {
        let mutator = Self {
            eden: UnsafeCell::default(),
            fresh_origin: Cell::new(Word::NULL),
            load_mask: Cell::new(0),
            epoch: Cell::new(0),
            slow_store_from: Cell::new(0),
            escaped: Cell::new(false),
            untidy: Cell::new(core.config.stress > 0),
            active: AtomicBool::new(false),
            signal: AtomicU8::new(RENDEZVOUS),
            asked: Cell::new(false),
            guards: Guards::default(),
            location: AtomicPtr::default(),
            depth: Cell::new(0),
            outer: Cell::new(ptr::null()),
            exits_until_stress: Cell::new(core.config.stress),
            core,
            heap: core.id,
            number,
            roots: RootCursor::default(),
            workspace: UnsafeCell::default(),
            listing: UnsafeCell::default(),
            adopted: AtomicBool::new(true),
        };
        mutator.learn(core.phase());
        mutator
    }

    pub(super) fn learn(&self, phase: &Phase) {
        self.fresh_origin.set(Word::new(Object::at(0), phase.fresh_color()));
        self.load_mask.set(phase.load_mask());
        self.slow_store_from.set(phase.slow_store_from());
        self.epoch.set(phase.epoch);
    }

    #[inline(always)]
    pub(crate) fn core(&self) -> &Core {
        // SAFETY: this is called only from a scope or a flip, which borrow the core.
        unsafe { &*self.core }
    }

    #[inline(always)]
    pub(crate) fn epoch(&self) -> u64 {
        self.epoch.get()
    }

    /// The number of its heap.
    #[inline(always)]
    pub(crate) fn heap(&self) -> u64 {
        self.heap
    }

    /// Unique among the heap's threads.
    #[inline(always)]
    pub(crate) fn number(&self) -> u64 {
        self.number
    }

    #[inline(always)]
    pub(crate) fn slow_store_from(&self) -> u8 {
        self.slow_store_from.get()
    }

    #[inline(always)]
    pub(crate) fn note_escape(&self) {
        self.escaped.set(true);
    }

    /// Whether ending the innermost scope would let the collector get on. The first answer in each
    /// scope is no, so a loop that obeys it takes at least one step, whatever other threads do.
    #[inline]
    pub(crate) fn should_yield(&self) -> bool {
        let is_awaited = self.signal.load(Relaxed) & (RENDEZVOUS | PACE) != 0;
        self.asked.replace(true) && is_awaited && self.depth.get() == 1
    }

    #[inline]
    pub(crate) fn with_workspace<R>(&self, use_it: impl FnOnce(&mut Workspace) -> R) -> R {
        // SAFETY: the cell is the caller's, and no user of a workspace asks for it again.
        let work = unsafe { &mut *self.workspace.get() };
        let result = use_it(work);
        if work.gray.len() >= FULL {
            self.core().gray.drain_from(&mut work.gray);
        } else if !work.gray.is_empty() {
            self.untidy.set(true);
        }
        result
    }

    #[inline]
    pub(crate) fn with_listing(&self, use_it: impl FnOnce(&mut Listing)) {
        // SAFETY: the cell is the caller's, and tracing takes no lock, so it cannot come back here.
        let listing = unsafe { &mut *self.listing.get() };
        // A `Trace` impl that panicked has left places here that may be gone by now.
        listing.clear();
        use_it(listing);
    }

    #[inline(always)]
    pub(crate) fn root(&self, word: Word) -> RawRoot {
        self.note_escape();
        self.roots.root(&self.core().roots, word)
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn open_root(&self, root: &RawRoot) -> Word {
        assert!(root.heap() == self.heap, "this root belongs to another heap");
        let word = load_fixed(root.word());
        if self.slow_store_from() == Phase::EVERY_STORE {
            self.keep_root_target(word);
        }
        word
    }

    /// A root can be dropped before marking has seen it, and dropping runs no barrier.
    #[inline(never)]
    fn keep_root_target(&self, word: Word) {
        if self.core().phase().marking == Marking::Snapshot {
            self.with_workspace(|work| work.log(self.core(), word));
        }
    }

    /// Notes a new guard of `lock`.
    #[inline(always)]
    pub(crate) fn hold(&self, lock: &LockState) -> GuardKey {
        self.guards.insert(lock.address(), || self.untidy.set(true))
    }

    /// Remembers a change under a lock. Which lock is not known, but this thread holds it, and has
    /// remembered it already if it holds it to write.
    pub(crate) fn remember_held_locks(&self) {
        // The collector watches no outermost lock anew while it has readers, so once is enough.
        while let Some(lock) = self.guards.pop_watched() {
            // SAFETY: a watched lock is in an old object and under no other lock, so it stays in
            // place until the scope ends.
            if unsafe { LockState::of(lock) }.unwatch() {
                self.with_workspace(|work| work.remember_lock(self.core(), lock));
            }
        }
    }
}
