//! Concurrent evacuation through headers, the updating of references, and the two fallbacks.

use std::sync::mpsc;
use std::thread;

use chromagc::Collector::Shenandoah;
use chromagc::{Gc, GcLock, Link, Trace};

use super::*;
use crate::support::List;

/// Blocks over `bytes` of pages, with three in four of them dead.
fn scattered(heap: &Heap, bytes: usize) -> Blocks {
    let mut blocks = Blocks::new(heap, bytes);
    blocks.retain(|position| position % 4 == 0);
    blocks
}

/// Ends the heap, and returns the names of its pauses and phases.
fn steps(heap: Heap, events: Events) -> Vec<&'static str> {
    drop(heap);
    let is_step = |it: &Event| matches!(it.kind, EventKind::Pause | EventKind::Concurrent);
    events
        .all()
        .into_iter()
        .filter(is_step)
        .map(|it| it.name)
        .filter(|&it| it != "Pause Verify")
        .collect()
}

#[test]
fn cycle_marks_evacuates_updates_and_cleans_up() {
    for (heap, events) in observed(&[Shenandoah], "verify=false") {
        let blocks = scattered(&heap, MIB);
        assert_eq!(blocks.moved_by(&heap, Heap::collect), blocks.bytes());
        let expected = [
            "Pause Init Mark",
            "Concurrent Mark",
            "Pause Final Mark",
            "Concurrent Cleanup",
            "Concurrent Evacuation",
            "Concurrent Update References",
            "Concurrent Cleanup",
        ];
        assert_eq!(steps(heap, events), expected);
    }
}

#[test]
fn cycle_with_no_sparse_page_only_frees_the_empty_ones() {
    for (heap, events) in observed(&[Shenandoah], "verify=false") {
        let (blocks, dead) = (Blocks::new(&heap, MIB), Blocks::new(&heap, MIB));
        drop(dead);
        assert_eq!(blocks.moved_by(&heap, Heap::collect), 0);
        assert_eq!(heap.stats().used_bytes, MIB);
        assert_eq!(
            steps(heap, events),
            ["Pause Init Mark", "Concurrent Mark", "Concurrent Cleanup"]
        );
    }
}

#[test]
fn load_evacuates_its_object_and_no_table_is_made() {
    for heap in heaps(&[Shenandoah], "") {
        let blocks = scattered(&heap, 2 * MIB);
        let (places, tables) = (blocks.addresses(&heap), heap.stats().table_bytes);
        let hold = heap.hold_at(Breakpoint::RelocateStarted).unwrap();
        assert_eq!((heap.stats().moved_bytes, heap.stats().table_bytes), (0, tables));
        let copies = blocks.addresses(&heap);
        assert!(places.iter().zip(&copies).all(|(place, copy)| place != copy));
        drop(hold);
        settle(&heap);
        assert_eq!(blocks.addresses(&heap), copies);
    }
}

#[test]
fn collection_set_is_freed_only_once_references_are_updated() {
    // With this size no cycle starts by itself.
    for heap in heaps(&[Shenandoah], "min-heap=32m") {
        let blocks = scattered(&heap, 4 * MIB);
        let hold = heap.hold_at(Breakpoint::UpdateStarted).unwrap();
        assert_eq!(heap.stats().moved_bytes, MIB as u64);
        assert!(heap.stats().used_bytes >= 5 * MIB, "{:?}", heap.stats());
        drop(hold);
        settle(&heap);
        assert_near(heap.stats().used_bytes, MIB);
        // This overwrites the old headers, so a word that still needed one would now lead astray.
        let _others = Blocks::new(&heap, 4 * MIB);
        blocks.addresses(&heap);
    }
}

#[derive(Trace)]
struct Fresh<'gc> {
    old: GcLock<'gc, Gc<'gc, u64>>,
    next: Link<'gc, Self>,
}

#[test]
fn objects_that_were_made_during_marking_are_updated_wherever_the_program_moves_them() {
    for heap in heaps(&[Shenandoah], "") {
        let (number, shelf) =
            heap.scope(|s| (s.root(&s.alloc(7_u64)), s.root(&s.alloc(Link::<Fresh>::empty()))));
        let hold = heap.hold_at(Breakpoint::MarkStarted).unwrap();
        heap.scope(|s| {
            let link =
                |next, _| Link::new(s.alloc(Fresh { old: GcLock::new(number.get(s)), next }));
            shelf.get(s).set(s, (0..1000).fold(Link::empty(), link).get());
        });
        drop(hold);
        while heap.stats().moved_bytes == 0 {
            assert!(heap.step(Duration::ZERO));
        }
        // The pass will find only a good word for the chain, so the load has to tell it.
        let chain = heap.scope(|s| s.root(&shelf.get(s).take(s).unwrap()));
        settle(&heap);
        let _others = Blocks::new(&heap, MIB);
        heap.scope(|s| {
            let nodes = std::iter::successors(Some(chain.get(s)), |node| node.next.get());
            assert_eq!(
                nodes.filter(|node| Gc::ptr_eq(&node.old.read(s), &number.get(s))).count(),
                1000
            );
        });
    }
}

#[test]
fn cycle_that_is_outrun_ends_in_one_pause_from_where_it_was() {
    for (point, pause) in [
        (Breakpoint::MarkStarted, "Pause Degenerated GC (Mark)"),
        (Breakpoint::RelocateStarted, "Pause Degenerated GC (Evacuation)"),
        (Breakpoint::UpdateStarted, "Pause Degenerated GC (Update Refs)"),
    ] {
        for (heap, events) in observed(&[Shenandoah], "max-heap=32m, min-heap=32m") {
            let (list, blocks) =
                (List::new(&heap, 2 * MIB / List::NODE_BYTES), scattered(&heap, 12 * MIB));
            let hold = heap.hold_at(point).unwrap();
            let room = 32 * MIB - heap.stats().used_bytes;
            // The held cycle gets no slice as this scope ends, and the next finds too little room to start.
            discard(&heap, room - 2 * MIB);
            drop(hold);
            heap.scope(|_| ());
            list.check(&heap);
            blocks.addresses(&heap);
            drop(heap);
            let mut events = events.all().into_iter().skip_while(|it| it.name != pause);
            let cycle = events.next().expect(pause).cycle;
            let rest: Vec<_> = events.filter(|it| it.cycle == cycle).map(|it| it.kind).collect();
            assert_eq!(rest, [EventKind::Cycle]);
        }
    }
}

#[test]
fn degenerated_cycle_that_frees_too_little_is_followed_by_a_full_pause() {
    for (heap, events) in observed(&[Shenandoah], "max-heap=32m, min-heap=32m") {
        let list = List::new(&heap, 4 * MIB / List::NODE_BYTES);
        let hold = heap.hold_at(Breakpoint::MarkStarted).unwrap();
        // The cycle cannot free what is allocated after it has begun.
        discard(&heap, 26 * MIB);
        drop(hold);
        heap.scope(|_| ());
        assert_near(heap.stats().used_bytes, 4 * MIB);
        list.check(&heap);
        let steps = steps(heap, events);
        assert!(steps.ends_with(&["Pause Degenerated GC (Mark)", "Pause Full"]), "{steps:?}");
    }
}

#[test]
fn cycle_that_is_outrun_while_scopes_overlap_goes_on_with_no_pause() {
    for (heap, events) in observed(&[Shenandoah], "max-heap=32m, min-heap=32m") {
        let list = List::new(&heap, 4 * MIB / List::NODE_BYTES);
        let hold = heap.hold_at(Breakpoint::MarkStarted).unwrap();
        let ((says, hears), (lets_go, may_go)) = (mpsc::channel(), mpsc::channel());
        thread::scope(|threads| {
            let heap = &heap;
            threads.spawn(move || {
                heap.scope(|_| (says.send(()).unwrap(), may_go.recv().unwrap()));
                // The pause's second attempt finds the other thread's scope open.
                heap.scope(|_| says.send(()).unwrap());
            });
            hears.recv().unwrap();
            discard(heap, 26 * MIB);
            drop(hold);
            // Its first attempt finds that thread's.
            heap.scope(|_| (lets_go.send(()).unwrap(), hears.recv().unwrap()));
        });
        settle(&heap);
        list.check(&heap);
        let steps = steps(heap, events);
        let resumed = ["Pause Init Mark", "Concurrent Mark", "Concurrent Mark", "Pause Final Mark"];
        assert!(steps.starts_with(&resumed), "{steps:?}");
    }
}
