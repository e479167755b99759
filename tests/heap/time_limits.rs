//! Calls that promise to return. The tests count work, since they must not depend on a clock.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use chromagc::Breakpoint;

use crate::support::{MIB, OnDrop, builder, collectors, heap, wait_until};

const LIMIT: Duration = Duration::from_millis(2);

/// Counts a call that lasts longer than [`LIMIT`].
fn dawdle(calls: &AtomicUsize) {
    thread::sleep(2 * LIMIT);
    calls.fetch_add(1, Relaxed);
}

#[test]
fn collect_timeout_stops_between_destructors_and_loses_none() {
    for collector in collectors::freeing() {
        let heap = builder(collector, 16 * MIB).build_local().unwrap();
        let dropped = Arc::new(AtomicUsize::new(0));
        for dropped in (0..20).map(|_| dropped.clone()) {
            heap.scope(|s| _ = s.alloc(OnDrop::new(move || dawdle(&dropped))));
        }
        wait_until("every destructor has run", || {
            let before = dropped.load(Relaxed);
            let finished = heap.collect_timeout(LIMIT);
            assert!(dropped.load(Relaxed) <= before + 1);
            finished
        });
        assert_eq!(dropped.load(Relaxed), 20);
    }
}

#[test]
fn collect_timeout_and_step_stop_between_listeners() {
    for collector in collectors::freeing() {
        let heard = Arc::new(AtomicUsize::new(0));
        let calls = heard.clone();
        let heap = builder(collector, 16 * MIB).listener(move |_| dawdle(&calls));
        let heap = heap.build_local().unwrap();
        let mut rounds = 0;
        wait_until("a few events have been heard", || {
            let before = heard.load(Relaxed);
            _ = if rounds % 3 == 2 { heap.step(LIMIT) } else { heap.collect_timeout(LIMIT) };
            rounds += 1;
            assert!(heard.load(Relaxed) <= before + 1);
            before >= 4
        });
    }
}

#[test]
fn hold_behind_another_gives_up() {
    use Breakpoint::*;
    for collector in collectors::matching(|it| collectors::reaches(it, MarkEnding)) {
        let heap = heap(collector);
        let first = heap.hold_at(MarkEnding).unwrap();
        assert!(heap.hold_at(MarkStarted).is_none() && heap.hold_at(MarkEnded).is_none());
        assert!(heap.hold_at(MarkEnding).is_some());
        drop(first);
        heap.collect();
        if collectors::reaches(collector, YoungStarted) {
            let _young = heap.hold_at(YoungStarted).unwrap();
            assert!(heap.hold_at(MarkStarted).is_none());
        }
        heap.collect();
    }
}
