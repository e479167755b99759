//! The weak map and the interner.

use std::thread;

use chromagc::{FinalizationQueue, Gc, Heap, Interner, Root, Weak, WeakMap};

use super::{Parcel, quiet_heap};
use crate::support::{Drops, KIB, MIB, builder, collectors, heap};

type Map = Root<WeakMap<'static, Parcel<'static>, Parcel<'static>>>;

fn map(heap: &Heap) -> Map {
    heap.scope(|s| s.root(&s.alloc(WeakMap::<Parcel<'_>, Parcel<'_>>::new())))
}

fn interner(heap: &Heap) -> Root<Interner<'static>> {
    heap.scope(|s| s.root(&s.alloc(Interner::new())))
}

#[test]
fn weak_map_finds_replaces_and_removes_by_identity() {
    for collector in collectors::all() {
        let (heap, drops) = (heap(collector), Drops::default());
        let (map, [key, twin]) = (map(&heap), [0; 2].map(|it| Parcel::rooted(&heap, &drops, it)));
        let insert = |number| {
            heap.scope(|s| {
                let old = map.get(s).insert(s, &key.get(s), &Parcel::new(s, &drops, number));
                old.map(|it| it.number())
            })
        };
        assert_eq!([insert(1), insert(2)], [None, Some(1)]);
        heap.collect();
        heap.scope(|s| {
            let (map, key) = (map.get(s), key.get(s));
            assert!(map.get(s, &twin.get(s)).is_none() && map.remove(s, &twin.get(s)).is_none());
            assert_eq!((map.get(s, &key).unwrap().number(), map.len()), (2, 1));
            assert_eq!(map.remove(s, &key).unwrap().number(), 2);
            assert!(map.get(s, &key).is_none() && map.is_empty());
        });
    }
}

#[test]
fn weak_map_whose_values_point_at_their_keys_empties() {
    for collector in collectors::freeing() {
        let (heap, drops) = (heap(collector), Drops::default());
        let map = map(&heap);
        let mut keys: Vec<_> = (0..2000).map(|it| Parcel::rooted(&heap, &drops, it)).collect();
        heap.scope(|s| {
            for key in keys.iter().map(|key| key.get(s)) {
                let value = Parcel::new(s, &drops, key.number() + 1);
                value.next.set(s, key.clone());
                map.get(s).insert(s, &key, &value);
            }
        });
        for step in [1, 3, usize::MAX] {
            keys = keys.into_iter().skip(1).step_by(step).take(2000 / step).collect();
            heap.collect();
            assert_eq!(drops.alive(), 2 * keys.len());
            heap.scope(|s| {
                let map = map.get(s);
                assert_eq!(map.iter(s).count(), keys.len());
                map.prune(s);
                assert_eq!(map.len(), keys.len());
                for key in keys.iter().map(|key| key.get(s)) {
                    assert_eq!(map.get(s, &key).unwrap().number(), key.number() + 1);
                }
            });
        }
        assert_eq!(drops.alive(), 0);
    }
}

#[test]
fn tables_that_are_only_filled_with_the_dying_stay_small() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 64 * MIB).build().unwrap();
        let map = heap.scope(|s| s.root(&s.alloc(WeakMap::<str, usize>::new())));
        let names = interner(&heap);
        for round in 0..20 {
            heap.scope(|s| {
                let (map, names) = (map.get(s), names.get(s));
                for number in round * 500..(round + 1) * 500 {
                    map.insert(s, &names.intern(s, &number.to_string()), &s.alloc(number));
                }
                assert!(map.len() < 1000 && names.len() < 1000, "{map:?} {names:?}");
            });
            heap.collect();
        }
    }
}

#[test]
fn dead_strings_leave_the_interner_and_living_ones_keep_their_identity() {
    for collector in collectors::freeing() {
        let heap = heap(collector);
        let names = interner(&heap);
        let kept = heap.scope(|s| {
            let all = ["", "kept", "lost"].map(|text| names.get(s).intern(s, text));
            s.root(&all[1])
        });
        heap.collect();
        heap.scope(|s| {
            let names = names.get(s);
            assert!(names.get(s, "").is_none() && names.get(s, "lost").is_none());
            assert!(Gc::ptr_eq(&names.intern(s, "kept"), &kept.get(s)));
            names.prune(s);
            assert_eq!(names.len(), 1);
        });
    }
}

#[test]
fn string_that_only_a_finalizer_can_reach_stays_interned() {
    for collector in collectors::freeing() {
        let (heap, queue) = (heap(collector), FinalizationQueue::<Gc<'_, str>>::new());
        let names = interner(&heap);
        heap.scope(|s| queue.register(s, &s.alloc(names.get(s).intern(s, "held"))));
        heap.scope(|s| _ = names.get(s).intern(s, "lost"));
        heap.collect();
        heap.scope(|s| {
            assert!(Gc::ptr_eq(&*queue.pop().unwrap().get(s), &names.get(s).intern(s, "held")));
            assert!(names.get(s).get(s, "lost").is_none());
        });
    }
}

#[test]
fn dying_string_may_be_interned_again_at_every_breakpoint() {
    for collector in collectors::freeing() {
        for (breakpoint, finalizers) in
            collectors::breakpoints(collector).flat_map(|it| [(it, false), (it, true)])
        {
            let (heap, queue) = (quiet_heap(collector), FinalizationQueue::<str>::new());
            let names = interner(&heap);
            let intern = |text| heap.scope(|s| s.root(&names.get(s).intern(s, text)));
            let (dying, living) = (intern("dying"), intern("living"));
            if finalizers {
                heap.scope(|s| queue.register(s, &living.get(s)));
            }
            heap.collect();
            drop(dying);
            let hold = heap.hold_at(breakpoint).unwrap();
            let again = intern("dying");
            heap.scope(|s| {
                assert!(Weak::new(s, &again.get(s)).upgrade(s).is_some());
                queue.register(s, &again.get(s));
            });
            drop(hold);
            heap.collect();
            heap.scope(|s| assert!(Gc::ptr_eq(&again.get(s), &names.get(s).intern(s, "dying"))));
            assert!(queue.pop().is_none());
        }
    }
}

#[test]
fn threads_agree_on_interned_strings_that_keep_dying_and_being_finalized() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 64 * MIB).verify(true).stress(3).build().unwrap();
        let (names, queue) = (interner(&heap), FinalizationQueue::<Gc<'_, str>>::new());
        let work = |seed| {
            let (mut rng, mut held) = (fastrand::Rng::with_seed(seed), [const { None }; 4]);
            for _ in 0..300 {
                heap.scope(|s| {
                    let names = names.get(s);
                    let string = names.intern(s, &rng.u8(..60).to_string());
                    if rng.u8(..4) == 0 {
                        queue.register(s, &s.alloc(string));
                    } else {
                        held[rng.usize(..4)] = Some(s.root(&string));
                    }
                    let finalized = queue.pop().map(|holder| (*holder.get(s)).clone());
                    for string in held.iter().flatten().map(|it| it.get(s)).chain(finalized) {
                        assert!(Gc::ptr_eq(&string, &names.intern(s, &string)));
                    }
                });
            }
        };
        thread::scope(|threads| _ = [1, 2, 3].map(|seed| threads.spawn(move || work(seed))));
    }
}

#[test]
fn full_heap_is_an_error_that_loses_no_entry() {
    for collector in collectors::all() {
        builder(collector, 8 * MIB).build().unwrap().scope(|s| {
            let (names, map) = (Interner::new(), WeakMap::new());
            let first = names.intern(s, "first");
            map.insert(s, &first, &first);
            while s.try_alloc([0_u8; KIB]).is_ok() {}
            assert!((0..MIB).any(|number| names.try_intern(s, &number.to_string()).is_err()));
            while Weak::try_new(s, &first).is_ok() {}
            assert!(map.try_insert(s, &first, &first).is_err());
            assert!(Gc::ptr_eq(&map.get(s, &names.intern(s, "first")).unwrap(), &first));
        });
    }
}
