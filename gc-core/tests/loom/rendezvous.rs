//! Scopes and shifts against a flip.

use std::sync::Arc;

use chromagc::Collector::MarkCompact;
use chromagc_core::internal::{Config, Core, Views};
use loom::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::*;

/// A pause slides an object down over its dead neighbor, while another thread opens a scope.
fn scope_against_a_pause(newcomer: bool) {
    let heap = heap(MarkCompact);
    let root = heap.scope(|s| {
        s.alloc([0_u64; 2]);
        s.root(&s.alloc([7_u64; 4]))
    });
    let other = heap.clone();
    let scope = {
        let (heap, root) = (heap.clone(), root.clone());
        move || {
            heap.scope(|s| {
                let before = address(&*root.get(s));
                assert_eq!((address(&*root.get(s)), *root.get(s)), (before, [7; 4]));
                // The pause reads this header, which only the end of the scope publishes.
                s.alloc(String::new());
            });
        }
    };
    let collect = move || other.collect();
    if newcomer {
        race(scope, collect);
    } else {
        race(collect, scope);
    }
    heap.scope(|s| assert_eq!(*root.get(s), [7; 4]));
}

#[test]
fn scope_and_flip_exclude_each_other() {
    check(3, || scope_against_a_pause(false));
}

#[test]
fn first_scope_of_a_thread_and_flip_exclude_each_other() {
    check(3, || scope_against_a_pause(true));
}

#[test]
fn shift_and_flip_exclude_each_other() {
    check(4, || {
        let config = Config {
            max_heap: MAX_HEAP,
            judge: None,
            local: false,
            generational: false,
            heals: false,
            views: Views::One,
            pretenure_size: usize::MAX,
            verify: false,
            stress: 0,
            callback_threads: false,
        };
        // SAFETY: the core stays in its `Arc`, and has no objects.
        #[expect(unsafe_code, reason = "no public call makes a bare core")]
        let core = unsafe { Core::new(config) };
        // Only the rendezvous orders these accesses, so without it one of the two is lost.
        let count = Arc::new(AtomicUsize::new(0));
        let add = |count: &AtomicUsize| count.store(count.load(Relaxed) + 1, Relaxed);
        let (worker, in_shift, in_flip) = (core.clone(), count.clone(), count.clone());
        let work = move || worker.rendezvous.begin_shift().map(|_shift| add(&in_shift));
        let (worked, ()) = race(work, || {
            core.rendezvous.request("Count", move |_| add(&in_flip));
            assert!(core.rendezvous.await_flips(Duration::MAX));
        });
        assert_eq!(count.load(Relaxed), 1 + worked.iter().count());
    });
}
