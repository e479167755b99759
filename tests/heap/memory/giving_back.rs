//! Memory follows the live data. The policy's simulator checks how soon.

use std::thread;
use std::time::Duration;

use chromagc::{FinalizationQueue, Gc, GcLock, Heap, Link, Trace, Weak};

use super::{buffer, footprint};
use crate::support::{KIB, List, MIB, builder, churn, collectors, cycles, verified, wait_until};

#[test]
fn dead_memory_goes_back_whatever_the_program_does() {
    let programs =
        collectors::freeing().flat_map(|it| [0, 32 * KIB, MIB / 2].map(|pace| (it, pace)));
    collectors::side_by_side(programs, |(collector, garbage)| {
        let heap = builder(collector, 1024 * MIB).build().unwrap();
        let kept = List::new(&heap, 1000);
        let dying = heap.scope(|s| s.root(&s.alloc(vec![Vec::<u8>::with_capacity(128 * MIB)])));
        let pages = buffer(&heap, 8 * MIB).unwrap();
        heap.collect();
        drop((dying, pages));
        let goal = if garbage > 32 * KIB { 40 * MIB } else { 6 * MIB };
        wait_until(&format!("{collector} gives memory back"), || {
            thread::sleep(Duration::from_millis(250));
            // A heap with no thread of its own looks at the clock between scopes.
            if garbage > 0 || !collector.constraints().callback_threads {
                heap.scope(|_| ());
                churn(&heap, garbage);
            }
            footprint(&heap) < goal
        });
        kept.check(&heap);
    });
}

#[test]
fn an_idle_heap_that_has_not_changed_is_not_marked_again() {
    collectors::side_by_side(collectors::freeing(), |collector| {
        let heap = builder(collector, 1024 * MIB).build().unwrap();
        let list = List::new(&heap, 8 * MIB / List::NODE_BYTES);
        heap.collect();
        let before = cycles(&heap);
        for _ in 0..2 {
            heap.scope(|s| assert_eq!(s.alloc_str("tick").len(), 4));
            thread::sleep(Duration::from_millis(4500));
        }
        assert_eq!(cycles(&heap), before);
        list.check(&heap);
    });
}

#[test]
fn objects_that_only_finalizers_keep_do_not_grow_the_heap() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 1024 * MIB).build().unwrap();
        let queue = FinalizationQueue::<[u8; 16 * KIB]>::new();
        // They all survive young cycles, so a young generation grows as far as it may.
        let bound = if collector.constraints().is_generational() { 200 * MIB } else { 80 * MIB };
        for _ in 0..250 {
            for _ in 0..100 {
                heap.scope(|s| queue.register(s, &s.alloc([1_u8; 16 * KIB])));
                while queue.pop().is_some() {}
            }
            assert!(heap.stats().used_bytes < bound, "{collector}: {:?}", heap.stats());
        }
    }
}

#[test]
fn small_heaps_stay_small() {
    for collector in collectors::freeing() {
        let heap = Heap::builder().collector(collector).build().unwrap();
        churn(&heap, 16 * MIB);
        assert!(footprint(&heap) <= 8 * MIB, "{collector}: {:?}", heap.stats());
    }
}

#[derive(Trace)]
struct Item<'gc> {
    number: usize,
    next: Link<'gc, Self>,
    /// The same, under a lock.
    also_next: GcLock<'gc, Option<Gc<'gc, Self>>>,
    padding: [usize; 56],
}

impl Item<'_> {
    fn new(number: usize) -> Self {
        Self { number, next: Link::empty(), also_next: GcLock::new(None), padding: [0; 56] }
    }
}

#[derive(Trace)]
struct Queue<'gc> {
    head: Link<'gc, Item<'gc>>,
    tail: Link<'gc, Item<'gc>>,
    /// A node that has left the queue, and that only this leads to.
    watched: GcLock<'gc, Option<Weak<'gc, Item<'gc>>>>,
}

/// Passes nodes through a queue of 100. At the step `watch`, the head is given a weak pointer.
fn run_queue(heap: &Heap, steps: usize, watch: usize) -> u64 {
    let queue = heap.scope(|s| {
        let first = s.alloc(Item::new(0));
        s.root(&s.alloc(Queue {
            head: Link::new(first.clone()),
            tail: Link::new(first),
            watched: GcLock::new(None),
        }))
    });
    heap.collect();
    for step in 0..steps {
        heap.scope(|s| {
            let queue = queue.get(s);
            for number in step * 50 + 1..=step * 50 + 50 {
                let (new, tail) = (s.alloc(Item::new(number)), queue.tail.get().unwrap());
                tail.next.set(s, new.clone());
                *tail.also_next.write(s) = Some(new.clone());
                queue.tail.set(s, new);
                if number > 100 {
                    let head = queue.head.get().unwrap();
                    assert_eq!(head.number + 101, number);
                    queue.head.set(s, head.also_next.read(s).clone());
                }
            }
            if step == watch {
                *queue.watched.write(s) = Some(Weak::new(s, &queue.head.get().unwrap()));
            } else if step > watch && step % 100 == 0 {
                let mut node = queue.watched.read(s).as_ref().unwrap().upgrade(s);
                while let Some(next) = node.as_ref().and_then(|it| it.next.get()) {
                    assert_eq!(next.number, node.unwrap().number + 1);
                    node = Some(next);
                }
            }
        });
    }
    heap.stats().promoted_bytes
}

#[test]
fn the_dead_nodes_of_a_linked_queue_do_not_promote_their_successors() {
    for collector in collectors::matching(|it| it.constraints().is_generational()) {
        let heap = builder(collector, 256 * MIB).young_size(4 * MIB).build().unwrap();
        let promoted = run_queue(&heap, 6000, usize::MAX);
        assert!(promoted < heap.stats().allocated_bytes / 4, "{collector}: {:?}", heap.stats());
    }
}

#[test]
fn a_node_that_a_weak_pointer_leads_to_keeps_its_successors() {
    for collector in collectors::matching(|it| it.constraints().is_generational()) {
        run_queue(&verified(collector, 16 * MIB), 1500, 700);
    }
}
