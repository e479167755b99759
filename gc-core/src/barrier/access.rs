//! The proof that no flip can happen.

use super::heap_state::HeapState;
use super::workspace::Workspace;
use crate::memory::{Page, identify};
use crate::object::{GoodWord, Object};
use crate::phase::{Phase, Queue};
use std::ops::Deref;
use std::sync::atomic::Ordering::Relaxed;

/// Proof that no flip changes the heap's phase during `'a`. A scope, a shift and a flip each lend one.
#[derive(Clone, Copy)]
pub struct Access<'a>(&'a HeapState);

impl Deref for Access<'_> {
    type Target = HeapState;

    #[inline(always)]
    fn deref(&self) -> &HeapState {
        self.0
    }
}

impl<'a> Access<'a> {
    /// # Safety
    /// No other thread runs a flip of this heap during `'a`, and this one changes no phase.
    #[inline(always)]
    pub unsafe fn new(heap: &'a HeapState) -> Self {
        Self(heap)
    }

    #[inline(always)]
    pub fn heap(self) -> &'a HeapState {
        self.0
    }

    #[inline(always)]
    pub fn phase(self) -> &'a Phase {
        // SAFETY: only a flip writes the plain fields of the phase, and none does while an `Access` exists.
        unsafe { &*self.0.phase.get() }
    }

    /// The evacuated objects, and the slots of such objects, that are yet to be updated.
    ///
    /// # Safety
    /// The caller works for the running evacuation. It adds only such work, and does or puts back
    /// all that it takes.
    #[inline]
    pub unsafe fn gray(self) -> &'a Queue {
        &self.0.gray
    }

    /// The work of the running old marking.
    ///
    /// # Safety
    /// The caller works for that marking. It adds only objects that it follows and that have not been buried, or
    /// their slots and parts, and does or puts back all that it takes.
    #[inline]
    pub unsafe fn to_mark(self) -> &'a Queue {
        &self.0.to_mark
    }

    /// The remembered set.
    ///
    /// # Safety
    /// The caller adds no entry, and takes none unless it begins a young cycle with them or rebuilds the set.
    #[inline]
    pub unsafe fn remembered(self) -> &'a Queue {
        &self.0.remembered
    }

    /// Lends a workspace for collector work, and then hands on what was put in it.
    pub fn with_workspace<R>(self, use_it: impl FnOnce(Workspace<'_>) -> R) -> R {
        let mut buffers = self.idle_buffers.lock().pop().unwrap_or_default();
        // SAFETY: the buffers are new, or have only served this heap.
        let mut work = unsafe { Workspace::new(self, &mut buffers) };
        let result = use_it(work.reborrow());
        work.flush();
        self.idle_buffers.lock().push(buffers);
        result
    }

    /// Visits the workspaces that belong to no thread and are not lent.
    pub(crate) fn each_spare_workspace(self, mut visit: impl FnMut(Workspace<'_>)) {
        let (mut guest, mut idle) = (self.guest_buffers.lock(), self.idle_buffers.lock());
        for buffers in idle.iter_mut().chain([&mut *guest]) {
            // SAFETY: these buffers have only served this heap.
            visit(unsafe { Workspace::new(self, buffers) });
        }
    }
}

impl GoodWord<'_> {
    /// The target's id, which is made on first use.
    pub(crate) fn id(self) -> u64 {
        let object = self.object();
        object.known_id().unwrap_or_else(|| new_id(object))
    }
}

#[cold]
fn new_id(object: Object<'_>) -> u64 {
    let page = Page::of(object);
    let heap = HeapState::of(page);
    // SAFETY: the object is from a good word, so a scope of its heap is open.
    let epoch = unsafe { Access::new(heap) }.phase().epoch();
    if !heap.has_identified_in(epoch) {
        heap.identified_in.fetch_max(epoch.0, Relaxed);
    }
    // SAFETY: the ledger and the counter are those of the object's heap.
    if unsafe { identify(object, heap.last_id.fetch_add(1, Relaxed) + 1, heap.ledger()) } {
        // SAFETY: the object is present, and every scope that is open now looks for burials.
        unsafe { page.require_burial(object.address()) };
    }
    object.known_id().expect("this thread or another has given it one")
}
