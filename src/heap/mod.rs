//! Layer 5: the handle to a heap.

#[cfg(feature = "inspect")]
mod inspect;
#[cfg(not(feature = "inspect"))]
mod no_inspect;

use crate::inner::{
    Breakpoint, Collector, Handle, HeapId, Hold, Local, Rebrand, Resource, Root, Scope, Shared,
    Stats, ValueRoot,
};
use chromagc_core::internal::Instant;
use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;
use std::ops::ControlFlow::{self, Break, Continue};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::time::Duration;

/// A cheap handle to a heap. When the last one is dropped, so is every object in the heap. A
/// [`Root`] is no handle.
///
/// ```
/// let heap = chromagc::Heap::new();
/// let root = heap.scope(|s| s.root(&s.alloc(String::from("kept"))));
/// heap.collect();
/// heap.scope(|s| assert_eq!(*root.get(s), "kept"));
/// ```
pub struct Heap<M = Shared> {
    handle: Arc<Handle>,
    kind: PhantomData<M>,
}

impl<M> Heap<M> {
    /// # Safety
    /// `M` is `Local` if and only if the handle is local.
    pub(crate) unsafe fn from_handle(handle: Arc<Handle>) -> Self {
        Self { handle, kind: PhantomData }
    }

    /// A handle to the heap of `root`, unless that has been dropped, is of the other kind, or is local to another
    /// thread.
    ///
    /// ```
    /// use chromagc::{Heap, Shared};
    ///
    /// let heap = Heap::new();
    /// let root = heap.scope(|s| s.root(&s.alloc(7)));
    /// assert_eq!(Heap::<Shared>::of(&root).unwrap().id(), heap.id());
    /// drop(heap);
    /// assert!(Heap::<Shared>::of(&root).is_none());
    /// ```
    pub fn of<T: ?Sized>(root: &Root<T>) -> Option<Self>
    where
        M: 'static,
    {
        // SAFETY: a local handle is dropped here, or goes into a `Heap<Local>`, which stays on this thread.
        let handle = unsafe { Handle::of(root) }?;
        let kind = if handle.is_local() { TypeId::of::<Local>() } else { TypeId::of::<Shared>() };
        // SAFETY: `M` has just been found to be the handle's kind.
        (kind == TypeId::of::<M>()).then(|| unsafe { Self::from_handle(handle) })
    }

    /// What the heap's roots and scopes give as their `heap_id`.
    pub fn id(&self) -> HeapId {
        self.handle.id()
    }

    /// Runs `body` with access to the heap. None of its objects moves or is freed under it.
    ///
    /// Entering and leaving cost tens of nanoseconds, and are where this thread may be paused,
    /// asked to help the collector, or made to wait for memory. Scopes nest, and then only the
    /// outermost one of a heap counts.
    #[inline(always)]
    #[track_caller]
    pub fn scope<R>(&self, body: impl for<'gc> FnOnce(Scope<'gc, M>) -> R) -> R {
        // SAFETY: `from_handle` was told that `M` is `Local` only for a local handle.
        unsafe { self.handle.scope(body) }
    }

    /// A loop of any length: calls `turn` with the state that the last call gave, until it breaks.
    ///
    /// Turns share a scope, which ends between two of them whenever the collector asks. So only the state
    /// lasts from one turn to the next. Inside another scope of this heap nothing is collected, so use
    /// [`Scope::repeat`] there.
    ///
    /// ```
    /// use chromagc::{Gc, Heap, ValueRoot};
    /// use std::ops::ControlFlow::{Break, Continue};
    ///
    /// let heap = Heap::new();
    /// let start = heap.scope(|s| s.root_value(s.alloc(0_u64)));
    /// let end: ValueRoot<u64> = heap.repeat(start, |s, count: Gc<u64>| match *count {
    ///     1_000_000 => Break(*count),
    ///     below => Continue(s.alloc(below + 1)),
    /// });
    /// assert_eq!(heap.scope(|s| end.get(s)), 1_000_000);
    /// ```
    ///
    /// # Panics
    /// If `state` belongs to another heap.
    #[track_caller]
    pub fn repeat<S: Rebrand, R: Rebrand>(
        &self,
        mut state: ValueRoot<S>,
        mut turn: impl for<'i> FnMut(Scope<'i, M>, S::At<'i>) -> ControlFlow<R::At<'i>, S::At<'i>>,
    ) -> ValueRoot<R> {
        loop {
            let outcome = self.scope(|s| {
                let mut state = state.into_inner(s);
                // The first answer is always no, and the first turn is progress enough.
                _ = s.should_yield();
                loop {
                    match turn(s, state) {
                        Break(result) => return Break(ValueRoot::new(s, result)),
                        Continue(next) if s.should_yield() => {
                            return Continue(ValueRoot::new(s, next));
                        }
                        Continue(next) => state = next,
                    }
                }
            });
            match outcome {
                Break(result) => return result,
                Continue(next) => state = next,
            }
        }
    }

    /// Returns once all that was unreachable at the call is freed and its destructors have run. It
    /// also compacts the heap, and gives free memory back to the operating system.
    ///
    /// It waits for destructors and [listeners](crate::HeapBuilder::listener), so do not call it while
    /// holding a mutex that one of them takes.
    /// It waits for other threads' scopes to end. From a destructor or a listener of this heap, or one that
    /// they are waiting for, it does not wait for them.
    ///
    /// # Panics
    /// If this thread has a scope of the heap open.
    #[track_caller]
    pub fn collect(&self) {
        self.handle.collect(None);
    }

    /// [`collect`](Self::collect), but gives up waiting after `limit`, and then returns false. The
    /// collection goes on, and a pause, a destructor or a listener that has begun is not cut short.
    ///
    /// # Panics
    /// If this thread has a scope of the heap open.
    #[track_caller]
    pub fn collect_timeout(&self, limit: Duration) -> bool {
        self.handle.collect(Instant::now().checked_add(limit))
    }

    /// Does collector work that is due, for about `budget`, and returns whether some is left. A
    /// heap with no [`gc_threads`](crate::HeapBuilder::gc_threads) then has less to do between scopes.
    /// A pause is not cut short.
    ///
    /// # Panics
    /// If this thread has a scope of the heap open.
    #[track_caller]
    pub fn step(&self, budget: Duration) -> bool {
        self.handle.step(budget)
    }

    /// A [`Resource`] that starts a collection of this heap whenever its use has
    /// grown by `allowance` units.
    pub fn resource(&self, allowance: usize) -> Resource {
        self.handle.resource(allowance)
    }

    /// For tests: runs a cycle up to `point`, and holds it there. Returns `None` if the collector
    /// has no such point, or if another hold keeps every cycle from reaching it. While a cycle is
    /// held, [`collect`](Self::collect) waits for it.
    ///
    /// # Panics
    /// If this thread has a scope of the heap open.
    #[track_caller]
    pub fn hold_at(&self, point: Breakpoint) -> Option<Hold> {
        self.handle.hold_at(point)
    }

    /// The collector that the heap was built with.
    pub fn collector(&self) -> Collector {
        self.handle.collector()
    }

    /// The heap's figures now.
    pub fn stats(&self) -> Stats {
        self.handle.stats()
    }

    /// Forgets the longest times, the pauses and the stalls in [`Stats`], so
    /// that a warm-up can be left out of them.
    pub fn reset_maxima(&self) {
        self.handle.monitor().stats.reset_maxima();
    }
}

impl<M> Clone for Heap<M> {
    fn clone(&self) -> Self {
        Self { handle: self.handle.clone(), kind: PhantomData }
    }
}

impl<M> fmt::Debug for Heap<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Heap").field("collector", &self.collector()).finish_non_exhaustive()
    }
}

impl<M> UnwindSafe for Heap<M> {}
impl<M> RefUnwindSafe for Heap<M> {}
