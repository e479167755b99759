//! Taking and releasing a `GcLock` of any type. Only a soloist's way is inlined, since a call adds little to an
//! atomic operation.

use super::lock_wait::{wait_to_read, wait_to_write};
use crate::barrier::{Frame, GuardKey, Hand, LockKind, break_seal};
use crate::phase::LockState;
use crate::runtime::Mutator;
use std::num::NonZero;
use std::ptr::NonNull;

/// In a [`Holding`]: it is a key of the thread's table of guards, and not the address of a hand.
const IN_TABLE: usize = 1;
const IN_CROWD: usize = 2;
const KEY_SHIFT: u32 = 2;

/// Where a thread has its record of a guard, in one word.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Holding(NonNull<Hand>);

impl std::panic::UnwindSafe for Holding {}
impl std::panic::RefUnwindSafe for Holding {}

impl Holding {
    fn in_table(key: GuardKey, in_crowd: bool) -> Self {
        let bits = key.0 << KEY_SHIFT | if in_crowd { IN_CROWD } else { 0 };
        Self(NonNull::dangling().with_addr(NonZero::<usize>::MIN | bits))
    }

    /// # Safety
    /// The guard's scope is open, on this thread, for `'a`.
    #[inline(always)]
    unsafe fn hand<'a>(self) -> Option<&'a Hand> {
        if self.0.addr().get() & IN_TABLE != 0 {
            return None;
        }
        // SAFETY: it was made from one of this thread's hands, which outlast the scope.
        Some(unsafe { self.0.as_ref() })
    }

    /// # Safety
    /// It is of this thread's guard, which is being dropped.
    #[inline(always)]
    unsafe fn erase(self, mutator: &Mutator) {
        // SAFETY: the guard is being dropped.
        unsafe {
            match self.hand() {
                Some(hand) => hand.free(),
                None => mutator.guards.remove(GuardKey(self.0.addr().get() >> KEY_SHIFT)),
            }
        }
    }

    /// Takes the lock to read, which it always does if the caller will `wait`.
    ///
    /// # Safety
    /// The lock is of this scope, and of this kind.
    #[inline(always)]
    #[track_caller]
    pub(super) unsafe fn read(
        state: &LockState,
        kind: &'static LockKind,
        mutator: &Mutator,
        wait: bool,
    ) -> Option<Self> {
        // SAFETY: the lock is of this scope. During a solo no other thread has a scope that has used a lock, and so
        // none has a seal.
        unsafe {
            match mutator.guards.solo.take(state, kind, || state.read_alone(mutator.epoch())) {
                Some(hand) => Some(Self(hand.into())),
                None if wait => {
                    Some(read_atomically(state, kind, mutator, true).unwrap_unchecked())
                }
                None => read_atomically(state, kind, mutator, false),
            }
        }
    }

    /// The same, to write. The contents are then prepared.
    ///
    /// # Safety
    /// The lock is of this scope, and of this kind.
    #[inline(always)]
    #[track_caller]
    pub(super) unsafe fn write(
        state: &LockState,
        kind: &'static LockKind,
        mutator: &Mutator,
        wait: bool,
    ) -> Option<Self> {
        // SAFETY: as for a read.
        unsafe {
            let is_ready = || !mutator.needs_preparing(state.address());
            let write =
                || state.write_alone(mutator.epoch(), mutator.number(), is_ready).then_some(0);
            match mutator.guards.solo.take(state, kind, write) {
                Some(hand) => Some(Self(hand.into())),
                None if wait => {
                    Some(write_atomically(state, kind, mutator, true).unwrap_unchecked())
                }
                None => write_atomically(state, kind, mutator, false),
            }
        }
    }

    /// # Safety
    /// It is of this thread's guard that reads the lock, which is being dropped.
    #[inline(always)]
    pub(super) unsafe fn end_read(self, state: &LockState, frame: &Frame) {
        // SAFETY: the guard is being dropped.
        unsafe {
            if !self.hand().is_some_and(|hand| frame.thread().guards.solo.end_read(hand, state)) {
                self.end_read_atomically(state, frame.mutator());
            }
        }
    }

    /// # Safety
    /// As for [`end_read`](Self::end_read).
    #[inline(never)]
    unsafe extern "C" fn end_read_atomically(self, state: &LockState, mutator: &Mutator) {
        // SAFETY: the guard gives up its read where that is counted. Its scope has kept other solos off.
        unsafe {
            self.erase(mutator);
            match self.0.addr().get() & IN_CROWD {
                0 => state.end_read(),
                _ => mutator.access().crowds.leave(state),
            }
        }
    }

    /// `kind` is given if the contents can hold pointers, and `growth` is the change in what they own.
    ///
    /// # Safety
    /// It is of this frame's guard that writes the lock, which is being dropped.
    #[inline(always)]
    pub(super) unsafe fn end_write(
        self,
        state: &LockState,
        kind: Option<&LockKind>,
        frame: &Frame,
        growth: isize,
    ) {
        if kind.is_some() {
            frame.writers.update(|writers| writers - 1);
        }
        // SAFETY: the guard is being dropped, and a quiet store needs no note.
        unsafe {
            match self.hand() {
                Some(hand)
                    if growth == 0 && (kind.is_none() || frame.is_quiet_at(state.address())) =>
                {
                    hand.free();
                    state.end_write();
                }
                _ => self.end_write_slowly(state, kind, frame, growth),
            }
        }
    }

    /// # Safety
    /// As for [`end_write`](Self::end_write).
    #[inline(never)]
    unsafe extern "C" fn end_write_slowly(
        self,
        state: &LockState,
        kind: Option<&LockKind>,
        frame: &Frame,
        growth: isize,
    ) {
        // SAFETY: the guard is being dropped, and this thread is the writer until the last call.
        let is_old = unsafe {
            self.erase(frame.mutator());
            if growth != 0 {
                frame.note_lock_growth(state.address(), growth);
            }
            if let Some(kind) = kind
                && !frame.is_quiet_at(state.address())
                && !frame.has_listed(state.address())
            {
                frame.note_write(state, kind);
            }
            state.end_write()
        };
        if growth != 0 {
            frame.mutator().note_growth(growth, is_old);
        }
    }
}

/// Comes before the atomic operations of one taking.
#[inline(always)]
fn mind_solos(mutator: &Mutator) {
    if !mutator.end_other_solo() {
        let patience = &mutator.guards.solo.patience;
        patience.update(|left| left - 1);
        if patience.get() == 0 {
            mutator.rendezvous().offer_solo(mutator);
        }
    }
}

/// It fails only if the caller will not `wait`.
///
/// # Safety
/// The lock is of this scope, and of this kind.
#[inline(never)]
#[track_caller]
unsafe fn read_atomically(
    state: &LockState,
    kind: &LockKind,
    mutator: &Mutator,
    wait: bool,
) -> Option<Holding> {
    mind_solos(mutator);
    // SAFETY: the scope has the present epoch of the lock's heap, and the new guard reads the lock.
    unsafe {
        let (taken, in_crowd) = match state.try_read(mutator.epoch(), false, false) {
            Ok(taken) => (taken, false),
            Err(_) => wait_to_read(state, mutator, wait)?,
        };
        let key = mutator.hold(state, kind.size);
        if taken.is_watched() {
            mutator.guards.watch(key, kind.part(state));
        }
        break_seal(state, || mutator.number());
        Some(Holding::in_table(key, in_crowd))
    }
}

/// It fails only if the caller will not `wait`.
///
/// # Safety
/// The lock is of this scope, and of this kind.
#[inline(never)]
#[track_caller]
unsafe fn write_atomically(
    state: &LockState,
    kind: &LockKind,
    mutator: &Mutator,
    wait: bool,
) -> Option<Holding> {
    mind_solos(mutator);
    // SAFETY: the scope has the present epoch of the lock's heap, and the seal is broken once the lock is taken.
    unsafe {
        if state.write_at_once(mutator.epoch(), mutator.number()) {
            break_seal(state, || mutator.number());
        } else if !wait_to_write(state, kind.part(state), mutator, wait) {
            return None;
        }
    }
    Some(Holding::in_table(mutator.hold(state, kind.size), false))
}
