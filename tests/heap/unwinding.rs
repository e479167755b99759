//! Panics and forgotten guards.

use std::fmt::{self, Write};
use std::{mem, thread};

use chromagc::{GcLock, Link};

use crate::support::{
    Drops, List, MIB, OnDrop, assert_mentions, churn, collectors, heap, panic_message,
};

#[test]
fn heap_goes_on_after_a_panic_in_a_scope() {
    for collector in collectors::freeing() {
        let (heap, drops) = (heap(collector), Drops::default());
        let slot = heap.scope(|s| s.root(&s.alloc(Link::<String>::empty())));
        let message = panic_message(|| {
            heap.scope(|s| {
                s.alloc(drops.token());
                slot.get(s).set(s, s.alloc("stored".to_owned()));
                heap.scope(|_| panic!("on purpose"));
            });
        });
        assert_eq!(message, "on purpose");
        churn(&heap, MIB);
        heap.collect();
        assert_eq!(drops.alive(), 0);
        heap.scope(|s| assert_eq!(slot.get(s).get_ref().unwrap(), "stored"));
    }
}

#[test]
fn panic_releases_a_lock_and_keeps_what_was_written() {
    for collector in collectors::all() {
        let heap = heap(collector);
        let lock = heap.scope(|s| s.root(&s.alloc(GcLock::new(vec![s.alloc(1_u64)]))));
        heap.collect();
        panic_message(|| {
            heap.scope(|s| {
                let lock = lock.get(s);
                let mut numbers = lock.write(s);
                numbers.push(s.alloc(2));
                panic!("on purpose");
            });
        });
        churn(&heap, MIB);
        heap.collect();
        heap.scope(|s| assert!(lock.get(s).write(s).iter().map(|it| **it).eq([1, 2])));
    }
}

#[test]
fn panic_in_one_destructor_spares_the_others() {
    for collector in collectors::freeing() {
        let (heap, drops) = (heap(collector), Drops::default());
        let list = List::new(&heap, 1000);
        for _ in 0..2 {
            heap.scope(|s| {
                for index in 0..100 {
                    let faulty = (index == 50).then(|| OnDrop::new(|| panic!("on purpose")));
                    s.alloc((faulty, drops.token()));
                }
            });
            heap.collect();
            assert_eq!(drops.alive(), 0);
        }
        list.check(&heap);
    }
}

#[test]
fn contents_behind_a_forgotten_write_guard_are_still_traced() {
    for collector in collectors::freeing() {
        let (heap, drops) = (heap(collector), Drops::default());
        let lock = heap.scope(|s| s.root(&s.alloc(GcLock::new(vec![s.alloc(drops.token())]))));
        heap.collect();
        heap.scope(|s| {
            let lock = lock.get(s);
            let mut tokens = lock.write(s);
            tokens.push(s.alloc(drops.token()));
            mem::forget(tokens);
        });
        for _ in 0..3 {
            churn(&heap, 8 * MIB);
            heap.collect();
            assert_eq!(drops.alive(), 2);
        }
        drop(lock);
        heap.collect();
        assert_eq!(drops.alive(), 0);
    }
}

#[test]
fn contents_behind_a_forgotten_read_guard_are_still_traced() {
    for collector in collectors::all() {
        let heap = heap(collector);
        let lock = heap.scope(|s| s.root(&s.alloc(GcLock::new(Link::new(s.alloc(0_u64))))));
        heap.scope(|s| mem::forget(lock.get(s).read(s)));
        for round in 0..3 {
            churn(&heap, 8 * MIB);
            heap.collect();
            heap.scope(|s| {
                let lock = lock.get(s);
                let link = lock.read(s);
                assert_eq!(link.get_ref(), Some(&round));
                link.set(s, s.alloc(round + 1));
            });
        }
    }
}

#[test]
fn waiting_for_a_forgotten_guard_is_a_panic_and_the_next_scope_gets_the_lock() {
    // Each takes a second, so they run side by side.
    thread::scope(|threads| {
        for collector in collectors::all() {
            threads.spawn(move || {
                let heap = heap(collector);
                let lock = heap.scope(|s| s.root(&s.alloc(GcLock::new(vec![s.alloc(1)]))));
                heap.scope(|s| {
                    let forget = || heap.scope(|s| mem::forget(lock.get(s).write(s)));
                    thread::scope(|threads| threads.spawn(forget).join().unwrap());
                    assert_mentions(panic_message(|| lock.get(s).read(s).len()), &["forgotten"]);
                });
                assert_eq!(heap.scope(|s| lock.get(s).write(s).len()), 1);
            });
        }
    });
}

#[test]
fn writing_a_lock_while_printing_it_is_a_panic() {
    struct Sink<F>(F);
    impl<F: Fn(&str)> Write for Sink<F> {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0(text);
            Ok(())
        }
    }

    for collector in collectors::all() {
        heap(collector).scope(|s| {
            let output = s.alloc(GcLock::new(String::new()));
            let mut sink = Sink(|text: &str| output.write(s).push_str(text));
            assert_mentions(panic_message(|| write!(sink, "{output:?}")), &["already holds"]);
            assert!(output.try_write(s).is_some());
        });
    }
}
