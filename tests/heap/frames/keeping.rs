//! Each way in which an object can leave an inner scope, and must then be neither freed nor, if the outer code
//! can have a reference to it, moved.

use std::mem;

use super::*;
use crate::support::{address, churn, panic_message};

/// Overwrites what has been freed.
fn scribble(s: Scope<'_>) {
    s.inner((), |s, ()| _ = s.alloc_slice((0..1000).map(|_| u64::MAX)))
}

#[test]
fn results_move_down_and_keep_their_shape() {
    #[derive(Trace)]
    #[repr(align(64))]
    struct Aligned(u64);

    for heap in stressed() {
        heap.scope(|s| {
            let (outer, mut before) = (node(s, 1), 0);
            let kept = Gc::as_ref(&outer);
            type Part<'gc> = (Gc<'gc, Aligned>, Gc<'gc, [u64]>);
            let (ring, parts): (Gc<Node>, Vec<Part>) = s.inner(outer.clone(), |s, outer| {
                garbage(s);
                let ring = node(s, 2);
                ring.next.set(
                    s,
                    s.alloc(Node { number: outer.number + 2, next: Link::new(ring.clone()) }),
                );
                before = address(&*ring);
                let part = |len: usize| {
                    (s.alloc(Aligned(*fresh(s, 9))), s.alloc_slice((0..len).map(|it| it as u64)))
                };
                (ring, [0, 3, 3000, 40_000, 100, 15_000].map(part).into())
            });
            scribble(s);
            assert_ne!(address(&*ring), before);
            let second = ring.next.get().unwrap();
            assert_eq!((kept.number, ring.number, second.number), (1, 2, 3));
            assert!(Gc::ptr_eq(&second.next.get().unwrap(), &ring));
            for (aligned, numbers) in parts {
                assert_eq!((aligned.0, address(&*aligned) % 64), (9, 0));
                assert!(numbers.iter().copied().eq(0..numbers.len() as u64));
            }
        });
    }
}

#[test]
fn what_passed_through_an_outer_link_stays_in_place() {
    for heap in stressed() {
        with_private_and_shared::<Node<'static>>(
            &heap,
            |s| node(s, 0),
            |s, outer| {
                let mut seen = None;
                s.inner::<_, ()>(outer.clone(), |s, same| {
                    garbage(s);
                    let middle = node(s, 7);
                    s.inner::<_, ()>((same, middle), |s, (same, middle)| {
                        same.next.set(s, middle);
                        seen = outer.next.get_ref();
                        same.next.set(s, None);
                    });
                });
                scribble(s);
                assert_eq!(seen.unwrap().number, 7);
            },
        );
    }
}

#[test]
fn a_link_in_memory_that_an_outer_object_owns_keeps_its_target() {
    for heap in stressed() {
        heap.scope(|s| {
            let outer = s.alloc((vec![Link::<u64>::empty()], vec![Cell::default()]));
            s.inner::<_, ()>(outer.clone(), |s, outer| outer.0[0].set(s, fresh(s, 7)));
            s.inner::<_, ()>(outer.clone(), |s, outer| *outer.1[0].write(s) = Some(fresh(s, 8)));
            scribble(s);
            assert_eq!((outer.0[0].get_ref(), outer.1[0].read(s).as_deref()), (Some(&7), Some(&8)));
        });
    }
}

#[test]
fn what_an_outer_token_gets_stays_in_place() {
    for heap in stressed() {
        heap.scope(|s| {
            let (cell, vector, mut got) =
                (s.alloc(Cell::default()), s.alloc(GcVec::<u64>::new()), Vec::new());
            let uses: [&dyn Fn() -> _; 3] =
                [&|| fresh(s, 7), &|| cell.read(s).clone().unwrap(), &|| {
                    s.inner(cell.clone(), |s, cell| cell.read(s).clone().unwrap())
                }];
            for use_outer in uses {
                s.inner::<_, ()>(cell.clone(), |s, cell| {
                    *cell.write(s) = Some(fresh(s, 7));
                    s.inner::<_, ()>((), |_, ()| got.push(use_outer()));
                    *cell.write(s) = None;
                });
            }
            s.inner::<_, ()>(vector.clone(), |s, vector| vector.push(s, *fresh(s, 8)));
            scribble(s);
            assert_eq!((got.iter().map(|it| **it).sum::<u64>(), vector.get(s, 0)), (21, Some(8)));
        });
    }
}

#[test]
fn roots_and_pins_keep_their_objects() {
    for heap in stressed() {
        let (mut root, mut value, mut pin) = (None, None, None);
        heap.scope(|s| {
            s.inner::<_, ()>((), |s, ()| root = Some(s.root(&s.alloc(fresh(s, 1)))));
            s.inner::<_, ()>((), |s, ()| value = Some(s.root_value(fresh(s, 2))));
            s.inner::<_, ()>((), |s, ()| pin = Some(s.pin(&fresh(s, 3))));
            scribble(s);
        });
        heap.collect();
        heap.scope(|s| {
            assert_eq!([**root.unwrap().get(s), *value.unwrap().get(s), *pin.unwrap()], [1, 2, 3])
        });
    }
}

#[test]
fn a_write_that_outlasts_a_raise_is_listed() {
    for heap in stressed() {
        let mut root = None;
        heap.scope(|s| {
            s.inner::<_, ()>((), |s, ()| {
                let cell = s.alloc(Cell::default());
                let mut guard = cell.write(s);
                root = Some(s.root(&cell));
                *guard = Some(fresh(s, 7));
            });
            scribble(s);
            assert_eq!(root.unwrap().get(s).read(s).as_deref(), Some(&7));
        });
    }
}

#[test]
fn a_slice_that_is_filled_across_a_raise_keeps_its_items() {
    for heap in stressed() {
        heap.scope(|s| {
            let slice: Gc<[Gc<u64>]> = s.inner((), |s, ()| {
                s.alloc_slice((0..1).map(|_| {
                    drop(s.root(&s.alloc(0)));
                    fresh(s, 7)
                }))
            });
            scribble(s);
            assert_eq!(*slice[0], 7);
        });
    }
}

#[test]
fn an_old_slice_whose_iterator_panics_keeps_its_items() {
    for collector in collectors::freeing() {
        let heap = verified(collector, 16 * MIB);
        // Pins leave most of the room in holes, so new objects are old from the start.
        let pin = |s: Scope| {
            s.try_alloc([0_u8; 8 * KIB]).and_then(|_| s.try_alloc(0_u64)).map(|it| s.pin(&it))
        };
        let _pins: Vec<_> = (0..1800).flat_map(|_| heap.scope(pin)).collect();
        heap.collect();
        for _ in 0..20 {
            heap.scope(|s| {
                s.inner::<_, ()>((), |s, ()| {
                    let item = |number| {
                        if number < 3 {
                            s.alloc(number as u64)
                        } else {
                            std::panic::resume_unwind(Box::new("no"))
                        }
                    };
                    assert_eq!(panic_message(|| s.alloc_slice((0..100_usize).map(item))), "no");
                });
            });
            churn(&heap, 256 * KIB);
        }
        heap.collect();
    }
}

#[test]
fn a_shared_vector_is_empty_after_a_clear_that_panicked() {
    for heap in stressed() {
        let vector = heap.scope(|s| s.root(&s.alloc(GcVec::<u64>::new())));
        heap.scope(|s| {
            s.inner::<_, ()>(vector.get(s), |s, vector| {
                (0..20).for_each(|number| vector.push(s, number));
                panic_message(|| vector.update(s, 0, |_| vector.clear(s)));
                vector.push(s, 99);
                assert!(vector.iter(s).eq([99]));
            });
        });
    }
}

#[test]
fn a_forgotten_guard_keeps_what_it_wrote() {
    for heap in stressed() {
        let cells = heap.scope(|s| s.root(&s.alloc([(); 3].map(|()| Cell::default()))));
        fn write<'gc>(s: Scope<'gc>, cell: &Cell<'gc>) {
            let mut guard = cell.write(s);
            *guard = Some(fresh(s, 7));
            mem::forget(guard);
        }
        heap.scope(|s| s.inner::<_, ()>(cells.get(s), |s, cells| write(s, &cells[0])));
        heap.scope(|s| {
            each_turn(s, cells.get(s), |s, cells, turn| {
                _ = (turn == 0).then(|| write(s, &cells[1]))
            })
        });
        heap.scope(|s| write(s, &cells.get(s)[2]));
        heap.scope(scribble);
        heap.scope(|s| {
            assert!(cells.get(s).iter().all(|cell| cell.read(s).as_deref() == Some(&7)))
        });
    }
}

#[test]
fn a_lock_under_another_may_be_replaced_after_it_was_written() {
    #[derive(Trace)]
    enum Either<'gc> {
        Lock(Cell<'gc>),
        Numbers([u64; 3]),
    }

    for heap in stressed() {
        with_private_and_shared::<GcLock<Either>>(
            &heap,
            |s| s.alloc(GcLock::new(Either::Lock(Cell::default()))),
            |s, outer| {
                let moved: Either = s.inner(outer.clone(), |s, outer| {
                    if let Either::Lock(cell) = &*outer.read(s) {
                        *cell.write(s) = Some(fresh(s, 7));
                    }
                    mem::replace(&mut *outer.write(s), Either::Numbers([0, 0, u64::MAX]))
                });
                assert!(
                    matches!(&moved, Either::Lock(cell) if cell.read(s).as_deref() == Some(&7))
                );
                assert!(matches!(*outer.read(s), Either::Numbers([0, 0, u64::MAX])));
                *outer.write(s) = Either::Lock(Cell::default());
                s.inner::<_, ()>(outer.clone(), |s, outer| {
                    if let Either::Lock(cell) = &*outer.read(s) {
                        *cell.write(s) = Some(fresh(s, 8));
                    }
                    assert!(matches!(&*outer.write(s), Either::Lock(_)));
                });
                scribble(s);
                assert!(
                    matches!(&*outer.read(s), Either::Lock(cell) if cell.read(s).as_deref() == Some(&8))
                );
            },
        );
    }
}

#[test]
fn many_listed_locks_are_all_corrected() {
    for heap in stressed() {
        with_private_and_shared::<[Cell; 300]>(
            &heap,
            |s| s.alloc([(); 300].map(|()| Cell::default())),
            |s, cells| {
                s.inner::<_, ()>(cells.clone(), |s, cells| {
                    for number in 0..900 {
                        s.inner::<_, ()>(cells.clone(), |s, cells| {
                            *cells[number % 300].write(s) = Some(fresh(s, number as u64))
                        });
                        garbage(s);
                    }
                });
                scribble(s);
                assert!(cells.iter().map(|cell| **cell.read(s).as_ref().unwrap()).eq(600..900));
            },
        );
    }
}
