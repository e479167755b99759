//! The worker threads, which all heaps share. They start on demand, and end when they go unused.

use chromagc_core::internal::{Condvar, Instant, Mutex, cores, run_in_background};
use std::collections::VecDeque;
use std::thread;
use std::time::Duration;

/// A thread ends after this long without an errand.
const LINGER: Duration = Duration::from_secs(10);

type Errand = Box<dyn FnOnce() + Send>;

struct Pool {
    /// By when they are due, and then by arrival.
    errands: VecDeque<(Instant, Errand)>,
    threads: usize,
    /// Threads that are starting, or waiting for an errand.
    free: usize,
}

impl Pool {
    fn due_by(&self, time: Instant) -> usize {
        self.errands.partition_point(|&(due, _)| due <= time)
    }
}

static POOL: Mutex<Pool> = Mutex::new(Pool { errands: VecDeque::new(), threads: 0, free: 0 });
static CHANGED: Condvar = Condvar::new();

/// Has a worker run `errand` after `delay`. The pool grows to `wanted` threads, or to one for each
/// core. Returns false, and drops the errand, if it has no thread and the system refuses one.
pub(super) fn submit(delay: Duration, wanted: usize, errand: Errand) -> bool {
    let (now, mut pool) = (Instant::now(), POOL.lock());
    let due = pool.due_by(now);
    let starved = delay.is_zero() && due >= pool.free && pool.threads < wanted.max(cores());
    if (starved || pool.threads == 0)
        && thread::Builder::new().name("chromagc".into()).spawn(serve).is_ok()
    {
        pool.threads += 1;
        pool.free += 1;
    }
    if pool.threads == 0 {
        drop(pool);
        return false;
    }
    let place = pool.due_by(now + delay);
    pool.errands.insert(place, (now + delay, errand));
    drop(pool);
    CHANGED.notify_one();
    true
}

fn serve() {
    run_in_background();
    let (mut pool, mut idle_since) = (POOL.lock(), Instant::now());
    loop {
        let now = Instant::now();
        if pool.due_by(now) > 0
            && let Some((_, errand)) = pool.errands.pop_front()
        {
            pool.free -= 1;
            drop(pool);
            errand();
            (pool, idle_since) = (POOL.lock(), Instant::now());
            pool.free += 1;
        } else if now >= idle_since + LINGER && (pool.errands.is_empty() || pool.free > 1) {
            pool.free -= 1;
            pool.threads -= 1;
            return CHANGED.notify_one();
        } else {
            let next = pool.errands.front().map_or(LINGER, |&(due, _)| due - now);
            pool = CHANGED.wait(&POOL, pool, next.min(LINGER));
        }
    }
}
