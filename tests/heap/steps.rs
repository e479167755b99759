//! Long containers, which must cost neither one long step nor the same work in every cycle.

use std::collections::{BTreeMap, HashMap, LinkedList};
use std::time::Duration;

use chromagc::{Breakpoint, Gc, GcLock};

use crate::support::{MIB, builder, churn, collectors, heap, hold_at};

const LONG: u64 = 50_000;

#[test]
fn maps_are_traced_to_their_ends() {
    for collector in collectors::all() {
        let heap = heap(collector);
        let root = heap.scope(|s| {
            let entries = || (0..LONG).map(|key| (key, s.alloc(key)));
            let list: LinkedList<_> = entries().collect();
            s.root(&s.alloc((
                HashMap::<_, _>::from_iter(entries()),
                GcLock::new(BTreeMap::from_iter(entries())),
                list,
            )))
        });
        heap.collect();
        churn(&heap, 8 * MIB);
        heap.collect();
        heap.scope(|s| {
            let (hashed, sorted, list) = &*root.get(s);
            let sorted = sorted.read(s);
            let entries =
                hashed.iter().chain(&*sorted).chain(list.iter().map(|(key, value)| (key, value)));
            assert_eq!(entries.filter(|(key, value)| **key == ***value).count() as u64, 3 * LONG);
        });
    }
}

#[test]
fn a_step_stops_within_a_map() {
    for collector in collectors::matching(collectors::relocates_concurrently) {
        let heap = builder(collector, 128 * MIB).gc_threads(0).build().unwrap();
        // Its entries lead nowhere, so only stopping between them can take many steps.
        let _map =
            heap.scope(|s| {
                s.root(&s.alloc(HashMap::<_, Option<Gc<u64>>>::from_iter(
                    (0..LONG).map(|key| (key, None)),
                )))
            });
        heap.collect();
        drop(hold_at(&heap, Breakpoint::MarkStarted));
        let steps = (0..).take_while(|_| heap.step(Duration::ZERO)).count();
        assert!(steps > 100, "{steps} steps");
    }
}

#[test]
fn a_vector_that_is_written_all_the_time_is_rescanned_ever_more_seldom() {
    for collector in collectors::matching(|it| it.constraints().is_generational()) {
        let heap = builder(collector, 1024 * MIB).build().unwrap();
        let vector = heap.scope(|s| s.root(&s.alloc(GcLock::new(vec![s.alloc(0_u64); 2_000_000]))));
        heap.collect();
        let before = heap.stats().young_collections;
        for _ in 0..4096 {
            heap.scope(|s| vector.get(s).write(s)[7] = s.alloc(1));
            churn(&heap, MIB / 16);
        }
        let cycles = heap.stats().young_collections - before;
        assert!((1..12).contains(&cycles), "{cycles} young cycles");
    }
}
