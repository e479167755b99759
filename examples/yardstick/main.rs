//! Deterministic workloads for comparing garbage collectors.
//!
//! ```text
//! cargo run --release --example yardstick -- WORKLOAD [--size N] [--default-heap]
//! ```
//!
//! A run prints one JSON object, with a checksum and the figures of its measured phase. At a
//! standard size the heap is limited to about three times the live set, as a JVM's would be, unless
//! `--default-heap` is passed. The options in `CHROMAGC` apply on top of that.

#![forbid(unsafe_code)]

mod arithmetic;
mod cells;
mod cycles;
mod documents;
mod evaluator;
mod lru;
mod measure;
mod server;
mod splay;
mod tables;
mod threads;
mod trees;
mod walk;

use std::error::Error;
use std::process::ExitCode;
use std::time::Instant;

use chromagc::{Collector, Heap, HeapBuilder, Local};
use serde_json::Value;

use measure::Measurement;

/// As the peers have, so that strings and vectors cost all of them the same.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const USAGE: &str = "usage: yardstick WORKLOAD [--size N] [--default-heap]";

/// The exit status that tells a runner to skip the workload.
const UNSUPPORTED: u8 = 3;

/// The steps of a workload that share one scope.
const BATCH: u64 = 16;

/// A workload's code, for the kind of heap that it runs on.
enum Run {
    Shared(fn(&Heap, u64) -> Measurement),
    Local(fn(&Heap<Local>, u64) -> Measurement),
}

struct Workload {
    name: &'static str,
    run: Run,
    max_size: u64,
    /// The standard sizes, the default first, each with its heap limit in MiB.
    cases: &'static [(u64, usize)],
}

/// Random indices are drawn from 32 bits, and `lru` has twice as many keys as entries.
const MAX_ITEMS: u64 = 1 << 31;

const WORKLOADS: &[Workload] = &[
    Workload { name: "trees", run: Run::Shared(trees::run), max_size: 36, cases: &[(20, 384)] },
    Workload {
        name: "splay",
        run: Run::Shared(splay::run),
        max_size: MAX_ITEMS,
        cases: &[(200_000, 256)],
    },
    Workload {
        name: "cycles",
        run: Run::Shared(cycles::run),
        max_size: MAX_ITEMS,
        cases: &[(16_384, 256)],
    },
    Workload {
        name: "lru",
        run: Run::Shared(lru::run),
        max_size: MAX_ITEMS,
        cases: &[(1 << 20, 384), (1 << 23, 3072)],
    },
    Workload {
        name: "walk",
        run: Run::Shared(walk::run),
        max_size: walk::VISITS,
        cases: &[(4095, 256), (4_194_303, 480)],
    },
    Workload {
        name: "threads",
        run: Run::Shared(threads::run),
        max_size: MAX_ITEMS,
        cases: &[(65_536, 256)],
    },
    Workload {
        name: "server",
        run: Run::Shared(server::run),
        max_size: MAX_ITEMS,
        cases: &[(1 << 19, 256)],
    },
    Workload {
        name: "cells",
        run: Run::Local(cells::run),
        max_size: MAX_ITEMS,
        cases: &[(16_384, 256)],
    },
    Workload {
        name: "cells-shared",
        run: Run::Shared(cells::run),
        max_size: MAX_ITEMS,
        cases: &[(16_384, 256)],
    },
    Workload {
        name: "documents",
        run: Run::Local(documents::run),
        max_size: MAX_ITEMS,
        cases: &[(1024, 256)],
    },
    Workload {
        name: "documents-shared",
        run: Run::Shared(documents::run),
        max_size: MAX_ITEMS,
        cases: &[(1024, 256)],
    },
    Workload {
        name: "tables",
        run: Run::Local(tables::run),
        max_size: 1 << 19,
        cases: &[(8, 256)],
    },
    Workload {
        name: "tables-shared",
        run: Run::Shared(tables::run),
        max_size: 1 << 19,
        cases: &[(8, 256)],
    },
    Workload {
        name: "evaluator",
        run: Run::Local(evaluator::run),
        max_size: MAX_ITEMS,
        cases: &[(150, 256)],
    },
];

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("yardstick: {error}\n{USAGE}");
        ExitCode::from(2)
    })
}

fn run() -> Result<ExitCode, Box<dyn Error>> {
    let mut arguments = pico_args::Arguments::from_env();
    let default_heap = arguments.contains("--default-heap");
    let size = arguments.opt_value_from_str("--size")?;
    let name: String = arguments.opt_free_from_str()?.ok_or("no workload was named")?;
    if let Some(extra) = arguments.finish().first() {
        return Err(format!("unexpected argument {extra:?}").into());
    }

    let Some(workload) = WORKLOADS.iter().find(|workload| workload.name == name) else {
        let names: Vec<_> = WORKLOADS.iter().map(|workload| workload.name).collect();
        eprintln!("yardstick: unknown workload {name:?}: expected one of {}", names.join(", "));
        return Ok(ExitCode::from(UNSUPPORTED));
    };
    let size = size.unwrap_or(workload.cases[0].0);
    if !(2..=workload.max_size).contains(&size) {
        return Err(format!("the size of {name} must be from 2 to {}", workload.max_size).into());
    }

    let case = workload.cases.iter().find(|&&(standard, _)| standard == size && !default_heap);
    let builder = builder(case.map(|&(_, mib)| mib << 20))?;
    let (mut report, collector) = match workload.run {
        Run::Shared(run) => run_on(&builder.build()?, run, size),
        Run::Local(run) => run_on(&builder.build_local()?, run, size),
    };
    report["workload"] = name.into();
    report["size"] = size.into();
    report["impl"] = format!("chromagc-{collector}").into();
    println!("{report}");
    Ok(ExitCode::SUCCESS)
}

fn run_on<M>(
    heap: &Heap<M>,
    run: fn(&Heap<M>, u64) -> Measurement,
    size: u64,
) -> (Value, Collector) {
    let launched = Instant::now();
    (run(heap, size).into_json(launched), heap.collector())
}

fn builder(max_heap: Option<usize>) -> Result<HeapBuilder, Box<dyn Error>> {
    let mut builder = Heap::builder();
    if let Some(bytes) = max_heap {
        builder = builder.max_heap(bytes);
    }
    Ok(builder.options_from_env()?)
}
