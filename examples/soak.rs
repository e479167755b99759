//! Runs the test suite's models on one tight, verified heap, from eight threads, for a given time.
//! It fails if the heap differs from a model, or if memory grows after the warm-up.
//!
//!     CHROMAGC=collector=g1 cargo run --example soak -- SECONDS [SEED]

#![forbid(unsafe_code)]

#[path = "../tests/heap/models.rs"]
mod models;

use std::alloc::System;
use std::error::Error;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, thread};

use chromagc::Heap;
use fastrand::Rng;
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

use models::graph::{Anchor, Graph};
use models::mutator::Mutator;
use models::support::{self, KIB, List, MIB, collectors, cycles};
use models::world::World;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// `CHROMAGC` applies on top of these.
const DEFAULTS: &str = "max-heap=48m, verify";
/// A heap that cannot compact needs free pages for large objects beside all that small ones hold.
const DEFAULTS_IF_UNMOVING: &str = "max-heap=96m, verify";
const THREADS: usize = 8;
/// Between these rounds only allocation starts cycles.
const ROUNDS_PER_EPOCH: usize = 6;
/// Data that stays for the whole run.
const BALLAST: usize = 4 * MIB;
/// In a shorter run the heap and the allocator's arenas may not reach their size in the warm-up.
const LONG_ENOUGH: Duration = Duration::from_secs(120);
/// Every run has this many, so that each quarter of it has whole epochs to compare.
const FEWEST_EPOCHS: usize = 8;
/// What the collector's tables may gain after the warm-up, when an epoch sets a new peak.
const HELD_SLACK: usize = 512 * KIB;

/// A graph, and the roots that keep some of it alive.
type Rooted = (Graph, Vec<Anchor>);

/// Has every thread work on one new graph, and now and then on `world`.
fn round(heap: &Heap, world: &Mutex<World>, turns: usize, rng: &mut Rng) -> Rooted {
    let (graph, exchange) = (Graph::new(), Mutex::default());
    let mut mutators = [(); THREADS].map(|()| Mutator::new(heap, &graph, &exchange, rng.fork()));
    thread::scope(|threads| {
        for mutator in &mut mutators {
            threads.spawn(move || {
                for _ in 0..turns {
                    mutator.run(heap, 30);
                    heap.scope(|s| world.lock().unwrap().step(s, &mut mutator.rng));
                }
            });
        }
    });
    let anchors = mutators.into_iter().flat_map(|mutator| mutator.anchors).collect();
    (graph, anchors)
}

/// Runs some rounds, each beside the graph of the one before, and then accounts for every object.
/// Returns the resident bytes after each round.
fn epoch(heap: &Heap, turns: usize, rng: &mut Rng) -> Vec<usize> {
    let mut world = Mutex::<World>::default();
    world.get_mut().unwrap().avoids_soft = true;
    let (mut graphs, mut resident) = (Vec::<Rooted>::new(), Vec::new());
    for _ in 0..ROUNDS_PER_EPOCH {
        let new = round(heap, &world, turns, rng);
        resident.push(memory_stats::memory_stats().expect("RSS is readable").physical_mem);
        if let Some((graph, anchors)) = graphs.last_mut() {
            graph.check_reachable(heap, anchors);
            anchors.clear();
        }
        new.0.check_reachable(heap, &new.1);
        graphs.push(new);
    }
    graphs.iter().for_each(|(graph, anchors)| graph.check_all(heap, anchors));
    world.get_mut().unwrap().settle(heap);
    resident
}

fn median(samples: &[usize]) -> usize {
    let mut sorted = samples.to_vec();
    sorted.sort_unstable();
    sorted[sorted.len() / 2]
}

/// The bytes in use after a full collection, in the heap and from the global allocator. Unlike the
/// resident set, this does not depend on what either keeps for reuse, so a short run can judge it.
fn held_bytes(heap: &Heap) -> usize {
    heap.collect();
    let allocator = ALLOCATOR.stats();
    heap.stats().used_bytes + allocator.bytes_allocated - allocator.bytes_deallocated
}

/// Compares the last quarter of the run with the second. The first is the warm-up.
fn check_flat(what: &str, samples: &[usize], slack: fn(usize) -> usize) -> Result<(), String> {
    let quarter = samples.len() / 4;
    let early = median(&samples[quarter..2 * quarter]);
    let late = median(&samples[samples.len() - quarter..]);
    let figures = format!("{} KiB early, {} KiB late", early / KIB, late / KIB);
    if late > early + slack(early) {
        return Err(format!("{what} grew: {figures}"));
    }
    println!("{what} is flat: {figures}");
    Ok(())
}

fn soak() -> Result<(), Box<dyn Error>> {
    let numbers: Result<Vec<u64>, _> = env::args().skip(1).map(|it| it.trim().parse()).collect();
    let (seconds, seed) = match numbers.as_deref() {
        Ok(&[seconds]) => (seconds, fastrand::u64(..)),
        Ok(&[seconds, seed]) => (seconds, seed),
        _ => return Err("usage: soak SECONDS [SEED]".into()),
    };
    let build = |defaults| Heap::builder().options(defaults)?.options_from_env()?.build();
    let mut heap = build(DEFAULTS)?;
    if !collectors::moves(heap.collector()) {
        drop(heap);
        heap = build(DEFAULTS_IF_UNMOVING)?;
    }
    if !collectors::frees(heap.collector()) {
        return Err(format!("{} frees nothing, so it cannot be soaked", heap.collector()).into());
    }
    println!(
        "collector {}, seed {seed}\nseconds  RSS in MiB  held in KiB  cycles",
        heap.collector()
    );

    let (start, duration) = (Instant::now(), Duration::from_secs(seconds));
    let (ballast, mut rng) = (List::new(&heap, BALLAST / List::NODE_BYTES), Rng::with_seed(seed));
    let (mut resident, mut held, mut next_line) = (Vec::new(), Vec::new(), Duration::ZERO);
    // A short run has short rounds, so that it too has many epochs to compare.
    let turns = if duration >= LONG_ENOUGH { 20 } else { 2 };
    while start.elapsed() < duration || held.len() < FEWEST_EPOCHS {
        let samples = epoch(&heap, turns, &mut rng);
        ballast.check(&heap);
        // The soak's own records grow with the run.
        let records = (resident.capacity() + held.capacity()) * size_of::<usize>();
        let (now, bytes) = (start.elapsed(), held_bytes(&heap) - records);
        if now >= next_line {
            let (seconds, rss) = (now.as_secs(), median(&samples) / MIB);
            println!("{seconds:7}  {rss:10}  {:11}  {:6}", bytes / KIB, cycles(&heap));
            next_line = now + duration / 30;
        }
        resident.extend(samples);
        held.push(bytes);
    }
    check_flat("the memory held", &held, |_| HELD_SLACK)?;
    if duration >= LONG_ENOUGH {
        check_flat("the resident set", &resident, |early| early / 10 + 4 * MIB)?;
    }
    Ok(())
}

fn main() -> ExitCode {
    soak()
        .inspect_err(|error| eprintln!("soak: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
