//! The sets of collectors that tests run on. Each announces a collector as it yields it, so the
//! output of a failed test ends with the one at fault.

use std::env;

use chromagc::{Breakpoint, Collector};
use chromagc_collectors::Tuning;

pub use super::abilities::{frees, moves, relocates_concurrently};

/// The environment variable that narrows every set to the collectors it lists.
pub const FILTER: &str = "TEST_COLLECTORS";

pub fn multi_maps(collector: Collector) -> bool {
    cfg!(target_os = "linux") && collector.constraints().takes(Tuning::MultiMapping)
}

/// Whether the collector's cycles can be held at `point`.
pub fn reaches(collector: Collector, point: Breakpoint) -> bool {
    use Breakpoint::*;
    match point {
        MarkStarted | MarkEnding | MarkEnded => collector.constraints().marks_concurrently,
        RelocateStarted => relocates_concurrently(collector),
        YoungStarted => {
            relocates_concurrently(collector) && collector.constraints().is_generational()
        }
        UpdateStarted => collector.constraints().updates_references,
        _ => panic!("say here which collectors reach {point:?}"),
    }
}

/// The breakpoints at which the collector's cycles can be held.
pub fn breakpoints(collector: Collector) -> impl Iterator<Item = Breakpoint> {
    let reached = Breakpoint::ALL.iter().copied().filter(move |&it| reaches(collector, it));
    reached.inspect(|it| println!("breakpoint: {it:?}"))
}

pub fn matching(wanted: impl Fn(Collector) -> bool) -> impl Iterator<Item = Collector> {
    let listed: Vec<Collector> = match env::var(FILTER) {
        Ok(names) => names.split(',').map(|name| name.parse().unwrap()).collect(),
        Err(_) => Collector::ALL.to_vec(),
    };
    listed.into_iter().filter(move |&it| wanted(it)).inspect(|it| println!("collector: {it}"))
}

pub fn all() -> impl Iterator<Item = Collector> {
    matching(|_| true)
}

pub fn freeing() -> impl Iterator<Item = Collector> {
    matching(frees)
}

pub fn moving() -> impl Iterator<Item = Collector> {
    matching(moves)
}

pub fn only(collector: Collector) -> impl Iterator<Item = Collector> {
    matching(move |it| it == collector)
}

/// Gives each case a thread, for tests that mostly wait.
pub fn side_by_side<T: Send>(cases: impl Iterator<Item = T>, test: impl Fn(T) + Sync) {
    let test = &test;
    std::thread::scope(|threads| cases.for_each(|case| _ = threads.spawn(move || test(case))));
}
