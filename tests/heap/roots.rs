//! Roots and heap handles in awkward places.

use std::cell::RefCell;
use std::sync::mpsc;
use std::{mem, thread};

use chromagc::{Heap, Root};

use crate::support::{
    Drops, Events, MIB, OnDrop, assert_mentions, builder, collectors, heap, panic_message,
    wait_until,
};

fn number(heap: &Heap, value: u64) -> Root<u64> {
    heap.scope(|s| s.root(&s.alloc(value)))
}

#[test]
fn root_of_another_heap_is_refused() {
    for collector in collectors::all() {
        let (home, other) = (heap(collector), heap(collector));
        let root = number(&home, 7);
        let open_on_other = || other.scope(|s| *root.get(s));
        assert_mentions(panic_message(open_on_other), &["another heap"]);
        assert_mentions(panic_message(|| home.scope(|_| open_on_other())), &["another heap"]);
        assert_eq!(home.scope(|s| *root.get(s)), 7);
    }
}

#[test]
fn root_of_a_dead_heap_is_refused_by_the_heaps_that_reuse_its_memory() {
    for collector in collectors::all() {
        let mut stale = number(&heap(collector), 0);
        for value in 1..20 {
            let heap = heap(collector);
            let fresh = number(&heap, value);
            assert_mentions(panic_message(|| heap.scope(|s| *stale.get(s))), &["another heap"]);
            stale = fresh;
        }
    }
}

#[test]
fn root_may_outlive_its_heap_but_does_not_keep_it() {
    for collector in collectors::all() {
        let drops = Drops::default();
        let root = heap(collector).scope(|s| s.root(&s.alloc(drops.token())));
        wait_until("the heap's objects are dropped", || drops.alive() == 0);
        let copy = root.clone();
        drop(root);
        thread::spawn(move || drop(copy.clone())).join().unwrap();
        assert_eq!(drops.alive(), 0);
    }
}

#[test]
fn object_lives_until_the_last_clone_of_its_root_goes() {
    for collector in collectors::freeing() {
        let (heap, drops) = (heap(collector), Drops::default());
        let mut clones = vec![heap.scope(|s| s.root(&s.alloc(drops.token()))); 3];
        while let Some(root) = clones.pop() {
            heap.collect();
            assert_eq!(drops.alive(), 1);
            drop(root);
        }
        heap.collect();
        assert_eq!(drops.alive(), 0);
    }
}

#[test]
fn forgotten_root_keeps_its_object_until_the_heap_goes() {
    for collector in collectors::all() {
        let (heap, drops) = (heap(collector), Drops::default());
        heap.scope(|s| mem::forget(s.root(&s.alloc(drops.token()))));
        heap.collect();
        assert_eq!(drops.alive(), 1);
        drop(heap);
        wait_until("the heap's objects are dropped", || drops.alive() == 0);
    }
}

#[test]
fn root_stored_in_the_heap_is_released_with_its_owner() {
    for collector in collectors::freeing() {
        let (heap, drops) = (heap(collector), Drops::default());
        let owner = heap.scope(|s| s.root(&s.alloc(s.root(&s.alloc(drops.token())))));
        heap.collect();
        assert_eq!(drops.alive(), 1);
        drop(owner);
        // The first collection drops the inner root, and the second finds its object dead.
        heap.collect();
        heap.collect();
        assert_eq!(drops.alive(), 0);
    }
}

#[test]
fn root_in_a_thread_local_is_released_when_the_thread_ends() {
    thread_local!(static KEPT: RefCell<Option<Root<OnDrop>>> = const { RefCell::new(None) });

    for collector in collectors::freeing() {
        let (heap, drops) = (heap(collector), Drops::default());
        thread::scope(|threads| {
            let keeper = threads.spawn(|| {
                KEPT.set(None);
                KEPT.set(Some(heap.scope(|s| s.root(&s.alloc(drops.token())))));
                heap.collect();
                assert_eq!(drops.alive(), 1);
            });
            keeper.join().unwrap();
        });
        heap.collect();
        assert_eq!(drops.alive(), 0);
    }
}

/// Windows starts no thread meanwhile, so the heap cannot leave its callbacks to one.
#[test]
fn destructor_of_a_thread_local_can_collect_and_drop_a_heap_that_has_callbacks() {
    thread_local!(static AT_EXIT: RefCell<Option<OnDrop>> = const { RefCell::new(None) });

    for collector in collectors::freeing() {
        let ((heap, _events), drops) = (Events::of(builder(collector, 32 * MIB)), Drops::default());
        let (sender, receiver) = mpsc::channel();
        let at_exit = OnDrop::new(move || {
            let [dead, kept] = [(); 2].map(|()| heap.scope(|s| s.root(&s.alloc(drops.token()))));
            drop(dead);
            heap.collect();
            let after_collecting = drops.alive();
            drop((kept, heap));
            sender.send([after_collecting, drops.alive()]).unwrap();
        });
        thread::spawn(|| AT_EXIT.set(Some(at_exit))).join().unwrap();
        assert_eq!(receiver.recv(), Ok([1, 0]));
    }
}

#[test]
fn heap_works_in_the_destructor_of_a_thread_local() {
    thread_local!(static AT_EXIT: RefCell<Option<OnDrop>> = const { RefCell::new(None) });

    for collector in collectors::all() {
        // Thread-locals are destroyed in an order that depends on when each was first used.
        for (use_before, use_after) in [(true, false), (false, true), (false, false)] {
            let (heap, (sender, receiver)) = (heap(collector), mpsc::channel());
            let late = heap.clone();
            let at_exit = OnDrop::new(move || {
                let root = number(&late, 42);
                late.collect();
                sender.send(late.scope(|s| *root.get(s))).unwrap();
            });
            let user = thread::spawn(move || {
                use_before.then(|| number(&heap, 1));
                AT_EXIT.set(Some(at_exit));
                use_after.then(|| number(&heap, 2));
            });
            user.join().unwrap();
            assert_eq!(receiver.recv(), Ok(42));
        }
    }
}
