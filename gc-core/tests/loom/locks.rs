//! The word of a `GcLock`, against its holders and the collector's scans.

use std::mem;

use chromagc::Collector::Z;
use chromagc::{GcLock, Link, Root};

use super::*;

/// Two scopes add one to the count, and neither may miss the other.
pub(super) fn two_writers_race(heap: &Heap, lock: &Root<GcLock<'static, Count>>) {
    let (other, same) = (heap.clone(), lock.clone());
    let add = |count: &mut u64| mem::replace(count, *count + 1);
    heap.scope(|s| {
        let (first, second) = race(
            move || other.scope(|s| same.get(s).write(s).0.with_mut(add)),
            || lock.get(s).write(s).0.with_mut(add),
        );
        assert_eq!(first + second, 1);
    });
}

#[test]
fn writers_exclude_each_other_under_a_stale_stamp() {
    check(3, || {
        let heap = heap(Z);
        let lock = heap.scope(|s| {
            let lock = s.alloc(GcLock::new(Count(AtomicU64::new(0))));
            mem::forget(lock.write(s));
            s.root(&lock)
        });
        two_writers_race(&heap, &lock);
    });
}

#[test]
fn pointer_that_a_writer_takes_out_is_marked() {
    check(3, || {
        let heap = heap(Z);
        let lock = heap.scope(|s| s.root(&s.alloc(GcLock::new(Some(s.alloc(7_u64))))));
        // The lock is prepared, but for an earlier epoch.
        heap.scope(|s| drop(lock.get(s).write(s)));
        young_cycle(&heap);
        run_to(&heap, Breakpoint::MarkStarted);
        let taken = heap.scope(|s| {
            let taken = beside_collector(s, &heap, || lock.get(s).write(s).take().unwrap());
            s.root(&s.alloc(taken))
        });
        finish(&heap);
        heap.scope(|s| assert_eq!(**taken.get(s), 7));
    });
}

#[test]
fn write_beside_the_scavenger_is_kept_and_remembered() {
    check(3, || {
        let heap = heap(Z);
        let lock = heap.scope(|s| s.root(&s.alloc(GcLock::new(s.alloc(0_u64)))));
        young_cycle(&heap);
        heap.scope(|s| *lock.get(s).write(s) = s.alloc(1_u64));
        run_to(&heap, Breakpoint::YoungStarted);
        heap.scope(|s| {
            let new = s.alloc(2_u64);
            let replace = || mem::replace(&mut *lock.get(s).write(s), new);
            assert_eq!(*beside_collector(s, &heap, replace), 1);
        });
        finish(&heap);
        young_cycle(&heap);
        heap.scope(|s| assert_eq!(**lock.get(s).read(s), 2));
    });
}

#[test]
fn store_under_a_read_lock_beside_the_scavenger_is_remembered() {
    check(3, || {
        let heap = heap(Z);
        let lock = heap.scope(|s| s.root(&s.alloc(GcLock::new(Link::<u64>::empty()))));
        young_cycle(&heap);
        heap.scope(|s| lock.get(s).read(s).set(s, s.alloc(1_u64)));
        run_to(&heap, Breakpoint::YoungStarted);
        heap.scope(|s| {
            let new = s.alloc(2_u64);
            beside_collector(s, &heap, || lock.get(s).read(s).set(s, new));
        });
        finish(&heap);
        young_cycle(&heap);
        heap.scope(|s| assert_eq!(lock.get(s).read(s).get_ref(), Some(&2)));
    });
}

#[test]
fn write_to_an_inner_lock_beside_the_scavenger_is_remembered() {
    check(3, || {
        let heap = heap(Z);
        let lock = heap.scope(|s| s.root(&s.alloc(GcLock::new(GcLock::new(s.alloc(0_u64))))));
        young_cycle(&heap);
        heap.scope(|s| *lock.get(s).read(s).write(s) = s.alloc(1_u64));
        run_to(&heap, Breakpoint::YoungStarted);
        heap.scope(|s| {
            let new = s.alloc(2_u64);
            beside_collector(s, &heap, || *lock.get(s).read(s).write(s) = new);
        });
        finish(&heap);
        young_cycle(&heap);
        heap.scope(|s| assert_eq!(**lock.get(s).read(s).read(s), 2));
    });
}
