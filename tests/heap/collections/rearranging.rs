//! Moving and removing many elements at once, with callbacks that misbehave and beside other threads.

use std::cmp::Ordering::{Equal, Greater, Less};
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use chromagc::{Gc, GcMap, GcVec, Scope};
use fastrand::Rng;

use crate::support::{Drops, MIB, assert_mentions, builder, collectors, heap, panic_message};

type Numbers<'gc> = GcVec<'gc, Gc<'gc, u32>>;

fn shuffled(s: Scope<'_>, len: u32) -> Gc<'_, Numbers<'_>> {
    let (vec, mut numbers) = (s.alloc(GcVec::new()), Vec::from_iter(0..len));
    Rng::with_seed(0).shuffle(&mut numbers);
    vec.extend(s, numbers.into_iter().map(|number| s.alloc(number)));
    vec
}

fn contents<'gc>(s: Scope<'gc>, vec: &Numbers<'gc>) -> Vec<u32> {
    vec.iter(s).map(|it| *it).collect()
}

#[track_caller]
fn assert_permutation<'gc>(s: Scope<'gc>, vec: &Numbers<'gc>, len: u32) {
    let mut numbers = contents(s, vec);
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(0..len));
}

#[test]
fn comparator_may_allocate_in_inner_scopes_and_read_the_vector() {
    for collector in collectors::all() {
        let heap = builder(collector, 64 * MIB).verify(true).stress(1).build().unwrap();
        heap.scope(|s| {
            let vec: Gc<Numbers> = s.inner((), |s, ()| {
                let vec = shuffled(s, 100);
                let before = contents(s, &vec);
                vec.sort_by_key(s, |number| {
                    let key: Gc<u32> =
                        s.inner((number.clone(), vec.clone()), |s, (number, vec)| {
                            assert_eq!(*vec.get(s, 50).unwrap(), before[50]);
                            s.alloc(!*s.alloc(*number))
                        });
                    *key
                });
                vec
            });
            assert_eq!(contents(s, &vec), Vec::from_iter((0..100).rev()));
        });
    }
}

#[test]
fn comparator_that_panics_or_is_inconsistent_loses_nothing() {
    for collector in collectors::all() {
        heap(collector).scope(|s| {
            let (vec, mut rng, mut calls) = (shuffled(s, 300), Rng::with_seed(1), 0..500);
            let before = contents(s, &vec);
            let tiring =
                |a: &Gc<u32>, b: &Gc<u32>| calls.next().map(|_| (**a).cmp(b)).expect("tired");
            assert_eq!(panic_message(|| vec.sort_by(s, tiring)), "tired");
            assert_eq!(contents(s, &vec), before);
            vec.sort_by(s, |_, _| [Less, Equal, Greater][rng.usize(..3)]);
            assert_permutation(s, &vec, 300);
        });
    }
}

#[test]
fn changes_by_the_comparator_are_kept() {
    for collector in collectors::all() {
        for kind in 0..4 {
            heap(collector).scope(|s| {
                let (vec, mut len, mut removed) = (shuffled(s, 40), 40, Vec::new());
                vec.sort_by(s, |a, b| {
                    match kind {
                        0 => vec.push(s, s.alloc(len)),
                        1 => vec.insert(s, 0, s.alloc(len)),
                        2 if vec.len() > 10 => removed.extend(vec.pop(s)),
                        _ => vec.sort(s),
                    }
                    len += u32::from(kind < 2);
                    (**a).cmp(b)
                });
                vec.extend(s, removed);
                assert_permutation(s, &vec, len);
            });
        }
    }
}

#[test]
fn sort_makes_n_log_n_comparisons_and_n_if_sorted() {
    for collector in collectors::all() {
        heap(collector).scope(|s| {
            let vec = shuffled(s, 1 << 10);
            for most in [11 << 10, 1 << 10] {
                let mut comparisons = 0;
                vec.sort_by(s, |a, b| {
                    comparisons += 1;
                    (**a).cmp(b)
                });
                assert!(comparisons <= most, "{comparisons} comparisons");
            }
        });
    }
}

#[test]
fn retain_that_panics_keeps_all_that_it_has_not_refused() {
    for collector in collectors::all() {
        let (heap, drops) = (heap(collector), Drops::default());
        heap.scope(|s| {
            let (vec, map) = (GcVec::new(), GcMap::new());
            vec.extend(s, (0..100).map(|number| (number, drops.token())));
            (0..100).for_each(|key| _ = map.insert(s, key, drops.token()));
            let keep = |number: u32| (number != 50).then_some(number % 2 == 1).expect("fifty");
            assert_eq!(panic_message(|| vec.retain(s, |it| keep(it.0))), "fifty");
            assert_eq!(panic_message(|| map.retain(s, |key, _| keep(*key))), "fifty");
            let left = (0..).map_while(|index| vec.update(s, index, |it| it.0));
            assert!(left.eq((1..50).step_by(2).chain(50..100)));
            assert!((1..100).step_by(2).chain([50]).all(|key| map.contains_key(s, &key)));
            assert_eq!(drops.alive(), 75 + map.len());
            vec.truncate(s, 5);
            assert_eq!(drops.alive(), 5 + map.len());
        });
    }
}

#[test]
fn misuse_panics_and_changes_nothing() {
    for collector in collectors::all() {
        heap(collector).scope(|s| {
            let vec = GcVec::new();
            vec.extend(s, 0..30);
            assert_mentions(panic_message(|| vec.insert(s, 31, 0)), &["index 31", "length 30"]);
            assert_mentions(panic_message(|| vec.remove(s, 30)), &["index 30", "length 30"]);
            assert_mentions(panic_message(|| vec.swap(s, 30, 0)), &["index 30", "length 30"]);
            let nested: [&dyn Fn(); 5] = [
                &|| _ = vec.update(s, 20, |_| vec.remove(s, 3)),
                &|| _ = vec.update(s, 29, |_| vec.insert(s, 30, 0)),
                &|| _ = vec.update(s, 20, |_| vec.swap(s, 0, 21)),
                &|| vec.retain(s, |_| vec.get(s, 0).is_none()),
                &|| vec.retain(s, |_| vec.pop(s).is_none()),
            ];
            for misuse in nested {
                assert_mentions(panic_message(misuse), &["already holds"]);
                assert!(vec.iter(s).eq(0..30));
            }
        });
    }
}

#[test]
fn other_threads_lose_no_update_and_miss_no_element() {
    const LEN: u32 = 100;
    const UPDATES: u32 = 3000;

    for collector in collectors::all() {
        let heap = builder(collector, 64 * MIB).verify(true).stress(16).build().unwrap();
        let (root, done) = (heap.scope(|s| s.root(&shuffled(s, LEN))), AtomicBool::new(false));
        thread::scope(|threads| {
            threads.spawn(|| {
                while !done.load(SeqCst) {
                    heap.scope(|s| {
                        let vec = root.get(s);
                        vec.insert(s, 90, vec.remove(s, 3));
                        vec.swap(s, 1, 70);
                        vec.retain(s, |_| true);
                        vec.sort_by_key(s, |it| **it % 7);
                    });
                }
            });
            let updater = threads.spawn(|| {
                for _ in 0..UPDATES / 50 {
                    heap.scope(|s| {
                        let vec = root.get(s);
                        for index in 0..50 {
                            vec.update(s, index, |it| *it = s.alloc(**it + LEN)).unwrap();
                            assert!(vec.get(s, index + 40).is_some() && vec.len() >= 99);
                        }
                    });
                }
            });
            let outcome = updater.join();
            done.store(true, SeqCst);
            outcome.unwrap();
        });
        let numbers = heap.scope(|s| contents(s, &root.get(s)));
        assert_eq!(numbers.iter().map(|it| it / LEN).sum::<u32>(), UPDATES);
        assert!((0..LEN).all(|number| numbers.iter().any(|it| it % LEN == number)));
    }
}

#[test]
fn threads_that_sort_at_once_leave_it_sorted() {
    for collector in collectors::all() {
        let (heap, both_compare) = (heap(collector), Barrier::new(2));
        let root = heap.scope(|s| s.root(&shuffled(s, 100)));
        let sort = || {
            let mut meeting = Some(&both_compare);
            heap.scope(|s| {
                root.get(s).sort_by(s, |a, b| {
                    meeting.take().map(Barrier::wait);
                    (**a).cmp(b)
                });
            });
        };
        thread::scope(|threads| (0..2).for_each(|_| _ = threads.spawn(sort)));
        assert_eq!(heap.scope(|s| contents(s, &root.get(s))), Vec::from_iter(0..100));
    }
}
