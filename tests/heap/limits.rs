//! The heap's limit, and what counts towards it.

use std::collections::HashMap;
use std::iter;

use chromagc::{Breakpoint, Collector, GcLock, Heap, Root};

use crate::support::{
    KIB, List, MIB, assert_mentions, builder, churn, collectors, heap, litter, panic_message,
    verified,
};

#[test]
fn live_data_past_the_limit_is_an_error_until_it_is_released() {
    for collector in collectors::freeing() {
        let heap = verified(collector, 8 * MIB);
        for _ in 0..2 {
            let mut list = List::new(&heap, 1);
            let error = list.grow_to(&heap, usize::MAX).unwrap_err();
            assert_mentions(error, &["8.0 MiB", "live"]);

            assert!((6 * MIB..=8 * MIB).contains(&list.bytes()), "{} bytes fit", list.bytes());
            list.check(&heap);
            drop(list);
            churn(&heap, 32 * MIB);
        }
    }
}

#[test]
fn heap_with_one_free_page_finds_that_its_old_objects_have_died() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 8 * MIB).build().unwrap();
        let zeros = || (0..200 * KIB).map(|_| 0_u8);
        let page = || heap.scope(|s| s.try_alloc_slice(zeros()).map(|it| s.root(&it)).ok());
        let mut pages: Vec<_> = iter::from_fn(page).collect();
        pages.pop();
        heap.collect();
        // Collecting in vain makes the heap try ever more rarely.
        (0..1100).for_each(|_| heap.scope(|s| _ = s.alloc(0_u8)));
        drop(pages);
        churn(&heap, 8 * MIB);
    }
}

#[test]
fn one_long_scope_is_named_as_the_cause() {
    for collector in collectors::freeing() {
        let heap = verified(collector, 16 * MIB);
        heap.scope(|s| {
            let early = s.alloc(7_u64);
            assert_mentions(litter(s, 32 * MIB).unwrap_err(), &["16.0 MiB", "scope"]);
            assert_mentions(panic_message(|| s.alloc([0_u8; 4 * KIB])), &["16.0 MiB", "scope"]);
            assert_eq!(*early, 7);
        });
        churn(&heap, 32 * MIB);
    }
}

#[test]
fn object_larger_than_the_heap_is_refused() {
    for collector in collectors::all() {
        verified(collector, 16 * MIB).scope(|s| {
            let zeros = |len| (0..len).map(|_| 0_u8);
            assert_mentions(
                s.try_alloc_slice(zeros(20 * MIB)).unwrap_err(),
                &["20.0 MiB", "16.0 MiB"],
            );
            assert_eq!(s.alloc_slice(zeros(MIB)).len(), MIB);
        });
    }
}

#[test]
fn smallest_heap_runs() {
    for collector in collectors::freeing() {
        let heap = verified(collector, 8 * MIB);
        let list = List::new(&heap, 2 * MIB / List::NODE_BYTES);
        churn(&heap, 64 * MIB);
        list.check(&heap);
        let stats = heap.stats();
        assert!(stats.committed_bytes <= 8 * MIB, "{stats:?}");
        assert!(stats.freed_bytes >= 56 * MIB as u64, "{stats:?}");
    }
}

#[test]
fn dead_large_objects_make_room_for_new_ones() {
    for collector in collectors::freeing() {
        let heap = verified(collector, 32 * MIB);
        for round in 0..40_u64 {
            let len = (1 + round as usize % 3) * MIB / 8;
            let root = heap.scope(|s| s.root(&s.alloc_slice((0..len).map(|_| round))));
            assert_eq!(heap.scope(|s| root.get(s)[len - 1]), round);
        }
    }
}

/// A heap of 16 MiB with a few survivors in each page of the first 11, unless it has moved them.
fn full_of_holes(collector: Collector) -> (Heap, List) {
    let heap = verified(collector, 16 * MIB);
    let mut list = List::new(&heap, 11 * MIB / List::NODE_BYTES);
    list.thin(&heap, 64);
    heap.collect();
    (heap, list)
}

fn large_garbage(heap: &Heap, bytes: usize) {
    heap.scope(|s| drop(s.root(&s.alloc_slice((0..bytes / 8).map(|_| 0_u64)))));
}

#[test]
fn room_outside_holes_is_kept_for_a_scope_as_large_as_earlier_ones() {
    for collector in collectors::freeing() {
        let (heap, list) = full_of_holes(collector);
        [4, 2, 3].into_iter().for_each(|mebibytes| large_garbage(&heap, mebibytes * MIB));
        list.check(&heap);
    }
}

#[test]
fn garbage_that_fits_no_hole_is_collected_while_holes_remain() {
    for collector in collectors::freeing() {
        let (heap, list) = full_of_holes(collector);
        (0..30).for_each(|_| large_garbage(&heap, 400 * KIB));
        for _ in 0..30 {
            heap.scope(|s| _ = s.alloc(vec![0_u8; 400 * KIB]));
        }
        list.check(&heap);
    }
}

#[track_caller]
fn assert_owns(heap: &Heap, mebibytes: usize) {
    heap.collect();
    assert_eq!(heap.stats().owned_bytes / MIB, mebibytes);
}

#[test]
fn owned_bytes_follow_what_live_objects_hold() {
    for collector in collectors::freeing() {
        let heap = heap(collector);
        let fixed = heap.scope(|s| {
            let boxed = vec![0_u64; MIB / 8].into_boxed_slice();
            let nested = HashMap::from([(1_u8, vec![String::with_capacity(2 * MIB)])]);
            s.root(&s.alloc((boxed, nested)))
        });
        assert_eq!(heap.stats().owned_bytes / MIB, 3);
        assert_owns(&heap, 3);

        let growing = heap.scope(|s| s.root(&s.alloc(GcLock::new(Vec::<u8>::new()))));
        heap.scope(|s| growing.get(s).write(s).reserve_exact(4 * MIB));
        assert_owns(&heap, 7);
        drop(fixed);
        assert_owns(&heap, 4);
        heap.scope(|s| growing.get(s).write(s).shrink_to_fit());
        assert_owns(&heap, 0);
    }
}

#[test]
fn what_the_dead_own_counts_until_it_is_freed() {
    for collector in collectors::matching(collectors::relocates_concurrently) {
        let heap = builder(collector, 32 * MIB).build().unwrap();
        let buffer = heap.scope(|s| s.root(&s.alloc(vec![0_u8; 3 * MIB])));
        assert_owns(&heap, 3);
        drop(buffer);
        let hold = heap.hold_at(Breakpoint::RelocateStarted).unwrap();
        assert_eq!(heap.stats().owned_bytes / MIB, 3);
        drop(hold);
        assert_owns(&heap, 0);
    }
}

#[test]
fn owned_bytes_count_towards_the_limit() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 32 * MIB).build().unwrap();
        let buffer = || heap.scope(|s| s.try_alloc(vec![0_u8; MIB]).map(|it| s.root(&it)));
        let kept: Vec<Root<Vec<u8>>> = (0..100).map_while(|_| buffer().ok()).collect();
        assert!((12..=32).contains(&kept.len()), "{} buffers fit", kept.len());
        drop(kept);
        for _ in 0..100 {
            buffer().unwrap();
        }
    }
}

#[test]
fn longest_pause_is_recorded_until_it_is_reset() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 8 * MIB).build().unwrap();
        let maxima = || {
            let stats = heap.stats();
            [stats.max_pause, stats.max_flip, stats.max_stall, stats.max_assist]
        };
        churn(&heap, 32 * MIB);
        heap.collect();
        let [pause, kinds @ ..] = maxima();
        assert!(!pause.is_zero() && kinds.iter().all(|&kind| kind <= pause), "{:?}", heap.stats());
        heap.reset_maxima();
        assert!(maxima().iter().all(|maximum| maximum.is_zero()), "{:?}", heap.stats());
    }
}

#[test]
fn failed_allocation_has_the_next_scope_of_any_thread_collect_first() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 8 * MIB).build().unwrap();
        heap.scope(|_| ());
        std::thread::scope(|threads| {
            // Unwinding keeps this thread from collecting as it leaves.
            let fill = || heap.scope(|s| litter(s, 16 * MIB).unwrap());
            threads.spawn(fill).join().unwrap_err();
        });
        heap.scope(|s| litter(s, MIB)).unwrap();
    }
}
