//! Locks that one thread has used so often that it takes them with no atomic operation.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::{mem, thread};

use chromagc::{Gc, GcLock, Link, Scope};

use crate::support::{MIB, assert_mentions, churn, collectors, heap, panic_message};

fn begin_solo(s: Scope<'_>) {
    let lock = GcLock::new(());
    (0..5000).for_each(|_| drop(lock.read(s)));
}

#[test]
fn threads_that_come_and_go_lose_no_update() {
    for collector in collectors::all() {
        let heap = heap(collector);
        let count = heap.scope(|s| s.root(&s.alloc(GcLock::new(0_u64))));
        let add = |times| heap.scope(|s| (0..times).for_each(|_| *count.get(s).write(s) += 1));
        let (is_done, mut own) = (AtomicBool::new(false), 0);
        thread::scope(|threads| {
            threads.spawn(|| {
                for _ in 0..100 {
                    thread::sleep(std::time::Duration::from_micros(200));
                    add(300);
                }
                is_done.store(true, SeqCst);
            });
            while !is_done.load(SeqCst) {
                add(10_000);
                own += 10_000;
            }
        });
        assert_eq!(heap.scope(|s| *count.get(s).read(s)), own + 30_000);
    }
}

#[test]
fn a_thread_that_prints_sees_no_half_written_value() {
    for collector in collectors::all() {
        heap(collector).scope(|s| {
            let locks = s.alloc((GcLock::new([0_u64; 2]), Box::new(GcLock::new([0_u64; 2]))));
            let is_done = AtomicBool::new(false);
            thread::scope(|threads| {
                threads.spawn(|| {
                    for lock in [&locks.0, &*locks.1].repeat(50) {
                        thread::sleep(std::time::Duration::from_micros(200));
                        let texts: Vec<_> = (0..50).map(|_| format!("{lock:?}")).collect();
                        assert!(!texts.iter().any(|text| text.contains('1')), "{texts:?}");
                    }
                    is_done.store(true, SeqCst);
                });
                for lock in
                    [&locks.0, &*locks.1].into_iter().cycle().take_while(|_| !is_done.load(SeqCst))
                {
                    let mut guard = lock.write(s);
                    std::hint::black_box(&mut *guard)[0] = 1;
                    std::hint::black_box(&mut *guard)[0] = 0;
                }
            });
        });
    }
}

#[test]
fn its_guards_hold_as_any_others_do() {
    for collector in collectors::all() {
        let heap = heap(collector);
        let root = heap.scope(|s| s.root(&s.alloc([(); 8].map(|()| GcLock::new(7)))));
        heap.scope(|s| {
            begin_solo(s);
            let locks = root.get(s);
            let guards: Vec<_> = locks.iter().map(|lock| lock.read(s)).collect();
            assert_mentions(panic_message(|| locks[0].write(s)), &["already holds"]);
            let is_held =
                || heap.scope(|s| root.get(s).iter().all(|lock| lock.try_write(s).is_none()));
            assert!(thread::scope(|threads| threads.spawn(is_held).join().unwrap()));
            drop(guards);
            begin_solo(s);
            mem::forget(locks[1].read(s));
        });
        heap.scope(|s| assert!(root.get(s).iter().all(|lock| lock.try_write(s).is_some())));
    }
}

#[test]
fn a_store_under_its_read_guard_is_remembered() {
    for collector in collectors::freeing() {
        let heap = heap(collector);
        let root = heap.scope(|s| s.root(&s.alloc(GcLock::new(vec![Link::<u64>::empty()]))));
        heap.collect();
        heap.scope(|s| {
            begin_solo(s);
            Gc::as_ref(&root.get(s)).read(s)[0].set(s, s.alloc(7));
        });
        churn(&heap, 32 * MIB);
        heap.scope(|s| assert_eq!(root.get(s).read(s)[0].get_ref(), Some(&7)));
    }
}
