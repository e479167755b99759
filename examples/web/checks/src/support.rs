//! What the checks share.

#[path = "../../../../tests/heap/support/abilities.rs"]
mod abilities;

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use chromagc::{Collector, Gc, Heap, HeapBuilder, Link, Rebrand, Root, Trace, Tracer};
use chromagc_collectors::Tuning;

pub use abilities::{frees, moves, relocates_concurrently};

pub const MIB: usize = 1 << 20;

pub fn copies_young_concurrently(collector: Collector) -> bool {
    relocates_concurrently(collector) && collector.constraints().is_generational()
}

pub fn marks_concurrently(collector: Collector) -> bool {
    collector.constraints().marks_concurrently
}

pub fn takes_threads(collector: Collector) -> bool {
    collector.constraints().takes(Tuning::GcThreads)
}

pub fn builder(collector: Collector) -> HeapBuilder {
    Heap::builder().collector(collector)
}

pub fn verified(collector: Collector) -> Heap {
    builder(collector).max_heap(16 * MIB).verify(true).build().unwrap()
}

/// Allocates garbage, 32 KiB in a scope. A root keeps each scope from taking its own back.
pub fn churn(heap: &Heap, bytes: usize) {
    let text = "x".repeat(1024);
    for _ in 0..bytes / (32 << 10) {
        heap.scope(|s| drop(s.root(&s.alloc([(); 32].map(|()| s.alloc_str(&text))))));
    }
}

static TRACED: AtomicUsize = AtomicUsize::new(0);

/// How often a [`Node`] has been traced. It measures work with no help from the collector's own count.
pub fn traced() -> usize {
    TRACED.load(Relaxed)
}

struct Tally;

// SAFETY: it holds no pointer, and has no destructor.
unsafe impl<'gc> Trace<'gc> for Tally {
    fn trace_pointers(&self, _: &mut Tracer<'gc>) {
        TRACED.fetch_add(1, Relaxed);
    }
}

// SAFETY: it has no brand.
unsafe impl Rebrand for Tally {
    type At<'gc> = Self;
}

#[derive(Trace)]
pub struct Node<'gc> {
    number: u64,
    next: Link<'gc, Self>,
    tally: Tally,
}

/// The numbers below its length, from the highest down.
pub struct List(Root<Node<'static>>, u64);

impl List {
    pub fn new(heap: &Heap, len: u64) -> Self {
        let mut head: Option<Root<Node<'static>>> = None;
        for start in (0..len).step_by(1000) {
            head = heap.scope(|s| {
                let mut next = head.as_ref().map(|head| head.get(s));
                for number in start..len.min(start + 1000) {
                    next = Some(s.alloc(Node { number, next: Link::new(next), tally: Tally }));
                }
                next.map(|node| s.root(&node))
            });
        }
        Self(head.unwrap(), len)
    }

    pub fn assert_intact(&self, heap: &Heap) {
        heap.scope(|s| {
            let head = Gc::as_ref(&self.0.get(s));
            let nodes = std::iter::successors(Some(head), |node| node.next.get_ref());
            assert!(nodes.map(|node| node.number).eq((0..self.1).rev()));
        });
    }
}
