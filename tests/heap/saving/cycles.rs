//! The ways in which a cycle can be closed.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use chromagc::{Gc, GcLock, GcMap, GraphError, Link, Save, Soft, Trace, Weak, save};
use serde::{Deserialize, Serialize};

use super::{Format, in_every_case};
use crate::support::{MIB, assert_mentions, builder, collectors, heap};

/// It has no default, so no blank can have one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Trace, Save)]
enum Color {
    Red,
    Black,
}

#[test]
fn through_locked_nodes() {
    type Shared<'gc> = Gc<'gc, GcLock<'gc, Node<'gc>>>;

    #[derive(Trace, Save)]
    struct Node<'gc> {
        color: Color,
        shade: Gc<'gc, Color>,
        parent: Option<Weak<'gc, GcLock<'gc, Self>>>,
        edges: Vec<Shared<'gc>>,
        named: Box<(u8, [HashMap<String, Shared<'gc>>; 1])>,
        link: Link<'gc, GcLock<'gc, Self>>,
    }

    in_every_case(|heap, format| {
        let root = heap.scope(|s| {
            let [a, b] = [Color::Red, Color::Black].map(|color| {
                let (parent, edges, named, link) = Default::default();
                s.alloc(GcLock::new(Node {
                    color,
                    shade: s.alloc(color),
                    parent,
                    edges,
                    named,
                    link,
                }))
            });
            a.write(s).edges = vec![b.clone(), a.clone()];
            b.write(s).parent = Some(Weak::new(s, &a));
            b.write(s).named.1[0].insert("back".into(), a.clone());
            b.read(s).link.set(s, b.clone());
            s.root(&format.copy(s, &a))
        });
        heap.collect();
        heap.scope(|s| {
            let a = root.get(s);
            let [b, again] = a.read(s).edges.clone().try_into().ok().unwrap();
            let node = b.read(s);
            assert_eq!(
                (a.read(s).color, node.color, *node.shade),
                (Color::Red, Color::Black, Color::Black)
            );
            assert!(Gc::ptr_eq(&again, &a) && Gc::ptr_eq(&node.named.1[0]["back"], &a));
            assert!(Gc::ptr_eq(&node.parent.as_ref().unwrap().upgrade(s).unwrap(), &a));
            assert!(Gc::ptr_eq(&node.link.get().unwrap(), &b));
        });
    });
}

#[test]
fn through_a_lock_that_always_holds_a_pointer() {
    #[derive(Trace, Save)]
    enum List<'gc> {
        Pair(u8, GcLock<'gc, Gc<'gc, Self>>),
        End(Gc<'gc, str>),
    }

    in_every_case(|heap, format| {
        heap.scope(|s| {
            let pair = s.alloc(List::Pair(7, GcLock::new(s.alloc(List::End(s.alloc_str("end"))))));
            let List::Pair(_, tail) = &*pair else { panic!() };
            *tail.write(s) = pair.clone();

            let copy = format.copy(s, &pair);
            assert!(matches!(&*copy, List::Pair(7, tail) if Gc::ptr_eq(&tail.read(s), &copy)));
        });
    });
}

#[test]
fn one_that_could_not_be_loaded_is_not_saved() {
    #[derive(Trace, Save)]
    enum Chain<'gc> {
        End(Color),
        Next(Gc<'gc, GcLock<'gc, Self>>),
    }

    for collector in collectors::all() {
        heap(collector).scope(|s| {
            let end = s.alloc(GcLock::new(Chain::End(Color::Red)));
            let copy = Format::Json.copy(s, &s.alloc(GcLock::new(Chain::Next(end.clone()))));
            assert!(matches!(&*copy.read(s), Chain::Next(end) if matches!(*end.read(s), Chain::End(Color::Red))));

            *end.write(s) = Chain::Next(end.clone());
            assert!(matches!(save(s, &end).check(), Err(GraphError::Cycle { entry: 2, .. })));
            let mut output = Vec::new();
            assert_mentions(serde_json::to_writer(&mut output, &save(s, &end)).unwrap_err(), &["cycle"]);
            assert!(output.is_empty());
        });
    }
}

#[test]
fn keys_are_hashed_after_their_cells_are_filled() {
    #[derive(Trace, Save)]
    struct Name<'gc>(Link<'gc, str>);

    impl Hash for Name<'_> {
        fn hash<H: Hasher>(&self, state: &mut H) {
            self.0.get().hash(state);
        }
    }

    impl PartialEq for Name<'_> {
        fn eq(&self, other: &Self) -> bool {
            self.0.get() == other.0.get()
        }
    }

    impl Eq for Name<'_> {}

    in_every_case(|heap, format| {
        heap.scope(|s| {
            let name = |text| Name(Link::new(s.alloc_str(text)));
            let (map, set) = (GcMap::new(), HashSet::from([name("a"), name("b")]));
            map.insert(s, s.alloc(name("a")), 1_u8);
            map.insert(s, s.alloc(name("b")), 2);

            let (map, set) = Gc::as_ref(&format.copy(s, &s.alloc((map, set))));
            assert_eq!([map.get(s, &name("a")), map.get(s, &name("b"))], [Some(1), Some(2)]);
            assert!(set.contains(&name("a")) && set.contains(&name("b")));
        });
    });
}

#[test]
fn weak_pointers_stay_weak_and_cleared_ones_stay_cleared() {
    for (collector, format) in
        collectors::freeing().flat_map(|it| Format::ALL.map(|format| (it, format)))
    {
        let heap = heap(collector);
        let dead = heap.scope(|s| s.root(&s.alloc(Weak::new(s, &s.alloc(1_u8)))));
        heap.collect();
        let root = heap.scope(|s| {
            let (weak, soft) = (Weak::new(s, &s.alloc(2_u8)), Soft::new(s, &s.alloc(3_u8)));
            let copy = format.copy(s, &s.alloc((dead.get(s), GcLock::new(weak), soft)));
            assert!(copy.0.upgrade(s).is_none());
            assert_eq!(copy.1.read(s).upgrade(s).as_deref(), Some(&2));
            s.root(&copy)
        });
        heap.collect();
        heap.scope(|s| {
            let (dead, weak, soft) = Gc::as_ref(&root.get(s));
            assert!(dead.upgrade(s).is_none() && weak.read(s).upgrade(s).is_none());
            assert_eq!(soft.upgrade(s).as_deref(), Some(&3));
        });
    }
}

#[test]
fn in_a_local_heap() {
    #[derive(Trace, Save)]
    #[save(local)]
    struct Counter<'gc> {
        count: Cell<u32>,
        total: Gc<'gc, Cell<u64>>,
        next: Link<'gc, Self>,
        #[serde(skip)]
        cache: Rc<u8>,
    }

    for collector in collectors::all() {
        builder(collector, 32 * MIB).verify(true).build_local().unwrap().scope(|s| {
            let (count, total) = (Cell::new(7), s.alloc(Cell::new(8)));
            let counter = s.alloc(Counter { count, total, next: Link::empty(), cache: Rc::new(9) });
            counter.next.set(s, counter.clone());
            for format in Format::ALL {
                let copy = format.copy(s, &counter);
                assert_eq!((copy.count.get(), copy.total.get(), *copy.cache), (7, 8, 0));
                assert!(Gc::ptr_eq(&copy.next.get().unwrap(), &copy));
            }
        });
    }
}
