//! Root slots, which are filled, shared and freed while the collector scans them.

use std::sync::Arc;

use chromagc::Collector::{MarkSweep, Z, ZSingle};
use chromagc::FinalizationQueue;

use super::*;

#[test]
fn slots_are_freed_and_filled_again_beside_the_scan() {
    check(3, || {
        let heap = heap(Z);
        // They fill a block, so the first new root takes a freed slot and the second a new block.
        let [dropped, kept @ ..] = heap.scope(|s| [0_u64, 1, 2, 3].map(|n| s.root(&s.alloc(n))));
        run_to(&heap, Breakpoint::YoungStarted);
        let new = heap.scope(|s| {
            let numbers = [4_u64, 5].map(|number| s.alloc(number));
            beside_collector(s, &heap, || {
                drop(dropped);
                numbers.map(|number| s.root(&number))
            })
        });
        finish(&heap);
        young_cycle(&heap);
        heap.scope(|s| assert!(kept.iter().chain(&new).map(|root| *root.get(s)).eq(1..6)));
    });
}

#[test]
fn scan_sees_the_word_of_a_slot_that_it_finds_in_use() {
    check(3, || {
        let heap = heap(Z);
        let old = heap.scope(|s| s.root(&s.alloc(1_u64)));
        run_to(&heap, Breakpoint::YoungStarted);
        let new = heap.scope(|s| {
            let number = s.alloc(2_u64);
            beside_collector(s, &heap, || s.root(&number))
        });
        finish(&heap);
        young_cycle(&heap);
        heap.scope(|s| assert_eq!([*old.get(s), *new.get(s)], [1, 2]));
    });
}

#[test]
fn slot_is_free_exactly_when_its_last_clone_has_gone() {
    check(4, || {
        let (heap, token) = (heap(MarkSweep), Arc::new(()));
        let first = heap.scope(|s| s.root(&s.alloc(token.clone())));
        let second = first.clone();
        let clone_and_drop = move || [second.clone(), second][0].clone();
        let (last, ()) = race(clone_and_drop, || drop(first));
        heap.collect();
        assert_eq!(Arc::strong_count(&token), 2);
        drop(last);
        heap.collect();
        assert_eq!(Arc::strong_count(&token), 1);
    });
}

#[test]
fn block_is_freed_only_after_the_last_drop_has_finished_with_it() {
    check(2, || {
        let heap = heap(MarkSweep);
        // The fifth takes a new block, so no thread fills the first.
        let [last, others @ .., kept] = heap.scope(|s| [0_u64; 5].map(|n| s.root(&s.alloc(n))));
        drop(others);
        let full = heap.stats().table_bytes;
        race(move || drop(last), || heap.collect());
        heap.collect();
        assert!(heap.stats().table_bytes < full);
        assert_eq!(heap.scope(|s| *kept.get(s)), 0);
    });
}

#[test]
fn object_that_is_popped_beside_the_marking_of_its_queue_is_kept() {
    for collector in [Z, ZSingle] {
        check(2, move || {
            let heap = heap(collector);
            let queue = heap.scope(|s| {
                let queue = s.alloc(FinalizationQueue::<u64>::new());
                queue.register(s, &s.alloc(7_u64));
                s.root(&queue)
            });
            heap.collect();
            run_to(&heap, Breakpoint::MarkStarted);
            let popped = heap.scope(|s| {
                let queue = queue.get(s);
                beside_collector(s, &heap, || queue.pop().unwrap())
            });
            finish(&heap);
            assert_eq!(heap.scope(|s| *popped.get(s)), 7);
        });
    }
}

#[test]
fn first_finalizer_of_a_heap_is_not_lost_as_a_marking_ends() {
    check(2, || {
        let (heap, queue) = (heap(Z), FinalizationQueue::<u64>::new());
        run_to(&heap, Breakpoint::MarkEnding);
        run_into_grace(&heap);
        heap.scope(|s| beside_collector(s, &heap, || queue.register(s, &s.alloc(7_u64))));
        finish(&heap);
        heap.collect();
        assert!(queue.pop().is_some());
    });
}
