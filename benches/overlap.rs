//! What a fast thread waits while other threads sleep in scopes that overlap.
//!
//! ```text
//! cargo bench --bench overlap                   # every row
//! cargo bench --bench overlap -- 16x10ms cache  # the rows whose names contain either
//! ```
//!
//! The fast thread makes 500 MB of garbage a second, in scopes of 12 µs. In a `cache` row it also
//! replaces random entries of a 100 MB cache. The heap has `max-heap=1g`, and then the options in
//! `CHROMAGC`. Each row runs for 3 s with a heap, and for 3 s without one to find the noise.
//!
//! | Column | Meaning |
//! |---|---|
//! | waiting | The share of the fast thread's time that goes to leaving and entering scopes |
//! | worst wait | The longest time from the end of one scope's closure to the start of the next |
//! | allocated | The rate that the fast thread reached. It does not make up for lost time. |
//! | committed | The peak of `committed_bytes`, sampled every 10 ms |
//! | noise | The longest gap that a thread sees which only reads the clock, beside the same sleepers |

#![forbid(unsafe_code)]

use std::error::Error;
use std::hint::black_box;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{env, thread};

use chromagc::{Gc, Heap, Link, Root, Scope, Trace};
use fastrand::Rng;

const ROW_TIME: Duration = Duration::from_secs(3);
const SAMPLE_EVERY: Duration = Duration::from_millis(10);

/// With its header.
const RECORD_BYTES: usize = 64;
const RECORDS_PER_SCOPE: usize = 96;
const SCOPE_BYTES: usize = RECORDS_PER_SCOPE * RECORD_BYTES;
/// 500 MB a second is a byte every 2 ns.
const SCOPE_TIME: Duration = Duration::from_nanos(2 * SCOPE_BYTES as u64);

/// Each entry is a record and its slot.
const CACHE_ENTRIES: usize = 100_000_000 / (RECORD_BYTES + 8);
/// How many of a scope's records go into the cache, if there is one.
const REPLACED_PER_SCOPE: usize = 4;

/// Threads that each sleep in one scope after another.
#[derive(Clone, Copy)]
struct Sleepers {
    count: u32,
    scope: Duration,
}

const SLEEPERS: [Sleepers; 4] = [
    Sleepers { count: 0, scope: Duration::ZERO },
    Sleepers { count: 16, scope: Duration::from_millis(1) },
    Sleepers { count: 16, scope: Duration::from_millis(10) },
    Sleepers { count: 4, scope: Duration::from_millis(100) },
];

#[derive(Clone, Copy)]
struct Row {
    sleepers: Sleepers,
    has_cache: bool,
}

impl Row {
    fn name(&self) -> String {
        let live = if self.has_cache { "cache" } else { "empty" };
        match self.sleepers {
            Sleepers { count: 0, .. } => format!("alone-{live}"),
            Sleepers { count, scope } => format!("{count}x{}ms-{live}", scope.as_millis()),
        }
    }
}

fn main() -> ExitCode {
    // Cargo passes `--bench` to every benchmark.
    let filters: Vec<_> = env::args().skip(1).filter(|argument| argument != "--bench").collect();
    run(&filters)
        .inspect_err(|error| eprintln!("overlap: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(filters: &[String]) -> Result<(), Box<dyn Error>> {
    let both = |sleepers| [false, true].map(|has_cache| Row { sleepers, has_cache });
    let rows: Vec<_> = SLEEPERS.into_iter().flat_map(both).collect();
    let names: Vec<_> = rows.iter().map(Row::name).collect();
    if let Some(filter) = filters.iter().find(|it| !names.iter().any(|name| name.contains(*it))) {
        return Err(format!("no row contains {filter:?}: they are {}", names.join(", ")).into());
    }
    let wanted = |name: &str| filters.is_empty() || filters.iter().any(|it| name.contains(it));

    println!(
        "{:<16}{:>12}{:>17}{:>18}{:>16}{:>12}",
        "row", "waiting, %", "worst wait, us", "allocated, MB/s", "committed, MB", "noise, us"
    );
    for (row, name) in rows.into_iter().zip(names).filter(|(_, name)| wanted(name)) {
        let (waits, committed) = measure(row)?;
        let noise = beside(row.sleepers, None, longest_gap).0;
        let seconds = waits.elapsed.as_secs_f64();
        let share = 100.0 * waits.total.as_secs_f64() / seconds;
        let rate = (waits.scopes * SCOPE_BYTES) as f64 / 1e6 / seconds;
        let [worst, noise] = [waits.worst, noise].map(|it| it.as_micros());
        let committed = committed / 1_000_000;
        println!("{name:<16}{share:>12.2}{worst:>17}{rate:>18.0}{committed:>16}{noise:>12}");
    }
    Ok(())
}

/// Returns the fast thread's waits, and the peak of committed bytes.
fn measure(row: Row) -> Result<(Waits, usize), Box<dyn Error>> {
    let heap = Heap::builder().max_heap(1 << 30).options_from_env()?.build()?;
    let state = new_state(&heap, if row.has_cache { CACHE_ENTRIES } else { 0 });
    Ok(beside(row.sleepers, Some(&heap), || make_garbage(&heap, &state)))
}

/// Runs `work` on a thread of its own while the sleepers sleep, in scopes if there is a heap.
/// Returns its result, and the peak of committed bytes.
fn beside<T: Send>(
    sleepers: Sleepers,
    heap: Option<&Heap>,
    work: impl FnOnce() -> T + Send,
) -> (T, usize) {
    let start = Instant::now();
    thread::scope(|threads| {
        let worker = threads.spawn(move || {
            // By then every sleeper is in a scope.
            thread::sleep(sleepers.scope);
            work()
        });
        let mut committed = 0;
        thread::scope(|threads| {
            for index in 0..sleepers.count {
                let (worker, first_end) =
                    (&worker, start + sleepers.scope * index / sleepers.count);
                threads.spawn(move || {
                    sleep_in_scopes(heap, first_end, sleepers.scope, || worker.is_finished());
                });
            }
            while !worker.is_finished() {
                thread::sleep(SAMPLE_EVERY);
                committed = committed.max(heap.map_or(0, |heap| heap.stats().committed_bytes));
            }
        });
        (worker.join().expect("the fast thread panicked"), committed)
    })
}

/// Every scope ends a whole number of periods after `end`. Sleepers that were all held up at once
/// would otherwise go on in step, and leave moments with no scope open.
fn sleep_in_scopes(
    heap: Option<&Heap>,
    mut end: Instant,
    period: Duration,
    done: impl Fn() -> bool,
) {
    let mut sleep = || {
        let now = Instant::now();
        while end <= now {
            end += period;
        }
        thread::sleep(end - now);
    };
    while !done() {
        match heap {
            Some(heap) => heap.scope(|s| {
                let held = s.alloc(0_u64);
                sleep();
                black_box(*held);
            }),
            None => sleep(),
        }
    }
}

fn longest_gap() -> Duration {
    let start = Instant::now();
    let (mut previous, mut longest) = (start, Duration::ZERO);
    while previous - start < ROW_TIME {
        let now = Instant::now();
        longest = longest.max(now - previous);
        previous = now;
    }
    longest
}

#[derive(Trace)]
struct Record<'gc> {
    next: Link<'gc, Self>,
    data: [u64; 6],
}

fn record<'gc>(s: Scope<'gc>, next: Link<'gc, Record<'gc>>) -> Gc<'gc, Record<'gc>> {
    s.alloc(Record { next, data: [0; 6] })
}

#[derive(Trace)]
struct State<'gc> {
    cache: Gc<'gc, [Link<'gc, Record<'gc>>]>,
    /// The last scope's garbage. A scope from which nothing escapes takes its memory back.
    latest: Link<'gc, Record<'gc>>,
}

impl<'gc> State<'gc> {
    /// Allocates `SCOPE_BYTES`.
    fn step(&self, s: Scope<'gc>, rng: &mut Rng) {
        let replaced = if self.cache.is_empty() { 0 } else { REPLACED_PER_SCOPE };
        for _ in 0..replaced {
            self.cache[rng.usize(..self.cache.len())].set(s, record(s, Link::empty()));
        }
        let prepend = |next, _| Link::new(record(s, next));
        self.latest.set(s, (replaced..RECORDS_PER_SCOPE).fold(Link::empty(), prepend).get());
    }
}

fn new_state(heap: &Heap, entries: usize) -> Root<State<'static>> {
    let state: Root<State<'static>> = heap.scope(|s| {
        let cache = s.alloc_slice((0..entries).map(|_| Link::empty()));
        s.root(&s.alloc(State { cache, latest: Link::empty() }))
    });
    for start in (0..entries).step_by(RECORDS_PER_SCOPE) {
        heap.scope(|s| {
            for slot in state.get(s).cache[start..].iter().take(RECORDS_PER_SCOPE) {
                slot.set(s, record(s, Link::empty()));
            }
        });
    }
    // No cycle that the filling started runs on into the measurement.
    heap.collect();
    state
}

#[derive(Default)]
struct Waits {
    total: Duration,
    worst: Duration,
    scopes: usize,
    elapsed: Duration,
}

/// The fast thread. It keeps its pace by spinning inside each scope, where a program would compute.
fn make_garbage(heap: &Heap, state: &Root<State<'static>>) -> Waits {
    let (mut waits, mut rng) = (Waits::default(), Rng::with_seed(1));
    // A thread's first scope registers it with the heap.
    heap.scope(|_| ());
    let start = Instant::now();
    let (mut due, mut left) = (start, start);
    while waits.elapsed < ROW_TIME {
        heap.scope(|s| {
            let wait = left.elapsed();
            waits.total += wait;
            waits.worst = waits.worst.max(wait);
            waits.scopes += 1;
            state.get(s).step(s, &mut rng);

            left = Instant::now();
            due = left.max(due + SCOPE_TIME);
            waits.elapsed = due - start;
            while left < due {
                left = Instant::now();
            }
        });
    }
    waits
}
