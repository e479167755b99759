//! Counts and products that a 32-bit `usize` cannot hold.

use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use chromagc::{Breakpoint, Collector, Gc, GcLock, Heap, Root, Scope, Trace, WeakMap};

use crate::support::{KIB, List, MIB, builder, collectors, cycles, heap, hold_at};

const LIMIT: usize = 32 * MIB;
const TEXT: usize = 100 * KIB;
/// So many texts are more than 4 GiB.
const TEXTS: usize = 44_000;

/// Allocates [`TEXT`] bytes in the heap's pages, and as many outside them.
fn text_and_buffer<'gc>(s: Scope<'gc>, text: &str) -> Gc<'gc, (Gc<'gc, str>, Vec<u8>)> {
    s.alloc((s.alloc_str(text), Vec::with_capacity(TEXT)))
}

/// Has `allocate` make [`TEXTS`] of each, in a heap that must go on as if it were new.
fn check_past_4_gib(allocate: impl Fn(&Heap, &str)) {
    for collector in collectors::freeing() {
        let heap = builder(collector, LIMIT).build().unwrap();
        let list = List::new(&heap, 1000);
        allocate(&heap, &"x".repeat(TEXT));
        let stats = heap.stats();
        assert!(stats.allocated_bytes > 1 << 32, "{stats:?}");
        assert!(stats.committed_bytes + stats.owned_bytes <= 2 * LIMIT, "{stats:?}");

        let before = cycles(&heap);
        crate::support::churn(&heap, 2 * LIMIT);
        assert!((1..500).contains(&(cycles(&heap) - before)), "{:?}", heap.stats());
        list.check(&heap);
    }
}

#[test]
fn many_scopes_allocate_more_than_4_gib() {
    check_past_4_gib(|heap, text| {
        (0..TEXTS).for_each(|_| heap.scope(|s| drop(s.root(&text_and_buffer(s, text)))));
    });
}

#[test]
fn one_scope_allocates_more_than_4_gib() {
    check_past_4_gib(|heap, text| {
        heap.scope(|s| {
            s.repeat::<usize, ()>(0, |s, turn: usize| {
                assert_eq!(text_and_buffer(s, text).0.len(), TEXT);
                if turn < TEXTS { Continue(turn + 1) } else { Break(()) }
            });
        });
    });
}

#[test]
fn objects_may_claim_to_own_more_than_4_gib() {
    #[derive(Clone, Default, Trace)]
    struct Claim(#[trace(owns = claimed)] Arc<AtomicUsize>);

    fn claimed(bytes: &Arc<AtomicUsize>) -> usize {
        bytes.load(Relaxed)
    }

    for collector in collectors::freeing() {
        let (heap, claim) = (heap(collector), Claim::default());
        let several = || [(); 5].map(|()| claim.clone());
        let plain: Vec<_> = heap.scope(|s| (0..50).map(|_| s.root(&s.alloc(several()))).collect());
        let locked = heap.scope(|s| s.root(&s.alloc(GcLock::new(several()))));
        claim.0.store(usize::MAX, Relaxed);
        for _ in 0..3 {
            heap.scope(|s| drop(locked.get(s).write(s)));
            heap.collect();
            assert!(heap.stats().owned_bytes >= 1 << 30, "{:?}", heap.stats());
        }
        drop((plain, locked));
        heap.collect();
        assert_eq!((Arc::strong_count(&claim.0), heap.stats().owned_bytes), (1, 0));
        heap.scope(|s| assert!(s.try_alloc(vec![0_u8; 8 * MIB]).is_ok()));
    }
}

#[test]
fn reading_a_weak_map_finds_dead_entries_at_its_far_end() {
    for collector in collectors::freeing() {
        let heap = heap(collector);
        let map = heap.scope(|s| s.root(&s.alloc(WeakMap::<usize, usize>::new())));
        let insert = |number: usize| {
            heap.scope(|s| {
                let key = s.alloc(number);
                map.get(s).insert(s, &key, &s.alloc(number));
                s.root(&key)
            })
        };
        let mut keys: Vec<Root<usize>> = (0..200).map(insert).collect();
        keys.truncate(100);
        heap.collect();
        heap.scope(|s| {
            let (map, key) = (map.get(s), keys[7].get(s));
            (0..5000).for_each(|_| assert_eq!(map.get(s, &key).as_deref(), Some(&7)));
            assert_eq!(map.len(), 100);
        });
    }
}

#[test]
fn a_region_may_hold_more_than_a_hundredth_of_4_gib() {
    for collector in collectors::only(Collector::G1) {
        let heap = builder(collector, 1024 * MIB).region_size(512 * MIB).build().unwrap();
        let text = "x".repeat(TEXT);
        // They lie in at most two regions.
        let texts: Vec<_> =
            (0..1000).map(|_| heap.scope(|s| s.root(&s.alloc_str(&text)))).collect();
        heap.collect();
        // The second cycle starts when the first has chosen its regions.
        for _ in 0..2 {
            drop(hold_at(&heap, Breakpoint::MarkEnded));
        }
        heap.scope(|s| assert!(texts.iter().all(|it| *it.get(s) == text)));
    }
}
