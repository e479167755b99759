//! A rooted list that knows what it should hold.

use std::iter;

use chromagc::{Gc, Heap, Link, OutOfMemory, Root, Scope, Trace};

#[derive(Debug, Trace)]
pub struct Node<'gc> {
    pub value: usize,
    pub next: Link<'gc, Self>,
}

impl<'gc> Node<'gc> {
    /// This node and those after it.
    pub fn iter(&'gc self) -> impl Iterator<Item = &'gc Self> {
        iter::successors(Some(self), |node| node.next.get_ref())
    }
}

/// Multiples of `stride`, falling to zero.
pub struct List {
    head: Root<Node<'static>>,
    len: usize,
    stride: usize,
}

impl List {
    /// The size of a node, with its header.
    pub const NODE_BYTES: usize = size_of::<Node<'_>>() + 8;

    pub fn new(heap: &Heap, len: usize) -> Self {
        let head = heap.scope(|s| s.root(&s.alloc(Node { value: 0, next: Link::empty() })));
        let mut list = Self { head, len: 1, stride: 1 };
        list.grow_to(heap, len).unwrap();
        list
    }

    /// Adds nodes in short scopes.
    pub fn grow_to(&mut self, heap: &Heap, len: usize) -> Result<(), OutOfMemory> {
        while self.len < len {
            let end = len.min(self.len + 1000);
            self.head = heap.scope(|s| {
                let head = (self.len..end).try_fold(self.head.get(s), |next, index| {
                    s.try_alloc(Node { value: index * self.stride, next: Link::new(next) })
                });
                head.map(|head| s.root(&head))
            })?;
            self.len = end;
        }
        Ok(())
    }

    /// Keeps one node in every `factor`, which leaves garbage on all of the list's pages.
    pub fn thin(&mut self, heap: &Heap, factor: usize) {
        self.stride *= factor;
        self.len = self.len.div_ceil(factor);
        self.head = heap.scope(|s| {
            let mut kept = iter::successors(Some(self.head.get(s)), |node| node.next.get())
                .filter(|node| node.value.is_multiple_of(self.stride));
            let head = kept.next().unwrap();
            kept.fold(head.clone(), |previous, node| {
                previous.next.set(s, node.clone());
                node
            });
            s.root(&head)
        });
    }

    pub fn bytes(&self) -> usize {
        self.len * Self::NODE_BYTES
    }

    pub fn head<'gc>(&self, s: Scope<'gc>) -> &'gc Node<'gc> {
        Gc::as_ref(&self.head.get(s))
    }

    #[track_caller]
    pub fn check_from<'gc>(&self, head: &'gc Node<'gc>) {
        let expected = (0..self.len).rev().map(|index| index * self.stride);
        assert!(head.iter().map(|node| node.value).eq(expected), "the list is damaged");
    }

    #[track_caller]
    pub fn check(&self, heap: &Heap) {
        heap.scope(|s| self.check_from(self.head(s)));
    }
}
