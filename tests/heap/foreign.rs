//! Types of other crates: in `Static`, and in containers whose `Trace` is written by hand.

use std::collections::{BTreeMap, BTreeSet, LinkedList};
use std::time::Duration;

use chromagc::{Breakpoint, Gc, Link, Rebrand, Static, Trace, Tracer};
use rustc_hash::FxHashMap;

use crate::support::{Drops, MIB, builder, churn, collectors, heap, hold_at};

const LONG: u64 = 50_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Uuid(u64);

#[test]
fn a_static_key_is_found_by_its_plain_value() {
    for collector in collectors::all() {
        let heap = heap(collector);
        let map = heap.scope(|s| {
            let entries = (0..1000).map(|number| (Static(Uuid(number)), s.alloc(number)));
            s.root(&s.alloc(FxHashMap::from_iter(entries)))
        });
        heap.collect();
        churn(&heap, 8 * MIB);
        heap.scope(|s| (0..1000).for_each(|number| assert_eq!(*map.get(s)[&Uuid(number)], number)));
    }
}

#[test]
fn static_behaves_as_its_value() {
    let mut number = Static::from(6);
    *number += 1;
    assert_eq!(format!("{number:03} {:?}", Static(Uuid(1))), "007 Uuid(1)");
    assert_eq!(BTreeSet::from([number, Static::default()]).first(), Some(&Static(0)));
}

#[test]
fn static_asks_nothing_of_a_parameter_in_types_that_lead_to_each_other() {
    #[derive(Trace)]
    struct Vertex<'gc, T: 'static>(Static<T>, Edge<'gc, T>);

    #[derive(Trace)]
    struct Edge<'gc, T: 'static>(Link<'gc, Vertex<'gc, T>>);

    for collector in collectors::all() {
        let heap = heap(collector);
        let vertex = heap.scope(|s| {
            let vertex = s.alloc(Vertex(Static(Uuid(7)), Edge(Link::empty())));
            vertex.1.0.set(s, vertex.clone());
            s.root(&vertex)
        });
        heap.collect();
        heap.scope(|s| assert_eq!(*vertex.get(s).1.0.get().unwrap().0, Uuid(7)));
    }
}

#[test]
fn a_static_value_is_dropped_with_its_object() {
    for collector in collectors::freeing() {
        let (heap, drops) = (heap(collector), Drops::default());
        let root = heap.scope(|s| s.root(&s.alloc(Static(drops.token()))));
        heap.collect();
        assert_eq!(drops.alive(), 1);
        drop(root);
        heap.collect();
        assert_eq!(drops.alive(), 0);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn memory_behind_static_or_a_hasher_does_not_pile_up() {
    use crate::process::{assert_peak_below, isolated};
    use std::collections::HashSet;

    isolated(collectors::freeing(), |collector| {
        let bytes = || vec![1_u8; MIB / 8];
        let heap = builder(collector, 1024 * MIB).build().unwrap();
        (0..1600).for_each(|_| heap.scope(|s| _ = s.root(&s.alloc(Static(bytes())))));
        drop(heap);
        let heap = builder(collector, 1024 * MIB).build().unwrap();
        let set = || HashSet::<u8, _>::with_hasher(bytes());
        (0..1600).for_each(|_| heap.scope(|s| _ = s.root(&s.alloc(set()))));
        assert_peak_below(160 * MIB);
    });
}

/// A container with one variant for each method of `Tracer`.
enum Manual<T> {
    Slice(Vec<T>),
    Contents(Box<T>),
    Elements(LinkedList<T>),
    Entries(BTreeMap<usize, T>),
}

#[expect(unsafe_code, reason = "the test is of a hand-written impl")]
// SAFETY: every element is visited in place, and only `&mut self` can move one.
unsafe impl<'gc, T: Trace<'gc>> Trace<'gc> for Manual<T> {
    fn trace_pointers(&self, tracer: &mut Tracer<'gc>) {
        match self {
            Self::Slice(vector) => tracer.visit_slice(vector),
            Self::Contents(boxed) => tracer.visit_contents(boxed, |it, tracer| tracer.visit(&**it)),
            // SAFETY: the iterator only reads the list, and is tied to no thread.
            Self::Elements(list) => unsafe { tracer.visit_elements(list, list.len()) },
            // SAFETY: the iterator only reads the map, and is tied to no thread.
            Self::Entries(map) => unsafe { tracer.visit_entries(map, map.len()) },
        }
    }
}

#[expect(unsafe_code, reason = "the test is of a hand-written impl")]
// SAFETY: its only brands are those of its elements.
unsafe impl<T: Rebrand> Rebrand for Manual<T> {
    type At<'gc> = Manual<T::At<'gc>>;
}

impl<T> Manual<T> {
    /// The variants that hold any number of elements are the first three `kind`s.
    fn new(kind: usize, mut elements: impl Iterator<Item = T>) -> Self {
        match kind {
            0 => Self::Slice(elements.collect()),
            1 => Self::Elements(elements.collect()),
            2 => Self::Entries(elements.enumerate().collect()),
            _ => Self::Contents(Box::new(elements.next().unwrap())),
        }
    }

    fn last(&self) -> &T {
        match self {
            Self::Slice(vector) => vector.last().unwrap(),
            Self::Contents(boxed) => boxed,
            Self::Elements(list) => list.back().unwrap(),
            Self::Entries(map) => map.values().next_back().unwrap(),
        }
    }
}

#[test]
fn a_deep_nest_of_containers_needs_no_deep_stack() {
    /// It is never dropped, since that would recurse.
    enum Nest<'gc> {
        End(Gc<'gc, u64>),
        Inner(std::mem::ManuallyDrop<Manual<Self>>),
    }

    #[expect(unsafe_code, reason = "the test is of a hand-written impl")]
    // SAFETY: each variant's one field is visited in place.
    unsafe impl<'gc> Trace<'gc> for Nest<'gc> {
        fn trace_pointers(&self, tracer: &mut Tracer<'gc>) {
            match self {
                Self::End(number) => tracer.visit(number),
                Self::Inner(inner) => tracer.visit(&**inner),
            }
        }
    }

    #[expect(unsafe_code, reason = "the test is of a hand-written impl")]
    // SAFETY: its one brand is replaced.
    unsafe impl Rebrand for Nest<'_> {
        type At<'gc> = Nest<'gc>;
    }

    for collector in collectors::all() {
        for kind in 0..4 {
            let heap = heap(collector);
            let root = heap.scope(|s| {
                let wrap =
                    |nest| std::mem::ManuallyDrop::new(Manual::new(kind, [nest].into_iter()));
                let nest =
                    (0..LONG / 2).fold(Nest::End(s.alloc(7)), |nest, _| Nest::Inner(wrap(nest)));
                s.root(&s.alloc(nest))
            });
            heap.collect();
            heap.scope(|s| {
                let mut nest = Gc::as_ref(&root.get(s));
                while let Nest::Inner(inner) = nest {
                    nest = inner.last();
                }
                assert!(matches!(nest, Nest::End(number) if **number == 7));
            });
        }
    }
}

#[test]
fn a_step_stops_within_a_long_container() {
    for collector in collectors::matching(collectors::relocates_concurrently) {
        for kind in 0..3 {
            let heap = builder(collector, 128 * MIB).gc_threads(0).build().unwrap();
            // Its elements lead nowhere, so only stopping between them can take many steps.
            let elements = (0..LONG).map(|_| ());
            let _root = heap.scope(|s| {
                s.root(&s.alloc(Manual::<Option<Gc<u64>>>::new(kind, elements.map(|()| None))))
            });
            heap.collect();
            drop(hold_at(&heap, Breakpoint::MarkStarted));
            let steps = (0..).take_while(|_| heap.step(Duration::ZERO)).count();
            assert!(steps > 50, "{steps} steps for kind {kind}");
        }
    }
}
