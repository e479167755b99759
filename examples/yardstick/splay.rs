//! Stores into old objects: a splay tree whose keys are replaced, oldest first. The size is its
//! number of nodes.

use chromagc::{Gc, Heap, Link, Scope, Trace};

use crate::BATCH;
use crate::arithmetic::{Checksum, Payload, mix};
use crate::measure::{Measurement, measure};

const STEPS: u64 = 1_000_000;

const LEFT: usize = 0;
const RIGHT: usize = 1;

#[derive(Trace)]
struct Node<'gc> {
    key: u64,
    payload: Gc<'gc, Payload>,
    children: [Link<'gc, Self>; 2],
}

type Tree<'gc> = Gc<'gc, Node<'gc>>;

impl<'gc> Node<'gc> {
    fn alloc(s: Scope<'gc>, key: u64, children: [Link<'gc, Self>; 2]) -> Tree<'gc> {
        s.alloc(Node { key, payload: s.alloc(Payload::new(key)), children })
    }

    /// The side on which `key` lies, unless it is this node's own.
    fn side_of(&self, key: u64) -> Option<usize> {
        (key != self.key).then_some(if key < self.key { LEFT } else { RIGHT })
    }
}

/// Brings the node with `key` to the top, or else a node next to where it would be.
fn splay<'gc>(s: Scope<'gc>, tree: Tree<'gc>, key: u64) -> Tree<'gc> {
    // The nodes that the search passes hang on a tree of smaller keys or on one of larger keys.
    // Each of the two has a hook: the empty link, nearest to `key`, where it grows.
    let passed = [Link::empty(), Link::empty()];
    let mut hooks = passed.each_ref();
    let mut top = tree;
    while let Some(side) = top.side_of(key)
        && let Some(mut next) = top.children[side].get()
    {
        let other = 1 - side;
        if next.side_of(key) == Some(side) {
            top.children[side].set(s, next.children[other].get());
            next.children[other].set(s, top);
            top = next;
            let Some(child) = top.children[side].get() else { break };
            next = child;
        }
        let hook = &Gc::as_ref(&top).children[side];
        hooks[other].set(s, top);
        hooks[other] = hook;
        top = next;
    }
    for side in [LEFT, RIGHT] {
        hooks[side].set(s, top.children[side].get());
        top.children[side].set(s, passed[side].get());
    }
    top
}

fn insert<'gc>(s: Scope<'gc>, tree: Tree<'gc>, key: u64) -> Tree<'gc> {
    let top = splay(s, tree, key);
    let side = top.side_of(key).expect("no key is inserted twice");
    let (near, far) = (top.children[side].clone(), Link::new(top.clone()));
    top.children[side].set(s, None);
    Node::alloc(s, key, if side == LEFT { [near, far] } else { [far, near] })
}

/// Returns the rest of the tree, and the payload of `key`.
fn remove<'gc>(s: Scope<'gc>, tree: Tree<'gc>, key: u64) -> (Tree<'gc>, &'gc Payload) {
    let removed = splay(s, tree, key);
    let larger = removed.children[RIGHT].get();
    let rest = match removed.children[LEFT].get() {
        Some(smaller) => {
            let top = splay(s, smaller, key);
            top.children[RIGHT].set(s, larger);
            top
        }
        None => larger.expect("the last node is never removed"),
    };
    (rest, Gc::as_ref(&removed.payload))
}

pub fn run(heap: &Heap, nodes: u64) -> Measurement {
    let mut root = heap.scope(|s| s.root(&Node::alloc(s, mix(0), Default::default())));
    for start in (1..nodes).step_by(BATCH as usize) {
        let keys = (start..nodes.min(start + BATCH)).map(mix);
        root = heap.scope(|s| s.root(&keys.fold(root.get(s), |tree, key| insert(s, tree, key))));
    }
    measure(heap, Checksum::default(), |checksum| {
        for start in (0..STEPS).step_by(BATCH as usize) {
            root = heap.scope(|s| {
                let tree = (start..start + BATCH).fold(root.get(s), |tree, step| {
                    let (rest, payload) = remove(s, insert(s, tree, mix(nodes + step)), mix(step));
                    checksum.fold(payload.digest());
                    checksum.fold(rest.key);
                    rest
                });
                s.root(&tree)
            });
        }
    })
}
