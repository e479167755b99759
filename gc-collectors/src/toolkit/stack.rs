//! Moving tracing work between a thread's own stack and a shared queue.

use chromagc_core::internal::{Batch, Listing, Queue, Scanned, count_work};
use std::mem;
use std::time::Duration;

/// A tracing thread looks up from its work after this many slots.
pub(super) const STRIDE: usize = 128;

/// Whether a stride goes on after this scan of a lock. It usually ends, since the contents may have been long. But
/// a clock that counts work takes each look for a whole stride, so cycles would crawl through a heap of small locks.
#[inline(always)]
pub(super) fn goes_on_after(scanned: &Scanned) -> bool {
    count_work(Duration::from_nanos(20));
    cfg!(target_family = "wasm") && scanned.elements <= 4
}

/// Fills an empty stack. Returns whether there was anything to take.
pub(super) fn refill(stack: &mut Listing, queue: &Queue) -> bool {
    let Some(batch) = queue.pop() else { return false };
    queue.recycle(mem::replace(&mut stack.items, batch.items));
    stack.parts = batch.parts;
    true
}

/// Leaves the older half of a stack for other threads to take, if they have nothing.
#[inline]
pub(super) fn offer(stack: &mut Listing, queue: &Queue) {
    if queue.is_empty() && stack.items.len() + stack.parts.len() > 1 {
        let (items, parts) = (stack.items.len() / 2, stack.parts.len().div_ceil(2));
        queue.push(Batch {
            items: stack.items.drain(..items).collect(),
            parts: stack.parts.drain(..parts).collect(),
        });
    }
}

pub(super) fn put_back(stack: &mut Listing, queue: &Queue) {
    if stack.items.is_empty() {
        queue.recycle(mem::take(&mut stack.items));
    }
    queue.push(Batch { items: mem::take(&mut stack.items), parts: mem::take(&mut stack.parts) });
}
