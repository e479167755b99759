//! The store barrier against a scavenger that is about to watch the same slot.

use chromagc::Collector::Z;
use chromagc::{Link, Root};

use super::*;

/// The store must not be overwritten, and the next young cycle must know of it.
fn store_beside_scavenger(heap: &Heap, link: &Root<Link<'static, u64>>) {
    run_to(heap, Breakpoint::YoungStarted);
    heap.scope(|s| {
        let new = s.alloc(2_u64);
        beside_collector(s, heap, || link.get(s).set(s, new));
    });
    finish(heap);
    young_cycle(heap);
    heap.scope(|s| assert_eq!(link.get(s).get_ref(), Some(&2)));
}

#[test]
fn store_to_an_object_that_is_being_promoted_is_remembered() {
    check(3, || {
        let heap = heap(Z);
        let link = heap.scope(|s| s.root(&s.alloc(known_link::<u64>())));
        store_beside_scavenger(&heap, &link);
    });
}

#[test]
fn store_to_a_remembered_slot_is_remembered_again() {
    check(3, || {
        let heap = heap(Z);
        let link = heap.scope(|s| s.root(&s.alloc(Link::<u64>::empty())));
        young_cycle(&heap);
        heap.scope(|s| link.get(s).set(s, s.alloc(1_u64)));
        store_beside_scavenger(&heap, &link);
    });
}

#[test]
fn plain_store_to_a_new_object_is_seen_by_the_next_young_cycle() {
    check(3, || {
        let heap = heap(Z);
        let outer = heap.scope(|s| s.root(&s.alloc(known_link::<Link<u64>>())));
        run_to(&heap, Breakpoint::YoungStarted);
        heap.scope(|s| {
            let (inner, new) = (s.alloc(Link::empty()), s.alloc(2_u64));
            beside_collector(s, &heap, || {
                outer.get(s).set(s, inner.clone());
                inner.set(s, new);
            });
        });
        finish(&heap);
        young_cycle(&heap);
        heap.scope(|s| assert_eq!(outer.get(s).get_ref().and_then(Link::get_ref), Some(&2)));
    });
}

#[test]
fn healing_a_link_does_not_undo_a_store() {
    check(3, || {
        let heap = heap(Z);
        let link = heap.scope(|s| s.root(&s.alloc(Link::<u64>::empty())));
        young_cycle(&heap);
        heap.scope(|s| link.get(s).set(s, s.alloc(1_u64)));
        run_to(&heap, Breakpoint::YoungStarted);
        let (other, same) = (heap.clone(), link.clone());
        heap.scope(|s| {
            let load = move || other.scope(|s| *same.get(s).get().unwrap());
            let (seen, ()) = race(load, || link.get(s).set(s, s.alloc(2_u64)));
            assert!(seen == 1 || seen == 2);
        });
        finish(&heap);
        heap.scope(|s| assert_eq!(link.get(s).get_ref(), Some(&2)));
    });
}
