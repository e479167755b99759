//! The parts of the API that elsewhere read the clock, wait, or start a thread.

use std::mem;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use chromagc::{
    Breakpoint, Collector, EventKind, FinalizationQueue, Gc, GcLock, HeapBuilder, PhantomQueue,
    Static, Weak,
};

use crate::support::{
    List, MIB, builder, churn, copies_young_concurrently, moves, relocates_concurrently, verified,
};

pub fn stats_and_listeners_follow_the_work(collector: Collector) {
    let events = Arc::new(Mutex::new(Vec::new()));
    let heard = events.clone();
    let heap = builder(collector).max_heap(16 * MIB).log_to_stderr();
    let heap = heap.listener(move |event| heard.lock().unwrap().push(event.clone()));
    let heap = heap.build().unwrap();
    let list = List::new(&heap, 10_000);
    let before = heap.stats();
    churn(&heap, 64 * MIB);
    let heard_unasked = events.lock().unwrap().len();
    heap.collect();
    list.assert_intact(&heap);

    let (stats, events) = (heap.stats(), events.lock().unwrap());
    assert!(stats.collections > 3 && stats.freed_bytes > 48 * MIB as u64, "{stats:?}");
    assert!(stats.uptime > before.uptime && stats.pauses.total > Duration::ZERO, "{stats:?}");
    assert!(stats.allocation_rate.is_finite() && stats.allocation_rate > 0.0, "{stats:?}");
    assert!(heard_unasked > 0 && events.len() > heard_unasked && stats.lost_events == 0);
    assert!(events.iter().any(|event| event.kind == EventKind::Pause));
    assert!(events.iter().all(|event| event.end() <= stats.uptime));
}

pub fn a_held_cycle_times_out_and_goes_on(collector: Collector) {
    let heap = verified(collector);
    let list = List::new(&heap, 10_000);
    for &point in Breakpoint::ALL {
        let is_reached = match point {
            Breakpoint::RelocateStarted => relocates_concurrently(collector),
            Breakpoint::YoungStarted => copies_young_concurrently(collector),
            Breakpoint::UpdateStarted => collector.constraints().updates_references,
            _ => true,
        };
        let hold = heap.hold_at(point);
        assert_eq!(hold.is_some(), is_reached, "{point:?}");
        assert_eq!(heap.collect_timeout(Duration::from_secs(1)), !is_reached, "{point:?}");
        list.assert_intact(&heap);
        drop(hold);
        assert!(heap.collect_timeout(Duration::MAX));
        assert!(!heap.step(Duration::MAX));
        list.assert_intact(&heap);
    }
}

pub fn destructors_run_between_scopes(collector: Collector) {
    let (heap, token) = (verified(collector), Arc::new(()));
    let alive = || Arc::strong_count(&token) - 1;
    let make = || heap.scope(|s| s.root(&s.alloc((token.clone(), vec![0_u8; 32 << 10]))));
    let _kept = make();
    (0..4000).for_each(|_| drop(make()));
    assert!(alive() < 1000, "{} are alive", alive());
    heap.collect();
    assert_eq!(alive(), 1);
    drop(heap);
    assert_eq!(alive(), 0);
}

pub fn references_are_cleared_and_queues_filled(collector: Collector) {
    let heap = verified(collector);
    let (finalized, gone) = (FinalizationQueue::<u64>::new(), PhantomQueue::new());
    let (_kept, weak) = heap.scope(|s| {
        let numbers = [1_u64, 2].map(|number| s.alloc(number));
        for number in &numbers {
            finalized.register(s, number);
            gone.register(s, number, **number);
        }
        (s.root(&numbers[0]), s.root(&s.alloc(numbers.each_ref().map(|it| Weak::new(s, it)))))
    });
    heap.collect();
    heap.scope(|s| {
        let targets = weak.get(s).each_ref().map(|weak| weak.upgrade(s).map(|it| *it));
        assert_eq!(targets, [Some(1), None]);
        assert_eq!(*finalized.pop().unwrap().get(s), 2);
    });
    assert!(finalized.pop().is_none() && gone.pop().is_none());
    heap.collect();
    assert_eq!([gone.pop(), gone.pop()], [Some(2), None]);
}

pub fn a_resource_starts_collections(collector: Collector) {
    let (heap, token) = (verified(collector), Arc::new(()));
    let files = heap.resource(10);
    for _ in 0..200 {
        heap.scope(|s| drop(s.root(&s.alloc(Static((files.charge(1), token.clone()))))));
        assert!(Arc::strong_count(&token) < 25);
    }
}

pub fn the_graph_can_be_inspected(collector: Collector) {
    let heap = verified(collector);
    let _list = List::new(&heap, 3000);
    let (_pair, id) = heap.scope(|s| {
        let number = s.alloc(7_u64);
        (s.root(&s.alloc((number.clone(), 8_u8))), Gc::id(&number))
    });
    heap.collect();
    let census = heap.census();
    let objects: Vec<_> = census.types().iter().map(|it| it.objects).collect();
    assert_eq!(objects, [3000, 1, 1], "{census}");
    assert!(heap.path_to(id).unwrap().to_string().ends_with("u64"));
}

pub fn options_for_threads_start_none(collector: Collector) {
    let heap = builder(collector).max_heap(16 * MIB).gc_threads(4).build().unwrap();
    let list = List::new(&heap, 50_000);
    churn(&heap, 64 * MIB);
    heap.collect();
    list.assert_intact(&heap);
    assert_eq!(heap.stats().moved_bytes > 0, moves(collector));
}

pub fn what_the_host_lacks_is_an_error(collector: Collector) {
    let refusal = |builder: HeapBuilder| builder.build().unwrap_err().to_string();
    let heap = HeapBuilder::from_env().unwrap().collector(collector).build_local().unwrap();
    for (error, cause) in [
        (refusal(builder(collector).max_heap(1025 * MIB)), "max-heap"),
        (refusal(builder(collector).multi_mapping(true)), "multi-mapping"),
        (refusal(builder(collector).log("gc.log")), "not supported"),
        (heap.write_snapshot("heap").unwrap_err().to_string(), "not supported"),
    ] {
        assert!(error.contains(cause), "{error}");
    }
}

pub fn a_forgotten_guard_ends_with_its_scope(collector: Collector) {
    let heap = verified(collector);
    let lock = heap.scope(|s| s.root(&s.alloc(GcLock::new(vec![s.alloc(0_u64)]))));
    for number in 1..5 {
        heap.scope(|s| mem::forget(lock.get(s).read(s)));
        heap.scope(|s| {
            let lock = lock.get(s);
            let mut numbers = lock.write(s);
            numbers.push(s.alloc(number));
            mem::forget(numbers);
        });
        churn(&heap, 2 * MIB);
        heap.collect();
    }
    heap.scope(|s| assert!(lock.get(s).write(s).iter().map(|it| **it).eq(0..5)));
}

/// The lock has moved since, so only time shows that no guard will free it.
pub fn waiting_for_a_forgotten_guard_panics(collector: Collector) {
    verified(collector).scope(|s| {
        let lock = GcLock::new(0_u64);
        mem::forget(lock.read(s));
        *s.alloc(lock).write(s) += 1;
    });
}
