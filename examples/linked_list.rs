//! A doubly linked list in safe Rust: no weak back pointers, and no unlinking to free it.
//!
//! ```text
//! cargo run --example linked_list
//! ```

#![forbid(unsafe_code)]

use std::iter;
use std::process::ExitCode;

use chromagc::{Gc, Heap, HeapBuilder, Link, Scope, Trace};

#[derive(Trace)]
struct Node<'gc, T> {
    value: T,
    previous: Link<'gc, Self>,
    next: Link<'gc, Self>,
}

#[derive(Trace)]
struct List<'gc, T> {
    first: Link<'gc, Node<'gc, T>>,
    last: Link<'gc, Node<'gc, T>>,
}

impl<'gc, T: Trace<'gc> + Send + Sync> List<'gc, T> {
    fn new() -> Self {
        Self { first: Link::empty(), last: Link::empty() }
    }

    /// Appends `value`, and returns the node by which to remove it.
    fn push(&self, s: Scope<'gc>, value: T) -> Gc<'gc, Node<'gc, T>> {
        let node = s.alloc(Node { value, previous: self.last.clone(), next: Link::empty() });
        self.link_after(&node.previous).set(s, node.clone());
        self.last.set(s, node.clone());
        node
    }

    /// Removes a node of this list, in constant time.
    fn remove(&self, s: Scope<'gc>, node: &Node<'gc, T>) {
        self.link_after(&node.previous).set(s, node.next.get());
        self.link_before(&node.next).set(s, node.previous.get());
    }

    fn link_after(&self, node: &Link<'gc, Node<'gc, T>>) -> &Link<'gc, Node<'gc, T>> {
        node.get_ref().map_or(&self.first, |node| &node.next)
    }

    fn link_before(&self, node: &Link<'gc, Node<'gc, T>>) -> &Link<'gc, Node<'gc, T>> {
        node.get_ref().map_or(&self.last, |node| &node.previous)
    }

    fn forwards(&self) -> impl Iterator<Item = &'gc T> {
        iter::successors(self.first.get_ref(), |node| node.next.get_ref()).map(|node| &node.value)
    }

    fn backwards(&self) -> impl Iterator<Item = &'gc T> {
        iter::successors(self.last.get_ref(), |it| it.previous.get_ref()).map(|node| &node.value)
    }
}

fn demonstrate(heap: &Heap) {
    // Pointers last for one scope. Roots carry the list, and one of its nodes, to the next.
    let (list, pluto) = heap.scope(|s| {
        let list = s.alloc(List::new());
        let [_, pluto, _] = ["Uranus", "Pluto", "Neptune"].map(|it| list.push(s, it.to_owned()));
        (s.root(&list), s.root(&pluto))
    });

    // The nodes may move here. Every link and root follows them.
    heap.collect();

    heap.scope(|s| {
        let list = list.get(s);
        println!("forwards:  {:?}", list.forwards().collect::<Vec<_>>());
        list.remove(s, &pluto.get(s));
        println!("backwards: {:?}, without Pluto", list.backwards().collect::<Vec<_>>());
    });

    // Neighbors still point at each other, but nothing else points at them.
    let freed_before = heap.stats().freed_bytes;
    drop((list, pluto));
    heap.collect();
    println!("dropping the roots freed {} bytes", heap.stats().freed_bytes - freed_before);
}

fn main() -> ExitCode {
    match HeapBuilder::from_env().and_then(HeapBuilder::build) {
        Ok(heap) => demonstrate(&heap),
        Err(error) => {
            eprintln!("linked_list: {error}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}
