//! Graphs that are far deeper than the stack.

use std::thread;

use chromagc::{Collector, Gc, Link, Save, Scope, Trace};

use super::Format;
use crate::support::{KIB, MIB, builder, collectors};

/// The pointers that never change form one chain, so the order of building is as deep as the ring.
#[derive(Trace, Save)]
struct Node<'gc> {
    number: u32,
    previous: Option<Gc<'gc, Self>>,
    next: Link<'gc, Self>,
}

fn ring(s: Scope<'_>, len: u32) -> Gc<'_, Node<'_>> {
    let first = s.alloc(Node { number: 0, previous: None, next: Link::empty() });
    let last = (1..len).fold(first.clone(), |previous, number| {
        let node = s.alloc(Node { number, previous: Some(previous.clone()), next: Link::empty() });
        previous.next.set(s, node.clone());
        node
    });
    last.next.set(s, first);
    last
}

fn round_trip(collector: Collector, format: Format, len: u32) {
    let test = move || {
        let heap = builder(collector, 256 * MIB).build().unwrap();
        let bytes = heap.scope(|s| format.save(s, &ring(s, len)));
        let root = heap.scope(|s| s.root(&format.load::<Gc<Node>, _>(s, &bytes).unwrap()));
        heap.collect();
        heap.scope(|s| {
            let mut node = root.get(s);
            for number in 0..len {
                let next = node.next.get().unwrap();
                assert_eq!(next.number, number);
                assert_eq!(
                    next.previous.as_ref().is_some_and(|it| Gc::ptr_eq(it, &node)),
                    number > 0
                );
                node = next;
            }
            assert!(Gc::ptr_eq(&node, &root.get(s)));
        });
    };
    thread::Builder::new().stack_size(256 * KIB).spawn(test).unwrap().join().unwrap();
}

#[test]
fn a_ring_needs_no_deep_stack() {
    for collector in collectors::all() {
        Format::ALL.into_iter().for_each(|format| round_trip(collector, format, 20_000));
    }
}

#[test]
fn nor_does_one_of_a_million_nodes() {
    for collector in collectors::only(Collector::default()) {
        Format::ALL.into_iter().for_each(|format| round_trip(collector, format, 1_000_000));
    }
}
