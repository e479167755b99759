//! Regions, mixed pauses and the pause goal.

use std::collections::BTreeMap;

use chromagc::Collector::G1;

use super::*;

const REGION: usize = 256 * KIB;
/// How many blocks in 16 stay live in each region. The first is too full to be worth evacuating.
const SIXTEENTHS: [usize; 7] = [15, 6, 2, 12, 4, 10, 8];

/// Fills old regions, thins them and marks them. Returns their blocks by how full they are.
fn marked_regions(heap: &Heap) -> BTreeMap<usize, Blocks> {
    let all = Blocks::new(heap, SIXTEENTHS.len() * REGION);
    heap.collect();
    let mut regions = BTreeMap::<_, Blocks>::new();
    for (address, block) in all.addresses(heap).into_iter().zip(all.0) {
        regions.entry(address / REGION).or_default().0.push(block);
    }
    let mut regions: BTreeMap<_, _> = SIXTEENTHS.into_iter().zip(regions.into_values()).collect();
    regions.iter_mut().for_each(|(&kept, blocks)| blocks.retain(|position| position % 16 < kept));
    concurrent_cycle(heap);
    regions
}

/// The regions that each of the next pauses empties, up to the first pause that is not mixed.
fn mixed_pauses(heap: &Heap, regions: &BTreeMap<usize, Blocks>) -> Vec<Vec<usize>> {
    let pause = |_| {
        let before: Vec<_> = regions.values().map(|blocks| blocks.addresses(heap)).collect();
        young_cycle(heap);
        let moved = regions.iter().zip(before).filter(|((_, it), was)| it.addresses(heap) != *was);
        moved.map(|((&sixteenths, _), _)| sixteenths).collect::<Vec<_>>()
    };
    (0..100).map(pause).take_while(|emptied| !emptied.is_empty()).collect()
}

#[test]
fn mixed_pauses_take_the_emptiest_regions_first() {
    for heap in heaps(&[G1], "region-size=256k, young-size=4m, pause-goal=1ns") {
        let regions = marked_regions(&heap);
        assert_eq!(mixed_pauses(&heap, &regions), [[2], [4], [6], [8], [10], [12]]);
        assert_near(heap.stats().used_bytes, regions.values().map(Blocks::bytes).sum());
    }
}

#[test]
fn mixed_pause_takes_as_many_regions_as_the_goal_allows() {
    for heap in heaps(&[G1], "region-size=256k, young-size=4m, pause-goal=1000000s") {
        assert_eq!(mixed_pauses(&heap, &marked_regions(&heap)), [[2, 4, 6, 8, 10, 12]]);
    }
}

#[test]
fn young_generation_is_sized_to_the_pause_goal() {
    for (goal, eden) in [("1ns", 410 * KIB), ("1000000s", 4 * MIB)] {
        for heap in heaps(&[G1], &format!("min-heap=15m, pause-goal={goal}")) {
            (0..3).for_each(|_| assert_near(young_cycle(&heap), eden));
        }
    }
}

#[test]
fn young_generation_stays_within_its_percentages_whatever_the_pause_goal() {
    for (options, eden) in [
        ("pause-goal=1ns -XX:G1NewSizePercent=25", 4 * MIB),
        ("pause-goal=1ns -XX:G1MaxNewSizePercent=50", 410 * KIB),
        ("pause-goal=1000000s -XX:G1MaxNewSizePercent=10", 1640 * KIB),
        ("pause-goal=1000000s -XX:G1NewSizePercent=10 -XX:G1MaxNewSizePercent=50", 8 * MIB),
    ] {
        for heap in heaps(&[G1], &format!("-Xms20m {options}")) {
            (0..2).for_each(|_| assert_near(young_cycle(&heap), eden));
        }
    }
    // A heap with no `min-heap` would start with a smaller eden.
    for heap in heaps(&[G1], "pause-goal=1ns -XX:G1NewSizePercent=25") {
        assert_near(young_cycle(&heap), 24 * MIB / 4 * 8 / 10);
    }
}

#[test]
fn heap_grows_to_its_limit_while_the_throughput_goal_is_missed() {
    for (goal, eden) in [("", 2 * MIB), ("-XX:GCTimeRatio=4294967295", 8 * MIB)] {
        for heap in heaps(&[G1], &format!("-Xms7.5m -Xmx30m pause-goal=1000000s {goal}")) {
            let [first, .., last] = [(); 4].map(|()| young_cycle(&heap));
            assert_near(first, 2 * MIB);
            assert_near(last, eden);
        }
    }
}

#[test]
fn object_of_half_a_region_is_humongous_and_waits_for_marking() {
    for (region, is_humongous) in [("1m", true), ("2m", false)] {
        for heap in heaps(&[G1], &format!("young-size=2m, region-size={region}")) {
            discard(&heap, 512 * KIB);
            young_cycle(&heap);
            assert_eq!(heap.stats().used_bytes >= 512 * KIB, is_humongous);
            concurrent_cycle(&heap);
            assert_eq!(heap.stats().used_bytes, 0);
        }
    }
}

#[test]
fn evacuation_failure_leaves_objects_in_place_with_no_full_pause() {
    for (heap, events) in observed(&[G1], "max-heap=16m") {
        // One scope spills far past eden, and leaves no room for a copy of all that it made.
        let mut blocks = Blocks::default();
        blocks.add(&heap, 10 * MIB);
        let stats = heap.stats();
        assert_eq!((stats.young_collections, old_cycles(&heap)), (1, 0));
        assert_near(stats.moved_bytes as usize, 6 * MIB);
        assert_eq!(blocks.addresses(&heap).len(), 10 * MIB / BLOCK);
        drop(blocks);
        heap.collect();
        assert_eq!(heap.stats().used_bytes, 0);
        assert_eq!(history(heap, events)[..2], ["To-space exhausted", "Pause Young (Normal)"]);
    }
}
