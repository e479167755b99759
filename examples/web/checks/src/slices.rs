//! With no clock, a slice of a cycle must end after a bounded amount of work.

use std::time::Duration;

use chromagc::{Breakpoint, Collector, GcLock, Heap};

use crate::host;
use crate::support::{List, MIB, builder, churn, relocates_concurrently, traced};

const NODES: usize = 400_000;

/// The work of the slices that a check has run.
#[derive(Debug, Default)]
struct Work {
    slices: usize,
    traced: usize,
    most_traced: usize,
    most_moved: u64,
}

impl Work {
    fn measure<R>(&mut self, heap: &Heap, slice: impl FnOnce() -> R) -> R {
        let (before, traced_before) = (heap.stats(), traced());
        let result = slice();
        let (after, traced) = (heap.stats(), traced() - traced_before);
        // A collector that moves objects in pauses does not cut those short.
        if relocates_concurrently(heap.collector()) || after.pauses.count == before.pauses.count {
            self.slices += usize::from(traced > 0);
            self.traced += traced;
            self.most_traced = self.most_traced.max(traced);
            self.most_moved = self.most_moved.max(after.moved_bytes - before.moved_bytes);
        }
        result
    }
}

pub fn a_step_is_bounded(collector: Collector) {
    let heap = builder(collector).build().unwrap();
    let list = List::new(&heap, NODES as u64);
    heap.collect();
    let [short, long] = [50, 500].map(|micros| {
        drop(heap.hold_at(Breakpoint::MarkStarted).unwrap());
        let mut work = Work::default();
        while work.measure(&heap, || heap.step(Duration::from_micros(micros))) {}
        host::send("note", format!("steps of {micros} us: {work:?}"));
        assert!(work.traced >= NODES / 2, "{work:?}");
        work
    });
    // Some work is done a page at a time, and a page has 11,000 nodes.
    assert!(short.most_traced <= 15_000 && short.most_moved <= MIB as u64, "{short:?}");
    assert!(long.most_traced <= 100_000 && long.slices * 5 < short.slices, "{long:?}");
    list.assert_intact(&heap);
}

/// Nothing calls `step` here, so allocation alone takes the cycle to its end.
pub fn an_assist_is_bounded(collector: Collector) {
    let heap = builder(collector).build().unwrap();
    let list = List::new(&heap, NODES as u64);
    heap.collect();
    drop(heap.hold_at(Breakpoint::MarkStarted).unwrap());
    heap.reset_maxima();
    let old_cycles = || heap.stats().collections - heap.stats().young_collections;
    let (mut work, before) = (Work::default(), old_cycles());
    while old_cycles() == before {
        work.measure(&heap, || churn(&heap, 32 << 10));
        assert!(heap.stats().allocated_bytes < 1 << 30, "the cycle does not end: {work:?}");
    }
    let stats = heap.stats();
    host::send("note", format!("{work:?}, {:?} at most", stats.max_assist));
    assert!(work.traced >= NODES / 2 && work.most_traced <= NODES / 5, "{work:?}");
    assert!(stats.max_assist > Duration::ZERO && stats.stalls.count == 0, "{stats:?}");
    list.assert_intact(&heap);
}

/// Copying a few large objects is as much work as tracing many small ones.
pub fn a_step_counts_the_bytes_that_it_copies(collector: Collector) {
    let heap = builder(collector).young_size(64 * MIB).build().unwrap();
    let text = "x".repeat(8 << 10);
    let _texts = heap.scope(|s| s.root(&s.alloc_slice((0..3000).map(|_| s.alloc_str(&text)))));
    drop(heap.hold_at(Breakpoint::YoungStarted).unwrap());
    let mut work = Work::default();
    while work.measure(&heap, || heap.step(Duration::from_micros(50))) {}
    // The count is read after every 64 slots, which lead to 512 KiB here.
    assert!(work.most_moved <= 2 * MIB as u64, "{work:?}");
    assert!(heap.stats().moved_bytes > 16 * MIB as u64);
}

/// If each counted as a long one, assists would fall behind an interpreter whose fields are locks.
pub fn a_small_lock_is_little_work(collector: Collector) {
    let heap = builder(collector).build().unwrap();
    let _locks = heap.scope(|s| {
        s.root(&s.alloc_slice((0..100_000).map(|it| s.alloc(GcLock::new(s.alloc::<u32>(it))))))
    });
    heap.collect();
    drop(heap.hold_at(Breakpoint::MarkStarted).unwrap());
    let steps = (0..).take_while(|_| heap.step(Duration::from_micros(50))).count();
    host::send("note", format!("{steps} steps"));
    assert!((40..600).contains(&steps), "{steps} steps");
}
