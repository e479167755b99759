//! A memory that has 32-bit addresses, and only grows.

use std::arch::wasm32;
use std::hint::black_box;
use std::ops::ControlFlow::{Break, Continue};

use chromagc::{Collector, Gc, GcVec, Link, Root};

use crate::host;
use crate::support::{List, MIB, builder, churn, frees, verified};

fn memory_bytes() -> usize {
    wasm32::memory_size::<0>() << 16
}

/// The limit is the default, so it is the collector that keeps the heap small.
pub fn six_gibibytes_pass_through_a_small_memory(collector: Collector) {
    const TOTAL: u64 = 6 << 30;
    let (heap, text) = (builder(collector).build().unwrap(), "x".repeat(8 << 10));
    let ring = heap.scope(|s| s.root(&s.alloc([(); 32].map(|()| Link::<str>::empty()))));
    let list = List::new(&heap, 100);
    let mut at_a_third = 0;
    let rounds = TOTAL / (32 * text.len() as u64);
    for round in 0..rounds {
        heap.scope(|s| ring.get(s).iter().for_each(|link| link.set(s, s.alloc_str(&text))));
        if round == rounds / 3 {
            at_a_third = memory_bytes();
        }
    }
    heap.scope(|s| assert!(ring.get(s).iter().all(|link| link.get_ref() == Some(&text))));
    list.assert_intact(&heap);
    let (stats, memory) = (heap.stats(), memory_bytes());
    host::send("note", format!("{} MiB, then {} MiB", at_a_third / MIB, memory / MIB));
    assert!(stats.allocated_bytes >= TOTAL && stats.freed_bytes > TOTAL / 8 * 7, "{stats:?}");
    assert!(memory < 96 * MIB, "{memory} bytes of memory");
}

pub fn dropped_heaps_leave_their_memory_to_the_next(collector: Collector) {
    for _ in 0..16 {
        let heap = verified(collector);
        let list = List::new(&heap, 2000);
        churn(&heap, 6 * MIB);
        heap.collect();
        list.assert_intact(&heap);
    }
    assert!(memory_bytes() < 48 * MIB, "{} bytes of memory", memory_bytes());
}

pub fn allocation_fails_at_the_limit_and_recovers(collector: Collector) {
    let (heap, text) = (verified(collector), "x".repeat(16 << 10));
    let allocate = || heap.scope(|s| s.try_alloc_str(&text).map(|text| s.root(&text)));
    let mut kept: Vec<Root<str>> = Vec::new();
    let error = loop {
        // The first failure asks for a full collection.
        match allocate().or_else(|_| allocate()) {
            Ok(root) => kept.push(root),
            Err(error) => break error,
        }
    };
    assert_eq!(error.max_heap(), 16 * MIB);
    assert!((6 * MIB..=16 * MIB).contains(&(kept.len() * text.len())), "{}: {error}", kept.len());
    heap.scope(|s| {
        assert!(kept.iter().all(|root| *root.get(s) == text));
        // Their sizes are near, at and past the end of the address space.
        for len in [(1 << 28) - 1, (1 << 29) - 1, 1 << 29, usize::MAX] {
            assert!(s.try_alloc_slice((0..len).map(|_| 0_u64)).is_err());
        }
    });
    drop(kept);
    assert_eq!(allocate().or_else(|_| allocate()).is_ok(), frees(collector));
}

/// Such an address is negative as an `isize`, and to JavaScript.
pub fn objects_live_above_two_gibibytes(collector: Collector) {
    let _ballast = black_box([(); 3].map(|()| Vec::<u8>::with_capacity(1024 * MIB)));
    let heap = verified(collector);
    let list = List::new(&heap, 20_000);
    churn(&heap, 8 * MIB);
    heap.collect();
    list.assert_intact(&heap);
    let address = heap.scope(|s| std::ptr::from_ref::<u64>(&s.alloc(7)).addr());
    assert!(address > 2048 * MIB, "{address:#x}");
}

/// A store to a place that is not known to be on the stack would keep every turn's objects.
pub fn values_that_are_built_on_the_stack_are_freed(collector: Collector) {
    let text = "x".repeat(4 << 10);
    verified(collector).scope(|s| {
        s.repeat::<u32, ()>(0, |s, turn| {
            let (vector, link) = (GcVec::<Gc<str>>::new(), Link::empty());
            vector.push(s, s.try_alloc_str(&text).unwrap());
            link.set(s, s.alloc(vector));
            assert_eq!(*link.get().unwrap().get(s, 0).unwrap(), text);
            if turn < 20_000 { Continue(turn + 1) } else { Break(()) }
        })
    });
}
