//! What makes each collector the algorithm that it is named for.
//!
//! These heaps have no threads, so a cycle runs only when a test allocates or steps, and goals are
//! so extreme that no outcome depends on a time.

mod cms;
mod g1;
mod generations;
mod one_generation;
mod parallel;
mod shenandoah;
mod z;

use std::time::Duration;

use chromagc::{Breakpoint, Collector, Event, EventKind, Heap, HeapBuilder, Root};

use crate::support::{Events, KIB, MIB, address, builder, collectors, litter};

/// The size of one of the [`Blocks`], with its header.
const BLOCK: usize = 256;
const WORDS: usize = (BLOCK - 8) / size_of::<usize>();
/// What a short scope allocates.
const STEP: usize = 32 * KIB;

/// A verified heap of 64 MiB, with `options` on top.
fn tuned(collector: Collector, options: &str) -> HeapBuilder {
    builder(collector, 64 * MIB).gc_threads(0).verify(true).options(options).unwrap()
}

/// A [`tuned`] heap for each of the `wanted` collectors.
fn heaps(wanted: &[Collector], options: &str) -> impl Iterator<Item = Heap> {
    collectors::matching(|it| wanted.contains(&it)).map(|it| tuned(it, options).build().unwrap())
}

/// [`heaps`], with their events.
fn observed(wanted: &[Collector], options: &str) -> impl Iterator<Item = (Heap, Events)> {
    collectors::matching(|it| wanted.contains(&it)).map(|it| Events::of(tuned(it, options)))
}

/// Ends the heap, and returns the names of its pauses and failures.
fn history(heap: Heap, events: Events) -> Vec<&'static str> {
    use EventKind::*;
    drop(heap);
    let is_told = |it: &Event| matches!(it.kind, Pause | EvacuationFailure | ConcurrentModeFailure);
    events.all().into_iter().filter(is_told).map(|event| event.name).collect()
}

/// Runs every cycle that is due to its end.
fn settle(heap: &Heap) {
    while heap.step(Duration::MAX) {}
}

/// Allocates garbage until a young cycle has run, and returns how much that took.
fn young_cycle(heap: &Heap) -> usize {
    let (before, mut bytes) = (heap.stats().young_collections, 0);
    while heap.stats().young_collections == before {
        heap.scope(|s| litter(s, STEP)).unwrap();
        settle(heap);
        bytes += STEP;
    }
    bytes
}

fn concurrent_cycle(heap: &Heap) {
    drop(heap.hold_at(Breakpoint::MarkStarted).unwrap());
    settle(heap);
}

/// The finished collections of old objects.
fn old_cycles(heap: &Heap) -> u64 {
    let stats = heap.stats();
    stats.collections - stats.young_collections
}

/// Allocates an object of `bytes` that is dead at once.
fn discard(heap: &Heap, bytes: usize) {
    heap.scope(|s| drop(s.root(&s.alloc_slice((0..bytes / 8).map(|_| 0_u64)))));
}

#[track_caller]
fn assert_near(bytes: usize, expected: usize) {
    assert!(bytes.abs_diff(expected) <= expected / 5, "{bytes} is not within 20% of {expected}");
}

type Block = [usize; WORDS];

/// Rooted objects, each filled with a number of its own.
#[derive(Default)]
struct Blocks(Vec<(Root<Block>, usize)>);

impl Blocks {
    /// Allocates in short scopes.
    fn new(heap: &Heap, bytes: usize) -> Self {
        let mut blocks = Self::default();
        (0..bytes / STEP).for_each(|_| blocks.add(heap, STEP));
        blocks
    }

    /// Allocates in one scope.
    fn add(&mut self, heap: &Heap, bytes: usize) {
        heap.scope(|s| {
            for _ in 0..bytes / BLOCK {
                let number = self.0.len();
                self.0.push((s.root(&s.alloc([number; WORDS])), number));
            }
        });
    }

    fn bytes(&self) -> usize {
        self.0.len() * BLOCK
    }

    /// Keeps the blocks at some positions.
    fn retain(&mut self, mut keep: impl FnMut(usize) -> bool) {
        let mut positions = 0..;
        self.0.retain(|_| keep(positions.next().unwrap()));
    }

    /// Also checks the contents.
    fn addresses(&self, heap: &Heap) -> Vec<usize> {
        heap.scope(|s| {
            let checked = |(root, number): &(Root<Block>, usize)| {
                assert_eq!(*root.get(s), [*number; WORDS]);
                address(&*root.get(s))
            };
            self.0.iter().map(checked).collect()
        })
    }

    /// The bytes of the blocks that `action` moves.
    fn moved_by<R>(&self, heap: &Heap, action: impl FnOnce(&Heap) -> R) -> usize {
        let before = self.addresses(heap);
        action(heap);
        before.iter().zip(self.addresses(heap)).filter(|&(&from, to)| from != to).count() * BLOCK
    }

    /// Runs young cycles until one leaves the blocks in place, and returns how many did not.
    fn moves_until_old(&self, heap: &Heap) -> usize {
        (0..100).take_while(|_| self.moved_by(heap, young_cycle) > 0).count()
    }
}

/// Keeps allocating live objects, and returns their size when the first old cycle is due.
fn live_at_first_old_cycle(heap: &Heap) -> usize {
    let mut live = Blocks::default();
    while old_cycles(heap) == 0 {
        live.add(heap, STEP);
        settle(heap);
    }
    live.bytes()
}

#[test]
fn one_step_with_time_to_spare_ends_a_collection() {
    for collector in collectors::freeing() {
        let heap = tuned(collector, "").build().unwrap();
        let blocks = Blocks::new(&heap, MIB);
        heap.collect_timeout(Duration::ZERO);
        assert!(!heap.step(Duration::MAX) && old_cycles(&heap) == 1, "{:?}", heap.stats());
        drop(blocks);
    }
}
