//! Taking a `GcLock` that is not free, and noticing when that could never succeed.

use crate::barrier::{NoSolo, break_seal, break_seal_to_peek};
use crate::base::{Backoff, Instant, Membership, ThreadSet};
use crate::object::Part;
use crate::phase::{Blocked, LockState, Taken};
use crate::runtime::Mutator;
use std::mem;
use std::time::Duration;

/// How often a waiting thread looks for the lock's guard.
const LOOK_EVERY: Duration = Duration::from_millis(10);
/// How many looks in a row must find none, once a guard has been forgotten. A thread that has just taken a lock has
/// not yet recorded its guard. Counting looks, and not time, leaves out any time for which the process is stopped.
const PATIENCE: u32 = 100;
/// The same if it is only possible that one has been forgotten.
const DOUBTFUL_PATIENCE: u32 = 400;

thread_local! {
    /// The addresses of the locks that this thread is printing.
    static PEEKING: ThreadSet = const { ThreadSet::new() };
}

/// A reader that has no scope.
pub(super) struct Peek<'a> {
    state: &'a LockState,
    _listed: Membership,
    _no_solo: NoSolo,
}

impl<'a> Peek<'a> {
    pub(super) fn begin(state: &'a LockState) -> Option<Self> {
        let listed = || Membership::begin(&PEEKING, state.address() as u64);
        let _no_solo = NoSolo::begin(state);
        let peek = state.try_peek().then(|| Self { state, _listed: listed(), _no_solo })?;
        // SAFETY: the peek has just begun.
        unsafe { break_seal_to_peek(state) };
        Some(peek)
    }
}

impl Drop for Peek<'_> {
    fn drop(&mut self) {
        // SAFETY: `begin` began the peek, and what it lent borrows `self`.
        unsafe { self.state.end_peek() };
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
    last_look: Option<Instant>,
    /// The looks in a row that have found the lock held, and no guard.
    vain_looks: u32,
}

impl Wait {
    /// Only a flip frees a forgotten guard's lock, and no flip can happen while this scope waits.
    /// A lock can be moved after its guard is forgotten, so it is known by having no live guard.
    ///
    /// # Safety
    /// The lock is of this scope.
    #[track_caller]
    unsafe fn once(&mut self, state: &LockState, blocked: Blocked, mutator: &Mutator) {
        self.backoff.wait();
        if !matches!(blocked, Blocked::Writer(_) | Blocked::Readers | Blocked::Crowd) {
            return self.vain_looks = 0;
        }
        let (now, rendezvous) = (Instant::now(), mutator.rendezvous());
        if now - *self.last_look.get_or_insert(now) < LOOK_EVERY {
            return;
        }
        self.last_look = Some(now);
        // Only the end of its scope shows that a guard was forgotten. Until then it is among its thread's.
        let patience = match rendezvous.was_guard_forgotten_in(mutator.access().phase().era()) {
            true => PATIENCE,
            false if !mutator.guards.is_empty() => DOUBTFUL_PATIENCE,
            false => return self.vain_looks = 0,
        };
        let has_guard = rendezvous.has_guard_of(state.address());
        self.vain_looks = if has_guard { 0 } else { self.vain_looks + 1 };
        if self.vain_looks >= patience {
            // SAFETY: the scope has the present epoch of the lock's heap.
            unsafe { state.set_queued(mutator.epoch(), false) };
            panic!("a GcLock's guard was forgotten, and holds it until this scope has ended");
        }
    }
}

#[cold]
#[track_caller]
fn relocked() -> ! {
    panic!("this thread already holds this GcLock or collection, so waiting for it would never end")
}

/// Returns how the lock was, and whether the reader is in a crowd.
///
/// # Safety
/// The lock is of this scope.
#[cold]
#[track_caller]
pub(super) unsafe fn wait_to_read(
    state: &LockState,
    mutator: &Mutator,
    wait: bool,
) -> Option<(Taken, bool)> {
    let (mut waiting, mut overtake, mut squeeze) = (Wait::default(), !wait, false);
    loop {
        // SAFETY: the scope has the present epoch of the lock's heap.
        match unsafe { state.try_read(mutator.epoch(), overtake, squeeze) } {
            Ok(taken) => {
                if squeeze {
                    // SAFETY: the lock is of this scope's heap, and has just been taken.
                    unsafe { mutator.access().crowds.join(state) };
                }
                return Some((taken, squeeze));
            }
            Err(Blocked::Crowd) if !squeeze => squeeze = true,
            Err(_) if !wait => return None,
            Err(Blocked::Writer(thread)) if thread == mutator.number() => relocked(),
            // The writer is waiting for this very thread, or may be for its lender.
            Err(Blocked::Queue) if mutator.is_guest() || is_held_here(state, mutator) => {
                overtake = true
            }
            // SAFETY: the lock is of this scope.
            Err(blocked) => unsafe { waiting.once(state, blocked, mutator) },
        }
    }
}

/// Returns whether the lock was taken, which it always is if the caller will `wait`.
///
/// # Safety
/// `state` and `lock` are of one lock, which is of this scope.
#[inline(never)]
#[track_caller]
pub(super) unsafe fn wait_to_write(
    state: &LockState,
    lock: Part,
    mutator: &Mutator,
    wait: bool,
) -> bool {
    let (mut waiting, mut held_up) = (Wait::default(), None);
    let taken = loop {
        // SAFETY: the scope has the present epoch, and the lock is remembered and prepared below.
        let blocked = match unsafe { state.try_write(mutator.epoch(), mutator.number()) } {
            Ok(taken) => break taken,
            Err(blocked) => blocked,
        };
        match blocked {
            Blocked::Collector => drop(held_up.get_or_insert_with(Instant::now)),
            _ if !wait => return false,
            Blocked::Writer(thread) if thread == mutator.number() => relocked(),
            Blocked::Writer(_) => {}
            _ if is_held_here(state, mutator) => relocked(),
            // SAFETY: the scope has the present epoch of the lock's heap.
            _ => unsafe { state.set_queued(mutator.epoch(), true) },
        }
        // SAFETY: the lock is of this scope.
        unsafe { waiting.once(state, blocked, mutator) };
    };
    // SAFETY: the lock has just been taken.
    unsafe { break_seal(state, || mutator.number()) };
    if taken.is_watched() {
        // SAFETY: the collector watches a lock in this way only if it is old and under no other.
        mutator.with_workspace(|work| unsafe { work.remember_lock(lock) });
    } else if taken.is_nested() {
        mutator.remember_held_locks();
    }
    if !taken.is_prepared() {
        let release = ReleaseOnPanic(state);
        // SAFETY: `try_write` has just given this thread the lock.
        let long_since = unsafe { mutator.prepare_for_write(lock) };
        mem::forget(release);
        // SAFETY: this thread is the writer, and has just prepared the contents.
        unsafe { state.mark_prepared() };
        held_up = held_up.or(long_since);
    }
    if let Some(since) = held_up {
        mutator.rendezvous().monitor().stats.held_up(since.elapsed());
    }
    true
}

/// Frees a lock whose contents are half prepared, so that the collector or the next writer visits
/// them all again.
struct ReleaseOnPanic<'a>(&'a LockState);

impl Drop for ReleaseOnPanic<'_> {
    fn drop(&mut self) {
        // SAFETY: only the writer makes this, and it lends nothing of the contents after a panic.
        unsafe { self.0.end_write() };
    }
}
