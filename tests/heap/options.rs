//! Options as text, and the settings that `build` refuses.

use std::thread;

use chromagc::{Collector, Heap, HeapBuilder};

use crate::support::{List, MIB, assert_mentions, builder, collectors, cycles, litter};

#[track_caller]
pub fn assert_means(text: &str, expected: HeapBuilder) {
    let parsed: HeapBuilder = text.parse().unwrap();
    assert_eq!(format!("{parsed:?}"), format!("{expected:?}"), "{text:?}");
}

#[test]
fn every_option_sets_what_its_method_sets() {
    let typed = builder(Collector::ZSingle, 384 * MIB).verify(true).stress(10);
    assert_means(
        "collector=z-single,max-heap=384m,verify,stress=10,gc-threads=3,multi-mapping",
        typed.gc_threads(3).multi_mapping(true),
    );
}

#[test]
fn spellings_of_one_setting_mean_the_same() {
    for size in
        ["1g", "1G", "1 GiB", "1\u{a0}GiB", "1\t g", " 1gb ", "1024m", "1048576K", "1073741824"]
    {
        assert_means(&format!("max-heap={size}"), Heap::builder().max_heap(1024 * MIB));
    }
    for text in [" Max_Heap = 1.5g ,", ",,maxheap=1536M", "max-heap=1536m,MAX-HEAP=1.5G"] {
        assert_means(text, Heap::builder().max_heap(1536 * MIB));
    }
    for (on, off) in [("on", "off"), ("TRUE", "False"), ("yes", "no"), ("1", "0")] {
        assert_means(&format!("verify={on}"), Heap::builder().verify(true));
        let turned_off = Heap::builder().verify(true).options(&format!("verify={off}"));
        assert_means("", turned_off.unwrap());
    }
    assert_means(" ", Heap::builder());
}

#[track_caller]
pub fn assert_refused(text: &str, words: &[&str]) {
    assert_mentions(text.parse::<HeapBuilder>().expect_err(text), words);
}

#[test]
fn slip_in_a_number_is_refused() {
    for text in ["max-heap=1 6m", "-Xmx1 024m", "min-heap=64 0", "stress=1 000", "pause-goal=1 0ms"]
    {
        assert_refused(text, &["no space among the digits"]);
    }
    for size in ["1 .5g", "1.g", "1.5", "64i", "64 ib", "1 e3", "1e-m", "64m64m", "64 verfy"] {
        assert_refused(&format!("min-heap={size}"), &[size, "a size such as"]);
    }
    assert_refused("max-heap=1,024m", &["\"024m\"", "comma"]);
}

#[test]
fn semicolon_is_refused() {
    for text in ["verify;stress=1", "-Xmx1g; verify", "log=gc.log;verify", "timeline=a.html;"] {
        assert_refused(text, &["\";\"", "commas or spaces"]);
    }
}

#[test]
fn two_collectors_are_refused_and_any_other_last_mention_wins() {
    for (first, second) in [
        ("collector=g1", "collector=serial"),
        ("collector=z", "-XX:+UseG1GC"),
        ("-XX:+UseSerialGC", "-XX:+UseG1GC"),
        ("collector=z-single", "-XX:+ZGenerational"),
        ("-XX:-ZGenerational", "-XX:+ZGenerational"),
    ] {
        assert_refused(&format!("{first} stress=1, {second}"), &[first, second, "disagree"]);
        assert_refused(&format!("{second} {first}"), &[first, second, "disagree"]);
    }
    let agreeing = "collector=g1 -XX:+UseG1GC -Xmx2g max-heap=1024m";
    assert_means(agreeing, builder(Collector::G1, 1024 * MIB));
}

#[test]
fn text_applies_on_top_of_a_builder() {
    let combined = builder(Collector::Serial, 64 * MIB).options("max-heap=32m").unwrap();
    assert_means("collector=serial,max-heap=32m", combined);
}

#[test]
fn every_collector_is_chosen_by_its_name() {
    for collector in collectors::all() {
        for name in [collector.to_string(), format!(" {collector:?} ")] {
            assert_eq!(name.parse::<Collector>().unwrap(), collector);
            let builder: HeapBuilder = format!("collector={name}").parse().unwrap();
            assert_eq!(builder.build().unwrap().collector(), collector);
        }
    }
    assert_eq!(Heap::new().collector(), Collector::Z);
}

#[test]
fn errors_name_the_option_and_the_valid_choices() {
    let error = |text: &str| text.parse::<HeapBuilder>().unwrap_err();
    let names: Vec<_> = Collector::ALL.iter().map(|collector| collector.name()).collect();
    assert_mentions(error("verify,max-hep=1g"), &["max-hep", "max-heap", "collector", "stress"]);
    assert_mentions(error("collector=metronome"), &["collector", "metronome"]);
    assert_mentions(error("collector=metronome"), &names);
    assert_mentions("".parse::<Collector>().unwrap_err(), &names);
    assert_mentions(error("collector=g1 verfy"), &["unknown option \"verfy\""]);
    assert_mentions(error("verify=maybe"), &["verify", "maybe", "on or off"]);
    for text in ["max-heap", "max-heap=", "max-heap=lots", "max-heap=-1g", "max-heap=99999999t"] {
        assert_mentions(error(text), &["max-heap", "a size such as"]);
    }
    for digits in ["184467440737095516158", "1.84467440737095516158"] {
        assert_mentions(error(&format!("young-size={digits}")), &[digits, "a size such as"]);
    }
    for text in ["stress", "stress=-1", "stress=1.5", "stress=4294967296"] {
        assert_mentions(error(text), &["stress", "whole number"]);
    }
}

#[test]
fn max_heap_outside_its_range_is_refused() {
    for collector in collectors::all() {
        for bytes in [0, 8 * MIB - 1, crate::support::LARGEST_HEAP + 1, usize::MAX] {
            let error = builder(collector, bytes).build().err().unwrap();
            let largest = if usize::BITS == 64 { "16 TiB" } else { "1 GiB" };
            assert_mentions(error, &["max-heap", "8 MiB", largest]);
        }
    }
}

#[test]
fn option_that_the_collector_would_ignore_is_refused() {
    let error = |builder: HeapBuilder| builder.build().err().unwrap();
    let threaded = Heap::builder().collector(Collector::Serial).gc_threads(2);
    assert_mentions(error(threaded), &["gc-threads", "serial"]);
    for collector in collectors::matching(|it| it != Collector::ZSingle) {
        let mapped = Heap::builder().collector(collector).multi_mapping(true);
        assert_mentions(error(mapped), &["multi-mapping", "z-single"]);
    }
}

#[test]
fn stress_collects_a_heap_that_is_nearly_empty() {
    for collector in collectors::freeing() {
        let cycles_at = |stress| {
            let heap = builder(collector, 64 * MIB).stress(stress).gc_threads(0).build().unwrap();
            (0..100).for_each(|_| heap.scope(|s| litter(s, 256)).unwrap());
            cycles(&heap)
        };
        assert_eq!(cycles_at(0), 0);
        assert!(cycles_at(5) > cycles_at(50));
    }
}

/// With more threads than cores, workers are preempted in the middle of cycles.
#[test]
fn stress_waits_for_a_worker_that_has_the_cycle() {
    for collector in collectors::freeing() {
        let run = || {
            let heap = builder(collector, 8 * MIB).stress(1).build().unwrap();
            let list = List::new(&heap, 100);
            (0..100).for_each(|_| heap.scope(|_| ()));
            assert!(heap.stats().collections >= 80, "{collector}: {:?}", heap.stats());
            list.check(&heap);
        };
        thread::scope(|threads| (0..16).for_each(|_| _ = threads.spawn(run)));
    }
}

#[test]
fn stress_keeps_collecting_old_objects() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 64 * MIB).stress(1).gc_threads(0).build().unwrap();
        let list = List::new(&heap, 100);
        (0..100).for_each(|_| heap.scope(|_| ()));
        let stats = heap.stats();
        assert!(stats.collections - stats.young_collections >= 8, "{stats:?}");
        list.check(&heap);
    }
}
