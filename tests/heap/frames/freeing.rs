//! What inner scopes must free.

use std::sync::Arc;

use chromagc::{EventKind, Shortage};

use super::*;
use crate::support::{Events, OnDrop, assert_mentions, panic_message};

#[test]
fn a_plain_loop_of_inner_scopes_stays_small() {
    for heap in small() {
        heap.scope(|s| {
            let results: Vec<Gc<u64>> =
                (0..TURNS).map(|n| s.inner((), |s, ()| fresh(s, n))).collect();
            assert!(results.iter().map(|it| **it).eq(0..TURNS));
        });
    }
}

#[test]
fn so_does_one_that_stores_each_result_in_a_shared_place() {
    for heap in small() {
        let results = heap.scope(|s| s.root(&s.alloc(GcVec::<Gc<u64>>::new())));
        heap.scope(|s| {
            (0..TURNS).for_each(|n| results.get(s).push(s, s.inner((), |s, ()| fresh(s, n))))
        });
        heap.scope(|s| assert!(results.get(s).iter(s).map(|it| *it).eq(0..TURNS)));
    }
}

#[test]
fn so_does_one_that_writes_a_long_outer_vector() {
    for heap in small().take(2) {
        heap.scope(|s| {
            let long = s.alloc(GcLock::new(vec![s.alloc(0); 3000]));
            (0..TURNS)
                .for_each(|n| s.inner(long.clone(), |s, long| long.write(s)[7] = fresh(s, n)));
            assert_eq!(*long.read(s)[7], TURNS - 1);
        });
    }
}

#[test]
fn locks_that_cannot_be_listed_raise_nothing_while_they_lead_to_nothing_new() {
    for heap in small() {
        heap.scope(|s| {
            each_turn(s, (), |s, (), turn| {
                let boxed = s.alloc((Box::new(GcLock::new(String::new())), vec![Cell::default()]));
                *boxed.0.write(s) = format!("{turn:01000}");
                *boxed.1[0].write(s) = None;
            });
        });
    }
}

#[test]
fn a_collection_that_is_passed_by_value_leaves_no_pieces() {
    for heap in small() {
        heap.scope(|s| {
            let vector = GcVec::new();
            (0..20_u64).for_each(|number| vector.push(s, number));
            each_turn(s, vector, |s, vector, _| {
                (0..50).for_each(|number| vector.push(s, number));
                (0..50).for_each(|_| _ = vector.pop(s));
            });
        });
    }
}

#[test]
fn a_deep_recursion_leaves_little_at_each_level() {
    fn descend(s: Scope<'_>, depth: u64) -> u64 {
        let kept = s.alloc(depth);
        (0..20).for_each(|_| s.inner((), |s, ()| garbage(s)));
        let below = if depth == 0 { 0 } else { s.inner((), |s, ()| descend(s, depth - 1)) };
        *kept + below
    }

    for collector in collectors::all() {
        assert_eq!(verified(collector, 8 * MIB).scope(|s| descend(s, 1000)), 500_500);
    }
}

#[test]
fn large_results_that_are_dropped_do_not_pile_up() {
    fn list(s: Scope<'_>) -> Gc<'_, Node<'_>> {
        s.repeat(node(s, 0), |s, last| match last.number {
            10_000 => Break(last),
            number => Continue(s.alloc(Node { number: number + 1, next: Link::new(last) })),
        })
    }

    for heap in small() {
        heap.scope(|s| {
            (0..80)
                .for_each(|_| assert_eq!(s.inner::<(), u64>((), |s, ()| list(s).number), 10_000));
            each_turn(s, (), |s, (), turn| _ = (turn < 80).then(|| list(s)));
        });
    }
}

#[test]
fn old_values_of_an_outer_variable_are_freed() {
    for heap in small() {
        with_private_and_shared::<Cell<'static>>(
            &heap,
            |s| s.alloc(Cell::default()),
            |s, cell| {
                each_turn(s, cell.clone(), |s, cell, turn| {
                    assert_eq!(cell.read(s).as_deref().copied(), turn.checked_sub(1));
                    s.inner(cell.clone(), |s, cell| *cell.write(s) = Some(fresh(s, turn)))
                });
                (0..TURNS).for_each(|turn| {
                    s.inner(cell.clone(), |s, cell| *cell.write(s) = Some(fresh(s, turn)))
                });
                assert_eq!(cell.read(s).as_deref(), Some(&(TURNS - 1)));
            },
        );
    }
}

type Collections<'gc> = (GcVec<'gc, Gc<'gc, u64>>, GcMap<'gc, u64, Gc<'gc, u64>>);

#[test]
fn outer_collections_grow_without_keeping_garbage() {
    for heap in collectors::all().map(|collector| verified(collector, 8 * MIB)) {
        with_private_and_shared::<Collections<'static>>(
            &heap,
            |s| s.alloc(Collections::default()),
            |s, both| {
                each_turn(s, both.clone(), |s, both, turn| {
                    both.0.push(s, fresh(s, turn));
                    both.1.insert(s, turn, fresh(s, turn));
                });
                assert!(both.0.iter(s).map(|it| *it).eq(0..TURNS));
                assert!((0..TURNS).all(|turn| both.1.get(s, &turn).as_deref() == Some(&turn)));
            },
        );
    }
}

#[test]
fn outer_collections_that_are_emptied_and_filled_leave_no_pieces() {
    for heap in small() {
        with_private_and_shared::<Collections<'static>>(
            &heap,
            |s| s.alloc(Collections::default()),
            |s, both| {
                each_turn(s, both.clone(), |s, both, turn| {
                    let (vector, map) = &**both;
                    if turn % 8 != 0 {
                        return;
                    }
                    assert_eq!((vector.len(), map.len(), map.get(s, &3)), (0, 0, None));
                    for key in 0..200 {
                        vector.push(s, s.alloc(key));
                        map.insert(s, key, s.alloc(turn));
                    }
                    assert_eq!(
                        (*vector.get(s, 150).unwrap(), *map.get(s, &150).unwrap()),
                        (150, turn)
                    );
                    match turn % 16 {
                        0 => _ = (vector.clear(s), map.clear(s)),
                        _ => (0..200).for_each(|key| {
                            _ = (vector.pop(s).unwrap(), map.remove(s, &key).unwrap())
                        }),
                    }
                });
            },
        );
    }
}

#[test]
fn values_that_are_built_on_the_stack_raise_nothing() {
    for heap in small() {
        heap.scope(|s| {
            each_turn(s, (), |s, (), turn| {
                let (vector, link) = (GcVec::new(), Link::empty());
                vector.push(s, s.alloc(turn));
                link.set(s, s.alloc(vector));
                assert_eq!(*link.get().unwrap().get(s, 0).unwrap(), turn);
            });
        });
    }
}

#[test]
fn objects_of_every_size_are_freed() {
    for heap in collectors::all().map(|collector| verified(collector, 8 * MIB)) {
        heap.scope(|s| {
            let text: Gc<str> = s.repeat(s.alloc_str("x"), |s, text| {
                garbage(s);
                assert!(text.bytes().all(|byte| byte == b'x'));
                let longer = s.alloc_str(&"x".repeat(text.len() + 1 + text.len() / 64));
                if longer.len() < 600 * KIB { Continue(longer) } else { Break(longer) }
            });
            assert!(text.len() >= 600 * KIB && text.bytes().all(|byte| byte == b'x'));
        });
    }
}

#[test]
fn what_the_dead_own_is_freed_and_no_longer_counts() {
    for heap in small() {
        let shared = Arc::new([0_u8; KIB]);
        heap.scope(|s| {
            each_turn(s, s.alloc(GcLock::new(Vec::<Gc<String>>::new())), |s, outer, _| {
                let on_stack = GcLock::new(Vec::<u8>::new());
                on_stack.write(s).reserve(KIB);
                s.alloc((on_stack, shared.clone())).0.write(s).reserve(8 * KIB);
                *outer.write(s) = vec![s.alloc(String::with_capacity(4 * KIB))];
            });
            assert!(Arc::strong_count(&shared) < 100);
            assert!(heap.stats().owned_bytes < 256 * KIB, "{}", heap.stats().owned_bytes);
        });
    }
}

#[test]
fn destructors_run_once_on_this_thread_and_may_use_the_heap() {
    for heap in stressed() {
        let (drops, here) = (Drops::default(), std::thread::current().id());
        heap.scope(|s| {
            let _kept: Gc<OnDrop> = s.inner((), |s, ()| {
                let heap = heap.clone();
                s.alloc(OnDrop::new(move || {
                    assert_eq!(std::thread::current().id(), here);
                    heap.scope(|s| s.inner((), |s, ()| garbage(s)))
                }));
                s.alloc(OnDrop::new(|| std::panic::resume_unwind(Box::new(()))));
                s.alloc_slice([drops.token(), drops.token()]);
                s.alloc(drops.token())
            });
            assert_eq!(drops.alive(), 1);
        });
        drop(heap);
        assert_eq!(drops.alive(), 0);
    }
}

#[test]
fn nested_scopes_guests_and_panics_raise_nothing() {
    for heap in small() {
        let root = heap.scope(|s| s.root(&s.alloc(Cell::default())));
        heap.scope(|s| {
            each_turn(s, root.get(s), |s, cell, turn| {
                heap.scope(|s| *root.get(s).write(s) = Some(fresh(s, turn)));
                assert_eq!(Gc::with_scope(cell, |s, cell| **cell.read(s).as_ref().unwrap()), turn);
                assert!(format!("{cell:?}").contains(&turn.to_string()));
                drop(s.root(cell));
                let fail =
                    || s.inner::<(), ()>((), |_, ()| std::panic::resume_unwind(Box::new("no")));
                assert_eq!(if turn % 64 == 0 { panic_message(fail) } else { "no".into() }, "no");
            });
        });
    }
}

#[test]
fn most_of_the_limit_is_usable_under_a_loop() {
    for heap in collectors::all().map(|collector| builder(collector, 16 * MIB).build().unwrap()) {
        let nodes = (13 * MIB / 24) as u64;
        let last = heap.scope(|s| {
            s.repeat::<_, u64>(node(s, 0), |s, last| {
                node(s, 0);
                let next = s.alloc(Node { number: last.number + 1, next: Link::new(last) });
                if next.number < nodes { Continue(next) } else { Break(next.number) }
            })
        });
        assert_eq!(last, nodes);
    }
}

#[test]
fn a_scope_that_frees_nothing_is_reported_and_its_error_names_the_cure() {
    for collector in collectors::freeing() {
        let (heap, events) = Events::of(builder(collector, 16 * MIB));
        heap.scope(|s| each_turn(s, (), |_, (), _| ()));
        heap.collect();
        assert!(events.of_kind(EventKind::LongScope).is_empty());
        let error = heap.scope(|s| (0..).find_map(|_| s.try_alloc([0_u8; KIB]).err()).unwrap());
        assert_eq!(error.shortage(), Shortage::LongScope);
        assert_mentions(error, &["`repeat`", "`inner`"]);
        heap.collect();
        let first = &events.of_kind(EventKind::LongScope)[0];
        assert!((4 * MIB..5 * MIB).contains(&first.scope_bytes), "{first:?}");
        assert_eq!(first.location.unwrap().file(), file!());
    }
}
