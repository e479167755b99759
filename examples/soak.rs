//! Runs the test suite's models on one tight, verified heap, from eight threads, for a given time.
//! It fails if the heap differs from a model, or if the resident set grows after the warm-up.
//!
//!     CHROMAGC=collector=g1 cargo run --example soak -- SECONDS [SEED]

#![forbid(unsafe_code)]

#[path = "../tests/heap/models.rs"]
mod models;

use std::error::Error;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, thread};

use chromagc::Heap;
use fastrand::Rng;

use models::graph::{Anchor, Graph};
use models::mutator::Mutator;
use models::support::{self, List, MIB, collectors, cycles};
use models::world::World;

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

/// A graph, and the roots that keep some of it alive.
type Rooted = (Graph, Vec<Anchor>);

/// Has every thread work on one new graph, and now and then on `world`.
fn round(heap: &Heap, world: &Mutex<World>, rng: &mut Rng) -> Rooted {
    let (graph, exchange) = (Graph::new(), Mutex::default());
    let mut mutators = [(); THREADS].map(|()| Mutator::new(heap, &graph, &exchange, rng.fork()));
    thread::scope(|threads| {
        for mutator in &mut mutators {
            threads.spawn(move || {
                for _ in 0..20 {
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
fn epoch(heap: &Heap, rng: &mut Rng) -> Vec<usize> {
    let mut world = Mutex::<World>::default();
    world.get_mut().unwrap().avoids_soft = true;
    let (mut graphs, mut resident) = (Vec::<Rooted>::new(), Vec::new());
    for _ in 0..ROUNDS_PER_EPOCH {
        let new = round(heap, &world, rng);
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

/// Compares the last quarter of the run with the second. The first is the warm-up.
fn check_flat(resident: &[usize]) -> Result<(), String> {
    let quarter = resident.len() / 4;
    let early = median(&resident[quarter..2 * quarter]);
    let late = median(&resident[resident.len() - quarter..]);
    let figures = format!("{} MiB early, {} MiB late", early / MIB, late / MIB);
    if late > early + early / 10 + 4 * MIB {
        return Err(format!("the resident set grew: {figures}"));
    }
    println!("no fault, and the resident set is flat: {figures}");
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
    println!("collector {}, seed {seed}\nseconds  RSS in MiB  cycles", heap.collector());

    let (start, duration) = (Instant::now(), Duration::from_secs(seconds));
    let (ballast, mut rng) = (List::new(&heap, BALLAST / List::NODE_BYTES), Rng::with_seed(seed));
    let (mut resident, mut next_line) = (Vec::new(), Duration::ZERO);
    let judges_growth = duration >= LONG_ENOUGH;
    // With fewer epochs, the quarters would compare different parts of one.
    while start.elapsed() < duration || judges_growth && resident.len() < 4 * ROUNDS_PER_EPOCH {
        let samples = epoch(&heap, &mut rng);
        ballast.check(&heap);
        let now = start.elapsed();
        if now >= next_line {
            println!("{:7}  {:10}  {:6}", now.as_secs(), median(&samples) / MIB, cycles(&heap));
            next_line = now + duration / 30;
        }
        resident.extend(samples);
    }
    if !judges_growth {
        println!("no fault; judging the resident set takes {LONG_ENOUGH:?}");
        return Ok(());
    }
    Ok(check_flat(&resident)?)
}

fn main() -> ExitCode {
    soak()
        .inspect_err(|error| eprintln!("soak: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
