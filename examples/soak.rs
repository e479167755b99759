//! Runs the test suite's models on one tight, verified heap, from eight threads, for a given time.
//! In every other stretch of a few seconds, four more threads sleep in scopes that overlap.
//! It fails if the heap differs from a model, or if memory grows after the warm-up.
//!
//!     CHROMAGC=collector=g1 cargo run --example soak -- SECONDS [SEED]

#![forbid(unsafe_code)]

#[path = "../tests/heap/models.rs"]
mod models;

use std::alloc::System;
use std::error::Error;
use std::ops::RangeInclusive;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, panic, thread};

use chromagc::Heap;
use fastrand::Rng;
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

use models::graph::{Anchor, Graph, Loose};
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
/// Scopes overlap for this long, then do not for as long, and so on.
const STRETCH: Duration = Duration::from_millis(2500);
/// The threads whose scopes overlap.
const SLEEPERS: usize = 4;
const SLEEP_MILLIS: RangeInclusive<u64> = 1..=50;
const SCOPES_PER_TURN: usize = 30;
/// Overlap needs room for eight times what is allocated during the longest scope. So beside the
/// sleepers the other threads work in bursts of about 1.4 MB, and need about half of the heap.
const SCOPES_PER_BURST: usize = 5;
const BURST_EVERY: Duration = Duration::from_millis(25);

/// Divides the run into stretches. Scopes overlap in the first, so every warm-up has both kinds.
#[derive(Clone, Copy)]
struct Schedule {
    start: Instant,
}

impl Schedule {
    fn overlaps(self) -> bool {
        (self.start.elapsed().as_millis() / STRETCH.as_millis()).is_multiple_of(2)
    }

    /// Bursts begin at the same moment on every thread, so that the threads still race.
    fn await_burst(self) {
        if self.overlaps() {
            let past = self.start.elapsed().as_micros() % BURST_EVERY.as_micros();
            thread::sleep(BURST_EVERY - Duration::from_micros(past as u64));
        }
    }
}

/// What the threads of one round share.
struct Round {
    graph: Graph,
    /// The roots through which threads find the graph. Empty until the round begins.
    exchange: Mutex<Vec<Anchor>>,
}

impl Round {
    /// Has every thread work on the graph, and now and then on `world`. Returns their roots.
    fn run(
        &self,
        heap: &Heap,
        world: &Mutex<World>,
        turns: usize,
        schedule: Schedule,
        rng: &mut Rng,
    ) -> Vec<Anchor> {
        let mut mutators =
            [(); THREADS].map(|()| Mutator::new(heap, &self.graph, &self.exchange, rng.fork()));
        thread::scope(|threads| {
            for mutator in &mut mutators {
                threads.spawn(move || {
                    for _ in 0..turns {
                        for _ in 0..SCOPES_PER_TURN / SCOPES_PER_BURST {
                            schedule.await_burst();
                            mutator.run(heap, SCOPES_PER_BURST);
                        }
                        heap.scope(|s| world.lock().unwrap().step(s, &mut mutator.rng));
                    }
                });
            }
        });
        mutators.into_iter().flat_map(|mutator| mutator.anchors).collect()
    }
}

/// Sleeps in a scope that holds pointers into `graph`, and then checks them and stores them.
fn sleep_in_scope(heap: &Heap, graph: &Graph, anchor: Anchor, rng: &mut Rng) {
    heap.scope(|s| {
        let mut path = vec![anchor.get(s)];
        drop(anchor);
        for _ in 0..8 {
            let neighbors = graph.check(s, &path[path.len() - 1]);
            path.extend(rng.choice(neighbors).flatten());
        }
        let pick = |rng: &mut Rng| path[rng.usize(..path.len())].clone();
        // This scope has the only pointer to a new vertex, and perhaps to an old one.
        let new = graph.add(s, [Loose::to(pick(rng)), Loose::default(), Loose::default()], rng);
        let taken = graph.swap(s, &pick(rng), Loose::default(), rng);

        thread::sleep(Duration::from_millis(rng.u64(SLEEP_MILLIS)));

        for vertex in path.iter().chain([&new]) {
            graph.check(s, vertex);
        }
        let joint = graph.add(s, [taken, Loose::to(new), Loose::to(pick(rng))], rng);
        graph.check(s, &joint);
        graph.swap(s, &pick(rng), Loose::to(joint), rng);
    });
}

/// Runs `work` beside threads that, when scopes are to overlap, sleep in one scope after another
/// with pointers into the graph of the latest round.
fn beside_sleepers<T: Send>(
    heap: &Heap,
    rounds: &[Round],
    schedule: Schedule,
    mut rng: Rng,
    work: impl FnOnce() -> T + Send,
) -> T {
    let latest = |rng: &mut Rng| {
        rounds.iter().rev().find_map(|round| {
            Some((&round.graph, rng.choice(round.exchange.lock().unwrap().iter())?.clone()))
        })
    };
    thread::scope(|threads| {
        let worker = threads.spawn(work);
        thread::scope(|sleepers| {
            for _ in 0..SLEEPERS {
                let (worker, mut rng) = (&worker, rng.fork());
                sleepers.spawn(move || {
                    while !worker.is_finished() {
                        match schedule.overlaps().then(|| latest(&mut rng)).flatten() {
                            Some((graph, anchor)) => sleep_in_scope(heap, graph, anchor, &mut rng),
                            None => thread::sleep(Duration::from_millis(5)),
                        }
                    }
                });
            }
        });
        worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}

/// Runs some rounds, each beside the graph of the one before, and then accounts for every object.
/// Returns the resident bytes after each round.
fn epoch(heap: &Heap, turns: usize, schedule: Schedule, rng: &mut Rng) -> Vec<usize> {
    let mut world = Mutex::<World>::default();
    world.get_mut().unwrap().avoids_soft = true;
    let rounds =
        [(); ROUNDS_PER_EPOCH].map(|()| Round { graph: Graph::new(), exchange: Mutex::default() });
    let (mut anchors, mut resident) = (Vec::new(), Vec::new());
    beside_sleepers(heap, &rounds, schedule, rng.fork(), || {
        for (index, round) in rounds.iter().enumerate() {
            let new_anchors = round.run(heap, &world, turns, schedule, rng);
            resident.push(memory_stats::memory_stats().expect("RSS is readable").physical_mem);
            if let Some(previous) = rounds[..index].last() {
                previous.graph.check_reachable(heap, &anchors);
                previous.exchange.lock().unwrap().clear();
            }
            anchors = new_anchors;
            round.graph.check_reachable(heap, &anchors);
        }
    });

    // The sleepers have ended, so a full collection must leave exactly what `anchors` reach.
    let [earlier @ .., last] = &rounds;
    last.exchange.lock().unwrap().clear();
    earlier.iter().for_each(|round| round.graph.check_all(heap, &[]));
    last.graph.check_all(heap, &anchors);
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
        let samples = epoch(&heap, turns, Schedule { start }, &mut rng);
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
