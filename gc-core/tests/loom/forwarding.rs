//! Who copies an object, and when its old place may be used again.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use chromagc::Breakpoint::{MarkStarted, RelocateStarted, YoungStarted};
use chromagc::Collector::{Shenandoah, Z, ZSingle};
use chromagc::{Gc, Root};
use chromagc_core::internal::PAGE;

use super::*;

/// A count of visits, which a second copy would lose, and contents that a late copy would spoil.
type Counter = Root<(AtomicU64, [u64; 4])>;

/// Two counters after a dead object that is smaller than either.
fn counters(heap: &Heap) -> [Counter; 2] {
    heap.scope(|s| {
        s.alloc(0_u64);
        [(); 2].map(|()| s.root(&s.alloc((AtomicU64::new(0), [7_u64; 4]))))
    })
}

/// Returns the counter's address, and its earlier visits.
fn visit(s: Scope<'_>, counter: &Counter) -> (usize, u64) {
    let counter = counter.get(s);
    // This reads the copy's header, so loom checks that the copy was published.
    Gc::id(&counter);
    assert_eq!(counter.1, [7; 4]);
    (address(&*counter), counter.0.fetch_add(1, Relaxed))
}

fn two_scopes_load(collector: Collector, point: Breakpoint) {
    let heap = heap(collector);
    let [counter, _] = counters(&heap);
    run_to(&heap, point);
    let (other, same) = (heap.clone(), counter.clone());
    let (first, second) =
        heap.scope(|s| race(move || other.scope(|s| visit(s, &same)), || visit(s, &counter)));
    assert_eq!((first.0, first.1 + second.1), (second.0, 1));
    finish(&heap);
    assert_eq!(heap.scope(|s| visit(s, &counter)), (first.0, 2));
}

/// Returns where the counter that the program left alone was, and where it is.
fn scope_loads_beside_collector(
    collector: Collector,
    point: Breakpoint,
    loaded: usize,
    prepare: impl Fn(Scope<'_>),
) -> (usize, usize) {
    let heap = heap(collector);
    let counters = counters(&heap);
    let (counter, other) = (&counters[loaded], &counters[1 - loaded]);
    let before = heap.scope(|s| address(&*other.get(s)));
    run_to(&heap, point);
    let after = heap.scope(|s| {
        prepare(s);
        let (place, _) = beside_collector(s, &heap, || visit(s, counter));
        assert_eq!(visit(s, counter), (place, 1));
        visit(s, other).0
    });
    finish(&heap);
    heap.scope(|s| assert_eq!((visit(s, counter).1, visit(s, other).1), (2, 1)));
    (before, after)
}

#[test]
fn two_scopes_agree_on_the_copy_of_a_young_object() {
    check(3, || two_scopes_load(Z, YoungStarted));
}

#[test]
fn two_scopes_agree_on_the_copy_of_an_old_object() {
    check(3, || two_scopes_load(ZSingle, RelocateStarted));
}

#[test]
fn scope_and_scavenger_agree_on_the_copy() {
    check(3, || {
        let (before, after) = scope_loads_beside_collector(Z, YoungStarted, 0, |_| ());
        assert_ne!(before, after);
    });
}

#[test]
fn scope_and_evacuation_agree_on_the_copy_through_its_header() {
    check(2, || two_scopes_load(Shenandoah, RelocateStarted));
    check(2, || {
        let (before, after) = scope_loads_beside_collector(Shenandoah, RelocateStarted, 0, |_| ());
        assert_ne!(before, after);
    });
}

/// The scope moves the only pointer to a fresh object, from a link that the pass may not have reached to a new root.
#[test]
fn fresh_object_is_updated_though_a_scope_hides_it_from_the_pass() {
    check(2, || {
        let heap = heap(Shenandoah);
        let (number, shelf) =
            heap.scope(|s| (s.root(&s.alloc(7_u64)), s.root(&s.alloc(known_link::<Gc<u64>>()))));
        run_to(&heap, MarkStarted);
        heap.scope(|s| {
            let fresh = s.alloc(number.get(s));
            assert_eq!(**fresh, 7);
            shelf.get(s).set(s, fresh);
        });
        while heap.stats().moved_bytes == 0 {
            assert!(heap.step(Duration::ZERO));
        }
        let fresh =
            heap.scope(|s| beside_collector(s, &heap, || s.root(&shelf.get(s).take(s).unwrap())));
        finish(&heap);
        heap.scope(|s| assert!(Gc::ptr_eq(&*fresh.get(s), &number.get(s))));
    });
}

#[test]
fn page_is_not_freed_while_a_claimant_reads_it() {
    check(3, || {
        let (before, after) = scope_loads_beside_collector(ZSingle, RelocateStarted, 1, |_| ());
        assert_ne!(before, after);
    });
}

/// Leaves half a page beside the counters' and the vector's, and touches no memory. It must not ask for more
/// than fits: the survey for an overdraft would load the counters, and so move them.
fn fill_heap(s: Scope<'_>) {
    s.alloc(Vec::<u8>::with_capacity(MAX_HEAP - 2 * PAGE - PAGE / 2));
}

#[test]
fn object_slides_over_no_neighbor_that_a_scope_has_loaded() {
    check(3, || _ = scope_loads_beside_collector(ZSingle, RelocateStarted, 0, fill_heap));
}

#[test]
fn object_does_not_slide_once_a_scope_has_loaded_it() {
    check(3, || {
        let (before, after) = scope_loads_beside_collector(ZSingle, RelocateStarted, 1, fill_heap);
        assert_eq!(after, before - 16, "the first counter takes the dead object's place");
    });
}
