//! Scopes that make no root, and still must not simply give their memory back when they end.

use super::*;

/// Overwrites what the last scope gave back, with words that are neither headers nor forwarded.
fn scribble(heap: &Heap) {
    heap.scope(|s| drop(s.root(&s.alloc([8_u64; 32]))));
}

#[test]
fn scope_that_made_an_id_buries_its_object() {
    for collector in collectors::freeing() {
        let heap = quiet(collector).build().unwrap();
        let first = heap.scope(|s| {
            s.alloc(0_u64);
            Gc::id(&s.alloc(1_u64))
        });
        scribble(&heap);
        heap.collect();
        assert_ne!(heap.scope(|s| Gc::id(&s.alloc(1_u64))), first);
    }
}

#[test]
fn scope_that_made_an_old_object_keeps_what_that_points_to() {
    for heap in generational_heaps() {
        heap.scope(|s| {
            s.alloc(0_u64);
            let young = s.alloc(1_u64);
            s.alloc_slice((0..MIB / 8).map(|_| young.clone()));
        });
        scribble(&heap);
        young_cycles(&heap);
        heap.collect();
        assert!(heap.stats().used_bytes < MIB);
    }
}

#[test]
fn scope_that_only_stored_or_only_wrote_keeps_its_memory() {
    for collector in collectors::freeing() {
        let heap = quiet(collector).build().unwrap();
        let holder = heap.scope(|s| s.root(&s.alloc(Holder::default())));
        heap.scope(|s| holder.get(s).0.set(s, s.alloc(1)));
        scribble(&heap);
        heap.scope(|s| *holder.get(s).1.write(s) = Some(s.alloc(2)));
        scribble(&heap);
        assert_eq!(heap.scope(|s| contents(s, &holder.get(s))), [1, 2]);
    }
}
