//! Many guards at once, guards that are forgotten, and threads that could wait for themselves.

use std::fmt::{self, Write};
use std::sync::{Barrier, mpsc};
use std::time::Duration;
use std::{mem, thread};

use chromagc::{Gc, GcLock, Link, Scope};

use crate::support::{MIB, assert_mentions, builder, churn, collectors, heap, panic_message};

/// A cost that grew with the guards that are held would make this take hours.
#[test]
fn stores_under_many_guards_are_remembered() {
    const ROWS: usize = 200_000;
    for collector in collectors::all() {
        let heap = heap(collector);
        let rows = heap.scope(|s| {
            s.root(&s.alloc_slice((0..ROWS).map(|_| GcLock::new(Link::<usize>::empty()))))
        });
        heap.collect();
        heap.scope(|s| {
            let rows = rows.get(s);
            let mut guards: Vec<_> = rows.iter().map(|row| row.read(s)).enumerate().collect();
            guards.retain(|(index, _)| index % 3 != 0);
            guards.into_iter().for_each(|(index, link)| link.set(s, s.alloc(index)));
        });
        churn(&heap, 16 * MIB);
        heap.scope(|s| {
            for (index, row) in rows.get(s).iter().enumerate() {
                assert_eq!(row.write(s).get_ref(), (index % 3 != 0).then_some(&index));
            }
        });
    }
}

#[test]
fn one_thread_may_hold_any_number_of_read_guards_of_one_lock() {
    for collector in collectors::all() {
        let heap = heap(collector);
        let root = heap.scope(|s| s.root(&s.alloc(GcLock::new(7))));
        heap.scope(|s| {
            let lock = root.get(s);
            let mut guards: Vec<_> = (0..100_000).map(|_| lock.try_read(s).unwrap()).collect();
            guards.push(lock.read(s));
            let read = || heap.scope(|s| *root.get(s).read(s));
            assert_eq!(thread::scope(|threads| threads.spawn(read).join().unwrap()), 7);
            guards.truncate(1);
            assert!(lock.try_write(s).is_none());
            guards.clear();
            assert!(lock.try_write(s).is_some());
        });
    }
}

#[test]
fn reading_a_lock_while_printing_it_passes_a_waiting_writer() {
    struct Sink<F>(F);
    impl<F: FnMut()> Write for Sink<F> {
        fn write_str(&mut self, _: &str) -> fmt::Result {
            self.0();
            Ok(())
        }
    }

    collectors::side_by_side(collectors::all(), |collector| {
        let heap = heap(collector);
        let root = heap.scope(|s| s.root(&s.alloc(GcLock::new(1))));
        thread::scope(|threads| {
            let mut writer = Some(|| heap.scope(|s| *root.get(s).write(s) = 2));
            heap.scope(|s| {
                let lock = root.get(s);
                let mut sink = Sink(|| {
                    if let Some(writer) = writer.take() {
                        threads.spawn(writer);
                        thread::sleep(Duration::from_millis(200));
                        assert_eq!(*lock.read(s), 1);
                    }
                });
                write!(sink, "{lock:?}").unwrap();
            });
        });
        assert_eq!(heap.scope(|s| *root.get(s).read(s)), 2);
    });
}

#[test]
fn forgotten_guard_does_not_fail_the_wait_for_another_lock() {
    collectors::side_by_side(collectors::all(), |collector| {
        let (heap, (held, is_held)) = (heap(collector), mpsc::channel());
        let locks = heap.scope(|s| s.root(&s.alloc([0, 0].map(GcLock::new))));
        thread::scope(|threads| {
            threads.spawn(|| {
                heap.scope(|s| {
                    let locks = locks.get(s);
                    let _guards = (locks[0].write(s), locks[1].read(s));
                    held.send(()).unwrap();
                    thread::sleep(Duration::from_millis(1600));
                });
            });
            is_held.recv().unwrap();
            threads.spawn(|| heap.scope(|s| mem::forget(GcLock::new(()).write(s))));
            threads.spawn(|| heap.scope(|s| *locks.get(s)[1].write(s) += 1));
            heap.scope(|s| *locks.get(s)[0].write(s) += 1);
        });
        heap.scope(|s| assert_eq!(locks.get(s).each_ref().map(|it| *it.read(s)), [1, 1]));
    });
}

#[test]
fn waiting_for_a_lock_that_moved_after_its_guard_was_forgotten_is_a_panic() {
    collectors::side_by_side(collectors::all(), |collector| {
        let heap = heap(collector);
        heap.scope(|s| {
            let forget = || {
                heap.scope(|s| {
                    let lock = GcLock::new(1);
                    mem::forget(lock.read(s));
                    s.root(&s.alloc(lock))
                })
            };
            let lock = thread::scope(|threads| threads.spawn(forget).join().unwrap()).get(s);
            assert_mentions(panic_message(|| *lock.write(s)), &["forgotten"]);
            assert_eq!(*lock.read(s), 1);
        });
    });
}

#[test]
fn forgotten_read_guard_lends_no_hold_to_the_next_lock_in_its_place() {
    for collector in collectors::all() {
        let (heap, turn) = (heap(collector), Barrier::new(2));
        let root = heap.scope(|s| s.root(&s.alloc(GcLock::new(GcLock::new(0)))));
        let crowd = |s: Scope<'_>| {
            turn.wait();
            let outer = root.get(s);
            let inner = outer.read(s);
            let guards: Vec<_> = (0..40_000).map(|_| inner.read(s)).collect();
            _ = (turn.wait(), turn.wait());
            drop(guards);
            let is_free = inner.try_write(s).is_some();
            turn.wait();
            is_free
        };
        thread::scope(|threads| {
            let other = threads.spawn(|| heap.scope(crowd));
            heap.scope(|s| {
                let outer = root.get(s);
                mem::forget(outer.read(s).read(s));
                *outer.write(s) = GcLock::new(1);
                _ = (turn.wait(), turn.wait());
                let inner = outer.read(s);
                let _reader = inner.read(s);
                _ = (turn.wait(), turn.wait());
            });
            assert!(!other.join().unwrap());
        });
    }
}

#[test]
fn waiting_for_a_lock_that_moved_in_the_scope_that_forgot_its_guard_is_a_panic() {
    type Lock<'gc> = Gc<'gc, GcLock<'gc, Option<Gc<'gc, u64>>>>;
    // Each wait takes seconds, so they run side by side.
    thread::scope(|threads| {
        for collector in collectors::all() {
            threads.spawn(move || {
                builder(collector, 64 * MIB).stress(1).build().unwrap().scope(|s| {
                    let lock: Lock = s.inner((), |s, ()| {
                        s.alloc([0_u64; 8]);
                        let lock = s.alloc(GcLock::new(Some(s.alloc(1_u64))));
                        mem::forget(lock.read(s));
                        lock
                    });
                    assert_mentions(panic_message(|| drop(lock.write(s))), &["GcLock"]);
                });
            });
            threads.spawn(move || {
                heap(collector).scope(|s| {
                    let lock = GcLock::new(1);
                    mem::forget(lock.read(s));
                    let moved = Box::new(lock);
                    assert_mentions(panic_message(|| *moved.write(s)), &["forgotten"]);
                });
            });
        }
    });
}
