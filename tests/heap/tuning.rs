//! The tuning options: their spellings, their ranges, and the collectors that take them.

use std::time::Duration;

use chromagc::Collector::{self, *};
use chromagc::{Breakpoint, Heap, HeapBuilder};

use crate::options::assert_means;
use crate::support::{KIB, List, MIB, assert_mentions, builder, churn, collectors, hold_at};

struct Tuning {
    name: &'static str,
    /// One setting as a value, as a HotSpot flag, and as a call.
    spellings: (&'static str, &'static str, fn(HeapBuilder) -> HeapBuilder),
    takers: &'static [Collector],
    /// For a heap of 16 MiB.
    extremes: [&'static str; 2],
    refused: &'static [&'static str],
}

const AGING: &[Collector] = &[Serial, Parallel, Cms, G1];
const SWITCH: [&str; 2] = ["off", "on"];
const MOST: &str = "4294967295";

const OPTIONS: &[Tuning] = &[
    Tuning {
        name: "min-heap",
        spellings: ("9m", "-Xms9m", |it| it.min_heap(9 * MIB)),
        takers: &[
            MarkSweep,
            SemiSpace,
            MarkCompact,
            Serial,
            Parallel,
            Cms,
            G1,
            Shenandoah,
            ZSingle,
            Z,
        ],
        extremes: ["0", "16m"],
        refused: &["16777217"],
    },
    Tuning {
        name: "young-size",
        spellings: ("2m", "-Xmn2m", |it| it.young_size(2 * MIB)),
        takers: &[Serial, Parallel, Cms, G1, Z],
        extremes: ["512k", "8m"],
        refused: &["0", "524287", "8388609"],
    },
    Tuning {
        name: "new-ratio",
        spellings: ("3", "-XX:NewRatio=3", |it| it.new_ratio(3)),
        takers: AGING,
        extremes: ["1", MOST],
        refused: &["0"],
    },
    Tuning {
        name: "survivor-ratio",
        spellings: ("6", "-XX:SurvivorRatio=6", |it| it.survivor_ratio(6)),
        takers: AGING,
        extremes: ["1", MOST],
        refused: &["0"],
    },
    Tuning {
        name: "max-tenuring-threshold",
        spellings: ("4", "-XX:MaxTenuringThreshold=4", |it| it.max_tenuring_threshold(4)),
        takers: AGING,
        extremes: ["0", "16"],
        refused: &["17", "256"],
    },
    Tuning {
        name: "target-survivor-ratio",
        spellings: ("90%", "-XX:TargetSurvivorRatio=90", |it| it.target_survivor_ratio(90)),
        takers: AGING,
        extremes: ["0", "100"],
        refused: &["101"],
    },
    Tuning {
        name: "pretenure-size",
        spellings: ("4k", "-XX:PretenureSizeThreshold=4096", |it| it.pretenure_size(4 * KIB)),
        takers: &[Serial, Parallel, Cms],
        extremes: ["513", LARGEST],
        refused: &["0", "512"],
    },
    Tuning {
        name: "parallel-threads",
        spellings: ("3", "-XX:ParallelGCThreads=3", |it| it.parallel_threads(3)),
        takers: &[Parallel, Cms, G1, Shenandoah, ZSingle, Z],
        extremes: ["1", "8"],
        refused: &["0", "257", LARGEST],
    },
    Tuning {
        name: "concurrent-threads",
        spellings: ("2", "-XX:ConcGCThreads=2", |it| it.concurrent_threads(2)),
        takers: &[Cms, G1, Shenandoah, ZSingle, Z],
        extremes: ["0", "8"],
        refused: &["257"],
    },
    Tuning {
        name: "pause-goal",
        spellings: ("5ms", "-XX:MaxGCPauseMillis=5", |it| it.pause_goal(Duration::from_millis(5))),
        takers: &[Parallel, G1],
        extremes: ["1ns", "18e18s"],
        refused: &["0ms"],
    },
    Tuning {
        name: "gc-time-ratio",
        spellings: ("19", "-XX:GCTimeRatio=19", |it| it.gc_time_ratio(19)),
        takers: &[Parallel, G1],
        extremes: ["0", MOST],
        refused: &[],
    },
    Tuning {
        name: "initiating-occupancy",
        spellings: ("30", "-XX:InitiatingHeapOccupancyPercent=30", |it| {
            it.initiating_occupancy(30)
        }),
        takers: &[Cms, G1],
        extremes: ["0", "100"],
        refused: &["101"],
    },
    Tuning {
        name: "full-collections-before-compaction",
        spellings: ("2", "-XX:CMSFullGCsBeforeCompaction=2", |it| {
            it.full_collections_before_compaction(2)
        }),
        takers: &[Cms],
        extremes: ["0", MOST],
        refused: &[],
    },
    Tuning {
        name: "region-size",
        spellings: ("2m", "-XX:G1HeapRegionSize=2M", |it| it.region_size(2 * MIB)),
        takers: &[G1],
        extremes: ["256k", "8m"],
        refused: &["0", "128k", "3m", "16m", "1g"],
    },
    Tuning {
        name: "min-young-percent",
        spellings: ("10%", "-XX:G1NewSizePercent=10", |it| it.min_young_percent(10)),
        takers: &[G1],
        extremes: ["0", "100"],
        refused: &["101"],
    },
    Tuning {
        name: "max-young-percent",
        spellings: ("40", "-XX:G1MaxNewSizePercent=40", |it| it.max_young_percent(40)),
        takers: &[G1],
        extremes: ["0", "100"],
        refused: &["101"],
    },
    Tuning {
        name: "initiating-occupancy-only",
        spellings: ("on", "-XX:+UseCMSInitiatingOccupancyOnly", |it| {
            it.initiating_occupancy_only(true)
        }),
        takers: &[Cms],
        extremes: SWITCH,
        refused: &[],
    },
    Tuning {
        name: "compact-at-full-collection",
        spellings: ("off", "-XX:-UseCMSCompactAtFullCollection", |it| {
            it.compact_at_full_collection(false)
        }),
        takers: &[Cms],
        extremes: SWITCH,
        refused: &[],
    },
    Tuning {
        name: "handle-promotion-failure",
        spellings: ("off", "-XX:-HandlePromotionFailure", |it| it.handle_promotion_failure(false)),
        takers: &[Serial, Parallel, Cms],
        extremes: SWITCH,
        refused: &[],
    },
    Tuning {
        name: "adaptive-sizes",
        spellings: ("off", "-XX:-UseAdaptiveSizePolicy", |it| it.adaptive_sizes(false)),
        takers: &[Parallel],
        extremes: SWITCH,
        refused: &[],
    },
];

impl Tuning {
    fn set(&self, collector: Collector, value: &str) -> HeapBuilder {
        builder(collector, 16 * MIB).options(&format!("{}={value}", self.name)).unwrap()
    }

    fn takers(&self) -> impl Iterator<Item = Collector> {
        collectors::matching(|it| self.takers.contains(&it))
    }
}

#[track_caller]
fn refusal(text: &str) -> String {
    text.parse().and_then(HeapBuilder::build).expect_err(text).to_string()
}

#[test]
fn text_and_hotspot_flag_set_what_the_method_sets() {
    for Tuning { name, spellings: (value, flag, method), .. } in OPTIONS {
        assert_ne!(format!("{:?}", method(Heap::builder())), format!("{:?}", Heap::builder()));
        assert_means(&format!("{name}={value}"), method(Heap::builder()));
        assert_means(flag, method(Heap::builder()));
        assert_means(&flag.to_lowercase(), method(Heap::builder()));
    }
}

#[test]
fn hotspot_flags_choose_the_collector() {
    for (flags, collector) in [
        ("-XX:+UseEpsilonGC", Epsilon),
        ("-XX:+UseSerialGC", Serial),
        ("-XX:+UseParallelGC", Parallel),
        ("-XX:+UseParallelOldGC", Parallel),
        ("-XX:+UseConcMarkSweepGC", Cms),
        ("-XX:-UseParallelOldGC", Parallel),
        ("-XX:+UseParNewGC", Parallel),
        ("-XX:+UnlockExperimentalVMOptions -XX:+UseG1GC -XX:+UnlockDiagnosticVMOptions", G1),
        ("-XX:+UseG1GC", G1),
        ("-XX:+UseZGC", Z),
        ("-XX:+UseZGC -XX:+ZGenerational", Z),
        ("-XX:+UseShenandoahGC", Shenandoah),
        ("-XX:+UseZGC -XX:-ZGenerational", ZSingle),
        ("-XX:-ZGenerational -XX:+UseZGC", ZSingle),
    ] {
        let built = Heap::builder().collector(MarkSweep).options(flags).unwrap().build().unwrap();
        assert_eq!(built.collector(), collector, "{flags}");
    }
}

#[test]
fn classic_pairings_mean_the_same_in_any_order() {
    let of = |collector| Heap::builder().collector(collector);
    let par_new = || of(Z).options("-XX:+UseParNewGC").unwrap();
    for (first, second, expected) in [
        ("-XX:+UseParNewGC", "-XX:+UseConcMarkSweepGC", of(Cms)),
        ("-XX:+UseParNewGC", "collector=cms", of(Cms)),
        ("-XX:+UseParNewGC", "collector=parallel", par_new()),
        ("-XX:+UseParNewGC", "-XX:-UseParallelOldGC", par_new().parallel_old(false)),
        ("-XX:+UseParallelGC", "-XX:-UseParallelOldGC", of(Parallel).parallel_old(false)),
        ("-XX:+UseParallelGC", "parallel-old=off", of(Parallel).parallel_old(false)),
        ("-XX:+UseParallelGC", "-XX:+UseParallelOldGC", of(Parallel)),
    ] {
        assert_means(&format!("{first} {second}"), expected.clone());
        assert_means(&format!("{second} {first}"), expected);
    }
}

#[test]
fn pairing_that_hotspot_has_not_is_refused_in_any_order() {
    for (first, second) in [
        ("-XX:+UseParNewGC", "-XX:+UseSerialGC"),
        ("-XX:+UseParNewGC", "-XX:+UseParallelGC"),
        ("-XX:+UseParNewGC", "-XX:+UseParallelOldGC"),
        ("-XX:+UseParNewGC", "collector=z"),
        ("-XX:-UseParallelOldGC", "-XX:+UseConcMarkSweepGC"),
    ] {
        for text in [format!("{first} {second}"), format!("{second} {first}")] {
            assert_mentions(refusal(&text), &[first, second, "disagree"]);
        }
    }
    assert_mentions(refusal("-XX:-ZGenerational -XX:+UseParNewGC"), &["ignored by parallel"]);
    assert_mentions(refusal("collector=g1 parallel-old=off"), &["parallel-old", "ignored by g1"]);
}

#[test]
fn later_text_overrides_a_pairing() {
    for defaults in ["-XX:+UseParNewGC", "-XX:+UseParallelOldGC"] {
        for later in ["collector=g1", "-XX:+UseConcMarkSweepGC", "-XX:+UseParallelGC"] {
            assert_means(later, Heap::builder().options(defaults).unwrap().options(later).unwrap());
        }
    }
}

#[test]
fn values_of_flags_mean_what_they_mean_to_hotspot() {
    let with = Heap::builder;
    for (flags, expected) in [
        ("-XX:PretenureSizeThreshold=0", with().pretenure_size(usize::MAX)),
        ("-XX:PretenureSizeThreshold=1", with().pretenure_size(513)),
        ("region-size=2m -XX:G1HeapRegionSize=0", with()),
        ("-XX:G1HeapRegionSize=3m", with().region_size(4 * MIB)),
        ("-XX:G1HeapRegionSize=128k", with().region_size(MIB)),
        ("-XX:G1HeapRegionSize=256k", with().region_size(256 * KIB)),
        ("initiating-occupancy=70 -XX:CMSInitiatingOccupancyFraction=-1", with()),
        ("-XX:CMSInitiatingOccupancyFraction=0", with().initiating_occupancy(0)),
        ("-XX:ParallelCMSThreads=3", with().concurrent_threads(3)),
        ("-XX:ConcGCThreads=3 -XX:ParallelCMSThreads=0", with()),
        ("-XX:MaxHeapSize=0x1000000 -XX:NewRatio=0xA", with().max_heap(16 * MIB).new_ratio(10)),
        ("-Xmx0x20m", with().max_heap(32 * MIB)),
        // The manual lists these two as differences.
        ("-XX:ConcGCThreads=0 -Xms0", with()),
    ] {
        assert_means(flags, expected);
    }
    for size in ["1g", "18446744073709551615"] {
        let text = format!("-XX:+UseG1GC -XX:G1HeapRegionSize={size}");
        assert_mentions(refusal(&text), &["G1HeapRegionSize", "must be"]);
    }
    assert_mentions(refusal("-Xmx0x1.5g"), &["\"0x1.5g\"", "a size"]);
}

#[test]
fn option_that_another_makes_void_is_refused() {
    for (text, words) in [
        ("-XX:+UseParNewGC -XX:MaxGCPauseMillis=5", ["MaxGCPauseMillis", "UseParNewGC"]),
        (
            "collector=parallel adaptive-sizes=off gc-time-ratio=9",
            ["gc-time-ratio", "adaptive-sizes"],
        ),
        (
            "collector=cms -XX:-UseCMSCompactAtFullCollection -XX:CMSFullGCsBeforeCompaction=1",
            ["CMSFullGCsBeforeCompaction", "UseCMSCompactAtFullCollection"],
        ),
        (
            "collector=g1 -XX:G1NewSizePercent=30 -XX:G1MaxNewSizePercent=29",
            ["G1NewSizePercent", "at most max-young-percent"],
        ),
    ] {
        assert_mentions(refusal(text), &words);
    }
}

#[test]
fn commas_and_spaces_separate_options_of_either_spelling() {
    let expected = builder(G1, 1024 * MIB).pause_goal(Duration::from_millis(5)).verify(true);
    for text in [
        "-XX:+UseG1GC -Xmx1g -XX:MaxGCPauseMillis=5 -XX:+VerifyAfterGC",
        "-XX:+UseG1GC,-XX:MaxHeapSize=1G,\n\t-XX:MaxGCPauseMillis=5 verify",
        "max-heap = 1 GiB -XX:+UseG1GC, pause-goal =5 MS verify",
        "collector=g1 verify max-heap= 1024 m pause-goal=0.005s",
        "verify -Xmx1 GiB collector = g1 pause-goal = 5000us",
    ] {
        assert_means(text, expected.clone());
    }
    assert_means("", Heap::builder().verify(true).options("-XX:-VerifyAfterGC").unwrap());
    assert_means("initiating-occupancy = 70 %", Heap::builder().initiating_occupancy(70));
    assert_means("-XX:CMSInitiatingOccupancyFraction=70", Heap::builder().initiating_occupancy(70));
}

#[test]
fn hotspot_flag_with_no_meaning_is_refused() {
    for flag in ["-XX:+UseMetronomeGC", "-Xss1m", "-XX:NewSize=1m", "-XX:+NewRatio", "-Xé", "-X"] {
        assert_mentions(refusal(&format!("-Xmx1g {flag}")), &[flag, "no meaning", "-XX:+UseG1GC"]);
    }
    assert_mentions(refusal("-XX:-UseG1GC"), &["-XX:-UseG1GC", "no meaning"]);
    assert_mentions(
        refusal("-XX:+UseG1GC -XX:+ZGenerational"),
        &["ZGenerational", "ignored by g1"],
    );
}

#[test]
fn malformed_value_is_refused_under_the_name_that_was_typed() {
    assert_mentions(refusal("-Xmx"), &["missing value for -Xmx", "a size"]);
    assert_mentions(refusal("-Xmxlots"), &["-Xmx", "\"lots\"", "a size"]);
    assert_mentions(refusal("-XX:NewRatio=-1"), &["-XX:NewRatio", "whole number"]);
    assert_mentions(refusal("-XX:MaxGCPauseMillis=5ms"), &["MaxGCPauseMillis", "whole number"]);
    assert_mentions(refusal("initiating-occupancy=0.5"), &["initiating-occupancy", "percentage"]);
    for time in ["", "5", "ms", "-5ms", "5 min", "NaNs", "infs", "1e30s"] {
        assert_mentions(refusal(&format!("pause-goal={time}")), &["pause-goal", "such as 5ms"]);
    }
}

#[test]
fn option_is_refused_by_exactly_the_collectors_that_would_ignore_it() {
    for option in OPTIONS {
        let (value, flag, _) = option.spellings;
        let flag = match flag.strip_prefix("-XX:") {
            Some(rest) => rest.split('=').next().unwrap().trim_start_matches(['+', '-']),
            None => &flag[..4],
        };
        for collector in collectors::all() {
            let built = option.set(collector, value).build();
            assert_eq!(built.is_ok(), option.takers.contains(&collector), "{}", option.name);
            if let Err(error) = built {
                let words = [option.name, flag, collector.name(), option.takers[0].name()];
                assert_mentions(error, &words);
            }
        }
    }
}

#[test]
fn value_out_of_range_is_refused() {
    for option in OPTIONS {
        for value in option.refused {
            let error = option.set(option.takers[0], value).build_local().expect_err(value);
            assert_mentions(error, &[option.name, "must be"]);
        }
    }
    assert_mentions(refusal("gc-threads=257"), &["gc-threads", "256"]);
    assert_mentions(refusal("-Xms2g -Xmx1g"), &["-Xms", "max-heap", "1024 MiB"]);
    let huge = if usize::BITS == 64 { "min-heap=17t" } else { "min-heap=2g" };
    assert_mentions(refusal(huge), &["min-heap", "max-heap", "by default"]);
}

#[test]
fn options_that_set_the_same_thing_conflict() {
    for pair in [
        ["young-size=1m", "new-ratio=2"],
        ["young-size=1m", "min-young-percent=5"],
        ["new-ratio=2", "max-young-percent=50"],
        ["gc-threads=2", "parallel-threads=2"],
        ["gc-threads=0", "concurrent-threads=1"],
    ] {
        let names = pair.map(|option| option.split_once('=').unwrap().0);
        assert_mentions(refusal(&format!("collector=g1 {}", pair.join(" "))), &names);
    }
}

#[test]
fn heap_works_at_both_ends_of_every_range() {
    for option in OPTIONS {
        for value in option.extremes {
            println!("{}={value}", option.name);
            for collector in option.takers() {
                let heap = option.set(collector, value).build().unwrap();
                let mut list = List::new(&heap, MIB / List::NODE_BYTES);
                let medium = heap.scope(|s| s.root(&s.alloc([7_u8; 600])));
                churn(&heap, 8 * MIB);
                list.thin(&heap, 2);
                drop(hold_at(&heap, Breakpoint::MarkStarted));
                churn(&heap, 12 * MIB);
                heap.collect();
                list.check(&heap);
                heap.scope(|s| assert_eq!(*medium.get(s), [7; 600]));
                assert!(heap.stats().used_bytes < 2 * MIB);
            }
        }
    }
}

/// `usize::MAX`.
const LARGEST: &str = if usize::BITS == 64 { "18446744073709551615" } else { "4294967295" };
