//! Nested scopes, locks, and the memory that a scope gives back when it ends.

use chromagc::{Gc, GcLock, Heap, Link, Scope};

use crate::support::{
    Drops, List, MIB, assert_mentions, collectors, cycles, heap, panic_message, verified,
};

/// Fills a megabyte with objects that nothing outside the scope can reach.
fn scribble(heap: &Heap) {
    heap.scope(|s| (0..MIB / 64).for_each(|_| _ = s.alloc([u64::MAX; 7])));
}

#[test]
fn scope_that_keeps_nothing_needs_no_collection() {
    for collector in collectors::freeing() {
        let heap = verified(collector, 32 * MIB);
        let list = List::new(&heap, 100);
        (0..64).for_each(|_| scribble(&heap));
        assert_eq!(cycles(&heap), 0);
        list.check(&heap);
    }
}

#[test]
fn objects_outlast_their_scope_by_every_route() {
    fn chain(s: Scope<'_>, value: u64) -> Gc<'_, Gc<'_, u64>> {
        s.alloc(s.alloc(value))
    }

    for collector in collectors::all() {
        let (heap, drops) = (heap(collector), Drops::default());
        let link = heap.scope(|s| s.root(&s.alloc(Link::new(chain(s, 0)))));
        let lock = heap.scope(|s| s.root(&s.alloc(GcLock::new(chain(s, 0)))));
        // Later rounds store into slots that have been stored into before.
        for value in 1..4 {
            let rooted = heap.scope(|s| s.root(&chain(s, value)));
            scribble(&heap);
            let nested = heap.scope(|_| heap.scope(|inner| inner.root(&chain(inner, value))));
            scribble(&heap);
            heap.scope(|s| link.get(s).set(s, chain(s, value)));
            scribble(&heap);
            heap.scope(|s| *lock.get(s).write(s) = chain(s, value));
            scribble(&heap);
            heap.scope(|s| _ = s.alloc(drops.token()));
            scribble(&heap);
            heap.scope(|s| {
                let (link, lock) = (link.get(s).get().unwrap(), lock.get(s).read(s).clone());
                assert_eq!([rooted.get(s), nested.get(s), link, lock].map(|it| **it), [value; 4]);
            });
        }
        heap.collect();
        assert!(!collectors::frees(collector) || drops.alive() == 0);
    }
}

#[test]
fn inner_scope_leaves_the_objects_of_the_outer_one_alone() {
    for collector in collectors::all() {
        let (heap, other) = (heap(collector), heap(collector));
        heap.scope(|outer| {
            let before = outer.alloc(1_u64);
            let during = heap.scope(|_| outer.alloc(2_u64));
            let beside = other.scope(|_| outer.alloc(3_u64));
            scribble(&heap);
            scribble(&other);
            other.collect();
            assert_eq!([*before, *during, *beside], [1, 2, 3]);
        });
    }
}

#[test]
fn collect_inside_a_scope_panics_and_says_why() {
    for collector in collectors::all() {
        let heap = heap(collector);
        assert_mentions(panic_message(|| heap.scope(|_| heap.collect())), &["inside a scope"]);
        heap.collect();
    }
}

#[test]
fn lock_excludes_writers_and_relocking_panics() {
    for collector in collectors::all() {
        heap(collector).scope(|s| {
            let lock = s.alloc(GcLock::new(s.alloc(1_u64)));
            let reading = lock.read(s);
            assert!(lock.try_read(s).is_some() && lock.try_write(s).is_none());
            drop(reading);

            let writing = lock.write(s);
            assert!(lock.try_read(s).is_none() && lock.try_write(s).is_none());
            assert_mentions(panic_message(|| lock.write(s)), &["GcLock"]);
            assert_mentions(panic_message(|| lock.read(s)), &["GcLock"]);
            drop(writing);
            assert_eq!(**lock.try_write(s).unwrap(), 1);
        });
    }
}
