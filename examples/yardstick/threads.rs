//! Sharing: two threads read and rewire one graph. The size is its number of vertices.

use std::{iter, thread};

use chromagc::{Gc, Heap, Link, Root, Scope, Trace};

use crate::BATCH;
use crate::arithmetic::{Checksum, Random, below};
use crate::measure::{Measurement, measure};

const STEPS_PER_THREAD: u64 = 20_000_000;
const PATH_LENGTH: usize = 4;

#[derive(Trace)]
struct Vertex<'gc> {
    stamp: u64,
    /// The complement of `stamp`, which shows up a vertex that was seen half made.
    seal: u64,
    edge: Link<'gc, Self>,
}

type Slot<'gc> = Link<'gc, Vertex<'gc>>;

fn vertex<'gc>(s: Scope<'gc>, stamp: u64, edge: Slot<'gc>) -> Gc<'gc, Vertex<'gc>> {
    s.alloc(Vertex { stamp, seal: !stamp, edge })
}

fn occupant<'gc>(slot: &Slot<'gc>) -> &'gc Vertex<'gc> {
    slot.get_ref().expect("no slot is ever empty")
}

/// One thread's share. It writes only the slots whose index has its `parity`, so the result does
/// not depend on the schedule.
fn rewire(heap: &Heap, root: &Root<[Slot<'static>]>, parity: u64) -> Checksum {
    let (mut generator, mut checksum) = (Random(1 + parity), Checksum::default());
    for _ in 0..STEPS_PER_THREAD / BATCH {
        heap.scope(|s| {
            let slots = Gc::as_ref(&root.get(s));
            let count = slots.len() as u64;
            for _ in 0..BATCH {
                let random = generator.draw();
                let own = &slots[(below(random, count / 2) * 2 + parity) as usize];
                let any = &slots[below(random >> 30, count) as usize];
                match random >> 62 {
                    0 => {
                        let replaced = occupant(own);
                        own.set(s, vertex(s, random, any.clone()));
                        replaced.edge.set(s, None);
                        checksum.fold(replaced.stamp);
                    }
                    1 => occupant(own).edge.set(s, any.get()),
                    _ => {
                        let path = iter::successors(any.get_ref(), |vertex| vertex.edge.get_ref());
                        let torn = path.take(PATH_LENGTH).filter(|v| v.seal != !v.stamp);
                        checksum.fold(torn.count() as u64);
                    }
                }
            }
        });
    }
    checksum
}

pub fn run(heap: &Heap, vertices: u64) -> Measurement {
    let root = &heap.scope(|s| {
        let slot = |index| Link::new(vertex(s, index as u64, Link::empty()));
        s.root(&s.alloc_slice((0..vertices as usize).map(slot)))
    });
    measure(heap, Checksum::default(), |checksum| {
        thread::scope(|threads| {
            for worker in [0, 1].map(|parity| threads.spawn(move || rewire(heap, root, parity))) {
                checksum.fold(worker.join().expect("a worker panicked").0);
            }
        });
        heap.scope(|s| root.get(s).iter().for_each(|slot| checksum.fold(occupant(slot).stamp)));
    })
}
