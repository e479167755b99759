//! Locks that are changed in old objects, and held while a young cycle scans them.

use super::*;

type Nest<'gc> = GcLock<'gc, GcLock<'gc, Link<'gc, u64>>>;

/// Lets `change` hold the locks while they are scanned, and then store the 2 that it is given.
fn change_during_scan(change: impl for<'gc> Fn(Scope<'gc>, &Nest<'gc>, &dyn Fn() -> Gc<'gc, u64>)) {
    for heap in heaps(&[Collector::Z]) {
        let nest = heap.scope(|s| s.root(&s.alloc(Nest::default())));
        young_cycles(&heap);
        heap.scope(|s| nest.get(s).read(s).read(s).set(s, s.alloc(1)));
        drop(heap.hold_at(Breakpoint::YoungStarted).unwrap());
        heap.scope(|s| {
            change(s, &nest.get(s), &|| {
                work_up_to_flip(&heap);
                s.alloc(2)
            });
        });
        young_cycles(&heap);
        heap.scope(|s| assert_eq!(nest.get(s).read(s).read(s).get_ref(), Some(&2)));
    }
}

#[test]
fn lock_that_the_scan_finds_written_stays_remembered() {
    change_during_scan(|s, nest, scan| {
        let mut outer = nest.write(s);
        *outer.get_mut() = Link::new(scan());
    });
}

#[test]
fn lock_whose_inner_lock_the_scan_finds_written_stays_remembered() {
    change_during_scan(|s, nest, scan| {
        let outer = nest.read(s);
        let mut inner = outer.write(s);
        *inner = Link::new(scan());
    });
}

#[test]
fn lock_that_the_scan_finds_read_stays_remembered() {
    change_during_scan(|s, nest, scan| {
        let outer = nest.read(s);
        let inner = outer.read(s);
        inner.set(s, scan());
    });
}

#[test]
fn write_to_an_inner_lock_remembers_the_outer_one() {
    for heap in generational_heaps() {
        let nest = heap.scope(|s| s.root(&s.alloc(Nest::default())));
        heap.collect();
        for number in 0..2 {
            heap.scope(|s| *nest.get(s).read(s).write(s) = Link::new(s.alloc(number)));
            young_cycles(&heap);
            heap.scope(|s| assert_eq!(nest.get(s).read(s).read(s).get_ref(), Some(&number)));
        }
    }
}
