//! The worker threads, which all heaps share. They start on demand, and end when they go unused.

use chromagc_core::internal::{Condvar, Instant, Mutex, cores, run_in_background};
use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

/// A thread ends after this long without an errand.
const LINGER: Duration = Duration::from_secs(10);

type Errand = Box<dyn FnOnce() + Send>;

struct Pool {
    /// By when they are due, and then by arrival.
    errands: BTreeMap<(Instant, u64), Errand>,
    arrivals: u64,
    threads: usize,
    /// Threads that are starting, or waiting for an errand.
    free: usize,
}

static POOL: Mutex<Pool> =
    Mutex::new(Pool { errands: BTreeMap::new(), arrivals: 0, threads: 0, free: 0 });
static CHANGED: Condvar = Condvar::new();

/// Has a worker run `errand` after `delay`. The pool grows to `wanted` threads, or to one for each
/// core. Returns false, and drops the errand, if it has no thread and the system refuses one.
pub(super) fn submit(
    delay: Duration,
    wanted: usize,
    errand: impl FnOnce() + Send + 'static,
) -> bool {
    let (now, mut pool) = (Instant::now(), POOL.lock());
    let due = pool.errands.range(..=(now, u64::MAX)).take(pool.free).count();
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
    pool.arrivals += 1;
    let key = (now + delay, pool.arrivals);
    pool.errands.insert(key, Box::new(errand));
    drop(pool);
    CHANGED.notify_one();
    true
}

fn serve() {
    run_in_background();
    let (mut pool, mut idle_since) = (POOL.lock(), Instant::now());
    loop {
        let now = Instant::now();
        if let Some(first) = pool.errands.first_entry().filter(|first| first.key().0 <= now) {
            let errand = first.remove();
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
            let next = pool.errands.first_key_value().map_or(LINGER, |((due, _), _)| *due - now);
            pool = CHANGED.wait(&POOL, pool, next.min(LINGER));
        }
    }
}
