//! Moving tracing work between a thread's own stack and a shared queue.

use chromagc_core::internal::{Batch, Listing, Queue};
use std::mem;

/// A tracing thread looks up from its work after this many slots.
pub(super) const STRIDE: usize = 128;

/// Fills an empty stack. Returns whether there was anything to take.
pub(super) fn refill(stack: &mut Listing, queue: &Queue) -> bool {
    let Some(batch) = queue.pop() else { return false };
    queue.recycle(mem::replace(&mut stack.slots, batch.slots));
    stack.parts = batch.parts;
    true
}

/// Leaves the older half of a stack for other threads to take, if they have nothing.
#[inline]
pub(super) fn offer(stack: &mut Listing, queue: &Queue) {
    if queue.is_empty() && stack.slots.len() + stack.parts.len() > 1 {
        let (slots, parts) = (stack.slots.len() / 2, stack.parts.len().div_ceil(2));
        queue.push(Batch {
            slots: stack.slots.drain(..slots).collect(),
            parts: stack.parts.drain(..parts).collect(),
        });
    }
}

pub(super) fn put_back(stack: &mut Listing, queue: &Queue) {
    if stack.slots.is_empty() {
        queue.recycle(mem::take(&mut stack.slots));
    }
    queue.push(Batch { slots: mem::take(&mut stack.slots), parts: mem::take(&mut stack.parts) });
}
