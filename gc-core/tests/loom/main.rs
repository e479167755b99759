//! Races between two threads on a real heap, in every order that loom finds. `.ci/loom` runs them.
//!
//! Each heap verifies itself, so a lost mark or a slot that is not remembered fails a model too.

#![cfg(loom)]
#![deny(unsafe_code)]

mod closing;
mod forwarding;
mod graces;
mod in_place;
mod locks;
mod marking;
mod rendezvous;
mod roots;
mod solos;
mod stores;

use std::time::Duration;

use chromagc::{Breakpoint, Collector, Heap, Link, Scope, Trace};
use chromagc_core::internal::model::{check, in_turns, race, refusing_offers};
use loom::sync::atomic::AtomicU64;

const MAX_HEAP: usize = 16 << 20;

/// Loom reports two unordered calls of `with_mut`.
#[derive(Debug, Trace)]
struct Count(#[trace(skip)] AtomicU64);

fn heap(collector: Collector) -> Heap {
    let builder = Heap::builder().collector(collector).max_heap(MAX_HEAP);
    builder.gc_threads(0).verify(true).build().unwrap()
}

/// Leaves a cycle at `point`, for whoever steps next.
fn run_to(heap: &Heap, point: Breakpoint) {
    drop(heap.hold_at(point).unwrap());
}

fn finish(heap: &Heap) {
    while heap.step(Duration::MAX) {}
}

fn young_cycle(heap: &Heap) {
    run_to(heap, Breakpoint::YoungStarted);
    finish(heap);
}

/// Races `body` with all that the collector does before it needs the scope to end, for a grace or a flip.
fn beside_collector<R>(s: Scope<'_>, heap: &Heap, body: impl FnOnce() -> R) -> R {
    let heap = heap.clone();
    assert!(!s.should_yield(), "the first answer in a scope is no");
    let (_, result) = race(move || heap.step(Duration::MAX), body);
    assert!(s.should_yield(), "the collector did not get as far as a grace or a flip");
    result
}

/// Takes the running cycle into its next grace. That is over once this thread has caught up, so its next scope
/// races with the step that follows.
fn run_into_grace(heap: &Heap) {
    let other = heap.clone();
    heap.scope(|s| {
        assert!(!s.should_yield(), "the first answer in a scope is no");
        in_turns(move |_| other.step(Duration::MAX), |_| ());
        assert!(s.should_yield(), "the collector did not get as far as a grace");
    });
}

/// Loom learns of a link at its first use, which must come before the race.
fn known_link<'gc, T>() -> Link<'gc, T> {
    let link = Link::empty();
    assert!(link.is_empty());
    link
}

fn address<T>(value: &T) -> usize {
    std::ptr::from_ref(value).addr()
}
