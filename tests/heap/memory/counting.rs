//! Everything counts, at any depth and after any write.

use std::collections::BTreeMap;

use chromagc::{Gc, GcLock, GcMap, GcVec, Scope, Shortage};

use crate::support::{KIB, MIB, builder, collectors, cycles};

fn text() -> String {
    String::with_capacity(256 * KIB)
}

#[test]
fn dead_containers_are_collected_for_what_their_elements_own() {
    let makers: [fn(Scope<'_>); 5] = [
        |s| s.alloc(GcVec::new()).push(s, text()),
        |s| _ = s.alloc(GcMap::new()).insert(s, 1, text()),
        |s| s.alloc(GcLock::new(Vec::new())).write(s).push(text()),
        |s| _ = s.alloc(GcLock::new(BTreeMap::new())).write(s).insert(1, vec![Box::new(text())]),
        |s| *s.alloc(GcLock::new(vec![GcLock::new(None)])).read(s)[0].write(s) = Some(text()),
    ];
    for collector in collectors::freeing() {
        for (number, make) in makers.into_iter().enumerate() {
            let heap = builder(collector, 16 * MIB).build().unwrap();
            for round in 0..400 {
                // A scope that has made a root leaves its garbage to the collector.
                heap.scope(|s| _ = ((round < 200).then(|| s.root(&s.alloc(0))), make(s)));
                assert!(heap.stats().owned_bytes <= 17 * MIB, "maker {number}");
            }
            assert!(cycles(&heap) >= 2, "maker {number}");
        }
    }
}

#[test]
fn a_live_collection_is_refused_more_elements_near_the_limit() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 32 * MIB).build().unwrap();
        let kept = heap.scope(|s| s.root(&s.alloc(GcVec::<String>::new())));
        let error = (0..1000).find_map(|_| heap.scope(|s| kept.get(s).try_push(s, text()).err()));
        assert_eq!(error.unwrap().shortage(), Shortage::LiveData);
        let len = heap.scope(|s| kept.get(s).len());
        assert!((103..=128).contains(&len), "{len} strings fit");
    }
}

#[test]
fn a_lock_that_is_written_all_the_time_keeps_its_count() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 16 * MIB).build().unwrap();
        let map = heap.scope(|s| s.root(&s.alloc(GcLock::new(BTreeMap::<u64, [u64; 8]>::new()))));
        let grow = |step: u64| {
            heap.scope(|s| {
                map.get(s)
                    .write(s)
                    .extend((step * 500..step * 500 + 500).map(|key| (key, [key; 8])));
                s.try_alloc([0_u8; 4 * KIB]).map(|it| drop(s.root(&it))).is_ok()
            })
        };
        assert!(!(0..1000).all(grow));
        heap.collect();
        assert!((13 * MIB..18 * MIB).contains(&heap.stats().owned_bytes), "{:?}", heap.stats());
    }
}

#[test]
fn ids_take_room_from_objects() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 8 * MIB).build().unwrap();
        let kept = heap.scope(|s| s.root(&s.alloc(GcVec::<Gc<u64>>::new())));
        let add = |s: Scope<'_>| {
            let object = s.try_alloc(0)?;
            Gc::id(&object);
            kept.get(s).try_push(s, object)
        };
        while heap.scope(|s| (0..500).try_for_each(|_| add(s))).is_ok() {}
        // An object, its id and the pointer to it.
        assert!(heap.scope(|s| kept.get(s).len()) * (16 + 32 + 8) <= 8 * MIB);
    }
}
