//! Threads mutate a random graph, through every kind of slot, and compare it with a plain model.
//!
//! A seed fixes each thread's random numbers, though not how the threads interleave.

mod graph;
mod mutator;
mod slots;

use std::sync::Mutex;
use std::{env, thread};

use chromagc::{Breakpoint, Collector, Heap, HeapBuilder};
use fastrand::Rng;

use crate::support::{MIB, builder, collectors, cycles, hold_at, overlapped, wait_until};
use graph::Graph;
use mutator::Mutator;

const THREADS: usize = 3;

pub fn seeds() -> impl Iterator<Item = u64> {
    let text = env::var("TEST_SEEDS").unwrap_or_else(|_| "2".to_owned());
    let (start, end) = text.split_once("..").unwrap_or(("0", &text));
    let number = |text: &str| text.trim().parse().expect("TEST_SEEDS is a count or a range");
    (number(start)..number(end)).inspect(|seed: &u64| println!("seed: {seed}"))
}

fn checked(collector: Collector) -> HeapBuilder {
    builder(collector, 128 * MIB).verify(true)
}

/// Lets `program` drive some mutators, then checks the whole graph, and the end of the heap.
fn check<M>(heap: Heap<M>, seed: u64, program: impl FnOnce(&Heap<M>, &mut [Mutator<'_>])) {
    let (graph, exchange, mut rng) = (Graph::new(), Mutex::default(), Rng::with_seed(seed));
    let mut mutators = [(); THREADS].map(|()| Mutator::new(&heap, &graph, &exchange, rng.fork()));
    program(&heap, &mut mutators);

    let mut anchors: Vec<_> = mutators.into_iter().flat_map(|mutator| mutator.anchors).collect();
    anchors.extend(exchange.into_inner().unwrap());
    graph.check_all(&heap, &anchors);

    drop(heap);
    wait_until("every vertex is dropped", || graph.drop_counts().all(|drops| drops > 0));
    assert!(graph.drop_counts().all(|drops| drops == 1), "a vertex was dropped twice");
}

fn in_parallel(mutators: &mut [Mutator<'_>], work: impl Fn(&mut Mutator<'_>) + Sync) {
    thread::scope(|threads| {
        for mutator in mutators {
            threads.spawn(|| work(mutator));
        }
    });
}

fn check_under_stress(builder: &HeapBuilder) {
    for seed in seeds() {
        check(builder.clone().stress(12).build().unwrap(), seed, |heap, mutators| {
            in_parallel(mutators, |mutator| mutator.run(heap, 150));
            assert!(cycles(heap) > 0, "stress started no collection");
        });
    }
}

#[test]
fn graph_matches_under_stress() {
    for collector in collectors::freeing() {
        check_under_stress(&checked(collector));
    }
}

#[test]
fn graph_matches_with_overlapping_scopes() {
    for collector in collectors::matching(collectors::relocates_concurrently) {
        for seed in seeds() {
            check(checked(collector).stress(12).build().unwrap(), seed, |heap, mutators| {
                for _ in 0..3 {
                    overlapped(heap, || {
                        in_parallel(mutators, |mutator| {
                            for _ in 0..3 {
                                mutator.run(heap, 60);
                                heap.collect();
                            }
                        });
                    });
                    in_parallel(mutators, |mutator| mutator.run(heap, 30));
                }
            });
        }
    }
}

#[test]
fn graph_matches_with_no_gc_threads() {
    for collector in collectors::freeing() {
        check_under_stress(&checked(collector).gc_threads(0));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn graph_matches_with_multi_mapping() {
    for collector in collectors::only(Collector::ZSingle) {
        check_under_stress(&checked(collector).multi_mapping(true));
    }
}

#[test]
fn graph_matches_on_a_local_heap() {
    for collector in collectors::freeing() {
        for seed in seeds() {
            check(checked(collector).stress(12).build_local().unwrap(), seed, |heap, mutators| {
                mutators.iter_mut().for_each(|mutator| mutator.run(heap, 100));
            });
        }
    }
}

#[test]
fn graph_matches_when_allocation_paces_the_cycles() {
    for collector in collectors::freeing() {
        for seed in seeds() {
            let heap = checked(collector).max_heap(64 * MIB).build().unwrap();
            check(heap, seed, |heap, mutators| {
                in_parallel(mutators, |mutator| mutator.run(heap, 1200));
                assert!(cycles(heap) > 0, "allocation started no collection");
            });
        }
    }
}

#[test]
fn graph_matches_while_threads_ask_for_collections() {
    for collector in collectors::all() {
        for seed in seeds() {
            check(checked(collector).build().unwrap(), seed, |heap, mutators| {
                in_parallel(mutators, |mutator| {
                    for _ in 0..8 {
                        mutator.run(heap, 30);
                        heap.collect();
                    }
                });
            });
        }
    }
}

#[test]
fn graph_matches_when_mutated_at_every_breakpoint() {
    for collector in collectors::all() {
        for seed in seeds() {
            check(checked(collector).build().unwrap(), seed, |heap, mutators| {
                for &breakpoint in Breakpoint::ALL {
                    println!("breakpoint: {breakpoint:?}");
                    in_parallel(mutators, |mutator| mutator.run(heap, 40));
                    let _hold = hold_at(heap, breakpoint);
                    in_parallel(mutators, |mutator| mutator.run(heap, 100));
                }
            });
        }
    }
}
