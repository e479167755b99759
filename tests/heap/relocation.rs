//! Objects that move while they are in use.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{mem, thread};

use chromagc::{Breakpoint, Collector, Gc, GcLock, Heap, Link};

use crate::support::{
    Drops, KIB, List, MIB, Node, address, builder, churn, collectors, heap, hold_at, litter,
    verified, wait_until,
};

fn addresses<'gc>(head: &'gc Node<'gc>) -> Vec<usize> {
    head.iter().map(address).collect()
}

#[test]
fn object_changes_address_while_another_thread_keeps_using_it() {
    for collector in collectors::moving() {
        let heap = heap(collector);
        let (root, id, born_at) = heap.scope(|s| {
            litter(s, 64 * KIB).unwrap();
            let object = s.alloc((AtomicU64::new(0), s.alloc_str("contents")));
            (s.root(&object), Gc::id(&object), address(&*object))
        });
        let visits = AtomicU64::new(0);
        thread::scope(|threads| {
            let collecting = threads.spawn(|| {
                wait_until("the object is in use", || visits.load(Relaxed) > 0);
                heap.collect();
            });
            while !collecting.is_finished() {
                heap.scope(|s| {
                    let object = root.get(s);
                    assert_eq!((Gc::id(&object), &*object.1), (id, "contents"));
                    assert_eq!(object.0.fetch_add(1, Relaxed), visits.fetch_add(1, Relaxed));
                });
            }
        });
        heap.scope(|s| {
            let object = root.get(s);
            assert_ne!(address(&*object), born_at);
            assert_eq!((Gc::id(&object), object.0.load(Relaxed)), (id, visits.into_inner()));
        });
        assert!(heap.stats().moved_bytes > 0);
    }
}

/// Holds a cycle in which the nodes of a sparse list are due to move, and runs `test` with their
/// former addresses.
fn while_relocating(collector: Collector, test: impl Fn(&Heap, &List, &[usize])) {
    let moving = [Breakpoint::RelocateStarted, Breakpoint::YoungStarted];
    for breakpoint in collectors::breakpoints(collector).filter(|it| moving.contains(it)) {
        let heap = heap(collector);
        let mut list = List::new(&heap, 20_000);
        if breakpoint == Breakpoint::RelocateStarted {
            heap.collect();
        }
        list.thin(&heap, 10);
        let before = heap.scope(|s| addresses(list.head(s)));
        let hold = heap.hold_at(breakpoint).unwrap();
        test(&heap, &list, &before);
        drop(hold);
        heap.collect();
        list.check(&heap);
    }
}

/// Lends the list to threads that `read` it in a race, and checks that all see the same new copies.
fn assert_borrowers_agree(
    collector: Collector,
    read: impl Fn(&dyn Fn() -> Vec<usize>) -> Vec<usize> + Sync,
) {
    while_relocating(collector, |heap, list, before| {
        heap.scope(|s| {
            let head = list.head(s);
            let seen = thread::scope(|threads| {
                let borrowers = [(); 3].map(|()| threads.spawn(|| read(&|| addresses(head))));
                borrowers.map(|borrower| borrower.join().unwrap())
            });
            list.check_from(head);
            let after = addresses(head);
            assert!(seen.iter().all(|it| *it == after), "threads saw different copies");
            assert!(after != before, "nothing moved");
        });
    });
}

#[test]
fn threads_in_no_scope_relocate_what_they_borrow() {
    for collector in collectors::matching(collectors::relocates_concurrently) {
        assert_borrowers_agree(collector, |read| read());
    }
}

#[test]
fn threads_in_a_scope_of_another_heap_relocate_what_they_borrow() {
    for collector in collectors::matching(collectors::relocates_concurrently) {
        // Each cycle leaves the other heap with different good colors.
        for other in Collector::ALL.iter().map(|&other| heap(other)) {
            for _ in 0..4 {
                assert_borrowers_agree(collector, |read| other.scope(|_| read()));
                other.collect();
            }
        }
    }
}

#[test]
fn one_thread_reads_two_heaps_that_are_both_relocating() {
    for collector in collectors::matching(collectors::relocates_concurrently) {
        while_relocating(collector, |outer, outer_list, _| {
            while_relocating(collector, |inner, inner_list, _| {
                outer.scope(|a| {
                    let seen = inner.scope(|b| {
                        inner_list.check_from(inner_list.head(b));
                        addresses(outer_list.head(a))
                    });
                    outer_list.check_from(outer_list.head(a));
                    assert!(seen == addresses(outer_list.head(a)), "saw different copies");
                });
            });
        });
    }
}

#[test]
fn last_pointer_to_an_object_may_be_moved_at_every_breakpoint() {
    for collector in collectors::freeing() {
        for &breakpoint in Breakpoint::ALL {
            println!("breakpoint: {breakpoint:?}");
            let (heap, drops) = (heap(collector), Drops::default());
            let source = heap.scope(|s| {
                let link = || Link::new(s.alloc((drops.token(), s.alloc(7_u64))));
                s.root(&s.alloc((link(), GcLock::new(vec![link(), link()]))))
            });
            heap.collect();

            let hold = hold_at(&heap, breakpoint);
            let (in_new_object, in_root) = heap.scope(|s| {
                let (link, lock) = Gc::as_ref(&source.get(s));
                let mut links = mem::take(&mut *lock.write(s));
                let rooted = s.root(&links.pop().unwrap().get().unwrap());
                links.push(link.clone());
                link.set(s, None);
                (s.root(&s.alloc(links)), rooted)
            });
            churn(&heap, 16 * MIB);
            drop(hold);

            heap.collect();
            assert_eq!(drops.alive(), 3);
            heap.scope(|s| {
                assert!(in_new_object.get(s).iter().map(|it| *it.get_ref().unwrap().1).eq([7, 7]));
                assert_eq!(*in_root.get(s).1, 7);
            });
        }
    }
}

#[test]
fn two_hundred_heaps_work_at_once() {
    for collector in collectors::all() {
        let mut heaps: Vec<_> = (0..200)
            .map(|index| {
                let heap = builder(collector, 8 * MIB).build().unwrap();
                let list = List::new(&heap, 1000 + index);
                (heap, list)
            })
            .collect();
        for _ in 0..2 {
            for (heap, list) in &mut heaps {
                list.thin(heap, 3);
                heap.collect();
            }
            // Each list is first read from within the scopes of many other heaps.
            read_within_all(&heaps, &|| ());
        }
    }
}

/// Opens a scope on each heap, one inside the other, and reads all the lists from the innermost.
fn read_within_all(heaps: &[(Heap, List)], read_outer: &dyn Fn()) {
    let Some(((heap, list), rest)) = heaps.split_first() else { return read_outer() };
    heap.scope(|s| {
        let head = list.head(s);
        read_within_all(rest, &|| {
            list.check_from(head);
            read_outer();
        });
    });
}

#[test]
fn full_heap_is_compacted_with_no_page_to_spare() {
    for collector in collectors::moving() {
        for on_request in [true, false] {
            let heap = verified(collector, 8 * MIB);
            let mut list = List::new(&heap, 1);
            list.grow_to(&heap, usize::MAX).unwrap_err();
            let (full, moved) = (list.bytes(), heap.stats().moved_bytes);
            list.thin(&heap, 2);
            if on_request {
                heap.collect();
            }
            // No page is empty, and these fit in none of the gaps.
            let _blocks: Vec<_> = (0..full / 4 / (16 * KIB))
                .map(|_| heap.scope(|s| s.root(&s.alloc([0_u8; 16 * KIB]))))
                .collect();
            assert!(heap.stats().moved_bytes > moved);
            list.check(&heap);
        }
    }
}

#[test]
fn large_object_that_dies_just_before_marking_is_left_alone() {
    for collector in collectors::freeing() {
        let heap = heap(collector);
        let list = List::new(&heap, 1);
        heap.collect();
        heap.scope(|s| _ = s.alloc_slice((0..100_000).map(|_| Link::<u8>::empty())));
        drop(hold_at(&heap, Breakpoint::MarkStarted));
        heap.collect();
        list.check(&heap);
    }
}
