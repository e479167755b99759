//! One thread's side of the barriers in one heap, and the list of those that it has a scope open in.

use super::access::Access;
use super::exposure::Exposure;
use super::frame::Frames;
use super::guards::{GuardKey, Guards};
use super::heap_state::HeapState;
use super::listed::Listed;
use super::slide::Scratch;
use super::solo::Soloist;
use super::workspace::{Buffers, Workspace};
use crate::base::primitive::{fence, thread_local};
use crate::memory::Trail;
use crate::object::{Colors, Listing, Word};
use crate::phase::{Epoch, FULL, LockState, Marking};
use std::cell::{Cell, RefCell, RefMut};
use std::sync::atomic::Ordering::SeqCst;
use std::{iter, ptr};

thread_local! {
    /// The bad bits of the innermost open scope. With none open, every word that can be stale is bad.
    static MASK: Cell<Colors> = const { Cell::new(Colors::ANY_CODE) };
    /// The head of the list of open scopes, which is linked by `outer`.
    static INNERMOST: Cell<*const ThreadBarriers> = const { Cell::new(ptr::null()) };
}

#[inline(always)]
pub(super) fn load_mask() -> Colors {
    MASK.get()
}

/// A reference to one is the proof that its thread has a scope open, or that this thread is running a
/// flip or catching the seat up. It is not `Sync`, and the rendezvous hands it over between them.
#[repr(C)]
pub(crate) struct ThreadBarriers {
    pub(super) frames: Frames,
    // Copies from the phase, which save the fast paths a load.
    load_mask: Cell<Colors>,
    epoch: Cell<Epoch>,
    slow_store_from: Cell<u8>,
    /// Something that this scope allocated may be reachable after it.
    pub(super) escaped: Cell<bool>,
    /// It has replaced a pointer in a shared object. That is an escape too, and some object may have died of it.
    stored: Cell<bool>,
    /// Leaving the scope takes more than the fast path.
    untidy: Cell<bool>,
    /// The next of this thread's heaps that have a scope open.
    outer: Cell<*const Self>,
    heap: *const HeapState,
    heap_number: u64,
    number: u64,
    pub(crate) guards: Guards,
    buffers: RefCell<Buffers>,
    listing: RefCell<Listing>,
    pub(super) exposure: Exposure,
    pub(crate) trail: RefCell<Trail>,
    pub(super) listed: Listed,
    pub(super) scratch: RefCell<Scratch>,
}

impl ThreadBarriers {
    /// # Safety
    /// The result is borrowed only in a scope, a shift or a flip of this heap, and each flip or grace flushes its
    /// workspace and then calls [`learn_phase`](Self::learn_phase). It is [settled](Self::settle) before any use.
    pub(crate) unsafe fn new(access: Access<'_>) -> Self {
        let phase = access.phase();
        let (number, exposure) = access.exposures.enroll();
        Self {
            frames: Frames::new(phase.fresh_origin(), access.config.stress > 0),
            load_mask: Cell::new(phase.load_mask()),
            epoch: Cell::new(phase.epoch()),
            slow_store_from: Cell::new(phase.slow_store_from()),
            escaped: Cell::new(false),
            stored: Cell::new(false),
            untidy: Cell::new(access.config.stress > 0),
            outer: Cell::new(ptr::null()),
            heap: access.heap(),
            heap_number: access.number,
            number,
            exposure,
            trail: RefCell::default(),
            listed: Listed::default(),
            scratch: RefCell::default(),
            guards: Guards::new(Soloist::new(access.solo_patience(1))),
            buffers: RefCell::default(),
            listing: RefCell::default(),
        }
    }

    /// Takes the copies of the phase anew. Returns whether the thread must give up its buffers.
    #[must_use]
    pub(crate) fn learn_phase(&self) -> bool {
        let phase = self.access().phase();
        // The epoch comes first, so that all else is at least as new.
        let last = self.epoch.replace(phase.epoch());
        self.load_mask.set(phase.load_mask());
        self.learn_store_barrier();
        self.frames.set_origin(phase.fresh_origin());
        phase.outdates_buffers_of(last)
    }

    /// No grace follows a step that only turns the store barrier off, so its slow path finds that out.
    #[inline]
    pub(super) fn learn_store_barrier(&self) {
        self.slow_store_from.set(self.access().phase().slow_store_from());
    }

    #[inline(always)]
    pub(crate) fn access(&self) -> Access<'_> {
        // SAFETY: `self` is borrowed only in a scope, a shift or a flip. Each keeps the heap alive, and keeps
        // other flips out. A flip changes no phase while it borrows a thread's state.
        unsafe { Access::new(&*self.heap) }
    }

    #[inline(always)]
    pub(crate) fn heap_number(&self) -> u64 {
        self.heap_number
    }

    #[inline(always)]
    pub(crate) fn epoch(&self) -> Epoch {
        self.epoch.get()
    }

    #[inline(always)]
    pub(super) fn slow_store_from(&self) -> u8 {
        self.slow_store_from.get()
    }

    /// Unique among the heap's threads, and never 0.
    #[inline(always)]
    pub(crate) fn number(&self) -> u64 {
        self.number
    }

    /// Comes before a word goes where any thread can read it, as in a root.
    #[inline(always)]
    pub(crate) fn publish(&self, word: Word) {
        if self.position_of(word.address().get()).is_some() {
            self.share_all();
        }
    }

    /// Whether marking must be told of a word that this thread deletes or revives. It need not hear of a
    /// private object, which no other scope has seen, and must not, since that may be moved or freed.
    #[inline]
    pub(super) fn concerns_marking(&self, word: Word) -> bool {
        self.target_of(word).is_none()
            || self.access().phase().progress().is_in_place() && {
                // Only a cycle in place looks at objects that are newer than the last flip.
                fence(SeqCst);
                self.notice_exposure()
            }
    }

    /// Has the running marking, if there is one, keep the target of `word`.
    ///
    /// # Safety
    /// The word was read from a reachable slot of this heap, in the open scope.
    #[inline]
    pub(crate) unsafe fn log(&self, word: Word) {
        let progress = self.access().phase().progress();
        if progress.marking() != Marking::Off
            && word.has(progress.followed())
            && self.concerns_marking(word)
        {
            // SAFETY: the word is reachable, and its target is shared.
            self.with_workspace(|work| unsafe { work.log(word) });
        }
    }

    #[inline(always)]
    pub(crate) fn has_escaped(&self) -> bool {
        self.escaped.get() | self.stored.get()
    }

    /// Says that the scope has stored to a shared place.
    #[inline]
    pub(super) fn note_store(&self) {
        self.stored.set(true);
        // The outermost frame collects nothing before it ends, so it has no use for a list.
        if self.outermost().is_innermost() {
            self.share_all();
        }
    }

    #[inline(always)]
    pub(crate) fn has_stored(&self) -> bool {
        self.stored.get()
    }

    /// Has the scope take the slow way out.
    #[inline(always)]
    pub(crate) fn make_untidy(&self) {
        self.untidy.set(true);
    }

    #[inline(always)]
    pub(crate) fn is_untidy(&self) -> bool {
        self.untidy.get()
    }

    /// # Safety
    /// The scope is ending, and its gray objects have been flushed.
    pub(crate) unsafe fn mark_tidy(&self) {
        self.untidy.set(false);
    }

    #[inline]
    pub(crate) fn with_workspace<R>(&self, use_it: impl FnOnce(&mut Workspace<'_>) -> R) -> R {
        let buffers = &mut *self.buffers.borrow_mut();
        // SAFETY: the buffers serve this one heap, whose flips flush them.
        let mut work = unsafe { Workspace::new(self.access(), buffers) };
        let result = use_it(&mut work);
        if work.buffers.gray.len() >= FULL {
            work.flush_gray();
        } else if !work.buffers.gray.is_empty() {
            self.untidy.set(true);
        }
        result
    }

    /// An empty listing.
    #[inline]
    pub(crate) fn listing(&self) -> RefMut<'_, Listing> {
        let mut listing = self.listing.borrow_mut();
        // A `Trace` impl that panicked has left places here that may be gone by now.
        listing.clear();
        listing
    }

    /// Notes a new guard of `lock`, which takes `size` bytes with its contents.
    #[inline(always)]
    pub(crate) fn hold(&self, lock: &LockState, size: usize) -> GuardKey {
        self.guards.insert(lock.address(), size, || self.untidy.set(true))
    }
}

/// The list of open scopes.
impl ThreadBarriers {
    /// Starts this thread's outermost scope of the heap.
    ///
    /// # Safety
    /// `self` is not open, and stays in place on this thread until [`close`](Self::close).
    #[inline(always)]
    pub(crate) unsafe fn open(&self) {
        self.escaped.set(false);
        self.stored.set(false);
        self.frames.open();
        self.outer.set(INNERMOST.replace(self));
    }

    /// Has loads on this thread go by this heap's mask.
    ///
    /// # Safety
    /// `self` is open, and [`restore_mask`](Self::restore_mask) is called before it is left.
    #[inline(always)]
    pub(crate) unsafe fn use_mask(&self) {
        MASK.set(self.load_mask.get());
    }

    /// Ends what [`open`](Self::open) began. Scopes need not end in order: coroutines interleave them.
    #[inline(always)]
    pub(crate) fn close(&self) {
        if ptr::eq(INNERMOST.get(), self) {
            INNERMOST.set(self.outer.get());
        } else {
            self.unlink_from_middle();
        }
    }

    #[cold]
    fn unlink_from_middle(&self) {
        // SAFETY: the references are used only here, and no scope ends meanwhile.
        if let Some(inner) = unsafe { open_scopes() }.find(|it| ptr::eq(it.outer.get(), self)) {
            inner.outer.set(self.outer.get());
        }
    }

    /// Takes the load barrier's mask from a scope that is still open.
    #[inline(always)]
    pub(crate) fn restore_mask() {
        // SAFETY: the reference is used only here.
        MASK.set(unsafe { open_scopes() }.next().map_or(Colors::ANY_CODE, |it| it.load_mask.get()));
    }

    /// This thread's barriers in the heap with this number, if it has a scope of that open.
    #[inline]
    pub(crate) fn open_in(heap: u64) -> Option<*const Self> {
        // SAFETY: the references are used only here.
        unsafe { open_scopes() }.find(|it| it.heap_number == heap).map(ptr::from_ref)
    }
}

/// # Safety
/// No scope of this thread ends during `'a`.
#[inline(always)]
unsafe fn open_scopes<'a>() -> impl Iterator<Item = &'a ThreadBarriers> {
    // SAFETY: an entry leaves the list when its scope ends, and a heap whose scope never does is
    // leaked.
    let at = |barriers: *const ThreadBarriers| unsafe { barriers.as_ref() };
    iter::successors(at(INNERMOST.get()), move |barriers| at(barriers.outer.get()))
}

/// Lends the workspace of this thread's scope of the heap, or else the one for guests.
#[inline]
pub(super) fn with_any_workspace<R>(
    access: Access<'_>,
    use_it: impl FnOnce(&mut Workspace<'_>) -> R,
) -> R {
    if let Some(barriers) = ThreadBarriers::open_in(access.number) {
        // SAFETY: the scope is open, and a barrier's slow path runs no code that could end it.
        return unsafe { &*barriers }.with_workspace(use_it);
    }
    let buffers = &mut *access.guest_buffers.lock();
    // SAFETY: the buffers serve this one heap, whose flips flush them.
    let mut work = unsafe { Workspace::new(access, buffers) };
    let result = use_it(&mut work);
    work.flush_gray();
    result
}

/// The listing may hold the rest of an iteration, which is boxed.
impl Drop for ThreadBarriers {
    fn drop(&mut self) {
        self.listing.get_mut().clear();
    }
}
