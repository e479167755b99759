//! Cyclic garbage: small rings, of which a few last for a while. The size is how many those are.

use chromagc::{Gc, Heap, Link, Scope, Trace};

use crate::BATCH;
use crate::arithmetic::{Checksum, Random, below};
use crate::measure::{Measurement, measure};

const RINGS: u64 = 10_000_000;

#[derive(Trace)]
struct Node<'gc> {
    value: u64,
    next: Link<'gc, Self>,
    chord: Link<'gc, Self>,
}

/// Makes a ring of 2 to 16 nodes. In half of all rings, each later node has a chord to the first.
fn ring(s: Scope<'_>, random: u64) -> Gc<'_, Node<'_>> {
    let (base, has_chords) = (random >> 8, random >> 63 == 1);
    let first = s.alloc(Node { value: base, next: Link::empty(), chord: Link::empty() });
    let last = (1..2 + below(random, 15)).fold(first.clone(), |previous, offset| {
        let chord = Link::new(has_chords.then(|| first.clone()));
        s.alloc(Node { value: base + offset, next: Link::new(previous), chord })
    });
    first.next.set(s, last);
    first
}

fn score(first: &Node<'_>) -> u64 {
    let (mut node, mut total) = (first, 0);
    loop {
        total += node.value + node.chord.get_ref().map_or(0, |target| target.value);
        node = node.next.get_ref().expect("a ring has no end");
        if node.value == first.value {
            return total;
        }
    }
}

pub fn run(heap: &Heap, kept: u64) -> Measurement {
    measure(heap, Checksum::default(), |checksum| {
        let window = heap.scope(|s| {
            s.root(&s.alloc_slice((0..kept as usize).map(|_| Link::<Node<'_>>::empty())))
        });
        let mut random = Random(1);
        for batch in 0..RINGS / BATCH {
            heap.scope(|s| {
                // The first ring of each batch takes the place of the oldest in the window.
                let first = ring(s, random.draw());
                checksum.fold(score(&first));
                let slot = &window.get(s)[(batch % kept) as usize];
                if let Some(oldest) = slot.get_ref() {
                    checksum.fold(score(oldest));
                }
                slot.set(s, first);

                for _ in 1..BATCH {
                    checksum.fold(score(&ring(s, random.draw())));
                }
            });
        }
    })
}
