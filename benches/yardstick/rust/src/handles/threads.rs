//! The `threads` workload, included separately by the peers whose handles are `Send + Sync`.

use crate::{Link, Ptr, load, swap};
use std::thread;
use yardstick::spec::{Rng, THREADS, THREADS_OPS, THREADS_READ_LENGTH, below, fold};
use yardstick::{Bench, deep_stack};

managed! {
    struct Vertex {
        stamp: u64,
        seal: u64,
        edge: Link<Vertex>,
    }
}

managed! {
    struct Graph {
        slots: Vec<Link<Vertex>>,
    }
}

fn vertex(stamp: u64, edge: Option<Ptr<Vertex>>) -> Option<Ptr<Vertex>> {
    Some(Ptr::new(Vertex { stamp, seal: !stamp, edge: Link::new(edge) }))
}

/// Counts the broken seals along a short path; always zero in a sound heap.
fn read(start: &Link<Vertex>) -> u64 {
    let mut broken = 0;
    let mut next = load(start);
    for _ in 0..THREADS_READ_LENGTH {
        let Some(vertex) = next else { break };
        broken += u64::from(vertex.seal != !vertex.stamp);
        next = load(&vertex.edge);
    }
    broken
}

fn work(slots: &[Link<Vertex>], id: u64) -> u64 {
    let size = slots.len() as u64;
    let mut rng = Rng(1 + id);
    let mut sum = 0;
    for _ in 0..THREADS_OPS {
        let bits = rng.draw();
        let own = &slots[(below(bits, size / THREADS) * THREADS + id) as usize];
        let any = &slots[below(bits >> 30, size) as usize];
        match bits >> 62 {
            0 => {
                let old = swap(own, vertex(bits, load(any))).unwrap();
                swap(&old.edge, None);
                sum = fold(sum, old.stamp);
            }
            1 => drop(swap(&load(own).unwrap().edge, load(any))),
            _ => sum = fold(sum, read(any)),
        }
    }
    sum
}

pub fn run(mut bench: Bench) -> ! {
    let slots = (0..bench.size).map(|i| Link::new(vertex(i, None)));
    let graph = Ptr::new(Graph { slots: slots.collect() });
    let slots = graph.slots.as_slice();
    bench.start();
    let sum = thread::scope(|scope| {
        let spawn = |id| deep_stack().spawn_scoped(scope, move || work(slots, id));
        let workers: Vec<_> = (0..THREADS).map(|id| spawn(id).unwrap()).collect();
        let sums = workers.into_iter().map(|worker| worker.join().unwrap());
        sums.fold(0, fold)
    });
    let stamps = slots.iter().map(|slot| load(slot).unwrap().stamp);
    bench.finish(stamps.fold(sum, fold))
}
