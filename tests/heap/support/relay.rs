//! Keeping some scope open at every moment.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread;
use std::time::{Duration, Instant};

use chromagc::Heap;

/// Runs `body` while two threads hold scopes in relay: each leaves only once the other has entered anew.
/// So no flip is to be had. The limit only turns a hang into a failure.
pub fn overlapped<R>(heap: &Heap, body: impl FnOnce() -> R) -> R {
    relay(heap, Duration::from_secs(60), body)
}

/// The same, for a heap that runs short of memory. That keeps new scopes out, so the open one must end.
pub fn overlapped_until_short<R>(heap: &Heap, body: impl FnOnce() -> R) -> R {
    relay(heap, Duration::from_millis(100), body)
}

fn relay<R>(heap: &Heap, patience: Duration, body: impl FnOnce() -> R) -> R {
    struct Stop<'a>(&'a AtomicBool);

    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, SeqCst);
        }
    }

    let (entries, is_over) = (AtomicU64::new(0), AtomicBool::new(false));
    let leg = || {
        let (own, since) = (entries.fetch_add(1, SeqCst) + 1, Instant::now());
        thread::sleep(Duration::from_micros(300));
        while entries.load(SeqCst) == own && !is_over.load(SeqCst) && since.elapsed() < patience {
            thread::sleep(Duration::from_micros(100));
        }
    };
    thread::scope(|threads| {
        let _stop = Stop(&is_over);
        for _ in 0..2 {
            threads.spawn(|| {
                while !is_over.load(SeqCst) {
                    heap.scope(|_| leg());
                }
            });
        }
        super::wait_until("the relay has started", || entries.load(SeqCst) > 0);
        body()
    })
}
