use super::Payload;
use crate::{Link, Ptr, swap};
use yardstick::Bench;
use yardstick::spec::{SPLAY_STEPS, fold, mix};

managed! {
    struct Node {
        key: u64,
        payload: Ptr<Payload>,
        children: [Link<Node>; 2],
    }
}

impl Node {
    /// The index of the child under which `key` belongs.
    fn side(&self, key: u64) -> usize {
        usize::from(key > self.key)
    }

    fn take(&self, side: usize) -> Option<Ptr<Node>> {
        swap(&self.children[side], None)
    }

    fn set(&self, side: usize, child: Option<Ptr<Node>>) {
        swap(&self.children[side], child);
    }
}

/// Top-down splay. Handles are moved rather than cloned wherever possible.
fn splay(mut top: Ptr<Node>, key: u64) -> Ptr<Node> {
    // The trees of smaller (0) and larger (1) keys, and the node where each grows.
    let mut roots = [None, None];
    let mut tips: [Option<Ptr<Node>>; 2] = [None, None];
    while top.key != key {
        let side = top.side(key);
        let Some(mut child) = top.take(side) else {
            break;
        };
        if child.key != key && child.side(key) == side {
            top.set(side, child.take(1 - side));
            child.set(1 - side, Some(top));
            top = child;
            match top.take(side) {
                Some(grandchild) => child = grandchild,
                None => break,
            }
        }
        match tips[1 - side].replace(top.clone()) {
            Some(tip) => tip.set(side, Some(top)),
            None => roots[1 - side] = Some(top),
        }
        top = child;
    }
    for side in 0..2 {
        if let Some(tip) = &tips[side] {
            tip.set(1 - side, swap(&top.children[side], roots[side].take()));
        }
    }
    top
}

fn leaf(key: u64) -> Ptr<Node> {
    Ptr::new(Node { key, payload: Payload::new(key), children: [Link::new(None), Link::new(None)] })
}

fn insert(root: Ptr<Node>, key: u64) -> Ptr<Node> {
    let top = splay(root, key);
    let side = top.side(key);
    let node = leaf(key);
    node.set(side, top.take(side));
    node.set(1 - side, Some(top));
    node
}

/// Returns the new root and the digest of the removed payload.
fn remove(root: Ptr<Node>, key: u64) -> (Ptr<Node>, u64) {
    let top = splay(root, key);
    let root = match top.take(0) {
        Some(smaller) => {
            let root = splay(smaller, key);
            root.set(1, top.take(1));
            root
        }
        None => top.take(1).unwrap(),
    };
    (root, top.payload.digest())
}

pub fn run(mut bench: Bench) -> ! {
    let mut root = (1..bench.size).fold(leaf(mix(0)), |root, i| insert(root, mix(i)));
    bench.start();
    let mut sum = 0;
    for step in 0..SPLAY_STEPS {
        let digest;
        (root, digest) = remove(insert(root, mix(bench.size + step)), mix(step));
        sum = fold(fold(sum, digest), root.key);
    }
    bench.finish(sum)
}
