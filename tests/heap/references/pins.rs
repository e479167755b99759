//! Objects that stay where they are between scopes.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{mem, thread};

use chromagc::{Breakpoint, Heap, Pinned, Root, Weak};

use super::quiet_heap;
use crate::support::{
    Drops, KIB, MIB, address, builder, churn, collectors, heap, hold_at, litter, verified,
};

/// A number with garbage on both sides, which every moving collector wants to move.
fn lone_number(heap: &Heap) -> Root<u64> {
    heap.scope(|s| {
        litter(s, 300 * KIB).unwrap();
        let number = s.root(&s.alloc(7_u64));
        litter(s, 300 * KIB).unwrap();
        number
    })
}

fn place(heap: &Heap, number: &Root<u64>) -> usize {
    heap.scope(|s| address(&*number.get(s)))
}

/// Runs every kind of cycle, each of which moves all that it can.
fn shake(heap: &Heap) {
    for &breakpoint in Breakpoint::ALL {
        drop(hold_at(heap, breakpoint));
    }
    churn(heap, 16 * MIB);
    heap.collect();
}

#[test]
fn object_stays_in_place_until_its_last_pin_is_dropped() {
    for collector in collectors::moving() {
        let heap = verified(collector, 16 * MIB);
        let below = lone_number(&heap);
        let number = lone_number(&heap);
        let [first, second] = heap.scope(|s| [(); 2].map(|()| s.pin(&number.get(s))));
        let pinned_at = address(&*first);
        drop(first);
        shake(&heap);
        assert_eq!((place(&heap, &number), *second), (pinned_at, 7));
        drop(second);
        heap.collect();
        assert_ne!(place(&heap, &number), pinned_at);
        drop(below);
    }
}

#[test]
fn object_may_be_pinned_at_every_breakpoint() {
    for collector in collectors::freeing() {
        for breakpoint in collectors::breakpoints(collector) {
            let heap = quiet_heap(collector);
            let old = lone_number(&heap);
            heap.collect();
            let young = lone_number(&heap);
            let hold = heap.hold_at(breakpoint).unwrap();
            let numbers = [old, young, lone_number(&heap)];
            let pins = heap.scope(|s| numbers.each_ref().map(|number| s.pin(&number.get(s))));
            drop(hold);
            heap.collect();
            for (number, pin) in numbers.iter().zip(pins) {
                assert_eq!((place(&heap, number), *pin), (address(&*pin), 7));
            }
        }
    }
}

#[test]
fn pin_alone_keeps_its_object_alive() {
    for collector in collectors::freeing() {
        let heap = heap(collector);
        let (pin, weak) = heap.scope(|s| {
            let text = s.alloc_str("pinned");
            (s.pin(&text), s.root(&s.alloc(Weak::new(s, &text))))
        });
        let is_alive = || {
            heap.collect();
            heap.scope(|s| weak.get(s).upgrade(s).is_some())
        };
        assert!(is_alive() && *pin == *"pinned");
        drop(pin);
        assert!(!is_alive());
    }
}

fn assert_writes_through_pins_are_kept(heap: &Heap) {
    let counters: Vec<_> = (0..8)
        .map(|_| {
            heap.scope(|s| litter(s, 100 * KIB)).unwrap();
            heap.scope(|s| s.root(&s.alloc(AtomicU64::new(0))))
        })
        .collect();
    let count = || {
        for counter in counters.iter().cycle().take(80) {
            let pin = heap.scope(|s| s.pin(&counter.get(s)));
            for _ in 0..3 {
                heap.scope(|s| litter(s, 4 * KIB)).unwrap();
                pin.fetch_add(1, Relaxed);
            }
        }
    };
    thread::scope(|threads| _ = [threads.spawn(count), threads.spawn(count)]);
    heap.scope(|s| assert!(counters.iter().all(|it| it.get(s).load(Relaxed) == 60)));
}

#[test]
fn no_write_through_a_pin_is_lost_under_stress() {
    let stressed = |collector| builder(collector, 64 * MIB).verify(true).stress(4);
    for collector in collectors::freeing() {
        assert_writes_through_pins_are_kept(&stressed(collector).build().unwrap());
        if collectors::multi_maps(collector) {
            let heap = stressed(collector).multi_mapping(true).build().unwrap();
            assert_writes_through_pins_are_kept(&heap);
        }
    }
}

#[test]
fn pin_outlives_its_heap_on_another_thread_and_delays_no_destructor() {
    for collector in collectors::all() {
        let (heap, drops) = (builder(collector, 16 * MIB).build_local().unwrap(), Drops::default());
        let pins: [Pinned<[u8]>; 2] = heap.scope(|s| {
            s.alloc(drops.token());
            [100, MIB].map(|len| s.pin(&s.alloc_slice((0..len).map(|_| 7))))
        });
        drop(heap);
        assert_eq!(drops.alive(), 0);
        churn(&verified(collector, 16 * MIB), 4 * MIB);
        let intact = move || pins.iter().all(|bytes| bytes.iter().all(|&byte| byte == 7));
        assert!(thread::spawn(intact).join().unwrap());
    }
}

#[test]
fn pin_may_be_forgotten_or_stored_in_its_own_heap() {
    for collector in collectors::freeing() {
        let (heap, drops) = (verified(collector, 16 * MIB), Drops::default());
        let number = lone_number(&heap);
        let pinned_at = heap.scope(|s| {
            mem::forget(s.pin(&number.get(s)));
            address(&*number.get(s))
        });
        let owner = heap.scope(|s| s.root(&s.alloc((s.pin(&s.alloc(8_u64)), drops.token()))));
        shake(&heap);
        assert_eq!((place(&heap, &number), heap.scope(|s| *owner.get(s).0)), (pinned_at, 8));
        drop(heap);
        assert_eq!(drops.alive(), 0);
    }
}

/// A futex goes by address, so a `Mutex` at two addresses would lose its wakeups.
#[cfg(target_os = "linux")]
#[test]
fn pinned_object_has_one_address_under_multi_mapping() {
    use chromagc::{Breakpoint, Collector};

    use crate::support::{address, builder};

    for collector in collectors::only(Collector::ZSingle) {
        for point in [Breakpoint::MarkStarted, Breakpoint::MarkEnded, Breakpoint::RelocateStarted] {
            let heap = builder(collector, 64 << 20).multi_mapping(true).verify(true);
            let heap = heap.build().unwrap();
            let root = heap.scope(|s| s.root(&s.alloc(7_u64)));
            let hold = heap.hold_at(point).unwrap();
            let pin = heap.scope(|s| s.pin(&root.get(s)));
            drop(hold);
            for _ in 0..3 {
                heap.collect();
                heap.scope(|s| assert_eq!(address(&*root.get(s)), address(&*pin)));
                let _marking = heap.hold_at(Breakpoint::MarkStarted).unwrap();
                heap.scope(|s| assert_eq!(address(&*s.pin(&root.get(s))), address(&*pin)));
            }
        }
    }
}
