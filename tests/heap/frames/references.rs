//! Weak pointers, ids and interned strings in inner scopes.

use chromagc::{Ephemeron, FinalizationQueue, Interner, Soft, Weak, WeakMap};

use super::*;

#[test]
fn weak_pointers_follow_or_lose_their_keys() {
    for heap in stressed() {
        heap.scope(|s| {
            let outer = s.alloc(1_u64);
            let (weak, soft, _kept): ([Weak<u64>; 3], Soft<u64>, Gc<u64>) =
                s.inner(outer, |s, outer| {
                    let kept = fresh(s, 2);
                    (
                        [&outer, &kept, &fresh(s, 3)].map(|key| Weak::new(s, key)),
                        Soft::new(s, &fresh(s, 4)),
                        kept,
                    )
                });
            assert_eq!(weak.map(|it| it.upgrade(s).map(|it| *it)), [Some(1), Some(2), None]);
            assert_eq!(soft.upgrade(s).as_deref(), Some(&4));
        });
    }
}

#[test]
fn a_chain_of_ephemerons_lives_as_long_as_its_first_key() {
    for (heap, keeps) in stressed().flat_map(|heap| [(heap.clone(), true), (heap, false)]) {
        heap.scope(|s| {
            let (_first, chain): (Option<Gc<u64>>, Vec<Ephemeron<u64, u64>>) =
                s.inner((), |s, ()| {
                    let keys: Vec<_> = (0..50).map(|number| fresh(s, number)).collect();
                    let chain =
                        keys.windows(2).map(|pair| Ephemeron::new(s, &pair[0], &pair[1])).collect();
                    (keeps.then(|| keys[0].clone()), chain)
                });
            let values = chain.iter().flat_map(|link| link.get(s)).map(|(_, value)| *value);
            assert!(values.eq(if keeps { 1..50 } else { 0..0 }));
        });
    }
}

#[test]
fn an_id_moves_with_its_object_and_dies_with_it() {
    for heap in small() {
        heap.scope(|s| {
            let map = s.alloc(WeakMap::<u64, u64>::new());
            each_turn(s, map.clone(), |s, map, turn| {
                let mut id = 0;
                let key: Gc<u64> = s.inner(map.clone(), |s, map| {
                    let key = fresh(s, turn);
                    map.insert(s, &key, &fresh(s, turn + 1));
                    id = Gc::id(&key);
                    key
                });
                assert_eq!((Gc::id(&key), *map.get(s, &key).unwrap()), (id, turn + 1));
            });
            assert!(map.len() < 1000 && heap.stats().table_bytes < 64 * KIB, "{map:?}");
        });
    }
}

#[test]
fn an_outer_interner_forgets_the_strings_of_past_turns() {
    for heap in small() {
        with_private_and_shared::<Interner>(
            &heap,
            |s| s.alloc(Interner::new()),
            |s, interner| {
                let kept = s.alloc(GcVec::<Gc<str>>::new());
                each_turn(s, (interner.clone(), kept.clone()), |s, (interner, kept), turn| {
                    (0..10).for_each(|it| _ = interner.intern(s, &format!("{turn} {it}")));
                    if turn % 1000 == 0 {
                        kept.push(s, interner.intern(s, &format!("{turn} 0")));
                    }
                });
                assert!(interner.len() < 10_000, "{interner:?}");
                assert!(
                    kept.iter(s).all(|string| Gc::ptr_eq(&string, &interner.intern(s, &string)))
                );
            },
        );
    }
}

#[test]
fn an_object_with_a_finalizer_is_left_to_the_collector() {
    for heap in stressed().filter(|heap| collectors::frees(heap.collector())) {
        let queue = FinalizationQueue::<Gc<u64>>::new();
        heap.scope(|s| s.inner::<_, ()>((), |s, ()| queue.register(s, &s.alloc(fresh(s, 7)))));
        heap.collect();
        assert_eq!(heap.scope(|s| **queue.pop().unwrap().get(s)), 7);
    }
}
