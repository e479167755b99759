//! Which mutators a thread has, and which of them have a scope open.

use super::mutator::Mutator;
use crate::Core;
use crate::barrier::MASK;
use crate::color::CODE;
use crate::primitive::thread_local;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Release;
use std::{iter, ptr};

thread_local! {
    /// The heap that the thread used last, and its mutator there.
    static LAST: Cell<(u64, *const Mutator)> = const { Cell::new((0, ptr::null())) };
    /// The head of the list of mutators with an open scope, linked by `outer`.
    static INNERMOST: Cell<*const Mutator> = const { Cell::new(ptr::null()) };
    static OWN: RefCell<Own> = RefCell::default();
}

#[derive(Default)]
struct Own {
    by_heap: HashMap<u64, Lease>,
    /// At this size, the mutators of dropped heaps are cleared out.
    purge_at: usize,
}

/// A thread's hold on a mutator. Another thread may adopt it afterwards.
pub(crate) struct Lease(Arc<Mutator>);

impl Drop for Lease {
    fn drop(&mut self) {
        if LAST.get().0 == self.0.heap {
            LAST.set((0, ptr::null()));
        }
        if self.0.depth.get() == 0 {
            self.0.adopted.store(false, Release);
        }
    }
}

/// This thread's mutator in `core`, if that is the heap it used last.
#[inline(always)]
pub(super) fn last_used(core: &Core) -> Option<&Mutator> {
    let (heap, mutator) = LAST.get();
    // SAFETY: heap numbers are never reused, and a core keeps its mutators.
    (heap == core.id).then(|| unsafe { &*mutator })
}

/// This thread's mutator in `core`. While the thread is ending, it is only leased for one scope.
#[cold]
pub(super) fn find<'a>(core: &'a Core, temporary: &mut Option<Lease>) -> &'a Mutator {
    let register = |own: &RefCell<Own>| {
        let own = &mut *own.borrow_mut();
        if own.by_heap.len() >= own.purge_at {
            own.by_heap.retain(|_, lease| Arc::strong_count(&lease.0) > 1);
            own.purge_at = 2 * own.by_heap.len() + 8;
        }
        let lease =
            own.by_heap.entry(core.id).or_insert_with(|| Lease(core.rendezvous.adopt(core)));
        LAST.set((core.id, Arc::as_ptr(&lease.0)));
        Arc::as_ptr(&lease.0)
    };
    let mutator = OWN.try_with(register).unwrap_or_else(|_| match open_on_this_thread(core) {
        Some(open) => open,
        None => Arc::as_ptr(&temporary.insert(Lease(core.rendezvous.adopt(core))).0),
    });
    // SAFETY: a core keeps its mutators.
    unsafe { &*mutator }
}

fn open_mutators<'a>() -> impl Iterator<Item = &'a Mutator> {
    // SAFETY: a mutator leaves the list when its scope ends, and a heap whose scope never does is
    // leaked.
    let at = |mutator: *const Mutator| unsafe { mutator.as_ref() };
    iter::successors(at(INNERMOST.get()), move |mutator| at(mutator.outer.get()))
}

/// This thread's mutator in `core`, if it has a scope open.
#[inline]
pub(crate) fn open_on_this_thread(core: &Core) -> Option<&Mutator> {
    open_mutators().find(|mutator| mutator.heap == core.id)
}

#[inline(always)]
pub(super) fn link(mutator: &Mutator) {
    mutator.outer.set(INNERMOST.replace(mutator));
}

/// Scopes need not end in order: coroutines interleave them.
#[inline(always)]
pub(super) fn unlink(mutator: &Mutator) {
    if ptr::eq(INNERMOST.get(), mutator) {
        INNERMOST.set(mutator.outer.get());
    } else {
        unlink_from_middle(mutator);
    }
}

#[cold]
fn unlink_from_middle(mutator: &Mutator) {
    if let Some(inner) = open_mutators().find(|inner| ptr::eq(inner.outer.get(), mutator)) {
        inner.outer.set(mutator.outer.get());
    }
}

/// Takes the load barrier's mask from a scope that is still open.
#[inline(always)]
pub(super) fn derive_mask() {
    MASK.set(open_mutators().next().map_or(CODE, |mutator| mutator.load_mask.get()));
}
