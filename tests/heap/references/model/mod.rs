//! Threads change a random graph with every strength of pointer, and compare it with a plain model.
//!
//! They take turns with each other, so that the model is exact, but not with the collector.

mod plain;
mod world;

use std::sync::Mutex;
use std::thread;

use chromagc::{Breakpoint, Heap, HeapBuilder};
use fastrand::Rng;

use crate::model::seeds;
use crate::support::{MIB, builder, collectors, hold_at, overlapped};
use world::World;

fn run(heap: &Heap, world: &Mutex<World>, rng: &mut Rng, steps: usize) {
    thread::scope(|threads| {
        for mut rng in [(); 3].map(|()| rng.fork()) {
            threads.spawn(move || {
                (0..steps).for_each(|_| heap.scope(|s| world.lock().unwrap().step(s, &mut rng)));
            });
        }
    });
}

/// Runs `round` a few times, and checks the whole heap after each.
fn check(builder: HeapBuilder, round: impl Fn(&Heap, &Mutex<World>, &mut Rng)) {
    for seed in seeds() {
        let (heap, mut world) = (builder.clone().verify(true).build().unwrap(), Mutex::default());
        let mut rng = Rng::with_seed(seed);
        for _ in 0..3 {
            round(&heap, &world, &mut rng);
            world.get_mut().unwrap().settle(&heap);
        }
        let met = world.into_inner().unwrap().met;
        assert!(met.iter().all(|&count| count > 0), "the run missed some kind of death: {met:?}");
    }
}

#[test]
fn references_match_under_stress() {
    for collector in collectors::freeing() {
        let stressed = builder(collector, 128 * MIB).stress(3);
        let mut builders = vec![stressed.clone(), stressed.clone().gc_threads(0)];
        if collectors::multi_maps(collector) {
            builders.push(stressed.multi_mapping(true));
        }
        for builder in builders {
            check(builder, |heap, world, rng| run(heap, world, rng, 60));
        }
    }
}

#[test]
fn references_match_when_used_at_every_breakpoint() {
    for collector in collectors::freeing() {
        check(builder(collector, 128 * MIB), |heap, world, rng| {
            for &breakpoint in Breakpoint::ALL {
                let _hold = hold_at(heap, breakpoint);
                run(heap, world, rng, 15);
            }
        });
    }
}

#[test]
fn references_match_with_overlapping_scopes() {
    for collector in collectors::matching(collectors::relocates_concurrently) {
        check(builder(collector, 128 * MIB).stress(3), |heap, world, rng| {
            overlapped(heap, || {
                for point in
                    [Breakpoint::MarkStarted, Breakpoint::MarkEnding, Breakpoint::MarkEnded]
                {
                    run(heap, world, rng, 30);
                    let _hold = hold_at(heap, point);
                    run(heap, world, rng, 15);
                }
            });
        });
    }
}
