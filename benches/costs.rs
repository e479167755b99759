//! The fixed costs of using a heap.
//!
//! ```text
//! cargo bench --bench costs                     # scopes and roots, on every collector
//! cargo bench --bench costs -- flips            # the longest flip, as the heap grows
//! cargo bench --bench costs -- flips live-1gb   # only the named cases
//! ```
//!
//! `flips` measures the default collector, with the options in `CHROMAGC`. Its largest case needs
//! about 12 GB of memory.

#![forbid(unsafe_code)]

use std::any::Any;
use std::error::Error;
use std::hint::black_box;
use std::process::ExitCode;
use std::time::Instant;
use std::{env, thread};

use chromagc::{Collector, Gc, Heap, Link, Scope, Trace};

/// Fills a heap, and returns the roots that keep it full.
type Fill = fn(&Heap) -> Box<dyn Any>;

const FLIP_CASES: &[(&str, Fill)] = &[
    ("live-0.1gb", |heap| live_set(heap, 100_000_000)),
    ("live-1gb", |heap| live_set(heap, 1_000_000_000)),
    ("live-10gb", |heap| live_set(heap, 10_000_000_000)),
    ("roots-1k", |heap| roots(heap, 1000)),
    ("roots-10m", |heap| roots(heap, 10_000_000)),
    ("array-10m", |heap| array(heap, 10_000_000)),
];

/// The full collections during which flips are watched.
const COLLECTIONS: usize = 5;

fn main() -> ExitCode {
    // Cargo passes `--bench` to every benchmark.
    let arguments: Vec<_> = env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let outcome = match arguments.split_first() {
        None => scopes_and_roots(),
        Some((command, cases)) if command == "flips" => flips(cases),
        Some((command, _)) => Err(format!("unknown command {command:?}: expected flips").into()),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("costs: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// The median time of one call, over several rounds.
fn nanoseconds(mut operation: impl FnMut()) -> f64 {
    const CALLS: u32 = 2_000_000;
    let mut rounds = [(); 11].map(|()| {
        let start = Instant::now();
        (0..CALLS).for_each(|_| operation());
        start.elapsed()
    });
    rounds.sort_unstable();
    rounds[rounds.len() / 2].as_nanos() as f64 / f64::from(CALLS)
}

fn scopes_and_roots() -> Result<(), Box<dyn Error>> {
    println!("{:<14}{:>24}{:>24}", "collector", "enter + leave scope, ns", "make + drop root, ns");
    for &collector in Collector::ALL {
        let heap = Heap::builder().collector(collector).build()?;
        let scope = nanoseconds(|| black_box(&heap).scope(|s| _ = black_box(s)));
        let root = heap.scope(|s| {
            let object = s.alloc(0_u64);
            nanoseconds(|| drop(black_box(s.root(black_box(&object)))))
        });
        println!("{:<14}{scope:>24.1}{root:>24.1}", collector.name());
    }
    Ok(())
}

fn flips(names: &[String]) -> Result<(), Box<dyn Error>> {
    let known: Vec<_> = FLIP_CASES.iter().map(|&(name, _)| name).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        return Err(format!("unknown case {name:?}: expected one of {}", known.join(", ")).into());
    }
    let wanted = |case: &str| names.is_empty() || names.iter().any(|name| name == case);

    println!(
        "{:<14}{:>12}{:>20}{:>20}",
        "case", "live, MB", "longest flip, us", "longest pause, us"
    );
    for (name, fill) in FLIP_CASES.iter().filter(|(name, _)| wanted(name)) {
        let heap = Heap::builder().max_heap(16 << 30).options_from_env()?.build()?;
        let _live = fill(&heap);
        heap.collect();
        let live = heap.stats().used_bytes / 1_000_000;
        heap.reset_maxima();
        collect_while_allocating(&heap);
        let stats = heap.stats();
        let [flip, pause] = [stats.max_flip, stats.max_pause].map(|it| it.as_secs_f64() * 1e6);
        println!("{name:<14}{live:>12}{flip:>20.1}{pause:>20.1}");
    }
    Ok(())
}

fn collect_while_allocating(heap: &Heap) {
    thread::scope(|threads| {
        let collecting = threads.spawn(|| (0..COLLECTIONS).for_each(|_| heap.collect()));
        while !collecting.is_finished() {
            heap.scope(|s| drop(s.root(&s.alloc(0_u64))));
        }
    });
}

/// 64 bytes, with its header.
#[derive(Trace)]
struct Record<'gc> {
    next: Link<'gc, Self>,
    data: [u64; 6],
}

/// A hundred lists, so that the number of roots is the same at every size.
fn live_set(heap: &Heap, bytes: usize) -> Box<dyn Any> {
    fn prepend<'gc>(s: Scope<'gc>, next: Link<'gc, Record<'gc>>) -> Gc<'gc, Record<'gc>> {
        s.alloc(Record { next, data: [0; 6] })
    }

    const RECORDS_PER_SCOPE: usize = 125;
    let list = |_| {
        let mut head = heap.scope(|s| s.root(&prepend(s, Link::empty())));
        for _ in 0..bytes / 100 / 64 / RECORDS_PER_SCOPE {
            head = heap.scope(|s| {
                let extend = |next, _| prepend(s, Link::new(next));
                s.root(&(0..RECORDS_PER_SCOPE).fold(head.get(s), extend))
            });
        }
        head
    };
    Box::new((0..100).map(list).collect::<Vec<_>>())
}

fn roots(heap: &Heap, count: usize) -> Box<dyn Any> {
    Box::new((0..count).map(|index| heap.scope(|s| s.root(&s.alloc(index)))).collect::<Vec<_>>())
}

fn array(heap: &Heap, len: usize) -> Box<dyn Any> {
    Box::new(heap.scope(|s| s.root(&s.alloc_slice((0..len).map(|index| s.alloc(index))))))
}
