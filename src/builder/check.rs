//! The settings that a heap refuses. The collectors rely on these checks.

#[cfg(feature = "options")]
use super::options::with_flags;
use crate::inner::{Collector, ConfigError, Settings, Tuning};
use chromagc_core::internal::{MAX_AGE, MAX_INLINE, PAGE};
use std::ops::RangeBounds;

const MAX_THREADS: usize = 256;
const MAX_REGION: usize = 512 << 20;

pub(super) fn all(collector: Collector, settings: &Settings) -> Result<(), ConfigError> {
    if !Collector::ALL.contains(&collector) {
        return Err(ConfigError::left_out(format_args!("the collector {collector}"), "collectors"));
    }
    none_ignored(collector, settings)
        .and_then(|()| none_switched_off(settings))
        .and_then(|()| no_conflict(settings))
        .and_then(|()| in_range(settings))
        .and_then(|()| within_max_heap(settings))
        .map_err(ConfigError::new)
}

/// With no options as text, there are no flags to name.
#[cfg(not(feature = "options"))]
fn with_flags(option: &str) -> &str {
    option
}

fn none_ignored(collector: Collector, it: &Settings) -> Result<(), String> {
    use Tuning::*;
    let delays_compaction = it.full_collections_before_compaction.is_some();
    let [only_occupancy, handles_failure] =
        [it.initiating_occupancy_only, it.handle_promotion_failure].map(|switch| switch.is_some());
    for (tuning, option, is_set) in [
        (GcThreads, "gc-threads above 0", it.gc_threads > Some(0)),
        (MultiMapping, "multi-mapping", it.multi_mapping),
        (MinHeap, "min-heap", it.min_heap.is_some()),
        (YoungSize, "young-size", it.young_size.is_some()),
        (Aging, "new-ratio", it.new_ratio.is_some()),
        (Aging, "survivor-ratio", it.survivor_ratio.is_some()),
        (Aging, "max-tenuring-threshold", it.max_tenuring_threshold.is_some()),
        (Aging, "target-survivor-ratio", it.target_survivor_ratio.is_some()),
        (PretenureSize, "pretenure-size", it.pretenure_size.is_some()),
        (ParallelThreads, "parallel-threads", it.parallel_threads.is_some()),
        (ConcurrentThreads, "concurrent-threads", it.concurrent_threads.is_some()),
        (PauseGoal, "pause-goal", it.pause_goal.is_some()),
        (GcTimeRatio, "gc-time-ratio", it.gc_time_ratio.is_some()),
        (InitiatingOccupancy, "initiating-occupancy", it.initiating_occupancy.is_some()),
        (InitiatingOccupancyOnly, "initiating-occupancy-only", only_occupancy),
        (Compaction, "compact-at-full-collection", it.compact_at_full_collection.is_some()),
        (Compaction, "full-collections-before-compaction", delays_compaction),
        (RegionSize, "region-size", it.region_size.is_some()),
        (YoungPercent, "min-young-percent", it.min_young_percent.is_some()),
        (YoungPercent, "max-young-percent", it.max_young_percent.is_some()),
        (HandlePromotionFailure, "handle-promotion-failure", handles_failure),
        (Pairing, "parallel-old", it.parallel_old.is_some()),
        (Pairing, "adaptive-sizes", it.adaptive_sizes.is_some()),
    ] {
        if is_set && !collector.constraints().takes(tuning) {
            let takers = Collector::NAMED.iter().filter(|it| it.constraints().takes(tuning));
            let takers = takers.map(|taker| taker.name()).collect::<Vec<_>>().join(", ");
            let option = with_flags(option);
            return Err(format!("{option} would be ignored by {collector}: it is for {takers}"));
        }
    }
    if it.multi_mapping && cfg!(not(target_os = "linux")) {
        return Err("multi-mapping works only on Linux".into());
    }
    Ok(())
}

/// An option has no effect either if what it tunes is off.
fn none_switched_off(it: &Settings) -> Result<(), String> {
    let delays_compaction = it.full_collections_before_compaction.is_some();
    for (option, is_set, switch, is_on) in [
        ("pause-goal", it.pause_goal.is_some(), "adaptive-sizes", it.follows_goals()),
        ("gc-time-ratio", it.gc_time_ratio.is_some(), "adaptive-sizes", it.follows_goals()),
        (
            "full-collections-before-compaction",
            delays_compaction,
            "compact-at-full-collection",
            it.may_compact(),
        ),
    ] {
        if is_set && !is_on {
            let (option, switch) = (with_flags(option), with_flags(switch));
            let origin = if it.par_new { ", as it is for -XX:+UseParNewGC" } else { "" };
            return Err(format!("{option} would be ignored while {switch} is off{origin}"));
        }
    }
    Ok(())
}

fn no_conflict(it: &Settings) -> Result<(), String> {
    let percent =
        if it.max_young_percent.is_some() { "max-young-percent" } else { "min-young-percent" };
    let pairs = [
        ("young-size", "new-ratio", it.young_size.is_some() && it.new_ratio.is_some()),
        ("young-size", percent, it.young_size.and(it.young_percent()).is_some()),
        ("new-ratio", percent, it.new_ratio.and(it.young_percent()).is_some()),
        ("gc-threads", "parallel-threads", it.gc_threads.and(it.parallel_threads).is_some()),
        ("gc-threads", "concurrent-threads", it.gc_threads.and(it.concurrent_threads).is_some()),
    ];
    pairs.into_iter().find(|&(.., both)| both).map_or(Ok(()), |(first, second, _)| {
        let (first, second) = (with_flags(first), with_flags(second));
        Err(format!("{first} and {second} set the same thing: give only one"))
    })
}

fn require(option: &str, holds: bool, rule: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(format!("{} must be {rule}", with_flags(option))) }
}

fn within<T: PartialOrd>(value: Option<T>, range: impl RangeBounds<T>) -> bool {
    value.is_none_or(|value| range.contains(&value))
}

fn in_range(it: &Settings) -> Result<(), String> {
    let limits = Settings::SMALLEST_LIMIT..=Settings::LARGEST_LIMIT;
    let rule = if usize::BITS == 64 {
        "from 8 MiB to 16 TiB"
    } else {
        "from 8 MiB to 1 GiB on a 32-bit target"
    };
    require("max-heap", within(it.max_heap, limits), rule)?;
    require("young-size", within(it.young_size, 2 * PAGE..), "at least 512 KiB")?;
    require("new-ratio", within(it.new_ratio, 1..), "at least 1")?;
    require("survivor-ratio", within(it.survivor_ratio, 1..), "at least 1")?;
    require("pause-goal", it.pause_goal.is_none_or(|goal| !goal.is_zero()), "above zero")?;
    // No object reaches the last of these.
    let ages = ..=u32::from(MAX_AGE) + 1;
    require("max-tenuring-threshold", within(it.max_tenuring_threshold, ages), "from 0 to 16")?;
    // Smaller objects are allocated by inlined code, which does not ask.
    require("pretenure-size", within(it.pretenure_size, MAX_INLINE + 1..), "above 512 bytes")?;
    let is_region = |size: usize| size.is_power_of_two() && (PAGE..=MAX_REGION).contains(&size);
    let regions = "a power of two from 256 KiB to 512 MiB";
    require("region-size", it.region_size.is_none_or(is_region), regions)?;
    for (option, percent) in [
        ("target-survivor-ratio", it.target_survivor_ratio),
        ("initiating-occupancy", it.initiating_occupancy),
        ("min-young-percent", it.min_young_percent),
        ("max-young-percent", it.max_young_percent),
    ] {
        require(option, within(percent, ..=100), "a percentage from 0 to 100")?;
    }
    if let Some(most) = it.max_young_percent {
        let rule = format!("at most {}, which is {most}", with_flags("max-young-percent"));
        require("min-young-percent", within(it.min_young_percent, ..=most), &rule)?;
    }
    for (option, threads, least) in [
        ("gc-threads", it.gc_threads, 0),
        ("parallel-threads", it.parallel_threads, 1),
        ("concurrent-threads", it.concurrent_threads, 0),
    ] {
        let rule = format!("from {least} to {MAX_THREADS}");
        require(option, within(threads, least..=MAX_THREADS), &rule)?;
    }
    Ok(())
}

fn within_max_heap(it: &Settings) -> Result<(), String> {
    for (option, bytes, part, divisor) in [
        ("min-heap", it.min_heap, "", 1),
        ("young-size", it.young_size, "half of ", 2),
        ("region-size", it.region_size, "half of ", 2),
    ] {
        let Some(bytes) = bytes else { continue };
        let (limit, origin) = (it.limit(), if it.max_heap.is_none() { " by default" } else { "" });
        let rule = format!("at most {part}max-heap, which is {} MiB{origin}", limit >> 20);
        require(option, bytes <= limit / divisor, &rule)?;
    }
    Ok(())
}
