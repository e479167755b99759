//! Panics and forgotten guards.

use std::mem;

use chromagc::{GcLock, Link};

use crate::support::{Drops, List, MIB, OnDrop, churn, collectors, heap, panic_message};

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
