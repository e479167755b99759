//! Races between two threads on a real heap, in every order that loom finds. `.ci/loom` runs them.
//!
//! Each heap verifies itself, so a lost mark or a slot that is not remembered fails a model too.

#![cfg(loom)]
#![deny(unsafe_code)]

mod forwarding;
mod locks;
mod marking;
mod rendezvous;
mod roots;
mod stores;

use std::time::Duration;

use chromagc::{Breakpoint, Collector, Heap, Scope};
use chromagc_core::internal::model::{check, race};

const MAX_HEAP: usize = 16 << 20;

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

/// Races `body` with all that the collector does before its next flip.
fn beside_collector<R>(s: Scope<'_>, heap: &Heap, body: impl FnOnce() -> R) -> R {
    let heap = heap.clone();
    assert!(!s.should_yield(), "the first answer in a scope is no");
    let (_, result) = race(move || heap.step(Duration::MAX), body);
    assert!(s.should_yield(), "the collector did not get as far as a flip");
    result
}

fn address<T>(value: &T) -> usize {
    std::ptr::from_ref(value).addr()
}
