//! Objects with destructors: trees whose nodes own a `String` and a `Vec`, which replace each other. The size is
//! how many trees are kept.

use chromagc::{Gc, Heap, Link, Scope, Trace};

use crate::arithmetic::{Checksum, Random, below};
use crate::measure::{Measurement, measure};

const REPLACEMENTS: u64 = 100_000;
const DEPTH: u64 = 4;
const TEXT: &str = "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKL";

#[derive(Trace)]
struct Node<'gc> {
    text: String,
    children: Vec<Gc<'gc, Self>>,
}

fn build<'gc>(s: Scope<'gc>, depth: u64, random: &mut Random) -> Gc<'gc, Node<'gc>> {
    let text = TEXT[..8 + below(random.draw(), 40) as usize].to_owned();
    let children =
        (0..if depth == 0 { 0 } else { 3 }).map(|_| build(s, depth - 1, random)).collect();
    s.alloc(Node { text, children })
}

fn length(node: &Node<'_>) -> u64 {
    node.text.len() as u64 + node.children.iter().map(|child| length(child)).sum::<u64>()
}

pub fn run<M>(heap: &Heap<M>, size: u64) -> Measurement {
    let mut random = Random(1);
    let shelf = heap.scope(|s| {
        s.root(&s.shared().alloc_slice((0..size as usize).map(|_| Link::<Node>::empty())))
    });
    for slot in 0..size as usize {
        heap.scope(|s| shelf.get(s)[slot].set(s, build(s.shared(), DEPTH, &mut random)));
    }
    measure(heap, Checksum::default(), |checksum| {
        for _ in 0..REPLACEMENTS {
            heap.scope(|s| {
                let slot = &shelf.get(s)[below(random.draw(), size) as usize];
                checksum.fold(length(slot.get_ref().expect("every slot has been filled")));
                slot.set(s, build(s.shared(), DEPTH, &mut random));
            });
        }
    })
}
