//! Taking a `GcLock` that is not free, and noticing when that could never succeed.

use super::lock_state::{Blocked, LockState};
use crate::barrier::prepare_for_write;
use crate::phase::Marking;
use crate::sync::Backoff;
use crate::thread_set::{Membership, ThreadSet};
use crate::threads::Mutator;
use crate::tracer::Part;
use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// How long a thread waits for a lock that no guard seems to hold, once one has been forgotten.
const PATIENCE: Duration = Duration::from_secs(1);

thread_local! {
    /// The addresses of the locks that this thread is printing.
    static PEEKING: ThreadSet = const { ThreadSet::new() };
}

/// A reader that has no scope.
pub(super) struct Peek<'a> {
    state: &'a LockState,
    _listed: Membership,
}

impl<'a> Peek<'a> {
    pub(super) fn begin(state: &'a LockState) -> Option<Self> {
        let listed = || Membership::begin(&PEEKING, state.address() as u64);
        state.try_peek().then(|| Self { state, _listed: listed() })
    }
}

impl Drop for Peek<'_> {
    fn drop(&mut self) {
        self.state.end_peek();
    }
}

/// Whether this thread has a guard of the lock, or is printing it.
fn is_held_here(state: &LockState, mutator: &Mutator) -> bool {
    mutator.guards.lists(state.address())
        || PEEKING.with(|locks| locks.contains(state.address() as u64))
}

#[derive(Default)]
struct Wait {
    backoff: Backoff,
    /// Since when the lock has been held with no guard to be found.
    orphaned_since: Option<Instant>,
}

impl Wait {
    /// Only a flip frees a forgotten guard's lock, and no flip can happen while this scope waits.
    /// A lock can be moved after its guard is forgotten, so it is known by having no live guard.
    #[track_caller]
    fn once(&mut self, state: &LockState, blocked: Blocked, mutator: &Mutator) {
        let core = mutator.core();
        let orphaned = matches!(blocked, Blocked::Writer(_) | Blocked::Readers | Blocked::Crowd)
            && core.forgotten_in.load(Relaxed) == mutator.epoch()
            && !core.rendezvous.has_guard_of(state.address());
        self.orphaned_since = orphaned.then(|| self.orphaned_since.unwrap_or_else(Instant::now));
        if self.orphaned_since.is_some_and(|since| since.elapsed() >= PATIENCE) {
            state.set_queued(mutator.epoch(), false);
            panic!("a GcLock's guard was forgotten, and holds it until this scope has ended");
        }
        self.backoff.wait();
    }
}

#[cold]
#[track_caller]
fn relocked() -> ! {
    panic!("this thread already holds this GcLock or collection, so waiting for it would never end")
}

/// Takes the lock, which it always does if the caller will `wait`. Returns whether the new guard
/// must see to it that the lock is remembered.
#[inline(never)]
#[track_caller]
pub(super) fn take_to_read(state: &LockState, mutator: &Mutator, wait: bool) -> Option<bool> {
    let (mut waiting, mut overtake, mut squeeze) = (Wait::default(), !wait, false);
    loop {
        match state.try_read(mutator.epoch(), overtake, squeeze) {
            Ok(taken) => return Some(taken.is_watched()),
            Err(Blocked::Crowd) if mutator.guards.share_hold(state.address()) => {
                return Some(state.is_watched());
            }
            Err(Blocked::Crowd) if !squeeze => squeeze = true,
            Err(_) if !wait => return None,
            Err(Blocked::Writer(thread)) if thread == mutator.number() => relocked(),
            // The writer is waiting for this very thread.
            Err(Blocked::Queue) if is_held_here(state, mutator) => overtake = true,
            Err(blocked) => waiting.once(state, blocked, mutator),
        }
    }
}

/// Returns whether the lock was taken, which it always is if the caller will `wait`.
#[inline(never)]
#[track_caller]
pub(super) fn take_to_write(state: &LockState, lock: Part, mutator: &Mutator, wait: bool) -> bool {
    let (core, mut waiting, mut held_up) = (mutator.core(), Wait::default(), None);
    let taken = loop {
        let blocked = match state.try_write(mutator.epoch(), mutator.number()) {
            Ok(taken) => break taken,
            Err(blocked) => blocked,
        };
        match blocked {
            Blocked::Collector => drop(held_up.get_or_insert_with(Instant::now)),
            _ if !wait => return false,
            Blocked::Writer(thread) if thread == mutator.number() => relocked(),
            Blocked::Writer(_) => {}
            _ if is_held_here(state, mutator) => relocked(),
            _ => state.set_queued(mutator.epoch(), true),
        }
        waiting.once(state, blocked, mutator);
    };
    if taken.is_watched() {
        mutator.with_workspace(|work| work.remember_lock(core, lock));
    } else if taken.is_nested() {
        mutator.remember_held_locks();
    }
    if !taken.is_prepared() {
        if core.phase().heals || core.phase().marking != Marking::Off {
            let release = ReleaseOnPanic(state);
            // SAFETY: `try_write` has just given this thread the lock.
            let long_since = unsafe { prepare_for_write(mutator, lock) };
            mem::forget(release);
            held_up = held_up.or(long_since);
        }
        state.mark_prepared();
    }
    if let Some(since) = held_up {
        core.stats.held_up(since.elapsed());
    }
    true
}

/// Frees a lock whose contents are half prepared, so that the collector or the next writer visits
/// them all again.
struct ReleaseOnPanic<'a>(&'a LockState);

impl Drop for ReleaseOnPanic<'_> {
    fn drop(&mut self) {
        self.0.end_write();
    }
}
