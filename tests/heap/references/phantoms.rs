//! Tokens that come back through a `PhantomQueue`.

use std::iter;
use std::rc::Rc;

use chromagc::{Breakpoint, FinalizationQueue, PhantomQueue};

use super::{Parcel, quiet_heap};
use crate::support::{Drops, MIB, builder, collectors, heap, hold_at};

fn drain(queue: &PhantomQueue<usize>) -> Vec<usize> {
    let mut tokens: Vec<_> = iter::from_fn(|| queue.pop()).collect();
    tokens.sort_unstable();
    tokens
}

#[test]
fn tokens_arrive_once_and_only_for_the_dead() {
    for collector in collectors::freeing() {
        let (heap, drops, queue) = (heap(collector), Drops::default(), PhantomQueue::new());
        let watched = |number| {
            let parcel = Parcel::rooted(&heap, &drops, number);
            heap.scope(|s| queue.register(s, &parcel.get(s), number));
            number.is_multiple_of(2).then_some(parcel)
        };
        let even: Vec<_> = (0..1000).filter_map(watched).collect();
        heap.collect();
        assert!(drain(&queue).into_iter().eq((1..1000).step_by(2)));
        assert_eq!(drops.alive(), 500);
        drop(even);
        heap.collect();
        assert!(drain(&queue).into_iter().eq((0..1000).step_by(2)));
    }
}

#[test]
fn token_waits_until_no_finalizer_can_reach_the_object() {
    for collector in collectors::freeing() {
        let (heap, drops, phantoms) = (heap(collector), Drops::default(), PhantomQueue::new());
        let finalizers = FinalizationQueue::<Parcel<'_>>::new();
        heap.scope(|s| {
            let parcel = Parcel::new(s, &drops, 0);
            finalizers.register(s, &parcel);
            phantoms.register(s, &parcel, 0);
            phantoms.register(s, &parcel.label, 1);
        });
        heap.collect();
        heap.collect();
        assert_eq!(phantoms.pop(), None);
        drop(finalizers.pop().unwrap());
        heap.collect();
        assert_eq!(drain(&phantoms), [0, 1]);
    }
}

#[test]
fn dropping_the_heap_at_any_point_delivers_every_token() {
    for collector in collectors::all() {
        for &breakpoint in Breakpoint::ALL {
            let (heap, drops, queue) =
                (quiet_heap(collector), Drops::default(), PhantomQueue::new());
            let living = Parcel::rooted(&heap, &drops, 0);
            heap.scope(|s| queue.register(s, &living.get(s), 0));
            heap.scope(|s| queue.register(s, &Parcel::new(s, &drops, 1), 1));
            let _hold = hold_at(&heap, breakpoint);
            drop(heap);
            assert_eq!(drain(&queue), [0, 1]);
        }
    }
}

#[test]
fn queue_drops_its_tokens_with_itself_so_they_need_not_be_send() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 16 * MIB).verify(true).build_local().unwrap();
        let (queue, token) = (PhantomQueue::new(), Rc::new(()));
        let living = heap.scope(|s| s.root(&s.alloc(0)));
        heap.scope(|s| queue.register(s, &living.get(s), token.clone()));
        heap.scope(|s| queue.register(s, &s.alloc(1), token.clone()));
        heap.collect();
        assert_eq!(Rc::strong_count(&token), 3);
        drop(queue);
        assert_eq!(Rc::strong_count(&token), 1);
        drop(living);
        heap.collect();
    }
}
