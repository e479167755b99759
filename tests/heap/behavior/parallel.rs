//! Sizes that adapt to goals.

use chromagc::Collector::Parallel;

use super::*;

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
