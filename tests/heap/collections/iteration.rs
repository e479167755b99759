//! Iterating over a collection that changes meanwhile.

use std::collections::HashSet;
use std::sync::Barrier;
use std::{mem, thread};

use chromagc::{GcMap, GcVec, WeakMap};
use fastrand::Rng;

use crate::support::{collectors, heap, wait_until};

/// Runs several iterators at once over the keys `0..100`, among random removals and insertions. No
/// key is inserted twice.
fn check_walks<I: Iterator<Item = u32>>(
    rng: &mut Rng,
    iter: impl Fn() -> I,
    insert: impl Fn(u32),
    remove: impl Fn(u32),
) {
    let (mut present, mut fresh): (Vec<_>, _) = ((0..100).collect(), 100..);
    present.iter().copied().for_each(&insert);
    let mut walks: Vec<_> = (0..3).map(|_| (iter(), HashSet::new())).collect();
    let (removals, insertions) = (rng.u32(1..80), rng.u32(..20));
    while !walks.is_empty() {
        if rng.u32(..100) < removals && !present.is_empty() {
            remove(present.swap_remove(rng.usize(..present.len())));
        }
        if rng.u32(..100) < insertions {
            present.extend(fresh.next().inspect(|&key| insert(key)));
        }
        let turn = rng.usize(..walks.len());
        let (walk, seen) = &mut walks[turn];
        if let Some(key) = walk.next() {
            assert!(present.contains(&key), "{key} was removed");
            assert!(seen.insert(key), "{key} came twice");
        } else {
            assert_eq!(present.iter().find(|&key| *key < 100 && !seen.contains(key)), None);
            walks.swap_remove(turn);
        }
    }
}

#[test]
fn map_iterators_visit_each_lasting_entry_once() {
    for collector in collectors::all() {
        let heap = heap(collector);
        for seed in 0..20 {
            heap.scope(|s| {
                let map = GcMap::new();
                check_walks(
                    &mut Rng::with_seed(seed),
                    || map.iter(s).map(|(key, ())| key),
                    |key| _ = map.insert(s, key, ()),
                    |key| map.remove(s, &key).unwrap(),
                );
            });
        }
    }
}

#[test]
fn weak_map_iterators_visit_each_lasting_entry_once() {
    for collector in collectors::all() {
        let heap = heap(collector);
        for seed in 0..20 {
            heap.scope(|s| {
                let (map, keys) = (WeakMap::new(), Vec::from_iter((0..999).map(|n| s.alloc(n))));
                check_walks(
                    &mut Rng::with_seed(seed),
                    || map.iter(s).map(|(key, _)| *key),
                    |key| _ = map.insert(s, &keys[key as usize], &keys[0]),
                    |key| _ = map.remove(s, &keys[key as usize]).unwrap(),
                );
            });
        }
    }
}

#[test]
fn loops_that_change_their_own_collection_end_where_they_should() {
    for collector in collectors::all() {
        heap(collector).scope(|s| {
            let (map, weak, vec) = (GcMap::new(), WeakMap::new(), GcVec::new());
            // A work list: what is appended is visited too.
            map.insert(s, 0, ());
            map.iter(s).take(99).for_each(|(key, ())| _ = map.insert(s, key + 1, ()));
            assert_eq!(map.len(), 100);

            let put_back = |&(key, ()): &(i32, ())| {
                map.remove(s, &key);
                map.insert(s, key, ());
            };
            let visits = Vec::from_iter(map.iter(s).inspect(put_back).take(1000));
            assert!(visits.len() <= 200 && (0..100).all(|key| visits.contains(&(key, ()))));

            let mut forgotten = map.iter(s);
            forgotten.next();
            mem::forget(forgotten);
            map.iter(s).for_each(|(key, ())| map.remove(s, &key).unwrap());
            assert!(map.is_empty());

            let add = || _ = weak.insert(s, &s.alloc(0), &s.alloc(0));
            (0..10).for_each(|_| add());
            assert_eq!(weak.iter(s).inspect(|_| add()).take(1000).count(), 10);

            (0..100).for_each(|n| vec.push(s, n));
            assert!(vec.iter(s).inspect(|_| _ = vec.pop(s)).eq(0..50));
        });
    }
}

#[test]
fn vector_iterator_follows_the_length_until_it_steps_from_the_back() {
    for collector in collectors::all() {
        heap(collector).scope(|s| {
            let vec = GcVec::new();
            vec.extend(s, 0..3);
            let mut numbers = vec.iter(s);
            vec.extend(s, 3..9);
            assert_eq!((numbers.len(), numbers.next(), numbers.next_back()), (9, Some(0), Some(8)));
            vec.push(s, 9);
            assert_eq!(numbers.len(), 7);
            vec.truncate(s, 3);
            assert_eq!(numbers.len(), 2);
            assert!(numbers.rev().eq([2, 1]));

            vec.extend(s, vec.iter(s));
            assert!(vec.iter(s).eq([0, 1, 2, 0, 1, 2]));
        });
    }
}

#[test]
fn clearing_a_map_ends_its_iterators() {
    for collector in collectors::all() {
        heap(collector).scope(|s| {
            let map = GcMap::new();
            (0..10).for_each(|key| _ = map.insert(s, key, ()));
            let mut entries = map.iter(s);
            map.remove(s, &entries.next().unwrap().0);
            map.clear(s);
            assert_eq!(entries.next(), None);
        });
    }
}

#[test]
fn another_thread_hides_no_entry_from_an_iterator() {
    for collector in collectors::all() {
        let (heap, begun) = (heap(collector), Barrier::new(2));
        let root = heap.scope(|s| {
            let map = s.alloc(GcMap::<u32, u32>::new());
            (0..2000).for_each(|key| _ = map.insert(s, key, key));
            s.root(&map)
        });
        let mut kept: Vec<_> = thread::scope(|threads| {
            threads.spawn(|| {
                begun.wait();
                heap.scope(|s| (0..1000).for_each(|key| _ = root.get(s).remove(s, &key)));
            });
            heap.scope(|s| {
                let map = root.get(s);
                let mut keys = map.iter(s).map(|(key, _)| key);
                let first = Vec::from_iter(keys.by_ref().take(500));
                begun.wait();
                wait_until("the first removal", || map.len() < 2000);
                first.into_iter().chain(keys).filter(|&key| key >= 1000).collect()
            })
        });
        kept.sort_unstable();
        assert!(kept.into_iter().eq(1000..2000));
    }
}
