//! Exchanges on a `Link`, `GcOnce`, mapped guards, and the identity of weak pointers.

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use chromagc::{
    Breakpoint, Collector, Gc, GcLock, GcOnce, GcReadGuard, GcWriteGuard, Heap, Link,
    MappedGcReadGuard, MappedGcWriteGuard, Soft, Trace, Weak,
};

use crate::support::{
    Drops, MIB, assert_mentions, builder, churn, collectors, heap, litter, overlapped,
    panic_message, verified,
};

fn stressed(collector: Collector, every: u32) -> Heap {
    builder(collector, 64 * MIB).verify(true).stress(every).build().unwrap()
}

/// For each breakpoint of each collector, a heap that works only when it is told to.
fn each_breakpoint(test: impl Fn(&Heap, Breakpoint)) {
    for collector in collectors::all() {
        for point in collectors::breakpoints(collector) {
            test(&builder(collector, 64 * MIB).gc_threads(0).verify(true).build().unwrap(), point);
        }
    }
}

fn finish(heap: &Heap) {
    while heap.step(Duration::MAX) {}
}

#[test]
fn link_is_exchanged_by_identity() {
    for collector in collectors::all() {
        heap(collector).scope(|s| {
            let (link, one, twin) = (s.alloc(Link::empty()), s.alloc(1), s.alloc(1));
            assert_eq!(link.compare_exchange(s, &one, twin.clone()), Err(None));
            assert_eq!(link.swap(s, one.clone()), None);
            for wrong in [None, Some(&twin)] {
                let found = link.compare_exchange(s, wrong, None).unwrap_err();
                assert!(Gc::ptr_eq(&found.unwrap(), &one));
            }
            assert!(link.compare_exchange(s, &one, twin.clone()).is_ok());
            assert!(Gc::ptr_eq(&link.take(s).unwrap(), &twin));
            assert_eq!(link.take(s), None);
        });
    }
}

#[test]
fn exchange_in_the_middle_of_a_cycle_matches_a_stale_word_and_keeps_both_targets() {
    for is_old in [false, true] {
        each_breakpoint(|heap, point| {
            let root = heap.scope(|s| {
                let number = s.alloc(1_u64);
                s.root(&s.alloc((Link::new(number.clone()), number, Link::new(s.alloc(2_u64)))))
            });
            if is_old {
                heap.collect();
            }
            let hold = heap.hold_at(point).unwrap();
            // Marking never visits the new object, so only the barrier keeps what is taken.
            let taken = heap.scope(|s| {
                let (link, number, other) = Gc::as_ref(&root.get(s));
                assert!(link.compare_exchange(s, number, s.alloc(3)).is_ok());
                s.root(&s.alloc(other.take(s).unwrap()))
            });
            drop(hold);
            finish(heap);
            heap.collect();
            let found = heap.scope(|s| (*root.get(s).0.get().unwrap(), **taken.get(s)));
            assert_eq!(found, (3, 2));
        });
    }
}

#[test]
fn young_target_that_is_exchanged_into_an_old_link_is_remembered() {
    for collector in collectors::freeing() {
        let heap = verified(collector, 16 * MIB);
        let root = heap
            .scope(|s| s.root(&s.alloc((Link::<u64>::empty(), GcLock::new(Link::<u64>::empty())))));
        heap.collect();
        heap.scope(|s| {
            let (plain, locked) = Gc::as_ref(&root.get(s));
            assert_eq!(plain.compare_exchange(s, None, s.alloc(1)), Ok(None));
            assert_eq!(locked.read(s).swap(s, s.alloc(2)), None);
        });
        churn(&heap, 32 * MIB);
        heap.scope(|s| {
            let (plain, locked) = Gc::as_ref(&root.get(s));
            assert_eq!((plain.get_ref(), locked.read(s).get_ref()), (Some(&1), Some(&2)));
        });
    }
}

#[test]
fn inner_scope_keeps_what_it_gives_to_outer_cells() {
    type Cells<'gc> =
        ([Link<'gc, u64>; 2], GcOnce<'gc, Gc<'gc, u64>>, GcLock<'gc, (u8, Gc<'gc, u64>)>);

    for collector in collectors::all() {
        for is_shared in [false, true] {
            stressed(collector, 1 << 30).scope(|s| {
                let cells: Gc<Cells> =
                    s.alloc((Default::default(), GcOnce::new(), GcLock::new((0, s.alloc(0)))));
                let _root = is_shared.then(|| s.root(&cells));
                for number in 0..4 {
                    let () = s.inner(cells.clone(), |s, cells| {
                        s.alloc([u64::MAX; 20]);
                        let new = s.alloc(number);
                        match number {
                            0 => assert_eq!(cells.0[0].swap(s, new), None),
                            1 => assert_eq!(cells.0[1].compare_exchange(s, None, new), Ok(None)),
                            2 => cells.1.set(s, new).unwrap(),
                            _ => *GcWriteGuard::map(cells.2.write(s), |it| &mut it.1) = new,
                        }
                    });
                    s.alloc([u64::MAX; 40]);
                }
                let [first, second] = cells.0.each_ref().map(|link| *link.get().unwrap());
                assert_eq!(
                    [first, second, **cells.1.get().unwrap(), *cells.2.read(s).1],
                    [0, 1, 2, 3]
                );
            });
        }
    }
}

#[derive(Trace)]
struct Node<'gc> {
    number: usize,
    next: Option<Gc<'gc, Self>>,
}

/// Threads push on a lock-free stack, and move its nodes to their own lists by `take` and `swap`.
fn check_stack(heap: &Heap) {
    const THREADS: usize = 3;
    const EACH: usize = 2000;

    let root = heap.scope(|s| s.root(&s.alloc(Link::<Node>::empty())));
    let work = |thread: usize| {
        let mut found = Vec::new();
        for batch in 0..EACH / 50 {
            heap.scope(|s| {
                let top = root.get(s);
                for number in (0..50).map(|it| thread * EACH + batch * 50 + it) {
                    let mut seen = top.get();
                    loop {
                        let node = s.alloc(Node { number, next: seen.clone() });
                        // Another thread gets its chance even on one core.
                        (number % 16 == 0).then(thread::yield_now);
                        match top.compare_exchange(s, seen.as_ref(), node) {
                            Ok(_) => break,
                            Err(other) => seen = other,
                        }
                    }
                }
                if batch % 4 == 3 {
                    let nodes = std::iter::successors(top.take(s), |node| node.next.clone());
                    found.extend(nodes.map(|node| node.number));
                }
            });
        }
        found
    };
    let mut found = thread::scope(|threads| {
        let workers = Vec::from_iter((0..THREADS).map(|it| threads.spawn(move || work(it))));
        Vec::from_iter(workers.into_iter().flat_map(|worker| worker.join().unwrap()))
    });
    found.sort_unstable();
    assert!(found.into_iter().eq(0..THREADS * EACH));
}

#[test]
fn threads_lose_nothing_on_a_lock_free_stack() {
    for collector in collectors::all() {
        check_stack(&stressed(collector, 2));
    }
}

#[test]
fn threads_lose_nothing_on_a_lock_free_stack_while_scopes_overlap() {
    for collector in collectors::matching(collectors::relocates_concurrently) {
        let heap = heap(collector);
        overlapped(&heap, || {
            thread::scope(|threads| {
                let checker = threads.spawn(|| check_stack(&heap));
                while !checker.is_finished() {
                    heap.collect();
                }
            });
        });
    }
}

#[test]
fn threads_that_swap_pass_each_object_on_once() {
    for collector in collectors::all() {
        let (heap, start) = (stressed(collector, 2), Barrier::new(2));
        let root = heap.scope(|s| s.root(&s.alloc(Link::new(s.alloc(0_u64)))));
        let work = |first: u64| {
            start.wait();
            let batch = |_| {
                heap.scope(|s| {
                    let link = root.get(s);
                    (first..first + 5000).map(|it| *link.swap(s, s.alloc(it)).unwrap()).sum::<u64>()
                })
            };
            (0..10).map(batch).sum::<u64>()
        };
        let sum = thread::scope(|threads| {
            let other = threads.spawn(|| work(5000));
            work(0) + other.join().unwrap()
        });
        let last = heap.scope(|s| *root.get(s).get().unwrap());
        assert_eq!(sum + last, 10 * (0..10_000).sum::<u64>());
    }
}

#[test]
fn once_keeps_its_first_value() {
    for collector in collectors::all() {
        let heap = heap(collector);
        let root = heap.scope(|s| s.root(&s.alloc(GcOnce::<Gc<str>>::new())));
        heap.collect();
        heap.scope(|s| {
            let cell = root.get(s);
            assert_eq!(panic_message(|| cell.get_or_init(s, || panic!("failed"))), "failed");
            let reenter = || cell.get_or_init(s, || s.alloc_str("inner")).clone();
            assert_mentions(panic_message(|| cell.get_or_init(s, reenter)), &["already holds"]);
            assert_eq!((cell.get(), &*format!("{cell:?}")), (None, "GcOnce(<uninit>)"));
            assert_eq!(cell.set(s, s.alloc_str("first")), Ok(()));
            assert_eq!(&*cell.set(s, s.alloc_str("second")).unwrap_err(), "second");
        });
        heap.collect();
        heap.scope(|s| {
            assert_eq!(&**root.get(s).get_or_init(s, || unreachable!()), "first");
            assert_eq!(format!("{:?}", root.get(s)), r#"GcOnce("first")"#);
        });
    }
}

#[test]
fn once_stays_empty_in_a_full_heap() {
    for collector in collectors::all() {
        verified(collector, 8 * MIB).scope(|s| {
            let cell = GcOnce::new();
            assert!(litter(s, 16 * MIB).is_err());
            assert!(cell.try_set(s, [0_u64; 31]).is_err() && cell.get().is_none());
        });
    }
}

#[test]
fn one_of_the_threads_that_race_initializes() {
    for collector in collectors::all() {
        let (heap, calls) = (stressed(collector, 2), AtomicUsize::new(0));
        let root = heap.scope(|s| s.root(&s.alloc_slice((0..50).map(|_| GcOnce::<usize>::new()))));
        let make = || {
            thread::yield_now();
            calls.fetch_add(1, SeqCst)
        };
        let work = || {
            for index in 0..50 {
                assert_eq!(heap.scope(|s| *root.get(s)[index].get_or_init(s, make)), index);
            }
        };
        thread::scope(|threads| (0..3).for_each(|_| _ = threads.spawn(work)));
        assert_eq!(calls.into_inner(), 50);
    }
}

#[test]
fn mapped_guard_holds_its_lock_until_it_is_dropped() {
    for collector in collectors::all() {
        // The second heap's thread is a soloist from the start.
        for heap in [heap(collector), stressed(collector, 1 << 30)] {
            heap.scope(|s| {
                let lock = s.alloc(GcLock::new((7, vec![1, 2, 3])));
                let guard = GcReadGuard::filter_map(lock.read(s), |it| it.1.get(3)).unwrap_err();
                let all = GcReadGuard::map(guard, |it| it.1.as_slice());
                let all = MappedGcReadGuard::filter_map(all, |it| it.get(3)).unwrap_err();
                let last = MappedGcReadGuard::map(all, |it| &it[2]);
                assert!(*last == 3 && lock.try_write(s).is_none() && lock.try_read(s).is_some());
                drop(last);

                let guard =
                    GcWriteGuard::filter_map(lock.write(s), |it| it.1.get_mut(3)).unwrap_err();
                let all = GcWriteGuard::map(guard, |it| it.1.as_mut_slice());
                let mut last = MappedGcWriteGuard::filter_map(all, <[_]>::last_mut).unwrap();
                *last = 4;
                assert!(lock.try_read(s).is_none());
                assert_eq!(
                    panic_message(|| MappedGcWriteGuard::map::<()>(last, |_| panic!("no"))),
                    "no"
                );
                assert_eq!(*lock.try_write(s).unwrap(), (7, vec![1, 2, 4]));
            });
        }
    }
}

#[test]
fn write_through_a_mapped_guard_is_remembered_and_counted() {
    for collector in collectors::freeing() {
        let heap = verified(collector, 16 * MIB);
        let root = heap.scope(|s| s.root(&s.alloc(GcLock::new((s.alloc(0), Vec::<u8>::new())))));
        heap.collect();
        heap.scope(|s| *GcWriteGuard::map(root.get(s).write(s), |it| &mut it.0) = s.alloc(7));
        churn(&heap, 32 * MIB);
        heap.scope(|s| {
            assert_eq!(*root.get(s).read(s).0, 7);
            GcWriteGuard::map(root.get(s).write(s), |it| &mut it.1).reserve(4 * MIB);
        });
        assert!(heap.stats().owned_bytes >= 4 * MIB);
    }
}

#[test]
fn weak_pointers_are_equal_if_their_objects_are_one() {
    for collector in collectors::freeing() {
        let heap = heap(collector);
        let (strong, root) = heap.scope(|s| {
            let (one, twin) = (s.alloc(1), s.alloc(1));
            let soft = Soft::new(s, &one);
            assert!(soft.ptr_eq(&Soft::new(s, &one)) && !soft.ptr_eq(&Soft::new(s, &twin)));
            let weak = [&one, &one, &twin].map(|it| Weak::new(s, it));
            (s.root(&s.alloc((one, twin))), s.root(&s.alloc(weak)))
        });
        let equalities = || {
            heap.collect();
            heap.scope(|s| {
                let [a, b, c] = Gc::as_ref(&root.get(s));
                [&a.clone(), b, c].map(|other| Weak::ptr_eq(a, other))
            })
        };
        assert_eq!(equalities(), [true, true, false]);
        drop(strong);
        assert_eq!(equalities(), [true, false, false]);
    }
}

#[test]
fn weak_pointer_that_is_stale_equals_one_that_is_not() {
    each_breakpoint(|heap, point| {
        let (strong, weak) = heap.scope(|s| {
            let number = s.alloc(1);
            (s.root(&number), s.root(&s.alloc(Weak::new(s, &number))))
        });
        let _hold = heap.hold_at(point).unwrap();
        heap.scope(|s| assert!(weak.get(s).ptr_eq(&Weak::new(s, &strong.get(s)))));
    });
}

#[test]
fn comparing_weak_pointers_does_not_keep_their_object() {
    each_breakpoint(|heap, point| {
        if !matches!(point, Breakpoint::MarkStarted | Breakpoint::MarkEnding) {
            return;
        }
        let drops = Drops::default();
        let (strong, weak) = heap.scope(|s| {
            let token = s.alloc(drops.token());
            (s.root(&token), s.root(&s.alloc([(); 2].map(|()| Weak::new(s, &token)))))
        });
        heap.collect();
        drop(strong);
        let hold = heap.hold_at(point).unwrap();
        heap.scope(|s| assert!(weak.get(s)[0].ptr_eq(&weak.get(s)[1])));
        drop(hold);
        finish(heap);
        assert!(heap.scope(|s| weak.get(s)[0].upgrade(s).is_none()));
    });
}
