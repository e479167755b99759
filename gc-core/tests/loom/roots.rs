//! Root slots, which are filled, shared and freed while the collector scans them.

use std::sync::Arc;

use chromagc::Collector::{MarkSweep, Z};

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
