//! The cost of reading pointers: repeated visits to a tree that never changes. The size is its
//! number of nodes.

use chromagc::{Heap, Link, Scope, Trace};

use crate::arithmetic::{Checksum, Random};
use crate::measure::{Measurement, measure};

/// The nodes visited over all rounds.
pub const VISITS: u64 = 800_000_000;

#[derive(Trace)]
struct Node<'gc> {
    value: u64,
    left: Link<'gc, Self>,
    right: Link<'gc, Self>,
}

fn build<'gc>(s: Scope<'gc>, nodes: u64, random: &mut Random) -> Link<'gc, Node<'gc>> {
    if nodes == 0 {
        return Link::empty();
    }
    let value = random.draw();
    let right = build(s, (nodes - 1) / 2, random);
    let left = build(s, nodes / 2, random);
    Link::new(s.alloc(Node { value, left, right }))
}

fn visit(node: &Node<'_>, salt: u64) -> u64 {
    let mut sum = node.value ^ salt;
    if let Some(left) = node.left.get_ref() {
        sum = sum.wrapping_add(visit(left, salt));
    }
    if let Some(right) = node.right.get_ref() {
        sum = sum.wrapping_add(visit(right, salt));
    }
    sum
}

pub fn run(heap: &Heap, nodes: u64) -> Measurement {
    let tree = heap.scope(|s| {
        let top = build(s, nodes, &mut Random(1)).get();
        s.root(&top.expect("the size is not zero"))
    });
    measure(heap, Checksum::default(), |checksum| {
        for round in 0..VISITS / nodes {
            checksum.fold(heap.scope(|s| visit(&tree.get(s), round)));
        }
    })
}
