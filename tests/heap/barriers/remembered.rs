//! Old slots and roots that lead to young objects.

use super::*;

#[test]
fn link_that_a_load_has_healed_is_still_watched() {
    for heap in heaps(&[Collector::Z]) {
        let link = heap.scope(|s| s.root(&s.alloc(Link::new(s.alloc(1_u64)))));
        heap.collect();
        heap.scope(|s| {
            assert_eq!(link.get(s).get_ref(), Some(&1));
            link.get(s).set(s, s.alloc(2));
        });
        young_cycles(&heap);
        heap.scope(|s| assert_eq!(link.get(s).get_ref(), Some(&2)));
    }
}

#[test]
fn remembered_slots_follow_an_owner_that_the_program_relocates() {
    // One of these leaves the cycle just past the flip that starts relocation.
    for steps in 0..8 {
        for heap in heaps(&[Collector::Z]) {
            let owner = heap.scope(|s| s.root(&s.alloc(Holder::default())));
            heap.collect();
            let hold = heap.hold_at(Breakpoint::MarkEnded).unwrap();
            let place = || heap.scope(|s| address(&*owner.get(s)));
            let before = place();
            heap.scope(|s| fill(s, &owner.get(s), [s.alloc(1), s.alloc(2)]));
            drop(hold);
            (0..steps).for_each(|_| _ = heap.step(Duration::ZERO));
            place();
            young_cycles(&heap);
            assert_eq!(heap.scope(|s| contents(s, &owner.get(s))), [1, 2]);
            assert_ne!(place(), before);
        }
    }
}

#[test]
fn slot_of_an_owner_that_marking_finds_dead_is_forgotten() {
    for heap in heaps(&[Collector::Cms, Collector::G1, Collector::Z]) {
        // It has pages of its own, which are freed and poisoned.
        let owner =
            heap.scope(|s| s.root(&s.alloc_slice((0..40_000).map(|_| Link::<u64>::empty()))));
        heap.collect();
        let young = heap.scope(|s| {
            let young = s.alloc(7_u64);
            owner.get(s)[0].set(s, young.clone());
            s.root(&young)
        });
        drop(owner);
        drop(heap.hold_at(Breakpoint::MarkStarted).unwrap());
        finish(&heap);
        young_cycles(&heap);
        assert_eq!(heap.scope(|s| *young.get(s)), 7);
    }
}

#[test]
fn object_that_is_old_from_the_start_keeps_its_young_targets() {
    for heap in generational_heaps() {
        let large = heap.scope(|s| {
            let young = s.alloc(7_u64);
            s.root(&s.alloc_slice((0..MIB / 8).map(|_| young.clone())))
        });
        young_cycles(&heap);
        assert_eq!(heap.scope(|s| *large.get(s)[0]), 7);
    }
}

#[test]
fn roots_in_slots_that_are_used_again_are_scanned() {
    for heap in generational_heaps() {
        for round in 0..3 {
            let numbers = round * 2000..(round + 1) * 2000_u64;
            let roots: Vec<_> =
                heap.scope(|s| numbers.clone().map(|number| s.root(&s.alloc(number))).collect());
            young_cycles(&heap);
            heap.scope(|s| assert!(roots.iter().map(|root| *root.get(s)).eq(numbers)));
            heap.collect();
        }
    }
}
