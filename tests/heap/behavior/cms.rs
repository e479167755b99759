//! Concurrent marking and sweeping, and the ways that it falls back to compaction.

use std::collections::HashSet;

use chromagc::Collector::Cms;

use super::*;
use crate::support::{List, churn};

/// Old blocks over `bytes` of pages, with three in four of them dead.
fn scattered(heap: &Heap, bytes: usize) -> Blocks {
    let mut blocks = Blocks::new(heap, bytes);
    heap.collect();
    let addresses = blocks.addresses(heap);
    blocks.retain(|position| (addresses[position] / BLOCK).is_multiple_of(4));
    blocks
}

#[test]
fn concurrent_cycle_moves_nothing_old_and_promotes_into_its_holes() {
    for heap in heaps(&[Cms], "max-tenuring-threshold=0") {
        let blocks = scattered(&heap, 2 * MIB);
        assert_eq!(blocks.moved_by(&heap, concurrent_cycle), 0);
        assert_eq!(heap.stats().used_bytes, blocks.bytes());

        let groups = |blocks: &Blocks| -> HashSet<_> {
            blocks.addresses(&heap).iter().map(|address| address / (4 * BLOCK)).collect()
        };
        let promoted = Blocks::new(&heap, MIB);
        young_cycle(&heap);
        assert!(groups(&promoted).is_subset(&groups(&blocks)));
    }
}

#[test]
fn what_dies_during_marking_floats_until_the_next_cycle() {
    for heap in heaps(&[Cms], "") {
        let (floating, dead) = (Blocks::new(&heap, MIB), Blocks::new(&heap, 2 * MIB));
        heap.collect();
        drop(dead);
        let hold = heap.hold_at(Breakpoint::MarkEnding).unwrap();
        drop((floating, hold));
        settle(&heap);
        assert_eq!(heap.stats().used_bytes, MIB);
        concurrent_cycle(&heap);
        assert_eq!(heap.stats().used_bytes, 0);
    }
}

#[test]
fn concurrent_mode_failure_ends_in_compaction() {
    for (heap, events) in observed(&[Cms], "max-heap=24m") {
        // Far more marking than the slices that a thread does before it has to wait.
        let list = List::new(&heap, 8 * MIB / List::NODE_BYTES);
        let blocks = scattered(&heap, 2 * MIB);
        let moved = blocks.moved_by(&heap, |heap| {
            // The cycle cannot free what becomes old after it has begun.
            let hold = heap.hold_at(Breakpoint::MarkStarted).unwrap();
            discard(heap, 13 * MIB);
            drop(hold);
            discard(heap, 13 * MIB);
        });
        assert!(moved > blocks.bytes() / 2);
        list.check(&heap);
        let history = history(heap, events);
        // Whether the cycle after that one fails too depends on the time that it gets.
        let failure = ["Concurrent Mode Failure", "Pause Full"];
        assert!(history.windows(2).any(|pair| pair == failure), "{history:?}");
    }
}

#[test]
fn fragmentation_ends_in_compaction_after_the_allowed_full_pauses() {
    for (option, full_pauses) in [("", 1), ("full-collections-before-compaction=2", 3)] {
        for heap in heaps(&[Cms], &format!("max-heap=16m, {option}")) {
            let blocks = scattered(&heap, 10 * MIB);
            concurrent_cycle(&heap);
            let places = blocks.addresses(&heap);
            // There is room for it, but only in small holes.
            let fits = || heap.scope(|s| s.try_alloc_slice((0..MIB).map(|_| 0_u64)).is_ok());
            for pause in 1..=full_pauses {
                // An overdraft serves until a full pause has shown that the holes are there to stay.
                assert_eq!(fits(), pause == 1);
                assert_eq!(blocks.addresses(&heap) != places, pause == full_pauses);
            }
            assert!(fits());
        }
    }
}

#[test]
fn nothing_old_moves_if_full_pauses_may_not_compact() {
    for (sign, compacts) in [('+', true), ('-', false)] {
        for heap in heaps(&[Cms], &format!("-XX:{sign}UseCMSCompactAtFullCollection")) {
            let blocks = scattered(&heap, 2 * MIB);
            assert_eq!(blocks.moved_by(&heap, Heap::collect) > 0, compacts);
            assert_eq!(heap.stats().used_bytes, blocks.bytes());
        }
    }
}

#[test]
fn cycle_starts_early_to_leave_a_margin_unless_only_the_occupancy_counts() {
    // The old generation has 16 MiB, and the margin is a sixteenth of the limit and a forecast.
    let sizes = "-Xms32m -Xmx32m -Xmn16m -XX:CMSInitiatingOccupancyFraction=100 pretenure-size=1k";
    for (sign, expected) in [('-', 8 * MIB..14 * MIB), ('+', 15 * MIB..16 * MIB)] {
        for heap in heaps(&[Cms], &format!("{sizes} -XX:{sign}UseCMSInitiatingOccupancyOnly")) {
            let mut bytes = 0;
            while old_cycles(&heap) == 0 {
                discard(&heap, KIB);
                settle(&heap);
                bytes += KIB;
            }
            assert!(expected.contains(&bytes), "{bytes} is not in {expected:?}");
        }
    }
}

#[test]
fn promotion_guarantee_is_waived_while_a_concurrent_cycle_runs() {
    for (heap, events) in observed(&[Cms], "-Xms8m -Xmn4m -XX:-HandlePromotionFailure verify=off") {
        // What this promotes would make the next pause a full one.
        let _blocks = Blocks::new(&heap, 1536 * KIB);
        young_cycle(&heap);
        let hold = heap.hold_at(Breakpoint::MarkStarted).unwrap();
        churn(&heap, 4 * MIB);
        drop(hold);
        settle(&heap);
        let pauses = ["Pause Young", "Pause Initial Mark", "Pause Young", "Pause Remark"];
        assert_eq!(history(heap, events), pauses);
    }
}
