//! Allocation throughput: short-lived binary trees beside one that lasts. The size is their depth.

use chromagc::{Gc, Heap, Link, Scope, Trace};

use crate::arithmetic::Checksum;
use crate::measure::{Measurement, measure};

#[derive(Trace)]
struct Tree<'gc> {
    left: Link<'gc, Self>,
    right: Link<'gc, Self>,
}

impl<'gc> Tree<'gc> {
    fn build(s: Scope<'gc>, depth: u64) -> Gc<'gc, Self> {
        if depth == 0 {
            return s.alloc(Tree { left: Link::empty(), right: Link::empty() });
        }
        let right = Link::new(Self::build(s, depth - 1));
        let left = Link::new(Self::build(s, depth - 1));
        s.alloc(Tree { left, right })
    }

    fn count(&self) -> u64 {
        1 + self.left.get_ref().map_or(0, Self::count) + self.right.get_ref().map_or(0, Self::count)
    }
}

pub fn run(heap: &Heap, max_depth: u64) -> Measurement {
    let count_fresh = |depth| heap.scope(|s| Tree::build(s, depth).count());
    measure(heap, Checksum::default(), |checksum| {
        checksum.fold(count_fresh(max_depth + 1));
        let lasting = heap.scope(|s| s.root(&Tree::build(s, max_depth)));
        for depth in (4..=max_depth).step_by(2) {
            let trees = 1_u64 << (max_depth - depth + 4);
            checksum.fold((0..trees).map(|_| count_fresh(depth)).sum());
        }
        checksum.fold(heap.scope(|s| lasting.get(s).count()));
    })
}
