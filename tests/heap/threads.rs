//! Threads that sleep, block or overlap inside scopes, and heaps with no threads of their own.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use crate::support::{
    Drops, KIB, List, MIB, assert_mentions, builder, collectors, cycles, heap, litter, verified,
    wait_until,
};

#[test]
fn thread_asleep_in_a_scope_delays_collection_but_not_other_threads() {
    for collector in collectors::freeing() {
        let (heap, drops) = (&heap(collector), Drops::default());
        let list = &List::new(heap, 100);
        thread::scope(|threads| {
            let (awaited, is_awaited) = mpsc::channel();
            let (wake, woken) = mpsc::channel::<()>();
            let drops = &drops;
            threads.spawn(move || {
                heap.scope(|s| {
                    let head = list.head(s);
                    s.alloc(drops.token());
                    let collecting = threads.spawn(|| heap.collect());
                    wait_until("the collector wants this scope to end", || s.should_yield());
                    awaited.send(()).unwrap();
                    _ = woken.recv();
                    assert!(!collecting.is_finished());
                    list.check_from(head);
                });
            });
            is_awaited.recv().unwrap();
            for _ in 0..200 {
                heap.scope(|s| litter(s, KIB)).unwrap();
                list.check(heap);
            }
            assert_eq!(drops.alive(), 1);
            drop(wake);
        });
        heap.collect();
        assert_eq!(drops.alive(), 0);
    }
}

#[test]
fn holder_of_a_mutex_is_not_deadlocked_by_a_scope_that_waits_for_it() {
    collectors::side_by_side(collectors::freeing(), |collector| {
        let (heap, mutex) = (verified(collector, 16 * MIB), Mutex::new(()));
        thread::scope(|threads| {
            let held = mutex.lock().unwrap();
            let (entered, has_entered) = mpsc::channel();
            let wait_in_scope = || {
                heap.scope(|_| {
                    { entered }.send(()).unwrap();
                    drop(mutex.lock());
                });
            };
            let waiter = thread::Builder::new().name("latecomer".to_owned());
            waiter.spawn_scoped(threads, wait_in_scope).unwrap();
            has_entered.recv().unwrap();

            assert!(!heap.collect_timeout(Duration::from_millis(20)));
            let outcome = (0..4).try_for_each(|_| heap.scope(|s| litter(s, 7 * MIB)));
            assert_mentions(outcome.unwrap_err(), &["latecomer"]);
            drop(held);
        });
        for _ in 0..16 {
            heap.scope(|s| litter(s, MIB)).unwrap();
        }
        assert!(heap.collect_timeout(Duration::from_secs(60)));
    });
}

#[test]
fn each_of_many_racing_collects_frees_what_was_dead_at_its_call() {
    for collector in collectors::freeing() {
        let heap = heap(collector);
        thread::scope(|threads| {
            for _ in 0..4 {
                threads.spawn(|| {
                    let drops = Drops::default();
                    for _ in 0..25 {
                        heap.scope(|s| _ = s.alloc(drops.token()));
                        heap.collect();
                        assert_eq!(drops.alive(), 0);
                    }
                });
            }
        });
    }
}

#[test]
fn eight_threads_with_overlapping_scopes_keep_the_heap_bounded() {
    const MAX_HEAP: usize = 64 * MIB;
    for collector in collectors::freeing() {
        let heap = &builder(collector, MAX_HEAP).build().unwrap();
        let list = List::new(heap, 10_000);
        thread::scope(|threads| {
            for index in 0..8 {
                threads.spawn(move || {
                    thread::sleep(Duration::from_micros(625) * index);
                    // Between them, the threads allocate four times the limit.
                    for _ in 0..128 {
                        heap.scope(|s| {
                            litter(s, 256 * KIB).unwrap();
                            thread::sleep(Duration::from_millis(5));
                        });
                        assert!(heap.stats().used_bytes <= MAX_HEAP);
                    }
                });
            }
        });
        list.check(heap);
    }
}

#[test]
fn steps_finish_the_cycles_of_a_heap_with_no_threads() {
    for collector in collectors::matching(collectors::relocates_concurrently) {
        let heap = builder(collector, 64 * MIB).gc_threads(0).verify(true).build().unwrap();
        let budget = Duration::from_micros(200);
        assert!(!heap.step(budget), "an empty heap has work");

        let list = List::new(&heap, 200_000);
        let mut finished_by_steps = 0;
        for _frame in 0..1000 {
            heap.scope(|s| litter(s, 128 * KIB)).unwrap();
            let before = cycles(&heap);
            assert!((0..100_000).any(|_| !heap.step(budget)), "the work never ends");
            finished_by_steps += cycles(&heap) - before;
        }
        assert!(finished_by_steps > 0);
        list.check(&heap);
    }
}

#[test]
fn scopes_that_always_overlap_put_off_no_collection_for_ever() {
    collectors::side_by_side(collectors::freeing(), |collector| {
        let (heap, is_over) = (verified(collector, 64 * MIB), AtomicBool::new(false));
        let length = Duration::from_millis(100);
        thread::scope(|threads| {
            for _ in 0..2 {
                threads.spawn(|| {
                    while !is_over.load(Relaxed) {
                        heap.scope(|_| thread::sleep(length));
                    }
                });
                thread::sleep(length / 2);
            }
            let has_collected = heap.collect_timeout(Duration::from_secs(60));
            is_over.store(true, Relaxed);
            assert!(has_collected);
        });
    });
}
