//! When a scope is told to end, and that a loop which obeys gets on.

use std::ops::ControlFlow::{Break, Continue};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use chromagc::{Gc, GcVec, Heap, Link, Scope, ValueRoot};

use crate::support::{KIB, MIB, builder, collectors, heap, litter, verified};

/// A long job that obeys `should_yield`. Fails if a scope does nothing.
fn long_job(heap: &Heap, steps: usize, step: impl Fn(Scope<'_>)) {
    let mut work = 0..steps;
    while !work.is_empty() {
        let before = work.start;
        heap.scope(|s| {
            while !s.should_yield() && work.next().is_some() {
                step(s);
            }
        });
        assert!(work.start > before, "a scope was told to yield before its first step");
    }
}

#[test]
fn nested_scope_is_never_told_to_yield() {
    for collector in collectors::freeing() {
        let heap = heap(collector);
        heap.scope(|outer| {
            assert!(!outer.should_yield());
            litter(outer, 32 * MIB).unwrap();
            heap.scope(|inner| assert!(!inner.should_yield() && !inner.should_yield()));
            long_job(&heap, 1000, |s| litter(s, KIB).unwrap());
            assert!(outer.should_yield());
        });
    }
}

#[test]
fn scope_under_one_of_another_heap_is_told_to_yield() {
    for collector in collectors::freeing() {
        let (outer, inner) = (heap(collector), builder(collector, 16 * MIB).build().unwrap());
        outer.scope(|_| long_job(&inner, 2000, |s| litter(s, 32 * KIB).unwrap()));
    }
}

#[test]
fn fresh_scope_of_a_full_heap_is_not_told_to_yield() {
    for collector in collectors::all() {
        let heap = builder(collector, 8 * MIB).gc_threads(0).build().unwrap();
        let cache = heap.scope(|s| s.root(&s.alloc(GcVec::<Gc<[u8; 200]>>::new())));
        let add = || heap.scope(|s| cache.get(s).try_push(s, s.try_alloc([0_u8; 200])?));
        while add().is_ok() || add().is_ok() {}
        for _ in 0..100 {
            heap.scope(|s| assert!(!s.should_yield() && !s.should_yield()));
        }
        long_job(&heap, heap.scope(|s| cache.get(s).len()), |s| _ = cache.get(s).pop(s));
        assert!(heap.scope(|s| cache.get(s).is_empty()));
    }
}

#[test]
fn job_gets_on_beside_a_thread_that_never_stops_collecting() {
    for collector in collectors::freeing() {
        let (heap, done) = (heap(collector), AtomicBool::new(false));
        thread::scope(|threads| {
            let job = threads.spawn(|| long_job(&heap, 2000, |s| litter(s, 4 * KIB).unwrap()));
            threads.spawn(|| {
                while !done.load(Relaxed) {
                    heap.collect();
                }
            });
            let result = job.join();
            done.store(true, Relaxed);
            result.unwrap();
        });
    }
}

#[test]
fn repeat_allocates_many_times_the_limit_and_keeps_its_state() {
    for collector in collectors::freeing() {
        let heap = verified(collector, 16 * MIB);
        let start = heap.scope(|s| s.root_value((0_u64, s.alloc(Link::<[u64; 31]>::empty()))));
        let last: ValueRoot<u64> = heap.repeat(start, |s, (turn, link)| {
            assert_eq!(link.get().map(|it| it[30] + 1).unwrap_or_default(), turn);
            link.set(s, s.alloc([turn; 31]));
            if turn < 400_000 { Continue((turn + 1, link)) } else { Break(turn) }
        });
        assert_eq!(heap.scope(|s| last.get(s)), 400_000);
    }
}

#[test]
fn repeat_gives_each_large_turn_a_scope() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 32 * MIB).build().unwrap();
        let mut room = Vec::new();
        let _: ValueRoot<()> = heap.repeat(heap.scope(|s| s.root_value(0)), |s, turn| {
            litter(s, 24 * MIB).unwrap();
            room.push(heap.stats().used_bytes < 40 * MIB);
            if turn < 5 { Continue(turn + 1) } else { Break(()) }
        });
        assert_eq!(room, [true; 6]);
    }
}
