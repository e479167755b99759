//! Eden, survivor spaces and promotion.

use chromagc::Collector::{self, *};

use super::*;

const AGING: &[Collector] = &[Serial, Parallel, Cms, G1];
/// Those whose large objects start old.
const PRETENURING: &[Collector] = &[Serial, Parallel, Cms];
/// An eden of 1 MiB, and survivor spaces of 512 KiB.
const SPACES: &str = "young-size=2m, survivor-ratio=2";

#[test]
fn survivor_is_copied_until_it_passes_the_tenuring_threshold() {
    for (option, threshold) in
        [("max-tenuring-threshold=0", 0), ("max-tenuring-threshold=3", 3), ("", 15)]
    {
        for heap in heaps(AGING, &format!("young-size=1m, {option}")) {
            assert_eq!(Blocks::new(&heap, STEP).moves_until_old(&heap), threshold + 1);
        }
    }
}

#[test]
fn threshold_of_16_promotes_nothing_for_its_age() {
    for heap in heaps(AGING, "-Xmn512k -XX:SurvivorRatio=1 -XX:MaxTenuringThreshold=16") {
        let blocks = Blocks::new(&heap, STEP);
        (0..34).for_each(|_| assert_eq!(blocks.moved_by(&heap, young_cycle), blocks.bytes()));
        assert_eq!(heap.stats().promoted_bytes, 0);
    }
}

#[test]
fn threshold_falls_when_survivors_pass_their_target() {
    for (option, moves) in [("", 2), ("target-survivor-ratio=90", 16)] {
        for heap in heaps(AGING, &format!("{SPACES}, {option}")) {
            assert_eq!(Blocks::new(&heap, 384 * KIB).moves_until_old(&heap), moves);
        }
    }
}

#[test]
fn threshold_is_the_age_at_which_the_running_total_passes_the_target() {
    for heap in heaps(AGING, SPACES) {
        // Neither age fills half of a survivor space, but the two together do.
        let elder = Blocks::new(&heap, 160 * KIB);
        young_cycle(&heap);
        let younger = Blocks::new(&heap, 160 * KIB);
        young_cycle(&heap);
        assert_eq!(elder.moves_until_old(&heap), 1);
        // With the elder gone the threshold is 15 again, and three cycles have passed.
        assert_eq!(younger.moves_until_old(&heap), 16 - 3);
    }
}

#[test]
fn survivors_that_overflow_their_space_are_promoted() {
    for heap in heaps(AGING, SPACES) {
        let blocks = Blocks::new(&heap, 896 * KIB);
        assert_eq!(blocks.moved_by(&heap, young_cycle), blocks.bytes());
        assert_eq!(blocks.moved_by(&heap, young_cycle), 512 * KIB);
    }
}

#[test]
fn eden_follows_the_sizes_and_ratios() {
    for (options, eden) in [
        ("min-heap=15m", 4 * MIB),
        ("min-heap=15m, new-ratio=5", 2 * MIB),
        ("young-size=5m", 4 * MIB),
        ("young-size=6m, survivor-ratio=1", 2 * MIB),
    ] {
        heaps(AGING, options).for_each(|heap| assert_near(young_cycle(&heap), eden));
    }
    heaps(&[Z], "young-size=2m").for_each(|heap| assert_near(young_cycle(&heap), 2 * MIB));
}

#[test]
fn object_of_the_pretenure_size_is_old_from_the_start() {
    for heap in heaps(PRETENURING, "young-size=1m, pretenure-size=1k") {
        let (below, at) =
            heap.scope(|s| (s.root(&s.alloc([0_u8; 1008])), s.root(&s.alloc([0_u8; 1016]))));
        let places = || heap.scope(|s| (address(&*below.get(s)), address(&*at.get(s))));
        let before = places();
        young_cycle(&heap);
        assert_ne!(places().0, before.0);
        assert_eq!(places().1, before.1);
    }
}

#[test]
fn large_object_is_old_from_the_start_unless_the_pretenure_size_is_larger() {
    for (option, is_old) in
        [("", true), ("pretenure-size=1m", false), ("-XX:PretenureSizeThreshold=0", false)]
    {
        for heap in heaps(PRETENURING, &format!("young-size=1m, {option}")) {
            discard(&heap, 200 * KIB);
            young_cycle(&heap);
            assert_eq!(heap.stats().used_bytes >= 200 * KIB, is_old);
        }
    }
}

#[test]
fn young_pause_becomes_full_when_its_promotions_are_unlikely_to_fit() {
    for heap in heaps(&[Serial, Parallel], "min-heap=8m, young-size=2m, survivor-ratio=2") {
        let (mut live, mut young_cycles, mut since_young) = (Blocks::default(), 0, 0);
        while old_cycles(&heap) == 0 {
            if heap.stats().young_collections > young_cycles {
                (young_cycles, since_young) = (heap.stats().young_collections, 0);
            }
            live.add(&heap, STEP);
            since_young += STEP;
        }
        // It came when eden was full, and not right after a pause that overfilled the old one.
        assert_near(since_young, MIB);
    }
}

#[test]
fn young_pause_needs_room_for_all_of_eden_if_no_promotion_may_fail() {
    // The old generation has 4 MiB, and eden 3.2 MiB of garbage. The first pause promotes what no survivor space
    // holds. A full one lets the old generation grow, so that the guarantee holds again.
    for (sign, live, pause) in [
        ('-', 256 * KIB, "Pause Young"),
        ('-', 1536 * KIB, "Pause Full"),
        ('+', 1536 * KIB, "Pause Young"),
    ] {
        let options = format!("-Xms8m -Xmn4m -XX:{sign}HandlePromotionFailure");
        for (heap, events) in observed(&[Serial, Parallel, Cms], &options) {
            let _blocks = Blocks::new(&heap, live);
            (0..3).for_each(|_| _ = young_cycle(&heap));
            assert_eq!(history(heap, events), ["Pause Young", pause, "Pause Young"]);
        }
    }
}

#[test]
fn failed_promotion_is_followed_by_a_full_pause_and_loses_nothing() {
    for (heap, events) in observed(&[Serial, Parallel], "max-heap=16m") {
        // One scope spills far past eden, and leaves no room for a copy of all that it made.
        let mut blocks = Blocks::default();
        blocks.add(&heap, 10 * MIB);
        let stats = heap.stats();
        assert!(stats.moved_bytes >= 5 * MIB as u64, "the young pause copied what it could");
        assert_eq!((old_cycles(&heap), stats.max_stall), (1, Duration::ZERO));
        assert_near(stats.used_bytes, blocks.bytes());
        blocks.retain(|position| position < 1000);
        assert_eq!(blocks.moves_until_old(&heap), 0);
        assert_eq!(history(heap, events)[..3], ["To-space exhausted", "Pause Young", "Pause Full"]);
    }
}

#[test]
fn old_objects_are_left_alone_below_the_minimum_heap() {
    for collector in collectors::freeing() {
        let young = if AGING.contains(&collector) || collector == Z { "-Xmn512k" } else { "" };
        // G1 starts marking at 45% of its size.
        let percent = if collector == G1 { 45 } else { 100 };
        for min_heap in [6 * MIB, 10 * MIB] {
            let heap = tuned(collector, &format!("-Xms{min_heap} {young} verify=off"));
            let heap = heap.build().unwrap();
            assert_near(live_at_first_old_cycle(&heap), min_heap * percent / 100);
        }
    }
}

#[test]
fn marking_starts_at_the_initiating_occupancy() {
    for percent in [30, 70] {
        for heap in heaps(&[Cms, G1], &format!("-Xms12m -Xmn512k initiating-occupancy={percent}")) {
            assert_near(live_at_first_old_cycle(&heap), 12 * MIB * percent / 100);
        }
    }
}
