//! Interior mutability: random walks over a graph whose nodes are behind locks. The size is their number.

use chromagc::{Gc, GcLock, Heap, Trace};

use crate::arithmetic::{Checksum, Random, below};
use crate::measure::{Measurement, measure};

const WALKS: u64 = 1_000_000;
const STEPS: u64 = 64;
const DEGREE: u64 = 4;

#[derive(Trace)]
struct Node<'gc> {
    value: u64,
    edges: Vec<Gc<'gc, GcLock<'gc, Self>>>,
}

pub fn run<M>(heap: &Heap<M>, size: u64) -> Measurement {
    let mut random = Random(1);
    let nodes = heap.scope(|s| {
        let s = s.shared();
        let node = |value| s.alloc(GcLock::new(Node { value: value as u64, edges: Vec::new() }));
        let nodes = s.alloc_slice((0..size as usize).map(node));
        for node in nodes.iter() {
            let edges = (0..DEGREE).map(|_| nodes[below(random.draw(), size) as usize].clone());
            node.write(s).edges = edges.collect();
        }
        s.root(&nodes)
    });
    measure(heap, Checksum::default(), |checksum| {
        for _ in 0..WALKS {
            heap.scope(|s| {
                let mut here = nodes.get(s)[below(random.draw(), size) as usize].clone();
                for step in 0..STEPS {
                    let next = {
                        let node = here.read(s);
                        checksum.fold(node.value);
                        node.edges[below(random.draw(), DEGREE) as usize].clone()
                    };
                    if step % 4 == 0 {
                        here.write(s).value += 1;
                    }
                    here = next;
                }
                here.write(s).edges.swap(0, 1);
            });
        }
    })
}
