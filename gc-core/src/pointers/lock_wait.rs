//! Taking a `GcLock` that is not free, and noticing when that could never succeed.

use super::lock_state::{Blocked, LockState};
use crate::barrier::prepare_for_write;
use crate::phase::Marking;
use crate::sync::Backoff;
use crate::threads::Mutator;
use crate::tracer::Part;
use std::cell::RefCell;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// How long a thread waits for a lock while some guard is known to be forgotten.
const PATIENCE: Duration = Duration::from_secs(1);

thread_local! {
    /// The addresses of the locks that this thread is printing.
    static PEEKING: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

/// A reader that has no scope.
pub(super) struct Peek<'a>(&'a LockState);

impl<'a> Peek<'a> {
    pub(super) fn begin(state: &'a LockState) -> Option<Self> {
        state.try_peek().then(|| {
            _ = PEEKING.try_with(|locks| locks.borrow_mut().push(ptr::from_ref(state).addr()));
            Self(state)
        })
    }

    fn is_open(state: &LockState) -> bool {
        PEEKING.try_with(|locks| locks.borrow().contains(&ptr::from_ref(state).addr())) == Ok(true)
    }
}

impl Drop for Peek<'_> {
    fn drop(&mut self) {
        _ = PEEKING.try_with(|locks| locks.borrow_mut().pop());
        self.0.end_peek();
    }
}

#[derive(Default)]
struct Wait {
    backoff: Backoff,
    doubtful_since: Option<Instant>,
}

impl Wait {
    /// Only a flip frees a forgotten guard's lock, and no flip can happen while this scope waits.
    #[track_caller]
    fn once(&mut self, mutator: &Mutator) {
        if mutator.core().forgotten_in.load(Relaxed) == mutator.epoch() {
            let waited = self.doubtful_since.get_or_insert_with(Instant::now).elapsed();
            assert!(
                waited < PATIENCE,
                "a GcLock's guard was forgotten, and holds it until this scope has ended"
            );
        }
        self.backoff.wait();
    }
}

#[cold]
#[track_caller]
fn relocked() -> ! {
    panic!("this thread already holds this GcLock or collection, so waiting for it would never end")
}

/// Returns whether the lock is watched.
#[cold]
#[track_caller]
pub(super) fn wait_to_read(state: &LockState, mutator: &Mutator) -> bool {
    let mut waiting = Wait::default();
    loop {
        match state.try_read(mutator.epoch(), mutator.is_reading(state)) {
            Ok(taken) => return taken.is_watched(),
            Err(Blocked::Writer(thread)) if thread == mutator.number() => relocked(),
            Err(_) => waiting.once(mutator),
        }
    }
}

/// Returns whether the lock was taken, which it always is if the caller will `wait`.
#[inline(never)]
#[track_caller]
pub(super) fn take_to_write(state: &LockState, lock: Part, mutator: &Mutator, wait: bool) -> bool {
    let (core, mut waiting, mut held_up) = (mutator.core(), Wait::default(), None);
    let taken = loop {
        match state.try_write(mutator.epoch(), mutator.number()) {
            Ok(taken) => break taken,
            Err(Blocked::Collector) => drop(held_up.get_or_insert_with(Instant::now)),
            Err(_) if !wait => return false,
            Err(Blocked::Writer(thread)) if thread == mutator.number() => relocked(),
            Err(Blocked::Readers) if mutator.is_reading(state) || Peek::is_open(state) => {
                relocked()
            }
            Err(Blocked::Readers) => state.queue(mutator.epoch()),
            Err(Blocked::Writer(_)) => {}
        }
        waiting.once(mutator);
    };
    if taken.is_watched() {
        mutator.with_workspace(|work| work.remember_lock(core, lock));
    } else if taken.is_nested() {
        mutator.remember_held_locks();
    }
    if !taken.is_prepared() && (core.phase().heals || core.phase().marking != Marking::Off) {
        // SAFETY: the lock was taken above.
        let long_since = unsafe { prepare_for_write(mutator, lock) };
        held_up = held_up.or(long_since);
    }
    if let Some(since) = held_up {
        core.stats.held_up(since.elapsed());
    }
    true
}
