//! What `Stats::table_bytes` says of roots, ids, watches and queues.

use std::iter;
use std::ops::Range;

use chromagc::{FinalizationQueue, Gc, Heap, PhantomQueue, Root};

use super::quiet_heap;
use crate::support::{KIB, collectors};

const COUNT: usize = 20_000;
/// What a heap may keep for one thread and a few entries.
const LITTLE: usize = 32 * KIB;
const WORD: usize = size_of::<usize>();
/// A root's slot, and a watch.
const WATCHED: usize = 16 + 3 * WORD;

type Numbers = Root<Vec<Gc<'static, usize>>>;

fn numbers(heap: &Heap) -> Numbers {
    heap.scope(|s| s.root(&s.alloc((0..COUNT).map(|it| s.alloc(it)).collect::<Vec<_>>())))
}

#[track_caller]
fn assert_bytes_each(heap: &Heap, expected: Range<usize>) {
    let each = heap.stats().table_bytes / COUNT;
    assert!(expected.contains(&each), "{each} bytes each, and not {expected:?}");
}

#[track_caller]
fn assert_little(heap: &Heap) {
    let bytes = heap.stats().table_bytes;
    assert!(bytes < LITTLE, "the tables still have {bytes} bytes");
}

#[test]
fn root_blocks_count_until_a_collection_finds_them_empty() {
    for collector in collectors::freeing() {
        let heap = quiet_heap(collector);
        for _ in 0..2 {
            let mut roots: Vec<_> =
                heap.scope(|s| (0..COUNT).map(|it| s.root(&s.alloc(it))).collect());
            assert_bytes_each(&heap, 16..18);
            let kept = [COUNT - 1, COUNT / 2, 0].map(|it| (it, roots.swap_remove(it)));
            drop(roots);
            heap.collect();
            heap.collect();
            assert_little(&heap);
            heap.scope(|s| assert!(kept.iter().all(|(number, root)| *root.get(s) == *number)));
        }
    }
}

#[test]
fn roots_survive_while_other_threads_empty_and_fill_blocks() {
    for collector in collectors::freeing() {
        let heap = crate::support::heap(collector);
        let fill_and_empty = || {
            let mut kept = Vec::new();
            for round in 0..40 {
                let root = |it| heap.scope(|s| s.root(&s.alloc(it)));
                let mut roots: Vec<_> = (round..round + 1000).map(root).collect();
                kept.push(roots.swap_remove(0));
            }
            kept
        };
        let kept = std::thread::scope(|threads| {
            let thread = threads.spawn(fill_and_empty);
            while !thread.is_finished() {
                heap.collect();
            }
            thread.join().unwrap()
        });
        heap.collect();
        heap.scope(|s| assert!(kept.iter().map(|root| *root.get(s)).eq(0..40)));
        drop(kept);
        heap.collect();
        assert!((1..LITTLE).contains(&heap.stats().table_bytes));
    }
}

#[test]
fn ids_count_until_their_objects_are_buried() {
    for collector in collectors::freeing() {
        let heap = quiet_heap(collector);
        let numbers = numbers(&heap);
        for _ in 0..2 {
            heap.scope(|s| numbers.get(s).iter().for_each(|it| _ = Gc::id(it)));
            assert_bytes_each(&heap, 32..34);
        }
        heap.collect();
        assert_bytes_each(&heap, 32..36);
        drop(numbers);
        heap.collect();
        assert_little(&heap);
    }
}

#[test]
fn finalizers_count_while_registered_and_while_waiting() {
    for collector in collectors::freeing() {
        let (heap, queue) = (quiet_heap(collector), FinalizationQueue::<usize>::new());
        let numbers = numbers(&heap);
        heap.scope(|s| numbers.get(s).iter().for_each(|it| queue.register(s, it)));
        assert_bytes_each(&heap, WATCHED..WATCHED + 4);
        drop(numbers);
        heap.collect();
        assert_bytes_each(&heap, 16 + WORD..36);
        assert_eq!(iter::from_fn(|| queue.pop()).count(), COUNT);
        heap.collect();
        assert_little(&heap);
    }
}

#[test]
fn phantom_tokens_count_and_shrink_around_one_that_stays() {
    for collector in collectors::freeing() {
        let (heap, queue) = (quiet_heap(collector), PhantomQueue::new());
        let numbers = numbers(&heap);
        let last = heap.scope(|s| {
            numbers.get(s).iter().for_each(|it| queue.register(s, it, [**it; 4]));
            s.root(&numbers.get(s)[COUNT - 1])
        });
        assert_bytes_each(&heap, 64 + 2 * WORD..130);
        drop(numbers);
        heap.collect();
        assert_bytes_each(&heap, 16 + 4 * WORD..110);
        assert_eq!(iter::from_fn(|| queue.pop()).count(), COUNT - 1);
        assert_little(&heap);
        drop(last);
        heap.collect();
        assert_eq!(queue.pop(), Some([COUNT - 1; 4]));
    }
}

#[test]
fn watches_of_a_dropped_queue_go_at_the_next_collection() {
    for collector in collectors::freeing() {
        let (heap, queue) = (quiet_heap(collector), FinalizationQueue::<usize>::new());
        let object = heap.scope(|s| s.root(&s.alloc(7_usize)));
        heap.scope(|s| (0..COUNT).for_each(|_| queue.register(s, &object.get(s))));
        assert_bytes_each(&heap, WATCHED..WATCHED + 4);
        drop(queue);
        heap.collect();
        assert_little(&heap);
    }
}

#[test]
fn short_lived_queues_leave_no_watches_behind_even_with_no_collection() {
    for collector in collectors::all() {
        let heap = quiet_heap(collector);
        heap.scope(|s| {
            let object = s.alloc(7_usize);
            for _ in 0..COUNT {
                FinalizationQueue::<usize>::new().register(s, &object);
                PhantomQueue::new().register(s, &object, ());
            }
        });
        assert!((1..2 * LITTLE).contains(&heap.stats().table_bytes));
    }
}
