//! Objects that come back through a `FinalizationQueue`.

use std::cell::Cell;
use std::{iter, thread};

use chromagc::{Breakpoint, FinalizationQueue, Gc, GcLock, Heap, Weak};

use super::{Parcel, quiet_heap};
use crate::support::{
    Drops, KIB, MIB, assert_mentions, builder, churn, collectors, heap, hold_at, panic_message,
    verified,
};

type Queue = FinalizationQueue<Parcel<'static>>;

/// Collects, and drains the queue into the sorted numbers of its parcels.
fn arrivals(heap: &Heap, queue: &Queue) -> Vec<usize> {
    heap.collect();
    let mut numbers: Vec<_> =
        heap.scope(|s| iter::from_fn(|| queue.pop()).map(|it| it.get(s).number()).collect());
    numbers.sort_unstable();
    numbers
}

#[test]
fn resurrected_object_stays_intact_and_is_finalized_once() {
    for collector in collectors::freeing() {
        let (heap, drops, queue) = (verified(collector, 16 * MIB), Drops::default(), Queue::new());
        let (holder, parcel) = (Parcel::rooted(&heap, &drops, 0), Parcel::rooted(&heap, &drops, 7));
        heap.scope(|s| queue.register(s, &parcel.get(s)));
        assert_eq!(arrivals(&heap, &queue), [0; 0]);
        drop(parcel);
        heap.collect();
        heap.scope(|s| holder.get(s).next.set(s, queue.pop().unwrap().get(s)));
        for _ in 0..2 {
            churn(&heap, 8 * MIB);
            assert_eq!(arrivals(&heap, &queue), [0; 0]);
            assert_eq!(heap.scope(|s| holder.get(s).next.get().unwrap().number()), 7);
        }
        drop(holder);
        assert_eq!((arrivals(&heap, &queue), drops.alive()), (vec![], 0));
    }
}

#[test]
fn object_arrives_once_for_each_registration() {
    for collector in collectors::freeing() {
        let (heap, drops, queues) =
            (heap(collector), Drops::default(), [(); 2].map(|()| Queue::new()));
        heap.scope(|s| {
            let parcel = Parcel::new(s, &drops, 7);
            [0, 0, 1].into_iter().for_each(|index| queues[index].register(s, &parcel));
        });
        assert_eq!(arrivals(&heap, &queues[0]), [7, 7]);
        heap.scope(|s| queues[0].register(s, &queues[1].pop().unwrap().get(s)));
        assert_eq!(arrivals(&heap, &queues[0]), [7]);
        assert_eq!((arrivals(&heap, &queues[1]), drops.alive()), (vec![], 0));
    }
}

#[test]
fn ring_of_finalizable_objects_arrives_whole_in_one_collection() {
    const LEN: usize = 1000;
    for collector in collectors::freeing() {
        let (heap, drops, queue) = (heap(collector), Drops::default(), Queue::new());
        heap.scope(|s| {
            let ring: Vec<_> = (0..LEN).map(|number| Parcel::new(s, &drops, number)).collect();
            for (index, parcel) in ring.iter().enumerate() {
                parcel.next.set(s, ring[(index + 1) % LEN].clone());
                queue.register(s, parcel);
            }
        });
        assert!(arrivals(&heap, &queue).into_iter().eq(0..LEN));
        assert_eq!(drops.alive(), LEN);
        assert_eq!((arrivals(&heap, &queue), drops.alive()), (vec![], 0));
    }
}

#[test]
fn finalizer_that_makes_finalizable_objects_gets_one_generation_from_each_collection() {
    for collector in collectors::freeing() {
        let (heap, drops, queue) = (quiet_heap(collector), Drops::default(), Queue::new());
        heap.scope(|s| queue.register(s, &Parcel::new(s, &drops, 0)));
        for generation in 0..5 {
            heap.collect();
            let mut finalized = Vec::new();
            while let Some(dead) = queue.pop() {
                heap.scope(|s| {
                    finalized.push(dead.get(s).number());
                    queue.register(s, &Parcel::new(s, &drops, generation + 1));
                });
            }
            assert_eq!(finalized, [generation]);
        }
    }
}

#[test]
fn object_waits_in_the_queue_across_collections_and_can_be_changed_afterwards() {
    for collector in collectors::freeing() {
        let (heap, drops) = (verified(collector, 16 * MIB), Drops::default());
        let queue = FinalizationQueue::<GcLock<'_, Vec<Gc<'_, Parcel<'_>>>>>::new();
        heap.scope(|s| queue.register(s, &s.alloc(GcLock::new(vec![Parcel::new(s, &drops, 1)]))));
        heap.collect();
        churn(&heap, 20 * MIB);
        let list = queue.pop().unwrap();
        heap.scope(|s| list.get(s).write(s).insert(0, Parcel::new(s, &drops, 0)));
        heap.collect();
        heap.scope(|s| assert!(list.get(s).read(s).iter().map(|it| it.number()).eq([0, 1])));
    }
}

#[test]
fn weak_pointers_to_an_object_and_its_children_are_cleared_before_it_arrives() {
    for collector in collectors::freeing() {
        let (heap, drops, queue) = (heap(collector), Drops::default(), Queue::new());
        let weak = heap.scope(|s| {
            let parcel = Parcel::new(s, &drops, 7);
            queue.register(s, &parcel);
            s.root(&s.alloc((Weak::new(s, &parcel), Weak::new(s, &parcel.label))))
        });
        assert_eq!(arrivals(&heap, &queue), [7]);
        heap.scope(|s| assert!(weak.get(s).0.upgrade(s).is_none()));
        heap.scope(|s| assert!(weak.get(s).1.upgrade(s).is_none()));
    }
}

#[test]
fn weak_pointers_in_an_arriving_object_lead_only_to_the_living() {
    for collector in collectors::freeing() {
        let (heap, drops) = (heap(collector), Drops::default());
        let queue = FinalizationQueue::<[Weak<'_, Parcel<'_>>; 2]>::new();
        let living = Parcel::rooted(&heap, &drops, 1);
        heap.scope(|s| {
            let targets = [living.get(s), Parcel::new(s, &drops, 2)];
            queue.register(s, &s.alloc(targets.map(|target| Weak::new(s, &target))));
        });
        heap.collect();
        let numbers = heap.scope(|s| {
            let pointers = queue.pop().unwrap().get(s);
            pointers.each_ref().map(|weak| weak.upgrade(s).map(|it| it.number()))
        });
        assert_eq!((numbers, drops.alive()), ([Some(1), None], 1));
    }
}

#[test]
fn drained_queue_keeps_up_with_allocation() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 16 * MIB).build().unwrap();
        let (queue, mut finalized) = (FinalizationQueue::<[u8; 8 * KIB]>::new(), 0);
        for _ in 0..6000 {
            heap.scope(|s| queue.register(s, &s.alloc([0_u8; 8 * KIB])));
            finalized += iter::from_fn(|| queue.pop()).count();
        }
        heap.collect();
        assert_eq!(finalized + iter::from_fn(|| queue.pop()).count(), 6000);
    }
}

#[test]
fn dropping_the_queue_frees_what_waits_and_what_is_registered() {
    for collector in collectors::freeing() {
        let (heap, drops, queue) = (heap(collector), Drops::default(), Queue::new());
        heap.scope(|s| queue.register(s, &Parcel::new(s, &drops, 0)));
        heap.collect();
        heap.scope(|s| queue.register(s, &Parcel::new(s, &drops, 1)));
        drop(queue);
        heap.collect();
        assert_eq!(drops.alive(), 0);
    }
}

#[test]
fn dropping_the_heap_at_any_point_drops_registered_objects_and_delivers_none() {
    for collector in collectors::all() {
        for breakpoint in [Breakpoint::MarkStarted, Breakpoint::MarkEnded] {
            let (heap, drops, queue) = (quiet_heap(collector), Drops::default(), Queue::new());
            let parcel = Parcel::rooted(&heap, &drops, 0);
            heap.scope(|s| queue.register(s, &parcel.get(s)));
            let _hold = hold_at(&heap, breakpoint);
            drop((parcel, heap));
            assert!(queue.pop().is_none());
            assert_eq!(drops.alive(), 0);
        }
    }
}

#[test]
fn object_that_arrived_from_a_dead_heap_cannot_be_opened() {
    for collector in collectors::freeing() {
        let (first, drops, queue) = (heap(collector), Drops::default(), Queue::new());
        first.scope(|s| queue.register(s, &Parcel::new(s, &drops, 0)));
        first.collect();
        drop(first);
        assert_eq!(drops.alive(), 0);
        let orphan = queue.pop().unwrap();
        let message = panic_message(|| heap(collector).scope(|s| orphan.get(s).number()));
        assert_mentions(message, &["another heap"]);
    }
}

#[test]
fn queue_of_a_local_heap_may_be_drained_on_another_thread() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 16 * MIB).verify(true).build_local().unwrap();
        let queue = FinalizationQueue::<Cell<u8>>::new();
        heap.scope(|s| queue.register(s, &s.alloc(Cell::new(7))));
        heap.collect();
        let root = thread::spawn(move || queue.pop().unwrap()).join().unwrap();
        assert_eq!(heap.scope(|s| root.get(s).get()), 7);
    }
}
