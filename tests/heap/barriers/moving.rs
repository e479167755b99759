//! What the program does to objects that are due to move.

use chromagc::Collector::{Shenandoah, Z, ZSingle};

use super::*;

#[test]
fn young_cycle_does_not_end_before_it_has_scanned_what_a_load_evacuated() {
    for heap in heaps(&[Z]) {
        let outer = heap.scope(|s| s.root(&s.alloc(s.alloc(7_u64))));
        drop(heap.hold_at(Breakpoint::YoungStarted).unwrap());
        heap.scope(|s| {
            outer.get(s);
            work_up_to_flip(&heap);
        });
        young_cycles(&heap);
        heap.scope(|s| assert_eq!(**outer.get(s), 7));
    }
}

#[test]
fn object_that_is_pinned_after_its_page_was_chosen_neither_leaves_nor_slides() {
    for heap in heaps(&[Shenandoah, ZSingle, Z]) {
        let [below, number] = heap.scope(|s| [0_u64, 7].map(|number| s.root(&s.alloc(number))));
        heap.collect();
        drop(below);
        drop(heap.hold_at(Breakpoint::MarkEnded).unwrap());
        let pin = heap.scope(|s| {
            work_up_to_flip(&heap);
            s.pin(&number.get(s))
        });
        finish(&heap);
        assert_eq!((heap.scope(|s| address(&*number.get(s))), *pin), (address(&*pin), 7));
    }
}
