//! Random operations on the in-heap collections and on std's, which must agree.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use chromagc::{Gc, GcMap, GcVec, Heap, RootStack, Scope};
use fastrand::Rng;

use crate::model::seeds;
use crate::support::{MIB, builder, collectors, cycles};

/// Runs `test` on heaps that collect after every scope.
fn under_stress(test: impl Fn(&Heap, &mut Rng)) {
    for collector in collectors::all() {
        for seed in seeds() {
            let heap = builder(collector, 64 * MIB).verify(true).stress(1).build().unwrap();
            test(&heap, &mut Rng::with_seed(seed));
            assert!(cycles(&heap) > 0 || !collectors::frees(collector));
        }
    }
}

/// For each scope, the percentage of changes that add: the collection grows, shrinks, hovers near
/// empty, and grows again. It is cleared at a 0.
fn tides() -> impl Iterator<Item = u32> {
    [(95, 8), (50, 2), (5, 9), (50, 2), (95, 3), (0, 1), (95, 3)]
        .into_iter()
        .flat_map(|(percent, scopes)| [percent].repeat(scopes))
}

const STEPS: usize = 400;

#[test]
fn vector_matches_std() {
    under_stress(|heap, rng| {
        let root = heap.scope(|s| s.root(&s.alloc(GcVec::<Gc<'_, u64>>::new())));
        let mut model = Vec::new();
        for adding in tides() {
            heap.scope(|s| {
                let vec = root.get(s);
                if adding == 0 {
                    vec.clear(s);
                    model.clear();
                }
                for _ in 0..STEPS {
                    let value = rng.u64(..);
                    if rng.u32(..100) < adding {
                        vec.push(s, s.alloc(value));
                        model.push(value);
                    } else {
                        assert_eq!(vec.pop(s).map(|it| *it), model.pop());
                    }
                    let index = rng.usize(..model.len() + 9);
                    assert_eq!(vec.get(s, index).as_deref(), model.get(index));
                    match model.get_mut(index) {
                        Some(old) if value % 8 == 0 => {
                            assert_eq!(*vec.set(s, index, s.alloc(value)), *old);
                            *old = value;
                        }
                        Some(_) => {}
                        None => assert_eq!(vec.update(s, index, |_| ()), None),
                    }
                }
                assert_eq!(vec.len(), model.len());
                assert!(vec.iter(s).map(|it| *it).eq(model.iter().copied()));
            });
        }
    });
}

/// Does one thing that moves elements, to both. Sorts are by a coarse key, so that their stability shows.
fn rearrange<'gc>(
    s: Scope<'gc>,
    vec: &GcVec<'gc, Gc<'gc, u64>>,
    model: &mut Vec<u64>,
    rng: &mut Rng,
) {
    let (value, len) = (rng.u64(..), model.len());
    let (a, b) = (rng.usize(..=len), rng.usize(..=len));
    match rng.u32(..20) {
        0..5 => {
            vec.insert(s, a, s.alloc(value));
            model.insert(a, value);
        }
        5..9 if a < len => assert_eq!(*vec.remove(s, a), model.remove(a)),
        9..11 if a.max(b) < len => {
            vec.swap(s, a, b);
            model.swap(a, b);
        }
        11..15 => {
            let values = Vec::from_iter((0..rng.u32(..70)).map(|_| rng.u64(..)));
            vec.extend(s, values.iter().map(|&value| s.alloc(value)));
            model.extend(values);
        }
        15 => {
            vec.truncate(s, a + b);
            model.truncate(a + b);
        }
        16 => {
            let mut shown = Vec::new();
            vec.retain(s, |it| {
                shown.push(**it);
                **it % 5 != value % 5
            });
            assert_eq!(shown, *model);
            model.retain(|it| it % 5 != value % 5);
        }
        17 => {
            vec.sort_by_key(s, |it| (**it ^ value) % 16);
            model.sort_by_key(|it| (it ^ value) % 16);
        }
        18 => {
            vec.sort(s);
            model.sort();
        }
        _ => assert_eq!(vec.pop(s).map(|it| *it), model.pop()),
    }
    let (mut ours, mut theirs) = (vec.iter(s), model.iter());
    for _ in 0..6 {
        let skipped = rng.usize(..=len / 3);
        match rng.bool() {
            true => assert_eq!(ours.nth(skipped).as_deref(), theirs.nth(skipped)),
            false => assert_eq!(ours.nth_back(skipped).as_deref(), theirs.nth_back(skipped)),
        }
        assert_eq!(ours.len(), theirs.len());
    }
    assert!(vec.iter(s).rev().map(|it| *it).eq(model.iter().rev().copied()));
}

#[test]
fn rearranged_vector_matches_std() {
    under_stress(|heap, rng| {
        let root = heap.scope(|s| s.root(&s.alloc(GcVec::<Gc<'_, u64>>::new())));
        let mut model = Vec::new();
        for round in 0..20 {
            heap.scope(|s| {
                let shared = root.get(s);
                let private = s.alloc(GcVec::new());
                private.extend(s, shared.iter(s));
                let vec = if round % 3 == 0 { private.clone() } else { shared.clone() };
                for _ in 0..10 {
                    rearrange(s, &vec, &mut model, rng);
                    let () = s.inner(vec.clone(), |s, vec| rearrange(s, &vec, &mut model, rng));
                }
                if round % 3 == 0 {
                    shared.truncate(s, 0);
                    shared.extend(s, private.iter(s));
                }
            });
        }
    });
}

/// Gives `SPREAD` different hashes in all.
#[derive(Default)]
struct Folding<const SPREAD: u64>(u64);

impl<const SPREAD: u64> Hasher for Folding<SPREAD> {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().rfold(0, |hash, &byte| hash << 8 | u64::from(byte));
    }

    fn finish(&self) -> u64 {
        self.0 % SPREAD
    }
}

fn check_map<const SPREAD: u64>(heap: &Heap, rng: &mut Rng) {
    type Map<'gc, H> = GcMap<'gc, Gc<'gc, u32>, Gc<'gc, u64>, BuildHasherDefault<H>>;
    let root = heap.scope(|s| s.root(&s.alloc(Map::<Folding<SPREAD>>::default())));
    // The keys in the order that the map promises.
    let (mut keys, mut model) = (Vec::new(), HashMap::new());
    for adding in tides() {
        heap.scope(|s| {
            let map = root.get(s);
            if adding == 0 {
                map.clear(s);
                keys.clear();
                model.clear();
            }
            for _ in 0..STEPS {
                let (key, value) = (rng.u32(..20_000), rng.u64(..));
                if rng.u32(..100) >= adding && !keys.is_empty() {
                    let key = keys.swap_remove(rng.usize(..keys.len()));
                    assert_eq!(map.remove(s, &key).map(|it| *it), model.remove(&key));
                    assert_eq!(map.remove(s, &key), None);
                } else if rng.bool() {
                    let old = map.insert(s, s.alloc(key), s.alloc(value));
                    assert_eq!(old.map(|it| *it), model.insert(key, value));
                } else {
                    let present = match rng.bool() {
                        true => map.get_or_insert(s, s.alloc(key), s.alloc(value)),
                        false => map.get_or_insert_with(s, s.alloc(key), || s.alloc(value)),
                    };
                    assert_eq!(*present, *model.entry(key).or_insert(value));
                }
                keys.extend((model.len() > keys.len()).then_some(key));
                let key = rng.u32(..20_000);
                assert_eq!(map.get(s, &key).as_deref(), model.get(&key));
                let changed = map.update(s, &key, |it| *it = s.alloc(value));
                assert_eq!(changed, model.get_mut(&key).map(|it| *it = value));
            }
            assert_eq!(map.len(), model.len());
            assert!(keys.iter().all(|key| map.contains_key(s, key)));
            let expected = keys.iter().map(|key| (*key, model[key]));
            assert!(map.iter(s).map(|(key, value)| (*key, *value)).eq(expected));
            assert!(map.values(s).map(|it| *it).eq(keys.iter().map(|key| model[key])));
            assert!(map.keys(s).map(|it| *it).eq(keys.iter().copied()));

            let refused = rng.u32(..16);
            map.retain(s, |key, value| {
                *value = s.alloc(!**value);
                **key % 16 != refused
            });
            model.retain(|key, value| {
                *value = !*value;
                key % 16 != refused
            });
            keys = map.keys(s).map(|it| *it).collect();
            assert_eq!(keys.len(), model.len());
            assert!(model.iter().all(|(key, value)| map.get(s, key).as_deref() == Some(value)));
        });
    }
}

#[test]
fn map_matches_std() {
    under_stress(check_map::<{ u64::MAX }>);
}

#[test]
fn map_matches_std_when_hashes_collide() {
    // With one hash, all entries share a shard, which has to grow beyond the usual size.
    check_map::<1>(&Heap::new(), &mut Rng::with_seed(0));
    seeds().for_each(|seed| check_map::<100>(&Heap::new(), &mut Rng::with_seed(seed)));
}

#[test]
fn root_stack_matches_std() {
    under_stress(|heap, rng| {
        let mut root: RootStack<Gc<'static, u64>> = heap.scope(|s| RootStack::new(s));
        let mut model = Vec::new();
        for adding in tides() {
            heap.scope(|s| {
                let mut stack = root.open(s);
                if adding == 0 {
                    stack.truncate(100);
                    model.truncate(100);
                }
                for _ in 0..STEPS {
                    let value = rng.u64(..);
                    if rng.u32(..100) < adding {
                        stack.push(s.alloc(value));
                        model.push(value);
                    } else {
                        assert_eq!(stack.pop().map(|it| *it), model.pop());
                    }
                    let index = rng.usize(..=model.len());
                    assert_eq!(stack.get(index).as_deref(), model.get(index));
                    if value % 8 == 0 && index < model.len() {
                        assert_eq!(*stack.set(index, s.alloc(value)), model[index]);
                        model[index] = value;
                    } else if value % 1024 == 1 {
                        stack.top(model.len() - index).reverse();
                        model[index..].reverse();
                    }
                }
                assert_eq!(stack.len(), model.len());
                assert!(
                    (0..).map_while(|it| stack.get(it)).map(|it| *it).eq(model.iter().copied())
                );
            });
        }
    });
}
