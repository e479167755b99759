//! Inner scopes beside other threads, and beside the collector.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::channel;
use std::thread;

use chromagc::Breakpoint;

use super::*;
use crate::support::hold_at;

#[test]
fn threads_with_their_own_globals_each_free_their_garbage() {
    for heap in collectors::all().map(|collector| verified(collector, 8 * MIB)) {
        let cells = heap.scope(|s| s.root(&s.alloc([(); 4].map(|()| Cell::default()))));
        let run = |own: usize| {
            heap.scope(|s| {
                each_turn(s, cells.get(s), |s, cells, turn| {
                    *cells[own].write(s) = Some(fresh(s, turn))
                })
            });
        };
        thread::scope(|threads| (0..4).for_each(|own| _ = threads.spawn(move || run(own))));
        heap.scope(|s| {
            assert!(cells.get(s).iter().all(|it| it.read(s).as_deref() == Some(&(TURNS - 1))))
        });
    }
}

#[test]
fn so_do_threads_that_share_only_numbers_and_text() {
    type Shared<'gc> = (GcLock<'gc, Vec<String>>, GcMap<'gc, String, u64>, Cell<'gc>);

    for heap in small() {
        let shared = heap.scope(|s| s.root(&s.alloc(Shared::default())));
        heap.scope(|s| shared.get(s).0.write(s).resize(1000, String::new()));
        let run = || {
            heap.scope(|s| {
                each_turn(s, shared.get(s), |s, shared, turn| {
                    shared.0.write(s)[7] = turn.to_string();
                    shared.1.insert(s, "turn".to_owned(), turn);
                    *shared.2.write(s) = None;
                    // This has the threads take turns, even on one core.
                    _ = (turn % 8 == 0).then(thread::yield_now);
                });
            });
        };
        thread::scope(|threads| (0..2).for_each(|_| _ = threads.spawn(run)));
        heap.scope(|s| assert_eq!(shared.get(s).1.get(s, "turn"), Some(TURNS - 1)));
    }
}

#[test]
fn what_another_thread_has_read_from_a_lock_stays_in_place() {
    for heap in stressed() {
        let cell = heap.scope(|s| s.root(&s.alloc(Cell::default())));
        let ((to_reader, from_writer), (to_writer, from_reader)) = (channel(), channel());
        thread::scope(|threads| {
            let (heap, cell) = (&heap, &cell);
            threads.spawn(move || {
                from_writer.recv().unwrap();
                heap.scope(|s| {
                    let seen = cell.get(s).read(s).clone().unwrap();
                    to_writer.send(()).unwrap();
                    from_writer.recv().unwrap();
                    assert_eq!(*seen, 7);
                });
            });
            heap.scope(|s| {
                s.inner::<_, ()>(cell.get(s), |s, cell| {
                    *cell.write(s) = Some(fresh(s, 7));
                    to_reader.send(()).unwrap();
                    from_reader.recv().unwrap();
                    *cell.write(s) = None;
                });
            });
            to_reader.send(()).unwrap();
        });
    }
}

#[test]
fn what_a_guest_has_seen_or_stored_stays_in_place() {
    for heap in stressed() {
        heap.scope(|s| {
            let cell = s.alloc(Cell::default());
            let ((to_guest, from_lender), (to_lender, from_guest)) = (channel(), channel());
            thread::scope(|threads| {
                let lent = &cell;
                threads.spawn(move || {
                    from_lender.recv().unwrap();
                    Gc::with_scope(lent, |s, cell| {
                        let seen = cell.read(s).clone().unwrap();
                        to_lender.send(()).unwrap();
                        from_lender.recv().unwrap();
                        assert_eq!(*seen, 7);
                    });
                });
                s.inner::<_, ()>(cell.clone(), |s, cell| {
                    *cell.write(s) = Some(fresh(s, 7));
                    to_guest.send(()).unwrap();
                    from_guest.recv().unwrap();
                    *cell.write(s) = None;
                });
                to_guest.send(()).unwrap();
            });
            let mut root = None;
            s.inner::<_, ()>((), |s, ()| {
                let lent = fresh(s, 8);
                root = thread::scope(|it| {
                    it.spawn(|| Gc::with_scope(&lent, |s, it| s.root(&it))).join().ok()
                });
            });
            assert_eq!(*root.unwrap().get(s), 8);
        });
    }
}

#[test]
fn readers_of_shared_collections_race_with_a_loop_that_fills_them() {
    for heap in stressed() {
        let both = heap
            .scope(|s| s.root(&s.alloc((GcVec::<Gc<u64>>::new(), GcMap::<u64, Gc<u64>>::new()))));
        let is_done = AtomicBool::new(false);
        thread::scope(|threads| {
            threads.spawn(|| {
                while !is_done.load(SeqCst) {
                    heap.scope(|s| {
                        let (vector, map) = &*both.get(s);
                        let last = vector.len().saturating_sub(1);
                        let seen = [vector.get(s, last), map.get(s, &(last as u64))];
                        thread::yield_now();
                        assert!(seen.iter().flatten().all(|it| **it == last as u64));
                    });
                }
            });
            heap.scope(|s| {
                each_turn(s, both.get(s), |s, both, turn| {
                    if turn < 1500 {
                        both.0.push(s, fresh(s, turn));
                        both.1.insert(s, turn, fresh(s, turn));
                    }
                });
            });
            is_done.store(true, SeqCst);
        });
    }
}

#[test]
fn a_loop_frees_its_garbage_at_every_step_of_a_cycle() {
    for heap in collectors::all().map(|collector| verified(collector, 8 * MIB)) {
        let cell = heap.scope(|s| s.root(&s.alloc(Cell::default())));
        for &point in Breakpoint::ALL {
            let Some(hold) = hold_at(&heap, point) else { continue };
            heap.scope(|s| {
                drop(hold);
                each_turn(s, cell.get(s), |s, cell, turn| *cell.write(s) = Some(fresh(s, turn)));
            });
            heap.collect();
            assert_eq!(heap.scope(|s| **cell.get(s).read(s).as_ref().unwrap()), TURNS - 1);
        }
    }
}
