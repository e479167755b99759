//! What cannot be measured still cannot pile up.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use chromagc::{GcLock, Heap, Trace};

use crate::process::{assert_peak_below, isolated};
use crate::support::{KIB, MIB, builder, collectors};

/// A type of another crate.
struct Foreign(#[expect(dead_code, reason = "it is only owned")] Vec<u8>);

#[derive(Trace)]
struct Skipped(String, #[trace(skip)] Foreign);

fn bytes() -> Vec<u8> {
    vec![1; 128 * KIB]
}

#[test]
fn dead_owners_of_hidden_memory_are_collected() {
    isolated(collectors::freeing(), |collector| {
        let heap = Heap::builder().collector(collector).build().unwrap();
        let makers: [fn(&Heap); 3] = [
            |heap| heap.scope(|s| _ = s.alloc(Skipped(String::new(), Foreign(bytes())))),
            |heap| heap.scope(|s| *s.alloc(Mutex::new(Vec::new())).lock().unwrap() = bytes()),
            |heap| heap.scope(|s| _ = s.alloc(vec![Arc::new(bytes())])),
        ];
        makers.into_iter().for_each(|make| (0..1600).for_each(|_| make(&heap)));
        drop(heap);
        let local = Heap::builder().collector(collector).build_local().unwrap();
        (0..1600).for_each(|_| local.scope(|s| _ = s.alloc(RefCell::new(bytes()))));
        assert_peak_below(160 * MIB);
    });
}

#[test]
fn so_are_those_that_grew_old_first() {
    isolated(collectors::freeing(), |collector| {
        let heap = builder(collector, 64 * MIB).build().unwrap();
        let make = || heap.scope(|s| s.root(&s.alloc(GcLock::new(Mutex::new(bytes())))));
        let mut recent: Vec<_> = (0..128).map(|_| make()).collect();
        (0..2400).for_each(|step| recent[step % 128] = make());
        assert_peak_below(96 * MIB);
    });
}
