//! No error that a retry would cure.

use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use super::{buffer, footprint};
use crate::support::{KIB, List, MIB, OnDrop, builder, churn, collectors, litter, verified};

#[test]
fn a_scope_may_pass_the_limit_by_the_garbage_and_the_next_repays_it() {
    for collector in collectors::freeing() {
        let heap = verified(collector, 32 * MIB);
        let list = List::new(&heap, 4 * MIB / List::NODE_BYTES);
        let dying: Vec<_> = (0..20).map(|_| buffer(&heap, MIB - 16).unwrap()).collect();
        heap.collect();
        drop(dying);
        let big = buffer(&heap, 20 * MIB).unwrap();
        heap.scope(|s| {
            assert!(footprint(&heap) <= 32 * MIB, "{:?}", heap.stats());
            assert_eq!(big.get(s)[0], 1);
        });
        list.check(&heap);
    }
}

#[test]
fn a_growing_buffer_leaves_no_committed_memory_behind() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 32 * MIB).build().unwrap();
        let mut _last = None;
        for size in (1..=24).map(|halves| halves * MIB / 2) {
            _last = Some(buffer(&heap, size).unwrap());
            heap.scope(|_| assert!(footprint(&heap) <= 32 * MIB, "{:?}", heap.stats()));
        }
    }
}

#[test]
fn slow_destructors_are_waited_for() {
    collectors::side_by_side(collectors::freeing(), |collector| {
        let heap = builder(collector, 8 * MIB).build().unwrap();
        for step in 0..60 {
            let delay = Duration::from_millis(if step == 3 { 400 } else { 10 });
            let slow = OnDrop::new(move || thread::sleep(delay));
            heap.scope(|s| s.try_alloc((slow, vec![0_u8; MIB / 2])).map(drop)).unwrap();
        }
    });
}

#[test]
fn a_thousand_threads_share_a_small_heap() {
    for collector in collectors::freeing() {
        let (heap, start) = (builder(collector, 16 * MIB).build().unwrap(), Barrier::new(1000));
        let work = || {
            heap.scope(|s| litter(s, KIB)).unwrap();
            start.wait();
            churn(&heap, 64 * KIB);
        };
        thread::scope(|threads| {
            for _ in 0..1000 {
                thread::Builder::new().stack_size(256 * KIB).spawn_scoped(threads, work).unwrap();
            }
        });
    }
}

#[test]
fn a_long_scope_of_another_thread_is_waited_for() {
    collectors::side_by_side(collectors::freeing(), |collector| {
        let (heap, inside) = (builder(collector, 8 * MIB).build().unwrap(), Barrier::new(2));
        thread::scope(|threads| {
            threads
                .spawn(|| heap.scope(|_| (inside.wait(), thread::sleep(Duration::from_secs(2)))));
            inside.wait();
            churn(&heap, 32 * MIB);
        });
    });
}
