//! A real shortage fails promptly, and says why.

use chromagc::{Collector, EventKind, Gc, GcLock, Link, Shortage};

use super::buffer;
use crate::support::{Events, KIB, List, MIB, Node, builder, churn, collectors, cycles, litter};

#[test]
fn a_full_heap_is_not_collected_for_each_failure() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 16 * MIB).build().unwrap();
        let mut list = List::new(&heap, 1);
        let error = list.grow_to(&heap, usize::MAX).unwrap_err();
        assert_eq!((error.shortage(), error.max_heap()), (Shortage::LiveData, 16 * MIB));
        assert!(error.live_bytes().unwrap().abs_diff(list.bytes()) < MIB / 4, "{error:?}");
        assert!(error.used_bytes() >= list.bytes());
        let before = cycles(&heap);
        for _ in 0..200 {
            assert!(buffer(&heap, MIB).unwrap_err().requested_bytes().abs_diff(MIB) < KIB);
        }
        assert!(cycles(&heap) - before < 10, "{} collections", cycles(&heap) - before);
        drop(list);
        buffer(&heap, 8 * MIB).unwrap();
    }
}

#[test]
fn the_error_names_its_true_cause() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 16 * MIB).build().unwrap();
        assert_eq!(buffer(&heap, 17 * MIB).unwrap_err().shortage(), Shortage::TooBig);
        let error = heap.scope(|s| litter(s, 64 * MIB)).unwrap_err();
        assert_eq!(error.shortage(), Shortage::LongScope);
        assert!(error.scope_bytes() > 15 * MIB, "{error:?}");
        let _kept = buffer(&heap, 10 * MIB).unwrap();
        assert_eq!(buffer(&heap, 10 * MIB).unwrap_err().shortage(), Shortage::LiveData);
    }
    for collector in collectors::only(Collector::Epsilon) {
        let heap = builder(collector, 16 * MIB).build().unwrap();
        let error = (0..20).find_map(|_| buffer(&heap, MIB).err()).unwrap();
        assert_eq!(error.shortage(), Shortage::NeverCollected);
    }
}

#[test]
fn each_cycle_names_the_rule_that_started_it() {
    for collector in collectors::freeing() {
        let (heap, events) = Events::of(builder(collector, 64 * MIB));
        churn(&heap, 16 * MIB);
        heap.scope(|s| litter(s, 200 * MIB)).unwrap_err();
        heap.scope(|_| ());
        heap.collect();
        let rules: Vec<_> =
            events.of_kind(EventKind::Cycle).iter().map(|it| it.rule.unwrap()).collect();
        assert!(["eden-full", "old-trigger"].contains(&rules[0]), "{rules:?}");
        assert!(rules.contains(&"failed-allocation") && rules.contains(&"collect"), "{rules:?}");
    }
}

/// As a bytecode loop does, it holds a write guard for each whole scope, and tries once more after a failure.
#[test]
fn a_slow_leak_under_a_held_lock_ends_as_live_data() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 8 * MIB).gc_threads(0).build().unwrap();
        let list = heap.scope(|s| s.root(&s.alloc(GcLock::new(None::<Gc<Node>>))));
        let mut failures = Vec::new();
        while failures.len() < 2 {
            assert!(cycles(&heap) < 1000, "it is collected for next to nothing");
            let grown = heap.scope(|s| {
                let mut head = Gc::as_ref(&list.get(s)).write(s);
                while !s.should_yield() {
                    *head = Some(s.try_alloc(Node { value: 0, next: Link::new(head.clone()) })?);
                }
                Ok(())
            });
            failures.extend(grown.err().map(|error: chromagc::OutOfMemory| error.shortage()));
        }
        assert_eq!(failures[1], Shortage::LiveData);
    }
}
