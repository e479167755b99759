//! Filling a `GcMap` with ten million entries, beside std's `HashMap`.
//!
//! ```text
//! cargo bench --bench map               # numbers to numbers
//! cargo bench --bench map -- objects    # numbers to new objects, or to boxes
//! ```
//!
//! It measures the default collector, with the options in `CHROMAGC`. Both maps hash with
//! `RandomState`. The clock is read after every batch of insertions, and each batch is one scope.
//! The noise is the same measurement of a loop that only computes, for as long as the `GcMap` took.

#![forbid(unsafe_code)]

use std::collections::HashMap;
use std::env;
use std::error::Error;
use std::hash::{BuildHasher, RandomState};
use std::hint::black_box;
use std::ops::Range;
use std::time::{Duration, Instant};

use chromagc::{Gc, GcMap, HeapBuilder};

const ENTRIES: u64 = 10_000_000;
const BATCH: u64 = 100;
const ROUNDS: usize = 2;
const LONG: Duration = Duration::from_millis(1);

#[derive(Default)]
struct Timing {
    total: Duration,
    longest: Duration,
    /// Batches that took longer than [`LONG`].
    long: usize,
}

impl Timing {
    /// Runs batches of keys for as long as `more` says, given the next key and the time so far.
    fn of(more: impl Fn(u64, Duration) -> bool, mut batch: impl FnMut(Range<u64>)) -> Self {
        let (mut timing, mut next, start) = (Self::default(), 0, Instant::now());
        while more(next, timing.total) {
            batch(next..next + BATCH);
            next += BATCH;
            let time = start.elapsed() - timing.total;
            timing.total += time;
            timing.longest = timing.longest.max(time);
            timing.long += usize::from(time > LONG);
        }
        timing
    }

    fn of_filling(batch: impl FnMut(Range<u64>)) -> Self {
        Self::of(|next, _| next < ENTRIES, batch)
    }

    fn print(&self, name: &str) {
        let Self { total, longest, long } = self;
        println!("{name:8} {total:>10.2?} {longest:>14.2?} {long:>16}");
    }
}

fn std_map<V>(value: impl Fn(u64) -> V) -> Timing {
    let mut map = HashMap::new();
    let timing = Timing::of_filling(|keys| keys.for_each(|key| _ = map.insert(key, value(key))));
    assert_eq!(black_box(map).len() as u64, ENTRIES);
    timing
}

/// A macro, because the type of the values may name each scope's lifetime.
macro_rules! gc_map {
    ($heap:expr, $values:ty, |$s:pat_param, $key:ident| $value:expr) => {{
        let map = $heap.scope(|s| s.root(&s.alloc(GcMap::<u64, $values>::new())));
        let timing = Timing::of_filling(|keys| {
            $heap.scope(|s| {
                let (map, $s) = (Gc::as_ref(&map.get(s)), s);
                keys.for_each(|$key| _ = map.insert(s, $key, $value));
            });
        });
        assert_eq!($heap.scope(|s| map.get(s).len()) as u64, ENTRIES);
        timing
    }};
}

fn main() -> Result<(), Box<dyn Error>> {
    // Cargo passes `--bench` to every benchmark.
    let objects = match env::args().skip(1).find(|argument| argument != "--bench").as_deref() {
        None => false,
        Some("objects") => true,
        Some(other) => return Err(format!("unknown case {other:?}: expected objects").into()),
    };
    println!("{:8} {:>10} {:>14} {:>16}", "", "time", "longest batch", "batches > 1 ms");
    for _ in 0..ROUNDS {
        let heap = HeapBuilder::from_env()?.build()?;
        let ours = match objects {
            true => gc_map!(heap, Gc<'_, u64>, |s, key| s.alloc(key)),
            false => gc_map!(heap, u64, |_, key| key),
        };
        ours.print("GcMap");
        let (collector, stats) = (heap.collector(), heap.stats());
        drop(heap);
        let hasher = RandomState::new();
        let compute = |keys: Range<u64>| keys.for_each(|key| _ = black_box(hasher.hash_one(key)));
        let noise = Timing::of(|_, time| time < ours.total, compute);
        let theirs = if objects { std_map(Box::new) } else { std_map(|key| key) };
        theirs.print("HashMap");
        noise.print("noise");
        println!(
            "{collector}: {:.2} times as long as HashMap, {} MiB, longest pause {:.2?}\n",
            ours.total.div_duration_f64(theirs.total),
            stats.used_bytes >> 20,
            stats.max_pause,
        );
    }
    Ok(())
}
