//! Turns bytes into heap operations, and checks the heap against the test suite's two models.
//!
//! Four bytes choose the heap. Then each three are an operation and its argument. The heap has no
//! threads, so an input replays the same operations between the same scopes.

#![no_main]

#[path = "../../tests/heap/models.rs"]
mod models;

use std::sync::Mutex;
use std::time::Duration;

use chromagc::{Breakpoint, Collector, Heap, Hold};
use fastrand::Rng;

use models::graph::Graph;
use models::mutator::Mutator;
use models::support::{self, KIB, MIB, collectors, litter};
use models::world::World;

const MAX_OPERATIONS: usize = 200;
/// The most vertices that a mutator makes at its start, or in one scope.
const VERTICES_PER_OPERATION: usize = 64;

/// Each set bit of the input's last two header bytes adds the options of one line that the collector takes.
const TUNING: [&str; 16] = [
    "multi-mapping parallel-old=off compact-at-full-collection=off min-young-percent=20",
    "min-heap=0",
    "min-heap=2m",
    "young-size=512k",
    "young-size=2m",
    "new-ratio=1 adaptive-sizes=off",
    "survivor-ratio=1 max-tenuring-threshold=16",
    "max-tenuring-threshold=0",
    "max-tenuring-threshold=2",
    "target-survivor-ratio=0 handle-promotion-failure=off",
    "pretenure-size=600",
    "pause-goal=1ns",
    "initiating-occupancy=0",
    "initiating-occupancy=100 initiating-occupancy-only",
    "full-collections-before-compaction=2",
    "region-size=256k",
];

fn build([collector, stress, low, high]: [u8; 4]) -> Heap {
    let collector = Collector::ALL[usize::from(collector) % Collector::ALL.len()];
    let mut builder = support::builder(collector, 1024 * MIB).verify(true).gc_threads(0);
    builder = builder.stress(if stress < 128 { 0 } else { u32::from(stress % 16) + 1 });
    let chosen = |bit: usize| u16::from_le_bytes([low, high]) >> bit & 1 == 1;
    let lines = TUNING.iter().enumerate().filter(|&(bit, _)| chosen(bit));
    for option in lines.flat_map(|(_, line)| line.split(' ')) {
        let tuned = builder.clone().options(option).unwrap();
        if tuned.clone().build().is_ok() {
            builder = tuned;
        }
    }
    builder.build().unwrap()
}

fn run(heap: Heap, operations: &[[u8; 3]]) {
    let graph = Graph::with_room_for((operations.len() + 1) * VERTICES_PER_OPERATION);
    let (exchange, mut world) = (Mutex::default(), World::default());
    let mut mutator = Mutator::new(&heap, &graph, &exchange, Rng::with_seed(0));
    let mut hold = None::<Hold>;
    for &[operation, low, high] in operations {
        let argument = u16::from_le_bytes([low, high]);
        mutator.rng.seed(argument.into());
        match operation % 32 {
            // Slots of every kind, locks, roots and inner scopes.
            0..10 => mutator.run(&heap, 1),
            // Weak and soft pointers, ephemerons, finalizers and phantoms.
            10..20 => heap.scope(|s| world.step(s, &mut mutator.rng)),
            20..24 => (0..=low % 8).for_each(|_| _ = heap.step(Duration::ZERO)),
            24 => heap.scope(|s| litter(s, usize::from(low) * 4 * KIB)).unwrap(),
            25 | 26 => {
                drop(hold.take());
                hold = heap.hold_at(Breakpoint::ALL[usize::from(low) % Breakpoint::ALL.len()]);
            }
            27 => hold = None,
            // Starts a full collection, and leaves it to later operations.
            28 => _ = heap.collect_timeout(Duration::ZERO),
            29 => _ = graph.check_reachable(&heap, &mutator.anchors),
            30 => heap.scope(|_| {}),
            _ => {
                hold = None;
                heap.collect();
            }
        }
    }
    drop(hold);
    let mut anchors = mutator.anchors;
    anchors.extend(exchange.into_inner().unwrap());
    graph.check_all(&heap, &anchors);
    if collectors::frees(heap.collector()) {
        world.settle(&heap);
    }
    drop(heap);
    assert!(graph.drop_counts().all(|drops| drops == 1), "a vertex was not dropped exactly once");
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some((&header, rest)) = bytes.split_first_chunk() {
        let (operations, _) = rest.as_chunks();
        run(build(header), &operations[..operations.len().min(MAX_OPERATIONS)]);
    }
});
