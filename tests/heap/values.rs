//! Trait objects, native closures, and roots that hold a value.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;
use std::thread;

use chromagc::{
    Breakpoint, Collector, Gc, GcFn, GcLock, Link, Local, Trace, ValueRoot, alloc_dyn, rebrand_dyn,
    try_alloc_dyn,
};

use crate::support::{
    Drops, MIB, OnDrop, address, assert_mentions, builder, churn, collectors, heap, hold_at,
    litter, panic_message, verified,
};

trait Shape<'gc>: Trace<'gc> + Send + Sync {
    fn area(&self) -> usize;
}
rebrand_dyn!(Shape);

#[derive(Trace)]
#[repr(align(4096))]
struct Square<'gc>(Gc<'gc, usize>, OnDrop);

impl<'gc> Shape<'gc> for Square<'gc> {
    fn area(&self) -> usize {
        assert_eq!(address(self) % 4096, 0);
        self.0.pow(2)
    }
}

#[derive(Trace)]
struct Point;

impl Shape<'_> for Point {
    fn area(&self) -> usize {
        0
    }
}

#[test]
fn trait_objects_are_traced_moved_downcast_and_dropped() {
    for collector in collectors::freeing() {
        let (heap, drops) = (heap(collector), Drops::default());
        let (square, point) = heap.scope(|s| {
            let square = alloc_dyn!(s, Square(s.alloc(3), drops.token()) => dyn Shape<'_>);
            (s.root(&square), s.root(&alloc_dyn!(s, Point => dyn Shape<'_>)))
        });
        heap.collect();
        heap.scope(|s| {
            let (square, point) = (square.get(s), point.get(s));
            assert_eq!((square.area(), point.area(), drops.alive()), (9, 0, 1));
            assert_eq!(*Gc::downcast::<Square>(&square).unwrap().0, 3);
            assert!(
                Gc::downcast::<Point>(&square).is_none()
                    && Gc::downcast::<Square>(&point).is_none()
            );
        });
        drop(square);
        heap.collect();
        assert_eq!(drops.alive(), 0);
    }
}

#[test]
fn full_heap_refuses_objects_but_not_value_roots() {
    for collector in collectors::all() {
        let heap = verified(collector, 8 * MIB);
        let kept = heap.scope(|s| {
            let text = s.alloc_str("kept");
            assert!(litter(s, 16 * MIB).is_err());
            while s.try_alloc(()).is_ok() {}
            assert!(try_alloc_dyn!(s, Point => dyn Shape<'_>).is_err());
            assert!(GcFn::try_new(s, (), |_, _, _: &()| ()).is_err());
            s.root_value((7, text))
        });
        heap.scope(|s| assert!(matches!(kept.get(s), (7, text) if &*text == "kept")));
    }
}

#[test]
fn native_closure_keeps_its_captures_and_no_more() {
    for collector in collectors::freeing() {
        let (heap, drops) = (heap(collector), Drops::default());
        let append = heap.scope(|s| {
            let captures = (Link::new(s.alloc_str("a")), drops.token());
            s.root_value(GcFn::new(s, captures, |s, (text, _), piece: &str| {
                text.set(s, s.alloc_str(&format!("{}{piece}", text.get().unwrap())));
                text.get().unwrap()
            }))
        });
        for (piece, expected) in [("b", "ab"), ("c", "abc")] {
            heap.collect();
            let call = || heap.scope(|s| append.get(s).call(s, piece).to_string());
            assert_eq!(thread::scope(|threads| threads.spawn(call).join().unwrap()), expected);
        }
        assert_eq!(drops.alive(), 1);
        drop(append);
        heap.collect();
        assert_eq!(drops.alive(), 0);
    }
}

#[test]
fn native_closure_of_a_local_heap_captures_anything() {
    let (heap, calls) =
        (builder(Collector::Z, 8 * MIB).build_local().unwrap(), Rc::new(Cell::new(0)));
    heap.scope(|s| {
        let count: GcFn<u32, (), Local> =
            GcFn::new(s, calls.clone(), |_, calls, by| calls.set(*by));
        count.call(s, &3);
    });
    assert_eq!(calls.get(), 3);
}

/// Pointers of several types, in every kind of place that a value can have.
#[derive(Trace)]
struct Mixed<'gc> {
    empty: Link<'gc, u8>,
    text: Link<'gc, str>,
    many: Vec<Gc<'gc, usize>>,
    locked: GcLock<'gc, HashMap<u8, Gc<'gc, u8>>>,
    token: OnDrop,
}

#[test]
fn value_root_follows_all_of_its_pointers() {
    for collector in collectors::freeing() {
        let (heap, drops) = (heap(collector), Drops::default());
        let mut kept = heap.scope(|s| {
            s.root_value(Mixed {
                empty: Link::empty(),
                text: s.alloc_str("text").into(),
                many: (0..1000).map(|index| s.alloc(index)).collect(),
                locked: GcLock::new((0..50).map(|key| (key, s.alloc(key))).collect()),
                token: drops.token(),
            })
        });
        for &point in Breakpoint::ALL {
            churn(&heap, MIB);
            let hold = hold_at(&heap, point);
            // The value gets new roots in the middle of a cycle, and the old ones are dropped.
            kept = heap.scope(|s| ValueRoot::new(s, kept.into_inner(s)));
            drop(hold);
            heap.collect();
        }
        heap.scope(|s| {
            let mixed = kept.into_inner(s);
            assert!(mixed.empty.is_empty() && mixed.text.get_ref() == Some("text"));
            assert!(mixed.many.iter().map(|it| **it).eq(0..1000));
            assert!((0..50).all(|key| *mixed.locked.read(s)[&key] == key));
            assert_eq!(drops.alive(), 1);
        });
        assert_eq!(drops.alive(), 0);
    }
}

#[test]
fn threads_read_one_value_root_under_stress() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 64 * MIB).verify(true).stress(4).build().unwrap();
        let kept = heap.scope(|s| s.root_value((s.alloc(1), s.alloc_str("two"), s.alloc([3]))));
        let read = || {
            for _ in 0..30 {
                heap.scope(|s| {
                    let (one, two, three) = kept.get(s);
                    assert_eq!((*one, &*two, *three), (1, "two", [3]));
                });
            }
        };
        thread::scope(|threads| (0..3).for_each(|_| _ = threads.spawn(read)));
    }
}

#[test]
fn value_root_lets_go_when_dropped_and_belongs_to_one_heap() {
    let (heap, other, drops) = (heap(Collector::Z), heap(Collector::Z), Drops::default());
    let [first, second] = heap.scope(|s| [(); 2].map(|()| s.root_value(s.alloc(drops.token()))));
    assert_mentions(panic_message(|| other.scope(|s| _ = first.get(s))), &["another heap"]);
    drop(first);
    heap.collect();
    assert_eq!(drops.alive(), 1);
    drop(heap);
    drop(second);
}
