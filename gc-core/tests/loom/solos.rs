//! A soloist's plain changes of a lock's word, against each kind of thread that ends the solo.

use std::mem;

use chromagc::Collector::Z;
use chromagc::{GcLock, Root};

use super::locks::two_writers_race;
use super::*;

/// Under `stress` a thread tries for a solo at each lock. This period is never reached.
fn eager_heap() -> Heap {
    let builder = Heap::builder().collector(Z).max_heap(MAX_HEAP).stress(1 << 30);
    builder.gc_threads(0).verify(true).build().unwrap()
}

fn counter(heap: &Heap) -> Root<GcLock<'static, Count>> {
    heap.scope(|s| {
        let lock = s.alloc(GcLock::new(Count(AtomicU64::new(0))));
        drop(lock.write(s));
        s.root(&lock)
    })
}

#[test]
fn another_writer_is_excluded() {
    check(3, || {
        let heap = eager_heap();
        let lock = counter(&heap);
        two_writers_race(&heap, &lock);
    });
}

#[test]
fn no_reader_is_lost_or_left() {
    check(3, || {
        let heap = eager_heap();
        let lock = counter(&heap);
        let (other, same) = (heap.clone(), lock.clone());
        heap.scope(|s| {
            race(move || other.scope(|s| drop(same.get(s).read(s))), || drop(lock.get(s).read(s)));
            assert!(lock.get(s).try_write(s).is_some());
        });
    });
}

#[test]
fn a_solo_does_not_begin_beside_another_scope() {
    check(2, || {
        let heap = eager_heap();
        let lock = heap.scope(|s| s.root(&s.alloc(GcLock::new(Count(AtomicU64::new(0))))));
        // Loom learns of the word at its first use, and a peek begins no solo.
        heap.scope(|s| drop(format!("{:?}", *lock.get(s))));
        let (other, same) = (heap.clone(), lock.clone());
        let read_twice = |heap: &Heap, lock: &Root<GcLock<Count>>| {
            heap.scope(|s| (0..2).for_each(|_| drop(lock.get(s).read(s))))
        };
        race(move || read_twice(&other, &same), || read_twice(&heap, &lock));
        heap.scope(|s| assert!(lock.get(s).try_write(s).is_some()));
    });
}

#[test]
fn a_scan_neither_loses_a_write_nor_is_lost() {
    check(3, || {
        let heap = eager_heap();
        let lock = heap.scope(|s| s.root(&s.alloc(GcLock::new(s.alloc(0_u64)))));
        young_cycle(&heap);
        heap.scope(|s| *lock.get(s).write(s) = s.alloc(1_u64));
        run_to(&heap, Breakpoint::YoungStarted);
        heap.scope(|s| {
            let (lock, new) = (lock.get(s), s.alloc(2_u64));
            drop(lock.write(s));
            assert_eq!(*beside_collector(s, &heap, || mem::replace(&mut *lock.write(s), new)), 1);
        });
        finish(&heap);
        young_cycle(&heap);
        heap.scope(|s| assert_eq!(**lock.get(s).read(s), 2));
    });
}
