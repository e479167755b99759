//! What listeners are told, and what they can do.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;
use std::{panic, thread};

use chromagc::{Cause, Collector, Event, EventKind, Heap};

use crate::support::{Events, List, MIB, builder, churn, collectors, wait_until};

#[test]
fn young_collection_counts_as_one_cycle() {
    for collector in collectors::only(chromagc::Collector::Serial) {
        let heap = builder(collector, 64 * MIB).young_size(MIB).build().unwrap();
        churn(&heap, 4 * MIB);
        let young = heap.stats().young_collections;
        assert!(young > 0);
        assert_eq!(crate::support::cycles(&heap), young);
    }
}

#[test]
fn collect_returns_after_its_cycle_has_been_reported() {
    for collector in collectors::freeing() {
        let (heap, events) = Events::of(builder(collector, 64 * MIB));
        let list = List::new(&heap, 10_000);
        churn(&heap, MIB);
        heap.collect();
        let (all, stats) = (events.all(), heap.stats());
        let cycle = all.last().unwrap();
        assert_eq!((cycle.kind, cycle.name), (EventKind::Cycle, "Major Collection"));
        assert!(cycle.before.used_bytes() >= MIB + list.bytes());
        assert!((list.bytes()..MIB).contains(&cycle.after.used_bytes()), "{cycle:?}");
        assert!(cycle.end() <= stats.uptime);
        for part in &all {
            assert_eq!((part.cycle, part.cause), (Some(0), Some(Cause::Request)));
            assert!(cycle.start <= part.start && part.end() <= cycle.end(), "{part:?}");
        }
        let pauses: Vec<_> =
            events.of_kind(EventKind::Pause).iter().map(|it| it.duration).collect();
        assert_eq!(pauses.len() as u64, stats.pauses.count);
        assert_eq!(pauses.iter().sum::<Duration>(), stats.pauses.total);
        assert_eq!(pauses.iter().max(), Some(&stats.max_flip));
    }
}

#[test]
fn a_young_pause_tells_what_stayed_young_and_what_was_promoted() {
    for collector in collectors::only(Collector::Serial) {
        let (heap, events) = Events::of(builder(collector, 64 * MIB));
        let list = List::new(&heap, 1000);
        while heap.stats().promoted_bytes == 0 {
            churn(&heap, MIB);
        }
        drop(heap);
        let pauses = events.of_kind(EventKind::Pause);
        let (last, earlier) = pauses.split_last().unwrap();
        assert_eq!(earlier.len(), 15);
        for pause in earlier {
            assert_eq!((pause.name, pause.cause), ("Pause Young", Some(Cause::Allocation)));
            assert_eq!((pause.promoted_bytes, pause.survivor_bytes), (0, list.bytes()));
            assert_eq!(pause.after.old_bytes, 0);
        }
        assert_eq!((last.promoted_bytes, last.survivor_bytes), (list.bytes(), 0));
        assert!(last.after.young_bytes == 0 && last.after.old_bytes >= list.bytes());
    }
}

#[test]
fn concurrent_collectors_report_their_phases() {
    for (collector, last) in [
        (Collector::Cms, "Concurrent Sweep"),
        (Collector::G1, "Concurrent Rebuild Remembered Sets"),
        (Collector::Shenandoah, "Concurrent Update References"),
        (Collector::ZSingle, "Concurrent Relocate"),
        (Collector::Z, "Concurrent Relocate"),
    ] {
        for collector in collectors::only(collector) {
            let (heap, events) = Events::of(builder(collector, 64 * MIB));
            let _list = List::new(&heap, 1000);
            drop(crate::support::hold_at(&heap, chromagc::Breakpoint::MarkStarted));
            heap.collect();
            let phases = events.of_kind(EventKind::Concurrent);
            let find = |name| phases.iter().find(|it| it.name == name && it.cycle == Some(0));
            assert!(find("Concurrent Mark").unwrap().end() <= find(last).unwrap().start);
        }
    }
}

#[test]
fn a_stall_names_its_thread() {
    for collector in collectors::freeing() {
        let (heap, events) = Events::of(builder(collector, 8 * MIB));
        assert!(heap.scope(|s| crate::support::litter(s, 16 * MIB)).is_err());
        heap.scope(|_| ());
        heap.collect();
        let stalls = events.of_kind(EventKind::Stall);
        assert_eq!(stalls.len() as u64, heap.stats().stalls.count);
        assert_eq!(stalls[0].thread.as_ref().unwrap().id(), thread::current().id());
        assert!(events.of_kind(EventKind::Cycle).iter().any(|it| it.cause == Some(Cause::Stall)));
    }
}

#[test]
fn a_copy_that_finds_no_room_is_reported() {
    for collector in collectors::only(Collector::G1) {
        let (heap, events) = Events::of(builder(collector, 64 * MIB).stress(1));
        let _list = List::new(&heap, 20_000);
        heap.collect();
        assert_eq!(events.of_kind(EventKind::EvacuationFailure)[0].name, "To-space exhausted");
    }
}

#[test]
fn a_late_scope_is_reported_while_it_is_open_and_when_it_ends() {
    for collector in collectors::freeing() {
        let (heap, events) = Events::of(builder(collector, 64 * MIB));
        let (entered, has_entered) = mpsc::channel();
        let linger = || {
            entered.send(()).unwrap();
            wait_until("it is reported", || !events.of_kind(EventKind::LateScope).is_empty());
        };
        let line = thread::scope(|threads| {
            let sleeper = thread::Builder::new().name("sleeper".into());
            let sleeper = sleeper.spawn_scoped(threads, || (heap.scope(|_| linger()), line!()).1);
            has_entered.recv().unwrap();
            heap.collect();
            sleeper.unwrap().join().unwrap()
        });
        for late in events.of_kind(EventKind::LateScope) {
            let location = late.location.unwrap();
            assert_eq!((location.file(), location.line()), (file!(), line));
            assert_eq!(late.thread.unwrap().name(), Some("sleeper"));
        }
    }
}

#[test]
fn a_listener_that_panics_harms_neither_the_heap_nor_the_next_listener() {
    for collector in collectors::freeing() {
        let faulty = builder(collector, 64 * MIB).listener(|_| panic::resume_unwind(Box::new(())));
        let (heap, events) = Events::of(faulty);
        let list = List::new(&heap, 1000);
        heap.collect();
        heap.collect();
        list.check(&heap);
        assert_eq!(events.of_kind(EventKind::Cycle).len(), 2);
    }
}

#[test]
fn collection_goes_on_while_a_listener_is_stuck() {
    for collector in collectors::freeing() {
        let (gate, calls) = (Arc::new(Mutex::new(())), Arc::new(AtomicUsize::new(0)));
        let (passage, count) = (gate.clone(), calls.clone());
        let stuck = move |_: &Event| {
            count.fetch_add(1, Relaxed);
            drop(passage.lock());
        };
        let (heap, events) = Events::of(builder(collector, 8 * MIB).listener(stuck));
        thread::scope(|threads| {
            let _closed = gate.lock();
            threads.spawn(|| heap.collect());
            wait_until("the listener is called", || calls.load(Relaxed) > 0);
            churn(&heap, 24 * MIB);
            assert_eq!(calls.load(Relaxed), 1);
        });
        drop(heap);
        assert!(events.of_kind(EventKind::Cycle).len() > 2);
    }
}

#[test]
fn a_listener_may_use_the_heap_and_drop_it() {
    for collector in collectors::freeing() {
        let slot = Arc::new(Mutex::new(None::<Heap>));
        let (shared, (sender, answers)) = (slot.clone(), mpsc::channel());
        let listener = move |_: &Event| {
            let Some(heap) = shared.lock().unwrap().take() else { return };
            heap.collect();
            sender.send(heap.scope(|s| *s.alloc(7))).unwrap();
        };
        let heap = builder(collector, 64 * MIB).listener(listener).build().unwrap();
        *slot.lock().unwrap() = Some(heap.clone());
        heap.collect_timeout(Duration::ZERO);
        while slot.lock().unwrap().is_some() {
            heap.step(Duration::from_millis(1));
        }
        drop(heap);
        // The list ends when the listener has been dropped.
        assert_eq!(answers.iter().collect::<Vec<_>>(), [7]);
    }
}

#[test]
fn a_heap_without_threads_calls_listeners_on_the_programs() {
    for collector in collectors::freeing() {
        let (sender, callers) = mpsc::channel();
        let listener = move |_: &Event| sender.send(thread::current().id()).unwrap();
        let heap = builder(collector, 8 * MIB).gc_threads(0).listener(listener).build().unwrap();
        churn(&heap, 16 * MIB);
        let callers: Vec<_> = callers.try_iter().collect();
        assert!(!callers.is_empty() && callers.iter().all(|&id| id == thread::current().id()));
    }
}

#[test]
fn stats_tell_generations_rates_and_percentiles() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 64 * MIB).build().unwrap();
        let list = List::new(&heap, 20_000);
        let new = heap.stats();
        let generational = new.eden_target.is_some();
        assert_eq!(
            generational,
            ["serial", "parallel", "cms", "g1", "z"].contains(&collector.name())
        );
        assert_eq!(if generational { new.young_bytes } else { new.old_bytes }, new.used_bytes);
        assert!(new.allocated_bytes >= list.bytes() as u64);
        (0..10).for_each(|_| heap.collect());
        let old = heap.stats();
        assert_eq!((old.young_bytes, old.old_bytes), (0, old.used_bytes));
        assert_eq!(old.promoted_bytes, if generational { list.bytes() as u64 } else { 0 });
        if old.uptime < Duration::from_secs(1) {
            assert!(old.allocation_rate >= old.allocated_bytes as f64);
            assert!(old.promotion_rate >= old.promoted_bytes as f64);
        }
        let pauses = old.pauses;
        assert!([Duration::from_nanos(1), pauses.p50, pauses.p90, pauses.p99].is_sorted());
        assert_eq!(pauses.p999, old.max_flip);
        heap.reset_maxima();
        assert_eq!(heap.stats().pauses.count, 0);
    }
}
