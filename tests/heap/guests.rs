//! Scopes that are opened from a pointer, on its own thread or on one that it has been lent to.

use std::cell::Cell;
use std::thread;
use std::time::Duration;

use chromagc::{Gc, GcLock, GcVec, Link, Shortage};

use crate::support::{
    KIB, MIB, assert_mentions, builder, churn, collectors, heap, panic_message, wait_until,
};

fn on_another_thread<R: Send>(body: impl FnOnce() -> R + Send) -> R {
    thread::scope(|threads| threads.spawn(body).join().unwrap())
}

#[test]
fn what_a_guest_roots_outlives_a_lender_that_let_nothing_escape() {
    for collector in collectors::all() {
        let heap = heap(collector);
        for has_own_scope in [false, true] {
            let root = heap.scope(|s| {
                let pair = s.alloc((s.alloc(7_u64), 8_u64));
                let keep = || Gc::with_scope(&pair, |s, pair| s.root(&pair.0));
                on_another_thread(|| if has_own_scope { heap.scope(|_| keep()) } else { keep() })
            });
            heap.scope(|s| (0..100).for_each(|_| _ = s.alloc(u64::MAX)));
            assert_eq!(heap.scope(|s| *root.get(s)), 7);
            heap.collect();
        }
    }
}

#[test]
fn a_guest_that_only_reads_leaves_the_lender_its_rewind() {
    for collector in collectors::all() {
        let heap = heap(collector);
        for _ in 0..50_000 {
            heap.scope(|s| {
                let lock = s.alloc(GcLock::new([7_u8; 200]));
                assert_eq!(Gc::with_scope(&lock, |s, lock| lock.read(s)[0]), 7);
            });
        }
        assert!(heap.stats().allocated_bytes < MIB as u64, "{:?}", heap.stats());
    }
}

#[test]
fn a_guest_does_not_hide_what_its_thread_let_escape_before() {
    for collector in collectors::all() {
        let heap = heap(collector);
        let root = heap.scope(|s| {
            let number = s.alloc(7_u64);
            let root = s.root(&number);
            Gc::with_scope(&number, |_, _| ());
            root
        });
        heap.scope(|s| _ = s.alloc(u64::MAX));
        assert_eq!(heap.scope(|s| *root.get(s)), 7);
    }
}

#[test]
fn a_guest_waits_for_no_flip_that_waits_for_its_lender() {
    for collector in collectors::freeing() {
        let heap = heap(collector);
        let list = heap.scope(|s| s.root(&s.alloc(GcVec::<Gc<u64>>::new())));
        thread::scope(|threads| {
            heap.scope(|s| {
                threads.spawn(|| heap.census());
                wait_until("a flip waits for this scope", || s.should_yield());
                let list = list.get(s);
                on_another_thread(|| {
                    for number in 0..1000 {
                        Gc::with_scope(&list, |s, list| {
                            assert!(!s.should_yield() && !s.should_yield());
                            list.push(s, s.alloc(number));
                        });
                    }
                });
            });
        });
        heap.collect();
        heap.scope(|s| assert!(list.get(s).iter(s).map(|it| *it).eq(0..1000)));
    }
}

#[test]
fn guests_and_lenders_trade_objects_under_stress() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 64 * MIB).verify(true).stress(2).build().unwrap();
        let trade = |number: u64| {
            heap.scope(|s| {
                let link = s.alloc(Link::new(s.alloc(number)));
                on_another_thread(|| {
                    heap.scope(|_| {
                        Gc::with_scope(&link, |s, link| {
                            link.set(s, s.alloc(*link.get().unwrap() + 1))
                        });
                    });
                });
                thread::sleep(Duration::from_micros(100));
                s.root(&link)
            })
        };
        thread::scope(|threads| {
            for _ in 0..3 {
                threads.spawn(|| {
                    let roots: Vec<_> = (0..100).map(trade).collect();
                    churn(&heap, MIB);
                    heap.scope(|s| {
                        assert!(roots.iter().map(|it| *it.get(s).get().unwrap()).eq(1..=100))
                    });
                });
            }
        });
    }
}

#[test]
fn a_guest_that_panics_ends_its_scope() {
    for collector in collectors::freeing() {
        let heap = heap(collector);
        heap.scope(|s| {
            let number = s.alloc(7);
            let fail = || panic_message(|| Gc::with_scope(&number, |_, _| panic!("in a guest")));
            assert_eq!([fail(), on_another_thread(fail)], ["in a guest"; 2]);
        });
        assert!(heap.collect_timeout(Duration::from_secs(60)));
    }
}

#[test]
fn a_local_heap_has_guests_only_on_its_own_thread() {
    for collector in collectors::all() {
        builder(collector, 64 * MIB).build_local().unwrap().scope(|s| {
            let (cell, lent) = (s.alloc(Cell::new(1)), s.alloc(0_u8));
            assert_eq!(Gc::with_scope(&cell, |_, cell| cell.replace(2)), 1);
            let message = on_another_thread(|| panic_message(|| Gc::with_scope(&lent, |_, _| ())));
            assert_mentions(message, &["with_scope", "local heap"]);
        });
    }
}

#[test]
fn what_guests_allocate_is_collected_between_the_lenders_scopes() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 1024 * MIB).build().unwrap();
        let link = heap.scope(|s| s.root(&s.alloc(Link::<[u8; 64 * KIB]>::empty())));
        for _ in 0..400 {
            heap.scope(|s| {
                let link = link.get(s);
                let fill = || Gc::with_scope(&link, |s, link| link.set(s, s.alloc([0; 64 * KIB])));
                on_another_thread(|| (0..16).for_each(|_| fill()));
            });
        }
        assert!(heap.stats().committed_bytes < 200 * MIB, "{collector}: {:?}", heap.stats());
    }
}

#[test]
fn guests_of_one_scope_run_out_of_memory_as_that_scope_would() {
    for collector in collectors::freeing() {
        builder(collector, 16 * MIB).build().unwrap().scope(|s| {
            let link = s.alloc(Link::<[u8; 8 * KIB]>::empty());
            let fill = || {
                Gc::with_scope(&link, |s, link| s.try_alloc([0; 8 * KIB]).map(|it| link.set(s, it)))
            };
            let error = on_another_thread(|| (0..64 * MIB / (8 * KIB)).try_for_each(|_| fill()));
            assert_eq!(error.unwrap_err().shortage(), Shortage::LongScope);
        });
    }
}

#[test]
fn a_guest_reads_past_a_writer_that_waits_for_its_lender() {
    for collector in collectors::all() {
        let heap = heap(collector);
        let root = heap.scope(|s| s.root(&s.alloc(GcLock::new(7_u64))));
        thread::scope(|threads| {
            heap.scope(|s| {
                let lock = root.get(s);
                let _reading = lock.read(s);
                threads.spawn(|| heap.scope(|s| *root.get(s).write(s) = 8));
                thread::sleep(Duration::from_millis(20));
                assert_eq!(on_another_thread(|| Gc::with_scope(&lock, |s, lock| *lock.read(s))), 7);
            });
        });
    }
}
