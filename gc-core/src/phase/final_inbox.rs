//! The inbox of a finalization queue, whose roots a marking can take over.
//!
//! Those roots are strong, so they would keep an owner of the queue that they lead back to. If the
//! queue may have an owner in the heap, marking therefore [suspends](FinalInbox::suspend) them.

use super::inbox::Inbox;
use super::root_table::RawRoot;
use crate::base::primitive::thread_local;
use crate::object::OpenSlot;
use std::cell::Cell;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

thread_local! {
    /// Where this thread notes the queues that it traces, during [`QueueId::traced_by`]. So no other
    /// tracing pays for the search.
    static TRACED: Cell<*mut Vec<QueueId>> = const { Cell::new(ptr::null_mut()) };
}

/// Tells a finalization queue from all others whose inboxes are allocated.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct QueueId(usize);

impl QueueId {
    pub(super) fn of(inbox: *const Inbox<RawRoot>) -> Self {
        Self(inbox.addr())
    }

    /// The queues that `trace` meets on this thread.
    pub fn traced_by(trace: impl FnOnce()) -> Vec<Self> {
        struct Reset;

        impl Drop for Reset {
            fn drop(&mut self) {
                TRACED.set(ptr::null_mut());
            }
        }

        let mut found = Vec::new();
        let reset = Reset;
        TRACED.set(&raw mut found);
        trace();
        drop(reset);
        found
    }
}

#[derive(Default)]
pub struct FinalInbox(pub(super) Arc<Inbox<RawRoot>>);

impl FinalInbox {
    pub fn id(&self) -> QueueId {
        QueueId::of(Arc::as_ptr(&self.0))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// For the queue's `Trace` impl.
    pub(crate) fn note_traced(&self) {
        self.0.stored.store(true, Relaxed);
        // SAFETY: `traced_by` lends the list to this thread while it is set, and nothing else uses it.
        if let Some(found) = unsafe { TRACED.get().as_mut() } {
            found.push(self.id());
        }
    }

    pub(crate) fn pop(&self) -> Option<RawRoot> {
        // SAFETY: a root in an inbox has no clone. If it is suspended, the marking that did that keeps
        // its object, since the program has the queue.
        self.0.pop_with(|root| unsafe { root.set_weak(false) })
    }

    /// Makes the roots of the heap with this number weak, and shows `visit` each.
    ///
    /// # Safety
    /// A marking of that heap has yet to scan the roots. It marks all of those objects, even the ones
    /// that are popped meanwhile, unless an object that it leaves unmarked owns the queue. It calls
    /// [`resume`](Self::resume) before its dead are buried.
    pub unsafe fn suspend(&self, heap: u64, mut visit: impl FnMut(OpenSlot)) {
        for root in self.0.contents.lock().arrived.iter_mut().filter(|root| root.heap() == heap) {
            // SAFETY: a root in an inbox has no clone, and `pop` makes it strong before it is read.
            unsafe { root.set_weak(true) };
            visit(root.slot());
        }
    }

    /// Drops the roots of that heap whose objects are dead, and makes the others strong again.
    ///
    /// # Safety
    /// The marking is over, and `is_dead` says whether it has left a slot's object to be buried.
    pub unsafe fn resume(&self, heap: u64, is_dead: impl Fn(OpenSlot) -> bool) {
        let contents = &mut *self.0.contents.lock();
        contents.arrived.retain(|root| root.heap() != heap || !is_dead(root.slot()));
        for root in contents.arrived.iter_mut().filter(|root| root.heap() == heap) {
            // SAFETY: a root in an inbox has no clone, and the marking has kept its object.
            unsafe { root.set_weak(false) };
        }
        contents.tidy();
    }
}
