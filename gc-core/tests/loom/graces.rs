//! Catching a seat up, and the grace that ends a young cycle.

use chromagc::Breakpoint::{MarkEnded, MarkEnding, YoungStarted};
use chromagc::Collector::Z;
use chromagc::{Root, Weak};

use super::*;

/// Runs one job, or a cycle to its next wait. That is enough to begin a grace and to poll it.
fn short_step(heap: &Heap) -> impl FnOnce() + Send + 'static {
    let heap = heap.clone();
    move || _ = heap.step(Duration::ZERO)
}

/// The seat's log is in a `RefCell`, which panics if both threads use it.
#[test]
fn idle_seat_is_not_caught_up_while_its_thread_uses_it() {
    check(3, || {
        let heap = heap(Z);
        let keys = heap.scope(|s| [7_u64, 8].map(|number| s.root(&s.alloc(number))));
        let [first, second] =
            heap.scope(|s| keys.each_ref().map(|key| s.root(&s.alloc(Weak::new(s, &key.get(s))))));
        young_cycle(&heap);
        drop(keys);
        run_to(&heap, MarkEnding);
        // The marker has seen the roots, so only this thread's log keeps a key.
        let revive = |weak: &Root<Weak<'static, u64>>| {
            heap.scope(|s| weak.get(s).upgrade(s).map(|key| s.root(&key)))
        };
        let before = revive(&first);
        let ((), beside) = race(short_step(&heap), || revive(&second));
        finish(&heap);
        heap.scope(|s| {
            let number = |weak: &Root<Weak<'static, u64>>| weak.get(s).upgrade(s).map(|key| *key);
            assert_eq!([number(&first), number(&second)], [Some(7), beside.as_ref().and(Some(8))]);
            assert_eq!(*before.unwrap().get(s), 7);
        });
    });
}

#[test]
fn catching_up_for_one_grace_leaves_the_signal_of_the_next() {
    check(1, || {
        let heap = heap(Z);
        let root = heap.scope(|s| s.root(&s.alloc(7_u64)));
        // The old cycle's next step is its last grace. It takes that unless the young one is let go first.
        let [old, young] = [MarkEnded, YoungStarted].map(|point| heap.hold_at(point).unwrap());
        drop(old);
        let other = heap.clone();
        let run_young = move || {
            drop(young);
            other.step(Duration::MAX);
        };
        race(run_young, short_step(&heap));
        // With no signal, the seat would never be caught up, and this would not return.
        finish(&heap);
        heap.scope(|s| assert_eq!(*root.get(s), 7));
    });
}

#[test]
fn young_cycle_does_not_end_before_it_has_scanned_what_a_load_evacuated() {
    check(1, || {
        let heap = heap(Z);
        let outer = heap.scope(|s| s.root(&s.alloc(s.alloc(7_u64))));
        run_to(&heap, YoungStarted);
        let other = heap.clone();
        // The check at the end of the cycle would add a rendezvous to the race.
        refusing_offers(|| {
            race(move || other.step(Duration::MAX), || heap.scope(|s| _ = outer.get(s)));
        });
        finish(&heap);
        young_cycle(&heap);
        heap.scope(|s| assert_eq!(**outer.get(s), 7));
    });
}
