//! What `Weak`, `Soft` and `Ephemeron` keep, and when they let go.

use chromagc::{Ephemeron, Gc, Heap, Root, Soft, Weak};

use super::Parcel;
use crate::support::{Drops, KIB, List, MIB, builder, churn, collectors, heap, verified};

#[test]
fn weak_pointer_follows_its_object_until_that_dies() {
    for collector in collectors::freeing() {
        let (heap, drops) = (verified(collector, 16 * MIB), Drops::default());
        let strong = Parcel::rooted(&heap, &drops, 7);
        let weak = heap.scope(|s| s.root(&s.alloc(Weak::new(s, &strong.get(s)))));
        churn(&heap, 20 * MIB);
        heap.collect();
        heap.scope(|s| assert!(Gc::ptr_eq(&weak.get(s).upgrade(s).unwrap(), &strong.get(s))));
        drop(strong);
        heap.collect();
        assert!(heap.scope(|s| weak.get(s).upgrade(s).is_none()));
        assert_eq!(drops.alive(), 0);
    }
}

#[test]
fn weakly_held_objects_make_room_with_no_request() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 16 * MIB).build().unwrap();
        let weak = |_| heap.scope(|s| s.root(&s.alloc(Weak::new(s, &s.alloc([0_u8; 32 * KIB])))));
        let all: Vec<_> = (0..1500).map(weak).collect();
        assert!(heap.scope(|s| all[0].get(s).upgrade(s).is_none()));
    }
}

#[test]
fn soft_pointer_keeps_its_object_and_weak_pointers_to_it_while_there_is_room() {
    for collector in collectors::all() {
        let (heap, drops) = (heap(collector), Drops::default());
        let both = heap.scope(|s| {
            let parcel = Parcel::new(s, &drops, 7);
            s.root(&s.alloc((Weak::new(s, &parcel), Soft::new(s, &parcel))))
        });
        heap.collect();
        heap.collect();
        heap.scope(|s| {
            let both = both.get(s);
            assert_eq!(
                [both.0.upgrade(s), both.1.upgrade(s)].map(|it| it.unwrap().number()),
                [7; 2]
            );
        });
    }
}

type Cached = Root<Soft<'static, [u8; 16 * KIB]>>;

fn fill_cache(heap: &Heap, bytes: usize) -> Vec<Cached> {
    let entry = |_| heap.scope(|s| s.root(&s.alloc(Soft::new(s, &s.alloc([1_u8; 16 * KIB])))));
    (0..bytes / (16 * KIB)).map(entry).collect()
}

fn kept(heap: &Heap, cache: &[Cached]) -> usize {
    heap.scope(|s| cache.iter().filter(|entry| entry.get(s).upgrade(s).is_some()).count())
}

#[test]
fn soft_cache_larger_than_the_heap_never_runs_it_out_of_memory() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 16 * MIB).build().unwrap();
        let cache = fill_cache(&heap, 48 * MIB);
        assert!(kept(&heap, &cache) <= cache.len() / 3);
    }
}

#[test]
fn soft_pointers_are_cleared_before_growing_data_runs_out_of_memory() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 16 * MIB).build().unwrap();
        let cache = fill_cache(&heap, 4 * MIB);
        let strong = heap.scope(|s| s.root(&cache[0].get(s).upgrade(s).unwrap()));
        let mut list = List::new(&heap, 1);
        list.grow_to(&heap, usize::MAX).unwrap_err();
        assert_eq!(kept(&heap, &cache), 1, "only the entry that is rooted too may remain");
        assert!(list.bytes() > 12 * MIB, "only {} bytes fit", list.bytes());
        drop(strong);
    }
}

#[test]
fn allocation_that_needs_the_room_of_soft_pointers_succeeds_in_the_next_scope() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 16 * MIB).build().unwrap();
        let cache = fill_cache(&heap, 6 * MIB);
        let fits = || heap.scope(|s| s.try_alloc(Vec::<u8>::with_capacity(12 * MIB)).is_ok());
        assert!(fits() || fits());
        assert_eq!(kept(&heap, &cache), 0);
    }
}

#[test]
fn ephemeron_keeps_its_value_only_while_the_key_lives_by_other_means() {
    for collector in collectors::freeing() {
        let (heap, drops) = (heap(collector), Drops::default());
        let key = Parcel::rooted(&heap, &drops, 1);
        let ephemeron = heap.scope(|s| {
            let value = Parcel::new(s, &drops, 2);
            value.next.set(s, key.get(s));
            s.root(&s.alloc(Ephemeron::new(s, &key.get(s), &value)))
        });
        let numbers =
            || heap.scope(|s| ephemeron.get(s).get(s).map(|it| (it.0.number(), it.1.number())));
        heap.collect();
        assert_eq!((numbers(), drops.alive()), (Some((1, 2)), 2));
        drop(key);
        heap.collect();
        assert_eq!((numbers(), drops.alive()), (None, 0));
    }
}

#[test]
fn dead_ephemeron_keeps_nothing_for_a_live_key() {
    for collector in collectors::freeing() {
        let (heap, drops) = (heap(collector), Drops::default());
        let key = Parcel::rooted(&heap, &drops, 1);
        heap.scope(|s| _ = Ephemeron::new(s, &key.get(s), &Parcel::new(s, &drops, 2)));
        heap.collect();
        assert_eq!(drops.alive(), 1);
    }
}

/// A collector that takes a pass for each link would need 5 billion visits.
#[test]
fn long_chain_of_ephemerons_lives_and_dies_with_its_first_key_in_either_order() {
    const LEN: usize = 100_000;
    for collector in collectors::freeing() {
        for reversed in [false, true] {
            let heap = builder(collector, 128 * MIB).build().unwrap();
            let (first, chain) = heap.scope(|s| {
                let keys: Vec<_> = (0..=LEN).map(|number| s.alloc(number)).collect();
                let links = (0..LEN).map(|index| {
                    let index = if reversed { LEN - 1 - index } else { index };
                    Ephemeron::new(s, &keys[index], &keys[index + 1])
                });
                (s.root(&keys[0]), s.root(&s.alloc_slice(links)))
            });
            let intact = || {
                heap.collect();
                heap.scope(|s| {
                    let chain = chain.get(s);
                    chain.iter().filter_map(|it| it.get(s)).filter(|(k, v)| **k + 1 == **v).count()
                })
            };
            assert_eq!(intact(), LEN);
            drop(first);
            assert_eq!(intact(), 0);
        }
    }
}

#[test]
fn reference_that_does_not_fit_is_an_error() {
    for collector in collectors::all() {
        builder(collector, 8 * MIB).build().unwrap().scope(|s| {
            let target = s.alloc(7);
            while s.try_alloc([0_u8; KIB]).is_ok() {}
            while Weak::try_new(s, &target).is_ok() {}
            assert!(Soft::try_new(s, &target).is_err());
            assert!(Ephemeron::try_new(s, &target, &target).is_err());
        });
    }
}
