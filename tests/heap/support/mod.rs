//! What the tests share.

mod abilities;
pub mod collectors;
mod drops;
mod events;
mod list;
mod relay;

use std::panic::{self, AssertUnwindSafe};
use std::time::{Duration, Instant};
use std::{ptr, thread};

use chromagc::{Breakpoint, Collector, Heap, HeapBuilder, Hold, OutOfMemory, Scope};

pub use drops::{Drops, OnDrop};
pub use events::Events;
pub use list::{List, Node};
pub use relay::{overlapped, overlapped_until_short};

pub const KIB: usize = 1 << 10;
pub const MIB: usize = 1 << 20;
/// The highest `max-heap` that the target allows.
pub const LARGEST_HEAP: usize = 1 << if usize::BITS == 64 { 44 } else { 30 };

pub fn builder(collector: Collector, max_heap: usize) -> HeapBuilder {
    Heap::builder().collector(collector).max_heap(max_heap)
}

/// A heap that checks itself at every collection.
pub fn verified(collector: Collector, max_heap: usize) -> Heap {
    builder(collector, max_heap).verify(true).build().unwrap()
}

/// A [`verified`] heap with room to spare.
pub fn heap(collector: Collector) -> Heap {
    verified(collector, 128 * MIB)
}

/// Allocates about `bytes` that only a collection can free, because they were rooted for a moment.
pub fn litter(s: Scope<'_>, bytes: usize) -> Result<(), OutOfMemory> {
    for _ in 1..bytes / 256 {
        s.try_alloc([u64::MAX; 31])?;
    }
    drop(s.root(&s.try_alloc([u64::MAX; 31])?));
    Ok(())
}

/// Makes about `bytes` of [`litter`] in many short scopes.
pub fn churn<M>(heap: &Heap<M>, bytes: usize) {
    for _ in 0..bytes.div_ceil(32 * KIB) {
        heap.scope(|s| litter(s.shared(), 32 * KIB)).unwrap();
    }
}

/// The collections of any kind that have finished.
pub fn cycles<M>(heap: &Heap<M>) -> u64 {
    heap.stats().collections
}

/// [`Heap::hold_at`], which must hold a cycle exactly if the heap's collector has that point.
#[track_caller]
pub fn hold_at<M>(heap: &Heap<M>, point: Breakpoint) -> Option<Hold> {
    let (hold, collector) = (heap.hold_at(point), heap.collector());
    assert_eq!(hold.is_some(), collectors::reaches(collector, point), "{collector} at {point:?}");
    hold
}

pub fn address<T>(value: &T) -> usize {
    ptr::from_ref(value).addr()
}

/// Runs `body`, which must panic, and returns the message.
#[track_caller]
pub fn panic_message<R>(body: impl FnOnce() -> R) -> String {
    let Err(payload) = panic::catch_unwind(AssertUnwindSafe(body)) else {
        panic!("expected a panic");
    };
    let literal = payload.downcast_ref::<&str>().map(|text| text.to_string());
    literal.or_else(|| payload.downcast_ref::<String>().cloned()).expect("the panic has a message")
}

#[track_caller]
pub fn assert_mentions(message: impl ToString, words: &[&str]) {
    let message = message.to_string();
    for word in words {
        assert!(message.contains(word), "{message:?} does not mention {word:?}");
    }
}

/// Waits for something that another thread is bound to do. The limit only turns a hang into a
/// failure.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let limit = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < limit, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(1));
    }
}
