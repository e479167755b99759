//! Pointers that the program gets hold of in the middle of a cycle, and hides where marking has been.

use chromagc::{
    Breakpoint, Ephemeron, FinalizationQueue, Heap, Interner, PhantomQueue, Soft, Weak, WeakMap,
};

use super::{Parcel, RootedParcel, quiet_heap};
use crate::support::{Drops, MIB, churn, collectors, hold_at};

struct Scene {
    heap: Heap,
    drops: Drops,
    holder: RootedParcel,
}

/// Makes a parcel old, and leaves it to what `prepare` returns. Then holds a cycle at each
/// breakpoint, while `fetch` tries to store the parcel in the holder.
fn race<P>(
    prepare: impl Fn(&Scene, RootedParcel) -> P,
    fetch: impl Fn(&Scene, &P),
    survives: impl Fn(Breakpoint) -> bool,
) {
    for collector in collectors::freeing() {
        for breakpoint in collectors::breakpoints(collector) {
            let (heap, drops) = (quiet_heap(collector), Drops::default());
            let scene = Scene { holder: Parcel::rooted(&heap, &drops, 0), heap, drops };
            let Scene { heap, drops, holder } = &scene;
            let prepared = prepare(&scene, Parcel::rooted(heap, drops, 7));
            let hold = heap.hold_at(breakpoint).unwrap();
            fetch(&scene, &prepared);
            drop((prepared, hold));
            heap.collect();
            let stored = heap.scope(|s| holder.get(s).next.get().map(|parcel| parcel.number()));
            assert_eq!(stored, survives(breakpoint).then_some(7));
            assert_eq!(drops.alive(), 1 + stored.iter().count());
        }
    }
}

fn before_mark_end(breakpoint: Breakpoint) -> bool {
    use Breakpoint::*;
    !matches!(breakpoint, MarkEnded | RelocateStarted | UpdateStarted)
}

#[test]
fn weak_pointer_revives_its_object_until_marking_has_ended() {
    race(
        |Scene { heap, .. }, parcel| {
            let weak = heap.scope(|s| s.root(&s.alloc(Weak::new(s, &parcel.get(s)))));
            heap.collect();
            weak
        },
        |it, weak| it.heap.scope(|s| it.holder.get(s).next.set(s, weak.get(s).upgrade(s))),
        before_mark_end,
    );
}

#[test]
fn soft_pointer_gives_its_object_at_every_point() {
    race(
        |Scene { heap, .. }, parcel| {
            let soft = heap.scope(|s| s.root(&s.alloc(Soft::new(s, &parcel.get(s)))));
            heap.collect();
            soft
        },
        |it, soft| it.heap.scope(|s| it.holder.get(s).next.set(s, soft.get(s).upgrade(s))),
        |_| true,
    );
}

#[test]
fn ephemeron_with_a_dying_key_gives_its_value_until_marking_has_ended() {
    race(
        |Scene { heap, .. }, parcel| {
            let key = heap.scope(|s| s.root(&s.alloc(0_u8)));
            let tie =
                heap.scope(|s| s.root(&s.alloc(Ephemeron::new(s, &key.get(s), &parcel.get(s)))));
            heap.collect();
            tie
        },
        |it, tie| it.heap.scope(|s| it.holder.get(s).next.set(s, tie.get(s).get(s).map(|it| it.1))),
        before_mark_end,
    );
}

#[test]
fn queue_may_be_popped_at_every_point() {
    race(
        |Scene { heap, .. }, parcel| {
            let queue = FinalizationQueue::<Parcel<'_>>::new();
            heap.scope(|s| queue.register(s, &parcel.get(s)));
            drop(parcel);
            heap.collect();
            queue
        },
        |it, queue| it.heap.scope(|s| it.holder.get(s).next.set(s, queue.pop().unwrap().get(s))),
        |_| true,
    );
}

#[test]
fn object_that_is_registered_in_the_middle_of_a_cycle_arrives_only_when_dead() {
    for collector in collectors::freeing() {
        for breakpoint in collectors::breakpoints(collector) {
            let (heap, drops) = (quiet_heap(collector), Drops::default());
            let (finalizers, phantoms) =
                (FinalizationQueue::<Parcel<'_>>::new(), PhantomQueue::new());
            let old = Parcel::rooted(&heap, &drops, 0);
            heap.collect();
            let hold = heap.hold_at(breakpoint).unwrap();
            let parcels = [old, Parcel::rooted(&heap, &drops, 1)];
            for parcel in &parcels {
                heap.scope(|s| finalizers.register(s, &parcel.get(s)));
                heap.scope(|s| phantoms.register(s, &parcel.get(s), ()));
            }
            drop(hold);
            heap.collect();
            assert!(finalizers.pop().is_none() && phantoms.pop().is_none());
            drop(parcels);
            heap.collect();
            let number = |()| heap.scope(|s| finalizers.pop().unwrap().get(s).number());
            assert!(matches!([(); 2].map(number), [0, 1] | [1, 0]));
        }
    }
}

#[test]
fn young_cycles_run_while_old_marking_holds_references_to_young_objects() {
    for collector in collectors::matching(|it| collectors::reaches(it, Breakpoint::MarkStarted)) {
        for breakpoint in [Breakpoint::MarkStarted, Breakpoint::MarkEnding, Breakpoint::MarkEnded] {
            let (heap, drops) = (quiet_heap(collector), Drops::default());
            let queue = FinalizationQueue::<Parcel<'_>>::new();
            let [key, dying] = [0, 1].map(|number| Parcel::rooted(&heap, &drops, number));
            heap.scope(|s| queue.register(s, &dying.get(s)));
            heap.collect();
            heap.scope(|s| dying.get(s).next.set(s, Parcel::new(s, &drops, 2)));
            drop(dying);
            let tie = |number| {
                let value = Parcel::rooted(&heap, &drops, number);
                heap.scope(|s| s.root(&s.alloc(Ephemeron::new(s, &key.get(s), &value.get(s)))))
            };
            let before = tie(3);
            let hold = heap.hold_at(breakpoint).unwrap();
            let (during, young_cycles) = (tie(4), || heap.stats().young_collections);
            let at_hold = young_cycles();
            while collector.constraints().is_generational() && young_cycles() < at_hold + 2 {
                churn(&heap, MIB);
            }
            drop(hold);
            heap.collect();
            heap.scope(|s| {
                assert_eq!([before, during].map(|it| it.get(s).get(s).unwrap().1.number()), [3, 4]);
                assert_eq!(queue.pop().unwrap().get(s).next.get().unwrap().number(), 2);
            });
        }
    }
}

#[test]
fn interned_key_that_is_revived_after_marking_gives_no_dead_value() {
    for collector in collectors::freeing() {
        let (heap, drops, queue) =
            (quiet_heap(collector), Drops::default(), FinalizationQueue::<u8>::new());
        let (tables, key) = heap.scope(|s| {
            let tables = s.alloc((Interner::new(), WeakMap::new(), s.alloc(0_u8)));
            let key = tables.0.intern(s, "key");
            tables.1.insert(s, &key, &s.alloc(drops.token()));
            queue.register(s, &tables.2);
            (s.root(&tables), s.root(&key))
        });
        heap.collect();
        drop(key);
        let hold = hold_at(&heap, Breakpoint::MarkEnded);
        let value = heap.scope(|s| {
            let tables = tables.get(s);
            // Often enough that the thread hands on what it has logged.
            let key = (0..1000).fold(None, |_, _| tables.0.get(s, "key"))?;
            tables.1.get(s, &key).map(|value| s.root(&value))
        });
        drop(hold);
        heap.collect();
        assert_eq!(drops.alive(), usize::from(value.is_some()));
    }
}
