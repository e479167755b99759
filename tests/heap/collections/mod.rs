//! `GcVec`, `GcMap` and `RootStack`.

mod iteration;
mod large;
mod memory;
mod model;
mod printing;
mod rearranging;

use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;

use chromagc::{ById, Collector, Gc, GcMap, GcVec, RootStack, Trace};

use crate::support::{
    Drops, KIB, MIB, address, assert_mentions, builder, churn, collectors, heap, panic_message,
    verified,
};

#[test]
fn identity_keys_are_found_after_they_move() {
    for collector in collectors::all() {
        let heap = heap(collector);
        let root = heap.scope(|s| {
            let (twins, map) = (s.alloc_slice((0..2000).map(|_| s.alloc(0_u8))), GcMap::new());
            (0..1000).for_each(|index| _ = map.insert(s, ById(twins[index].clone()), index));
            s.root(&s.alloc((twins, map)))
        });
        heap.collect();
        heap.scope(|s| {
            let (twins, map) = &*root.get(s);
            for (index, twin) in twins.iter().enumerate() {
                assert_eq!(map.get(s, &ById(twin.clone())), (index < 1000).then_some(index));
            }
        });
    }
}

#[test]
fn hasher_needs_no_trace() {
    struct Foreign(RandomState);

    impl BuildHasher for Foreign {
        type Hasher = DefaultHasher;

        fn build_hasher(&self) -> DefaultHasher {
            self.0.build_hasher()
        }
    }

    #[derive(Trace)]
    struct Names<'gc>(GcMap<'gc, u32, Gc<'gc, str>, Foreign>);

    for collector in collectors::all() {
        let heap = heap(collector);
        let root = heap.scope(|s| {
            let names = s.alloc(Names(GcMap::with_hasher(Foreign(RandomState::new()))));
            (0..100).for_each(|key| _ = names.0.insert(s, key, s.alloc_str(&key.to_string())));
            s.root(&names)
        });
        heap.collect();
        heap.scope(|s| assert_eq!(root.get(s).0.get(s, &42).as_deref(), Some("42")));
    }
}

#[test]
fn lazy_value_is_made_only_for_a_missing_key_and_yields_to_an_earlier_one() {
    for collector in collectors::all() {
        heap(collector).scope(|s| {
            let map = GcMap::new();
            assert_eq!(map.get_or_insert_with(s, 1, || 10), 10);
            assert_eq!(map.get_or_insert_with(s, 1, || unreachable!()), 10);
            assert_eq!(map.get_or_insert_with(s, 2, || map.get_or_insert(s, 2, 20) + 1), 20);
            assert!(map.iter(s).eq([(1, 10), (2, 20)]));
        });
    }
}

#[test]
fn each_element_is_dropped_once() {
    for collector in collectors::freeing() {
        let (heap, drops) = (heap(collector), Drops::default());
        let root = heap.scope(|s| {
            let (vec, map) = (GcVec::new(), GcMap::new());
            for key in 0..1003 {
                vec.push(s, drops.token());
                map.insert(s, key % 1001, drops.token());
            }
            (0..500).for_each(|key| drop((vec.pop(s), map.remove(s, &key))));
            s.root(&s.alloc((vec, map)))
        });
        heap.collect();
        assert_eq!(drops.alive(), 503 + 501);
        heap.scope(|s| root.get(s).0.clear(s));
        heap.collect();
        assert_eq!(drops.alive(), 501);
        drop(root);
        heap.collect();
        assert_eq!(drops.alive(), 0);
    }
}

#[test]
fn plain_contents_need_no_destructor_and_own_nothing_outside() {
    assert!(!std::mem::needs_drop::<(GcVec<Gc<u8>>, GcMap<Gc<str>, u64>)>());
    let heap = heap(Collector::Z);
    let root = heap.scope(|s| {
        let map = s.alloc(GcMap::new());
        (0..50_000).for_each(|key| _ = map.insert(s, key, key));
        s.root(&map)
    });
    heap.collect();
    let full = heap.stats();
    assert_eq!(full.owned_bytes, 0);
    heap.scope(|s| (0..50_000).for_each(|key| assert_eq!(root.get(s).remove(s, &key), Some(key))));
    heap.collect();
    assert!(heap.stats().used_bytes < full.used_bytes - 256 * KIB, "removal gives chunks back");
}

#[test]
fn unusual_elements_keep_their_alignment() {
    #[derive(Trace)]
    #[repr(align(4096))]
    struct PageAligned<'gc>(Gc<'gc, usize>);

    #[derive(Trace)]
    #[repr(align(256))]
    struct AlignedNothing;

    for collector in collectors::all() {
        let heap = heap(collector);
        let root = heap.scope(|s| {
            let (pages, nothings) = (GcVec::new(), GcVec::new());
            for index in 0..70 {
                pages.push(s, PageAligned(s.alloc(index)));
                nothings.push(s, AlignedNothing);
            }
            s.root(&s.alloc((pages, nothings)))
        });
        heap.collect();
        heap.scope(|s| {
            let (pages, nothings) = &*root.get(s);
            for index in 0..70 {
                assert_eq!(
                    pages.update(s, index, |it| (address(it) % 4096, *it.0)),
                    Some((0, index))
                );
                assert_eq!(nothings.update(s, index, |it| address(it) % 256), Some(0));
            }
            assert!(pages.update(s, usize::MAX, |_| ()).is_none());
        });
    }
}

#[test]
fn full_heap_leaves_the_collections_intact() {
    for collector in collectors::all() {
        verified(collector, 8 * MIB).scope(|s| {
            let (vec, map) = (GcVec::new(), GcMap::new());
            let insert = |n| map.try_insert(s, n, [n; 8]).is_ok();
            let push = |n| vec.try_push(s, [n; 8]).is_ok();
            assert!((0..10_000).all(push));
            let inserted = (0_usize..).find(|&n| !insert(n)).unwrap();
            let pushed = (10_000..).find(|&n| !push(n)).unwrap();
            assert_mentions(panic_message(|| vec.push(s, [0; 8])), &["out of memory"]);
            assert!(vec.try_insert(s, 0, [0; 8]).is_err() && vec.try_extend(s, [[0; 8]]).is_err());
            assert!(map.try_get_or_insert_with(s, inserted, || [0; 8]).is_err());
            assert_eq!((vec.len(), map.len(), map.get(s, &inserted)), (pushed, inserted, None));
            assert!(vec.iter(s).eq((0..pushed).map(|n| [n; 8])));
            assert!((0..inserted).all(|n| map.get(s, &n) == Some([n; 8])));
        });
    }
}

#[test]
fn root_stack_outgrows_a_full_heap() {
    for collector in collectors::all() {
        let heap = verified(collector, 8 * MIB);
        let mut stack = heap.scope(|s| RootStack::<[u64; 16]>::new(s));
        heap.scope(|s| {
            let mut stack = stack.open(s);
            (0..100_000).for_each(|value| stack.push([value; 16]));
        });
        heap.scope(|s| {
            let mut stack = stack.open(s);
            assert!((0..100_000).rev().all(|value| stack.pop() == Some([value; 16])));
            assert!(stack.is_empty());
        });
    }
}

#[test]
fn misuse_panics_and_leaves_the_collections_usable() {
    /// Keys collide, and comparing two zeros panics.
    #[derive(Eq, Trace)]
    struct Touchy(u32);

    impl Hash for Touchy {
        fn hash<H: Hasher>(&self, _: &mut H) {}
    }

    impl PartialEq for Touchy {
        fn eq(&self, other: &Self) -> bool {
            assert!(self.0 + other.0 != 0, "on purpose");
            self.0 == other.0
        }
    }

    heap(Collector::Z).scope(|s| {
        let (vec, map) = (GcVec::new(), GcMap::new());
        vec.push(s, 1);
        map.insert(s, Touchy(0), 0);
        map.insert(s, Touchy(1), 1);
        assert_mentions(panic_message(|| vec.set(s, 1, 0)), &["index 1", "length 1"]);
        assert_mentions(panic_message(|| vec.update(s, 0, |_| vec.pop(s))), &["already holds"]);
        assert_mentions(
            panic_message(|| map.update(s, &Touchy(1), |_| map.clear(s))),
            &["already holds"],
        );
        assert_eq!(panic_message(|| map.remove(s, &Touchy(0))), "on purpose");
        assert_eq!((vec.pop(s), map.remove(s, &Touchy(1)), map.len()), (Some(1), Some(1), 1));
    });
}

#[test]
fn threads_share_the_collections_under_stress() {
    const THREADS: usize = 3;
    const KEYS: usize = 1500;

    for collector in collectors::all() {
        let heap = builder(collector, 64 * MIB).verify(true).stress(4).build().unwrap();
        let root = heap.scope(|s| {
            s.root(&s.alloc((GcVec::<Gc<'_, usize>>::new(), GcMap::<usize, Gc<'_, usize>>::new())))
        });
        let work = || {
            for batch in 0..KEYS / 100 {
                heap.scope(|s| {
                    let (vec, map) = &*root.get(s);
                    for key in batch * 100..(batch + 1) * 100 {
                        map.get_or_insert(s, key, s.alloc(0));
                        map.update(s, &key, |count| *count = s.alloc(**count + 1));
                        vec.push(s, s.alloc(key));
                        assert!(*vec.get(s, key / 2).unwrap() < KEYS);
                        vec.push(s, vec.pop(s).unwrap());
                    }
                });
            }
        };
        thread::scope(|threads| (0..THREADS).for_each(|_| _ = threads.spawn(work)));
        heap.scope(|s| {
            let (vec, map) = &*root.get(s);
            let mut pushed: Vec<_> = vec.iter(s).map(|it| *it).collect();
            pushed.sort_unstable();
            assert!(pushed.into_iter().eq((0..KEYS * THREADS).map(|it| it / THREADS)));
            assert!(map.len() == KEYS && map.iter(s).all(|(_, count)| *count == THREADS));
        });
    }
}

/// Such entries are read with no lock of their own.
#[test]
fn no_thread_sees_plain_data_in_a_map_half_written() {
    // The one map has an index, and the other has none.
    for (collector, keys) in collectors::all().flat_map(|it| [(it, 4), (it, 20)]) {
        let heap = heap(collector);
        let root = heap.scope(|s| s.root(&s.alloc(GcMap::<String, [usize; 32]>::new())));
        let work = |round: usize| {
            heap.scope(|s| {
                let (map, key) = (root.get(s), (round % keys).to_string());
                map.insert(s, key.clone(), [round; 32]);
                map.update(s, &key, |value| value.iter_mut().for_each(|it| *it += 1));
                for other in (0..4).map(|it| ((round + it) % keys).to_string()) {
                    let value = map.get(s, &other).unwrap_or([0; 32]);
                    assert_eq!(value, [value[0]; 32]);
                }
                if round.is_multiple_of(7) {
                    map.remove(s, &key);
                }
            });
        };
        thread::scope(|threads| {
            (0..2).for_each(|_| _ = threads.spawn(|| (0..5000).for_each(work)))
        });
    }
}

#[test]
fn no_thread_sees_a_vector_half_cleared() {
    for collector in collectors::all() {
        let heap = heap(collector);
        let root = heap.scope(|s| s.root(&s.alloc(GcVec::<u8>::new())));
        // The round is odd while the writer may be pushing.
        let (round, done) = (AtomicUsize::new(1), AtomicBool::new(false));
        thread::scope(|threads| {
            threads.spawn(|| {
                for _ in 0..10_000 {
                    heap.scope(|s| {
                        let vec = root.get(s);
                        (0..9).for_each(|n| vec.push(s, n));
                        round.fetch_add(1, SeqCst);
                        vec.clear(s);
                        round.fetch_add(1, SeqCst);
                    });
                }
                done.store(true, SeqCst);
            });
            while !done.load(SeqCst) {
                heap.scope(|s| {
                    let vec = root.get(s);
                    for _ in 0..100 {
                        let before = round.load(SeqCst);
                        let (first, len) = (vec.get(s, 0), vec.len());
                        let full = [first.is_some(), len > 0, vec.get(s, 8).is_some()];
                        let only_cleared = before % 2 == 0 && round.load(SeqCst) == before;
                        assert!(!only_cleared || full.is_sorted_by(|a, b| a >= b), "{full:?}");
                    }
                });
            }
        });
    }
}

/// What an operation allocates bounds what it copies.
#[test]
fn collections_of_a_million_grow_in_small_steps() {
    for collector in collectors::only(Collector::Epsilon) {
        let heap = builder(collector, 256 * MIB).build().unwrap();
        let root =
            heap.scope(|s| s.root(&s.alloc((GcVec::<u32>::new(), GcMap::<u32, u32>::new()))));
        for batch in 0..1000 {
            let before = heap.stats().used_bytes;
            heap.scope(|s| {
                let (vec, map) = &*root.get(s);
                for key in batch * 1000..(batch + 1) * 1000 {
                    vec.push(s, key);
                    map.insert(s, key, key);
                }
            });
            assert!(heap.stats().used_bytes - before <= 512 * KIB);
        }
        heap.scope(|s| assert!((0..1_000_000).all(|key| root.get(s).1.get(s, &key) == Some(key))));
    }
}

#[test]
fn vector_of_a_million_pointers_is_traced_to_its_end() {
    const LEN: usize = 1_000_000;

    for collector in collectors::all() {
        let heap = builder(collector, 256 * MIB).build().unwrap();
        let root = heap.scope(|s| {
            let (vec, common) = (s.alloc(GcVec::new()), s.alloc(usize::MAX));
            (0..LEN).for_each(|_| vec.push(s, common.clone()));
            s.root(&vec)
        });
        heap.collect();
        for index in (999..LEN).step_by(1000) {
            heap.scope(|s| _ = root.get(s).set(s, index, s.alloc(index)));
        }
        churn(&heap, 32 * MIB);
        heap.scope(|s| {
            let expected =
                (0..LEN).map(|index| if index % 1000 == 999 { index } else { usize::MAX });
            assert!(root.get(s).iter(s).map(|it| *it).eq(expected));
        });
    }
}
