//! What a heap costs the process. Each test runs alone in a child process, once per collector.

use std::collections::HashMap;
use std::process::Command;
use std::{env, mem, thread};

use chromagc::{Breakpoint, Collector, Heap, HeapBuilder};
use chromagc_collectors::Tuning;
use procfs::process::{MMPermissions, Process, Status};

use crate::options::assert_means;
use crate::support::{
    Drops, KIB, LARGEST_HEAP, List, MIB, assert_mentions, builder, churn, collectors, cycles, heap,
    hold_at, wait_until,
};

/// Set in a child process.
const CHILD: &str = "TEST_IS_CHILD";

/// Runs the current test again in a child process with these variables, and checks that it passes.
fn rerun(variables: &[(&str, &str)]) {
    rerun_with(&mut Command::new(env::current_exe().unwrap()), variables);
}

/// [`rerun`], with a command that ends in the path of this program.
pub fn rerun_with(command: &mut Command, variables: &[(&str, &str)]) {
    let output = command
        .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
        .env(CHILD, "1")
        // glibc would map 64 MiB for each thread whenever that first runs, which could be just after
        // a test has measured the process's mappings.
        .env("MALLOC_ARENA_MAX", "1")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    let passed = output.status.success() && stdout.contains(" 1 passed");
    assert!(passed, "the child ended with {}\n{stdout}{stderr}", output.status);
}

pub fn isolated(set: impl Iterator<Item = Collector>, test: impl Fn(Collector)) {
    for collector in set {
        match env::var_os(CHILD) {
            Some(_) => test(collector),
            None => rerun(&[(collectors::FILTER, collector.name())]),
        }
    }
}

pub fn status() -> Status {
    Process::myself().unwrap().status().unwrap()
}

fn resident_bytes() -> usize {
    status().vmrss.unwrap() as usize * KIB
}

#[track_caller]
pub fn assert_peak_below(limit: usize) {
    let peak = status().vmhwm.unwrap() as usize * KIB;
    assert!(peak < limit, "the resident set peaked at {} MiB", peak / MIB);
}

#[test]
fn dead_owners_of_large_buffers_do_not_pile_up() {
    isolated(collectors::freeing(), |collector| {
        let heap = Heap::builder().collector(collector).build().unwrap();
        let list = List::new(&heap, 100_000);
        for _ in 0..2000 {
            heap.scope(|s| _ = s.root(&s.alloc(vec![1_u8; MIB])));
        }
        list.check(&heap);
        assert_peak_below(256 * MIB);
    });
}

#[test]
fn resident_memory_falls_after_scattered_deaths() {
    isolated(collectors::moving(), |collector| {
        let heap = builder(collector, 1024 * MIB).build().unwrap();
        let mut list = List::new(&heap, 96 * MIB / List::NODE_BYTES);
        heap.collect();
        let before = resident_bytes();
        list.thin(&heap, 10);
        heap.collect();
        let after = resident_bytes();
        assert!(after < before / 3, "from {} MiB to {} MiB", before / MIB, after / MIB);
        list.check(&heap);
    });
}

#[test]
fn idle_heap_gives_memory_back() {
    isolated(collectors::only(Collector::Z), |collector| {
        let heap = builder(collector, 1024 * MIB).build().unwrap();
        let kept = List::new(&heap, 1000);
        let burst = List::new(&heap, 128 * MIB / List::NODE_BYTES);
        let busy = resident_bytes();
        drop(burst);
        wait_until("memory is given back", || resident_bytes() < busy / 3);
        kept.check(&heap);
    });
}

#[test]
fn largest_heap_costs_only_what_it_uses() {
    isolated(collectors::freeing(), |collector| {
        let heap = builder(collector, LARGEST_HEAP).build().unwrap();
        let list = List::new(&heap, 100_000);
        churn(&heap, 512 * MIB);
        heap.collect();
        list.check(&heap);
        assert_peak_below(192 * MIB);
    });
}

#[test]
fn barely_used_heap_starts_no_thread() {
    isolated(collectors::all(), |collector| {
        let before = status().threads;
        let heap = heap(collector);
        List::new(&heap, 100).check(&heap);
        assert_eq!(status().threads, before);
    });
}

pub fn assert_collects_with_no_thread(builder: HeapBuilder) {
    let before = status().threads;
    let (heap, drops) = (builder.build().unwrap(), Drops::default());
    let list = List::new(&heap, 100_000);
    for _ in 0..128 {
        heap.scope(|s| _ = s.alloc(drops.token()));
        churn(&heap, MIB);
        assert_eq!(status().threads, before);
    }
    assert!(cycles(&heap) > 0 && drops.alive() < 128);
    heap.collect();
    list.check(&heap);
    assert_eq!((drops.alive(), status().threads), (0, before));
}

#[test]
fn serial_starts_no_thread() {
    isolated(collectors::only(Collector::Serial), |collector| {
        assert_collects_with_no_thread(builder(collector, 32 * MIB));
    });
}

#[test]
fn zero_gc_threads_starts_no_thread() {
    isolated(collectors::freeing(), |collector| {
        assert_collects_with_no_thread(builder(collector, 32 * MIB).gc_threads(0));
    });
}

fn workers() -> usize {
    let names = Process::myself().unwrap().tasks().unwrap().flat_map(|task| task?.stat());
    names.filter(|stat| stat.comm == "chromagc").count()
}

#[test]
fn thread_options_can_ask_for_more_workers_than_there_are_cores() {
    let wanted = thread::available_parallelism().unwrap().get().min(250) + 3;
    isolated(collectors::matching(|it| it.constraints().takes(Tuning::GcThreads)), |it| {
        let options =
            match it.constraints().shares_pauses && !collectors::relocates_concurrently(it) {
                false => format!("concurrent-threads={wanted}"),
                // The paused thread is one of them.
                true => format!("parallel-threads={}", wanted + 1),
            };
        let heap = builder(it, 64 * MIB).options(&options).unwrap().build().unwrap();
        let list = List::new(&heap, 200_000);
        wait_until("the workers have started", || {
            heap.collect();
            workers() >= wanted
        });
        list.check(&heap);
    });
}

/// The most places at which one position of one shared file is mapped.
fn most_views() -> usize {
    let mut views = HashMap::new();
    for map in Process::myself().unwrap().maps().unwrap() {
        if map.perms.contains(MMPermissions::SHARED) {
            *views.entry((map.inode, map.offset)).or_insert(0) += 1;
        }
    }
    views.into_values().max().unwrap_or(0)
}

#[test]
fn multi_mapping_maps_the_heap_three_times() {
    isolated(collectors::only(Collector::ZSingle), |collector| {
        for (multi_mapping, views) in [(false, 0), (true, 3)] {
            let heap = builder(collector, 32 * MIB).multi_mapping(multi_mapping).build().unwrap();
            let mut list = List::new(&heap, 100_000);
            list.thin(&heap, 3);
            churn(&heap, 96 * MIB);
            list.check(&heap);
            assert_eq!(most_views(), views);
        }
    });
}

#[test]
fn forgotten_hold_harms_neither_its_heap_nor_others() {
    isolated(collectors::freeing(), |collector| {
        for &breakpoint in Breakpoint::ALL {
            let heap = heap(collector);
            let list = List::new(&heap, 1000);
            heap.collect();
            mem::forget(hold_at(&heap, breakpoint));
            churn(&heap, MIB);
            list.check(&heap);
        }
    });
}

#[test]
fn options_come_from_the_environment() {
    if env::var_os(CHILD).is_none() {
        rerun(&[("CHROMAGC", "collector=serial, verify")]);
        rerun(&[("CHROMAGC", "collector=serial, bogus")]);
    } else if env::var("CHROMAGC").unwrap().ends_with("verify") {
        let heap = HeapBuilder::from_env().unwrap().build().unwrap();
        assert_eq!(heap.collector(), Collector::Serial);
        let own = builder(Collector::G1, 32 * MIB).options_from_env().unwrap();
        assert_means("collector=serial, verify, max-heap=32m", own);
    } else {
        assert_mentions(HeapBuilder::from_env().unwrap_err(), &["CHROMAGC", "bogus"]);
    }
}

#[test]
fn reading_a_root_while_marking_is_held_takes_no_memory() {
    isolated(collectors::only(Collector::Z), |collector| {
        let heap = heap(collector);
        let root = heap.scope(|s| s.root(&s.alloc(1_usize)));
        heap.collect();
        let _hold = heap.hold_at(Breakpoint::MarkStarted).unwrap();
        let sum = heap.scope(|s| (0..8_000_000).map(|_| *root.get(s)).sum::<usize>());
        assert_eq!(sum, 8_000_000);
        assert_peak_below(48 * MIB);
    });
}
