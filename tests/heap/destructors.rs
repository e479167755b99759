//! Destructors that use the heap, block or dawdle.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use chromagc::{Collector, Scope};

use crate::support::{
    Drops, KIB, MIB, OnDrop, builder, churn, collectors, heap, litter, verified, wait_until,
};

#[test]
fn destructor_may_allocate_and_collect() {
    for collector in collectors::freeing() {
        let (heap, (sender, receiver)) = (heap(collector), mpsc::channel());
        for value in 0..5_u64 {
            let (inner, sender) = (heap.clone(), sender.clone());
            let reentrant = OnDrop::new(move || {
                let root = inner.scope(|s| s.root(&s.alloc(value)));
                inner.collect();
                sender.send(inner.scope(|s| *root.get(s))).unwrap();
            });
            heap.scope(|s| _ = s.alloc(reentrant));
        }
        heap.collect();
        let mut values: Vec<_> = receiver.try_iter().collect();
        values.sort_unstable();
        assert_eq!(values, [0, 1, 2, 3, 4]);
    }
}

#[test]
fn destructor_may_drop_the_last_handle_of_its_heap() {
    for collector in collectors::freeing() {
        let (heap, drops) = (heap(collector), Drops::default());
        let _kept = heap.scope(|s| s.root(&s.alloc(drops.token())));
        let (entered, was_entered) = mpsc::channel();
        let (released, is_released) = mpsc::channel::<()>();
        let (last, is_released, caller) =
            (heap.clone(), Mutex::new(is_released), thread::current().id());
        let holder = OnDrop::new(move || {
            entered.send(()).unwrap();
            // On a thread of its own, the destructor can outlast the caller's handle.
            if thread::current().id() != caller {
                _ = is_released.lock().unwrap().recv();
            }
            drop(last);
        });
        heap.scope(|s| _ = s.alloc((holder, drops.token())));
        wait_until("the destructor starts", || {
            heap.collect_timeout(Duration::from_millis(20));
            was_entered.try_recv().is_ok()
        });
        drop(heap);
        drop(released);
        wait_until("the heap's objects are dropped", || drops.alive() == 0);
    }
}

fn increment_on_drop(counter: &Arc<Mutex<usize>>) -> OnDrop {
    let counter = counter.clone();
    OnDrop::new(move || *counter.lock().unwrap() += 1)
}

#[test]
fn destructor_may_take_a_mutex_that_is_held_within_scopes() {
    for collector in collectors::freeing() {
        let (heap, counter) = (verified(collector, 16 * MIB), Arc::default());
        let work = || {
            for _ in 0..500 {
                heap.scope(|s| {
                    s.alloc(increment_on_drop(&counter));
                    let _held = counter.lock().unwrap();
                    litter(s, 64 * KIB).unwrap();
                });
            }
        };
        thread::scope(|threads| _ = [threads.spawn(work), threads.spawn(work)]);
        heap.collect();
        assert_eq!(*counter.lock().unwrap(), 1000);
    }
}

#[test]
fn collection_goes_on_while_the_destructor_thread_waits_for_a_mutex() {
    // `Serial` starts no thread, so its destructors would run on the one that holds the mutex.
    for collector in
        collectors::matching(|it| collectors::frees(it) && it.constraints().callback_threads)
    {
        let (heap, counter) = (verified(collector, 16 * MIB), Arc::<Mutex<usize>>::default());
        let held = counter.lock().unwrap();
        heap.scope(|s| _ = s.alloc(increment_on_drop(&counter)));
        churn(&heap, 64 * MIB);
        drop(held);
        heap.collect();
        assert_eq!(*counter.lock().unwrap(), 1);
    }
}

const BULK: usize = 32 * KIB;

/// Allocates eight heaps' worth of objects, each [`BULK`] bytes with a slow destructor.
fn assert_backlog_is_bounded(alloc: impl Fn(Scope<'_>, OnDrop)) {
    const MAX_HEAP: usize = 8 * MIB;
    for collector in collectors::freeing() {
        let heap = builder(collector, MAX_HEAP).build().unwrap();
        let backlog = Arc::new(AtomicUsize::new(0));
        for _ in 0..8 * MAX_HEAP / BULK {
            let waiting = backlog.fetch_add(BULK, Relaxed);
            assert!(waiting < 2 * MAX_HEAP, "{waiting} bytes wait for their destructors");
            let backlog = backlog.clone();
            let slow = OnDrop::new(move || {
                thread::sleep(Duration::from_micros(200));
                backlog.fetch_sub(BULK, Relaxed);
            });
            heap.scope(|s| alloc(s, slow));
        }
        heap.collect();
        assert_eq!(backlog.load(Relaxed), 0);
    }
}

#[test]
fn slow_destructors_hold_back_the_allocation_of_large_values() {
    assert_backlog_is_bounded(|s, slow| _ = s.alloc((slow, [0_u8; BULK])));
}

#[test]
fn slow_destructors_hold_back_the_allocation_of_owned_memory() {
    assert_backlog_is_bounded(|s, slow| _ = s.alloc((slow, vec![0_u8; BULK])));
}

#[test]
fn local_heap_drops_values_on_its_own_thread() {
    #[derive(chromagc::Trace)]
    struct Confined(#[trace(skip)] Rc<Cell<usize>>, #[trace(skip)] thread::ThreadId);

    impl Drop for Confined {
        fn drop(&mut self) {
            assert_eq!(thread::current().id(), self.1);
            self.0.set(self.0.get() + 1);
        }
    }

    for collector in collectors::freeing() {
        let heap = builder(collector, 16 * MIB).verify(true).build_local().unwrap();
        let dropped = Rc::new(Cell::new(0));
        let confined = || Confined(dropped.clone(), thread::current().id());
        let _kept = heap.scope(|s| s.root(&s.alloc(confined())));
        for _ in 0..200 {
            heap.scope(|s| _ = s.alloc(confined()));
            churn(&heap, 256 * KIB);
        }
        assert!(dropped.get() > 0, "destructors ran only on request");
        heap.collect();
        assert_eq!(dropped.get(), 200);
        drop(heap);
        assert_eq!(dropped.get(), 201);
    }
}

/// Runs `body` in a destructor of a heap of its own.
fn in_destructor_of_another_heap<R: Send + 'static>(
    collector: Collector,
    body: impl FnOnce() -> R + Send + Sync + 'static,
) -> R {
    let (outer, (sender, result)) = (heap(collector), mpsc::channel());
    outer.scope(|s| _ = s.alloc(OnDrop::new(move || sender.send(body()).unwrap())));
    outer.collect();
    result.try_recv().unwrap()
}

fn slow_tokens(s: Scope<'_>, drops: &Drops) {
    for token in (0..10).map(|_| drops.token()) {
        s.alloc((OnDrop::new(|| thread::sleep(Duration::from_millis(2))), token));
    }
}

#[test]
fn destructor_of_another_heap_waits_for_this_ones_destructors() {
    for collector in collectors::freeing() {
        let left = in_destructor_of_another_heap(collector, move || {
            let (inner, drops) = (heap(collector), Drops::default());
            inner.scope(|s| slow_tokens(s, &drops));
            inner.collect();
            let after_collect = drops.alive();
            inner.scope(|s| slow_tokens(s, &drops));
            while drops.alive() == 10 {
                churn(&inner, 32 * KIB);
            }
            drop(inner);
            [after_collect, drops.alive()]
        });
        assert_eq!(left, [0, 0]);
    }
}

#[test]
fn local_heap_runs_destructors_inside_a_destructor_of_another() {
    for collector in collectors::freeing() {
        let left = in_destructor_of_another_heap(collector, move || {
            let inner = builder(collector, 16 * MIB).build_local().unwrap();
            let drops = Drops::default();
            inner.scope(|s| slow_tokens(s.shared(), &drops));
            churn(&inner, 64 * MIB);
            drops.alive()
        });
        assert_eq!(left, 0);
    }
}

#[test]
fn destructors_of_two_heaps_may_collect_each_other() {
    for collector in collectors::freeing() {
        let (heaps, both_began) = ([heap(collector), heap(collector)], Arc::new(Barrier::new(2)));
        let ended = Arc::new(AtomicUsize::new(0));
        for (own, other) in [(0, 1), (1, 0)] {
            let (other, both_began, ended) =
                (heaps[other].clone(), both_began.clone(), ended.clone());
            let collect_other = OnDrop::new(move || {
                both_began.wait();
                other.collect();
                ended.fetch_add(1, Relaxed);
            });
            heaps[own].scope(|s| _ = s.alloc(collect_other));
        }
        thread::scope(|threads| heaps.iter().for_each(|it| _ = threads.spawn(|| it.collect())));
        assert_eq!(ended.load(Relaxed), 2);
    }
}
