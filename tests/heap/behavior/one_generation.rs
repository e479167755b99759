//! The classic collectors.

use std::collections::HashSet;
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use chromagc::Collector::*;

use super::*;
use crate::support::{Drops, List, assert_mentions, churn, wait_until};

#[test]
fn epsilon_frees_nothing_until_the_heap_is_dropped() {
    for heap in heaps(&[Epsilon], "max-heap=8m") {
        let drops = Drops::default();
        heap.scope(|s| _ = s.alloc(drops.token()));
        churn(&heap, 4 * MIB);
        heap.collect();
        let rest = (0..1000).take_while(|_| heap.scope(|s| litter(s, STEP)).is_ok()).count();
        assert_near(rest * STEP, 4 * MIB);
        assert_mentions(heap.scope(|s| litter(s, STEP)).unwrap_err(), &["never been collected"]);
        let stats = heap.stats();
        assert_eq!((stats.collections, stats.freed_bytes, drops.alive()), (0, 0, 1));
        drop(heap);
        wait_until("the heap's objects are dropped", || drops.alive() == 0);
    }
}

#[test]
fn semi_space_copies_all_that_is_live_to_other_memory_each_time() {
    for heap in heaps(&[SemiSpace], "") {
        let blocks = Blocks::new(&heap, 2 * MIB);
        for round in 1..=3 {
            let from_space = HashSet::<_>::from_iter(blocks.addresses(&heap));
            heap.collect();
            assert!(blocks.addresses(&heap).iter().all(|to| !from_space.contains(to)));
            assert_eq!(heap.stats().moved_bytes, (round * blocks.bytes()) as u64);
        }
    }
}

#[test]
fn mark_sweep_moves_nothing_and_allocates_in_the_holes() {
    for heap in heaps(&[MarkSweep], "") {
        let mut blocks = Blocks::new(&heap, 2 * MIB);
        let holes: HashSet<_> = blocks.addresses(&heap).into_iter().skip(1).step_by(2).collect();
        blocks.retain(|position| position % 2 == 0);
        assert_eq!(blocks.moved_by(&heap, Heap::collect), 0);
        let newcomers = Blocks::new(&heap, MIB);
        assert!(HashSet::from_iter(newcomers.addresses(&heap)) == holes);
        assert_eq!(blocks.moved_by(&heap, |heap| churn(heap, 64 * MIB)), 0);
        assert!(old_cycles(&heap) > 1);
        assert_eq!(heap.stats().moved_bytes, 0);
    }
}

#[test]
fn mark_sweep_with_no_free_page_collects_only_when_its_holes_are_used() {
    for heap in heaps(&[MarkSweep], "max-heap=8m") {
        let (mut list, drops) = (List::new(&heap, 1), Drops::default());
        list.grow_to(&heap, usize::MAX).unwrap_err();
        list.thin(&heap, 4096);
        heap.collect();
        // Each leaves a tenth of the heap to destructors, which free no page.
        let make_garbage =
            || heap.scope(|s| (0..200).for_each(|_| _ = s.alloc((drops.token(), [0_u8; 4 * KIB]))));
        make_garbage();
        heap.collect();
        let before = old_cycles(&heap);
        (0..20).for_each(|_| make_garbage());
        assert!(old_cycles(&heap) - before <= 6, "{:?}", heap.stats());
    }
}

/// Runs `program` beside a scope that stays open for a while. Returns false if that came to a
/// second, after which nobody waits for it.
fn beside_late_scope(heap: &Heap, program: impl FnOnce()) -> bool {
    let entered = Barrier::new(2);
    thread::scope(|threads| {
        let late = threads.spawn(|| {
            let since = Instant::now();
            heap.scope(|_| {
                entered.wait();
                thread::sleep(Duration::from_millis(400));
            });
            since.elapsed()
        });
        entered.wait();
        program();
        late.join().unwrap() < Duration::from_secs(1)
    })
}

#[test]
fn mark_sweep_keeps_whole_pages_free_while_a_scope_is_late() {
    for heap in heaps(&[MarkSweep], "max-heap=64m, min-heap=8m") {
        let mut survivors = Vec::new();
        let was_awaited = beside_late_scope(&heap, || {
            for _ in 0..56 * MIB / (64 * KIB) {
                survivors.push(heap.scope(|s| {
                    litter(s, 64 * KIB).unwrap();
                    s.root(&s.alloc(0_u8))
                }));
            }
        });
        heap.collect();
        let fits = heap.scope(|s| s.try_alloc(vec![0_u8; 32 * MIB]).is_ok());
        assert!(fits || !was_awaited);
    }
}

#[test]
fn shortage_waits_for_the_collection_that_is_due_and_asks_for_no_other() {
    for heap in heaps(&[MarkSweep, SemiSpace, MarkCompact], "max-heap=8m, min-heap=2m") {
        let was_awaited = beside_late_scope(&heap, || {
            while old_cycles(&heap) == 0 {
                _ = heap.scope(|s| litter(s, STEP));
            }
        });
        settle(&heap);
        assert!(old_cycles(&heap) == 1 || !was_awaited, "{:?}", heap.stats());
    }
}

#[test]
fn mark_compact_slides_objects_in_order_with_no_second_space() {
    for heap in heaps(&[MarkCompact], "max-heap=8m") {
        let mut blocks = Blocks::new(&heap, 6 * MIB);
        let places = blocks.addresses(&heap);
        blocks.retain(|position| position % 8 != 0);
        heap.collect();
        assert!(places.starts_with(&blocks.addresses(&heap)));
        assert_eq!(heap.stats().used_bytes, blocks.bytes());
    }
}
