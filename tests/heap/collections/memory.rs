//! A collection holds memory in proportion to what is in it, and takes in only what fits.

use chromagc::{Collector, GcMap, GcVec, Heap, Interner, Root, RootStack, Scope, WeakMap};

use crate::support::{KIB, MIB, builder, collectors};

const MANY: u32 = 60_000;

fn roomy(collector: Collector) -> Heap {
    builder(collector, 256 * MIB).build().unwrap()
}

/// All that is reachable, with what it owns.
#[track_caller]
fn assert_holds_at_most(heap: &Heap, limit: usize) {
    let bytes: usize = heap.census().types().iter().map(|it| it.bytes + it.owned_bytes).sum();
    assert!(bytes <= limit, "{bytes} bytes are held");
}

#[test]
fn map_shrinks_with_its_entries_and_grows_again() {
    for collector in collectors::all() {
        let heap = roomy(collector);
        let root = heap.scope(|s| s.root(&s.alloc(GcMap::<u32, u32>::new())));
        for left in [MANY / 20, 5, 0] {
            heap.scope(|s| (0..MANY).for_each(|key| _ = root.get(s).insert(s, key, !key)));
            heap.collect();
            heap.scope(|s| {
                let map = root.get(s);
                (left..MANY).for_each(|key| assert_eq!(map.remove(s, &key), Some(!key)));
                (0..left).for_each(|key| assert_eq!(map.get(s, &key), Some(!key)));
            });
            assert_holds_at_most(&heap, 4 * KIB + 80 * left as usize);
        }
    }
}

#[test]
fn map_whose_hashes_collide_keeps_its_entries_as_it_shrinks() {
    #[derive(chromagc::Trace, PartialEq, Eq)]
    struct Clumped(u32);
    impl std::hash::Hash for Clumped {
        fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
            state.write_u32(self.0 % 16);
        }
    }

    let heap = Heap::new();
    let root = heap.scope(|s| s.root(&s.alloc(GcMap::<Clumped, u32>::new())));
    heap.scope(|s| {
        let map = root.get(s);
        (0..6000).for_each(|key| _ = map.insert(s, Clumped(key), key));
        (0..6000).for_each(|key| assert_eq!(map.remove(s, &Clumped(key)), Some(key)));
    });
    assert_holds_at_most(&heap, 3 * KIB);
}

#[test]
fn vector_gives_back_its_directory() {
    for collector in collectors::all() {
        let heap = roomy(collector);
        let root = heap.scope(|s| s.root(&s.alloc(GcVec::<[u8; KIB]>::new())));
        heap.scope(|s| {
            let vec = root.get(s);
            (0..10_000).for_each(|_| vec.push(s, [0; KIB]));
            while vec.pop(s).is_some() {}
        });
        // It keeps one group of eight elements.
        assert_holds_at_most(&heap, 9 * KIB);
    }
}

#[test]
fn vector_gives_back_what_is_cut_off_at_once() {
    for collector in collectors::all() {
        let heap = roomy(collector);
        let root = heap.scope(|s| s.root(&s.alloc(GcVec::<[u8; KIB]>::new())));
        heap.scope(|s| {
            root.get(s).extend(s, (0..10_000).map(|_| [0; KIB]));
            root.get(s).truncate(s, 0);
        });
        assert_holds_at_most(&heap, 9 * KIB);
    }
}

#[test]
fn root_stack_gives_back_a_top_that_was_lent_whole() {
    for collector in collectors::all() {
        let heap = roomy(collector);
        let mut stack = heap.scope(|s| RootStack::<u32>::new(s));
        heap.scope(|s| {
            let mut stack = stack.open(s);
            (0..MANY).for_each(|number| stack.push(number));
            stack.top(MANY as usize).reverse();
        });
        heap.scope(|s| stack.open(s).truncate(1));
        assert_holds_at_most(&heap, 10 * KIB);
        heap.scope(|s| assert_eq!(stack.open(s).pop(), Some(MANY - 1)));
    }
}

#[test]
fn weak_map_sheds_its_dead_under_any_use() {
    type Use = for<'gc> fn(Scope<'gc>, &WeakMap<'gc, u32, u32>, &Root<u32>);
    let uses: [Use; 4] = [
        |s, map, key| assert!(map.get(s, &key.get(s)).is_some()),
        |s, map, key| assert!(map.insert(s, &key.get(s), &key.get(s)).is_some()),
        |s, map, _| assert!(map.remove(s, &s.alloc(0)).is_none()),
        |s, map, _| assert_eq!(map.iter(s).count(), 1),
    ];
    for collector in collectors::freeing() {
        for use_it in uses {
            let heap = roomy(collector);
            let map = heap.scope(|s| s.root(&s.alloc(WeakMap::<u32, u32>::new())));
            let kept = heap.scope(|s| {
                let keys: Vec<_> = (0..10_000).map(|number| s.alloc(number)).collect();
                keys.iter().for_each(|key| _ = map.get(s).insert(s, key, key));
                s.root(&keys[5000])
            });
            heap.collect();
            heap.scope(|s| (0..2000).for_each(|_| use_it(s, &map.get(s), &kept)));
            assert_holds_at_most(&heap, 3 * KIB);
        }
    }
}

#[test]
fn interner_sheds_its_dead_under_lookups() {
    for collector in collectors::freeing() {
        let heap = roomy(collector);
        let names = heap.scope(|s| s.root(&s.alloc(Interner::new())));
        heap.scope(|s| (0..MANY).for_each(|it| _ = names.get(s).intern(s, &it.to_string())));
        heap.collect();
        heap.scope(|s| (0..MANY / 8).for_each(|_| assert!(names.get(s).get(s, "0").is_none())));
        assert_holds_at_most(&heap, 3 * KIB);
    }
}

#[test]
fn an_element_that_owns_too_much_is_refused() {
    let (small, huge) = (|| vec![String::from("small")], || vec![String::with_capacity(32 * MIB)]);
    for collector in collectors::all() {
        builder(collector, 16 * MIB).build().unwrap().scope(|s| {
            let (vec, map) = (s.alloc(GcVec::new()), s.alloc(GcMap::new()));
            vec.push(s, small());
            map.insert(s, small(), small());
            assert!(vec.try_push(s, huge()).is_err());
            assert!(vec.try_insert(s, 0, huge()).is_err() && vec.try_extend(s, [huge()]).is_err());
            assert!(map.try_insert(s, huge(), small()).is_err());
            assert!(map.try_insert(s, vec![], huge()).is_err());
            assert!(map.try_insert(s, small(), huge()).is_err());
            assert_eq!(map.try_get_or_insert(s, small(), huge()).unwrap(), small());
            assert!(map.try_get_or_insert(s, huge(), small()).is_err());
            assert_eq!((vec.len(), map.len()), (1, 1));
        });
    }
}
