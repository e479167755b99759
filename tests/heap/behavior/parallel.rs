//! Sizes that adapt to goals, and the pairings with Serial Old.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use chromagc::Collector::Parallel;
use chromagc::Trace;

use super::*;
use crate::support::wait_until;

const WITH_SERIAL_OLD: [&str; 3] =
    ["parallel-old=off", "-XX:-UseParallelOldGC", "-XX:+UseParNewGC"];

/// A throughput goal that is never met.
const NO_TIME_IN_PAUSES: &str = "gc-time-ratio=4294967295";
/// A throughput goal that is always met.
const ANY_TIME_IN_PAUSES: &str = "gc-time-ratio=0";

/// The sizes of eden in successive cycles. It starts at 2 MiB.
fn edens<const N: usize>(options: &str) -> impl Iterator<Item = [usize; N]> {
    collectors::only(Parallel).map(move |collector| {
        let heap = tuned(collector, &format!("max-heap=30m, min-heap=7.5m, {options}"));
        let heap = heap.build().unwrap();
        [(); N].map(|()| young_cycle(&heap))
    })
}

#[test]
fn young_generation_grows_for_throughput_as_far_as_its_ratio_allows() {
    for [first, second, _, last] in edens(NO_TIME_IN_PAUSES) {
        assert_near(second, 2 * first);
        assert_near(last, 8 * MIB);
    }
    for [.., last] in edens::<5>(&format!("{NO_TIME_IN_PAUSES}, new-ratio=5")) {
        assert_near(last, 4 * MIB);
    }
}

#[test]
fn young_generation_shrinks_for_the_pause_goal_before_all_else() {
    for edens in edens::<6>(&format!("{NO_TIME_IN_PAUSES}, pause-goal=1ns")) {
        assert!(edens.is_sorted_by(|earlier, later| earlier > later), "{edens:?}");
        assert!(edens[5] < edens[0] / 2, "{edens:?}");
    }
}

#[test]
fn young_generation_shrinks_slowly_for_footprint_once_both_goals_are_met() {
    for edens in edens::<6>(&format!("{ANY_TIME_IN_PAUSES}, pause-goal=1000000s")) {
        assert!(edens.is_sorted_by(|earlier, later| earlier > later), "{edens:?}");
        assert!(edens[5] > edens[0] / 3 * 2, "{edens:?}");
    }
}

#[test]
fn young_size_that_was_given_does_not_adapt() {
    for edens in edens::<4>(&format!("{NO_TIME_IN_PAUSES}, young-size=2.5m")) {
        edens.into_iter().for_each(|eden| assert_near(eden, 2 * MIB));
    }
}

#[test]
fn old_generation_grows_for_throughput_and_shrinks_for_the_pause_goal() {
    for (goal, live_sizes) in [(NO_TIME_IN_PAUSES, 3.0), ("pause-goal=1ns", 1.5)] {
        for heap in heaps(&[Parallel], &format!("min-heap=0, young-size=512k, {goal}")) {
            let mut live = Blocks::new(&heap, 3 * MIB);
            (0..3).for_each(|_| heap.collect());
            let before = old_cycles(&heap);
            while old_cycles(&heap) == before {
                live.add(&heap, STEP);
            }
            assert_near(live.bytes(), (live_sizes * (3 * MIB) as f64) as usize);
        }
    }
}

#[test]
fn par_new_keeps_the_size_that_its_ratio_gives_it() {
    for option in ["adaptive-sizes=off", "-XX:+UseParNewGC"] {
        edens::<8>(option).flatten().for_each(|eden| assert_near(eden, 2 * MIB));
    }
}

#[test]
fn serial_old_slides_the_heap_as_one_run_and_parallel_old_as_one_for_each_thread() {
    for (option, runs) in WITH_SERIAL_OLD.map(|option| (option, 1)).into_iter().chain([("", 2)]) {
        for heap in heaps(&[Parallel], &format!("gc-threads=2 -Xms64m -Xmn32m {option}")) {
            // What is left of each run fits in its first page.
            let mut blocks = Blocks::new(&heap, 10 * MIB);
            heap.collect();
            blocks.retain(|position| position % 256 == 0);
            heap.collect();
            let pages: HashSet<_> =
                blocks.addresses(&heap).iter().map(|address| address / (256 * KIB)).collect();
            assert_eq!(pages.len(), runs, "{option}");
        }
    }
}

/// Notes that one of the collector's threads has traced it.
#[derive(Trace)]
struct Witness(#[trace(owns = note_worker)] Arc<AtomicBool>);

fn note_worker(seen: &Arc<AtomicBool>) -> usize {
    seen.fetch_or(thread::current().name() == Some("chromagc"), Relaxed);
    thread::yield_now();
    0
}

#[test]
fn young_pauses_are_still_shared_after_one_of_serial_old() {
    for option in WITH_SERIAL_OLD {
        for heap in heaps(&[Parallel], &format!("gc-threads=2 -Xmn512k verify=off {option}")) {
            heap.collect();
            let seen = Arc::new(AtomicBool::new(false));
            wait_until("a worker has helped in a young pause", || {
                let _roots: Vec<_> = heap.scope(|s| {
                    (0..4096).map(|_| s.root(&s.alloc(Witness(seen.clone())))).collect()
                });
                young_cycle(&heap);
                seen.load(Relaxed)
            });
        }
    }
}

#[test]
fn young_generation_keeps_its_share_of_a_large_minimum_heap() {
    let options = format!("-Xms256m -Xmx256m -XX:NewRatio=1 verify=off {NO_TIME_IN_PAUSES}");
    for heap in heaps(&[Parallel], &options) {
        let [first, second] = [(); 2].map(|()| young_cycle(&heap));
        assert!(first > 96 * MIB && second > 96 * MIB, "{first}, then {second}");
    }
}
