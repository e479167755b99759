//! The cycle in place. An *Arm scope* or a *Gray scope* is one that was entered in that step.
//!
//! A scope that is to hide a pointer keeps it on its stack while the other thread marks, and then roots it.

use chromagc::Collector::{Z, ZSingle};
use chromagc::{Gc, GcLock, Root};

use super::*;

/// Begins a cycle in place. This thread's next scope is an Arm scope, and the next step begins Gray.
fn arm(heap: &Heap) {
    assert!(!heap.collect_timeout(Duration::ZERO));
    refusing_offers(|| run_into_grace(heap));
}

fn assert_kept(heap: &Heap, number: Option<Root<u64>>) {
    finish(heap);
    heap.scope(|s| assert!(number.is_none_or(|number| *number.get(s) == 7)));
}

#[test]
fn store_logs_what_a_gray_scope_has_read_if_gray_begins_meanwhile() {
    check(3, || {
        let heap = heap(ZSingle);
        let link = heap.scope(|s| s.root(&s.alloc(Link::new(s.alloc(7_u64)))));
        heap.scope(|s| assert!(!link.get(s).is_empty()));
        arm(&heap);
        let (other, same) = (heap.clone(), link.clone());
        let (read, ()) = in_turns(
            move |turns| {
                turns.take(1);
                other.step(Duration::MAX);
                other.scope(|s| {
                    let read = same.get(s).get();
                    turns.take(3);
                    read.map(|number| s.root(&number))
                })
            },
            |turns| {
                heap.scope(|s| {
                    let link = link.get(s);
                    turns.take(1);
                    link.set(s, None);
                    turns.take(2);
                });
                heap.step(Duration::MAX);
            },
        );
        assert_kept(&heap, read);
    });
}

#[test]
fn pointer_that_an_arm_scope_puts_in_a_spared_object_is_marked() {
    for collector in [Z, ZSingle] {
        check(3, move || {
            let heap = heap(collector);
            let outer = heap.scope(|s| s.root(&s.alloc(known_link::<Link<u64>>())));
            arm(&heap);
            let (other, same) = (heap.clone(), outer.clone());
            let ((), stored) = in_turns(
                move |turns| {
                    turns.take(1);
                    other.step(Duration::MAX);
                    other.scope(|s| {
                        let (outer, spared) = (same.get(s), s.alloc(known_link()));
                        turns.take(2);
                        outer.set(s, spared);
                        turns.take(3);
                    });
                },
                |turns| {
                    heap.scope(|s| {
                        let (outer, white) = (outer.get(s), s.alloc(7_u64));
                        turns.take(2);
                        let stored = outer.get().map(|spared| spared.set(s, white));
                        turns.take(4);
                        stored
                    })
                },
            );
            finish(&heap);
            heap.scope(|s| assert_eq!(outer.get(s).get().unwrap().get_ref(), stored.and(Some(&7))));
        });
    }
}

/// One thread plays both the second store and, in its next scope, the read between the two.
#[test]
fn store_logs_the_word_of_a_store_that_it_races() {
    check(3, || {
        let heap = heap(ZSingle);
        let link = heap.scope(|s| s.root(&s.alloc(known_link::<u64>())));
        arm(&heap);
        let (other, same) = (heap.clone(), link.clone());
        let (_, read) = in_turns(
            move |turns| {
                turns.take(1);
                other.step(Duration::MAX);
                other.scope(|s| {
                    let link = same.get(s);
                    turns.take(2);
                    link.set(s, None);
                    turns.take(3);
                });
                other.step(Duration::MAX)
            },
            |turns| {
                heap.scope(|s| {
                    let (link, white) = (link.get(s), s.alloc(7_u64));
                    turns.take(2);
                    link.set(s, white);
                });
                heap.scope(|s| {
                    let read = link.get(s).get();
                    turns.take(4);
                    read.map(|number| s.root(&number))
                })
            },
        );
        assert_kept(&heap, read);
    });
}

#[test]
fn writer_prepares_a_lock_again_once_a_gray_scope_has_read_it() {
    check(3, || {
        let heap = heap(ZSingle);
        let lock = heap.scope(|s| s.root(&s.alloc(GcLock::new(None::<Gc<u64>>))));
        arm(&heap);
        let (other, same) = (heap.clone(), lock.clone());
        let (read, ()) = in_turns(
            move |turns| {
                turns.take(1);
                other.step(Duration::MAX);
                other.scope(|s| {
                    let lock = same.get(s);
                    turns.take(2);
                    let read = lock.read(s).clone();
                    turns.take(4);
                    read.map(|number| s.root(&number))
                })
            },
            |turns| {
                heap.scope(|s| {
                    let lock = lock.get(s);
                    *lock.write(s) = Some(s.alloc(7_u64));
                    turns.take(2);
                    *lock.write(s) = None;
                    turns.take(3);
                });
                heap.step(Duration::MAX);
            },
        );
        assert_kept(&heap, read);
    });
}

#[test]
fn writers_of_two_epochs_exclude_each_other() {
    check(3, || {
        let heap = heap(ZSingle);
        let lock = heap.scope(|s| s.root(&s.alloc(GcLock::new(Count(AtomicU64::new(0))))));
        heap.scope(|s| drop(lock.get(s).write(s)));
        arm(&heap);
        let (other, same) = (heap.clone(), lock.clone());
        let add = |count: &mut u64| std::mem::replace(count, *count + 1);
        let (first, second) = in_turns(
            move |turns| {
                turns.take(1);
                other.step(Duration::MAX);
                other.scope(|s| {
                    let lock = same.get(s);
                    turns.take(2);
                    let count = lock.write(s).0.with_mut(add);
                    turns.take(4);
                    count
                })
            },
            |turns| {
                heap.scope(|s| {
                    let lock = lock.get(s);
                    turns.take(2);
                    let count = lock.write(s).0.with_mut(add);
                    turns.take(3);
                    count
                })
            },
        );
        assert_eq!(first + second, 1);
    });
}

#[test]
fn read_of_a_gray_scope_does_not_lapse_for_that_of_an_arm_scope() {
    check(3, || {
        let heap = heap(ZSingle);
        let lock = heap.scope(|s| s.root(&s.alloc(GcLock::new(7_u64))));
        heap.scope(|s| drop(lock.get(s).write(s)));
        arm(&heap);
        let (other, same) = (heap.clone(), lock.clone());
        in_turns(
            move |turns| {
                turns.take(1);
                other.step(Duration::MAX);
                other.scope(|s| {
                    let lock = same.get(s);
                    turns.take(2);
                    let _guard = lock.read(s);
                    turns.take(4);
                });
            },
            |turns| {
                heap.scope(|s| {
                    let lock = lock.get(s);
                    turns.take(2);
                    drop(lock.read(s));
                    turns.take(3);
                });
                // This begins Trace, whose epoch is the second after Arm's.
                heap.step(Duration::MAX);
                heap.scope(|s| assert!(lock.get(s).try_write(s).is_none()));
            },
        );
    });
}

#[test]
fn stores_beside_the_rebuilding_of_the_remembered_set_are_remembered() {
    check(2, || {
        let heap = heap(Z);
        let old = heap.scope(|s| {
            s.root(&s.alloc(([(); 2].map(|()| known_link::<u64>()), GcLock::new(None::<Gc<u64>>))))
        });
        young_cycle(&heap);
        // The first link and the lock are remembered, and lead to nothing. The second link is watched.
        heap.scope(|s| {
            let ([link, _], lock) = &*old.get(s);
            link.set(s, s.alloc(0_u64));
            link.set(s, None);
            *lock.write(s) = None;
        });
        refusing_offers(|| run_to(&heap, Breakpoint::MarkEnded));
        run_into_grace(&heap);
        heap.scope(|s| {
            let ((links, lock), new) = (&*old.get(s), s.alloc(7_u64));
            beside_collector(s, &heap, || {
                links.iter().for_each(|link| link.set(s, new.clone()));
                *lock.write(s) = Some(new);
            });
        });
        finish(&heap);
        young_cycle(&heap);
        heap.scope(|s| {
            let (links, lock) = &*old.get(s);
            assert_eq!(links.each_ref().map(Link::get_ref), [Some(&7); 2]);
            assert_eq!(lock.read(s).as_deref(), Some(&7));
        });
    });
}
