//! Locks that can be statics, and waits that let the other threads run and simulated time pass.

use super::{EXECUTION, RACING, clock};
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{self, Arc, LockResult, PoisonError, TryLockError, TryLockResult};
use std::time::Duration;

pub fn sleep(time: Duration) {
    clock::advance(time);
    // Loom gives no thread a stale value that it saw before a yield, so a setup must not yield.
    if RACING.load(Relaxed) {
        loom::thread::yield_now();
    }
}

/// Long enough that a rendezvous goes from spinning to sleeping to giving up in a few steps.
pub fn yield_now() {
    sleep(Duration::from_micros(200));
}

pub use yield_now as spin_loop;

type Gate = loom::sync::Mutex<()>;

#[derive(Debug, Default)]
pub struct Mutex<T> {
    /// Loom's lock, and the execution that it belongs to.
    gate: sync::Mutex<Option<(u64, Arc<Gate>)>>,
    value: sync::Mutex<T>,
}

pub struct MutexGuard<'a, T> {
    value: sync::MutexGuard<'a, T>,
    _passed: loom::sync::MutexGuard<'a, ()>,
    mutex: &'a Mutex<T>,
}

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Self {
        Self { gate: sync::Mutex::new(None), value: sync::Mutex::new(value) }
    }

    fn gate(&self) -> &Gate {
        let (mut gate, now) = (self.gate.lock().unwrap(), EXECUTION.load(Relaxed));
        gate.take_if(|(execution, _)| *execution != now);
        let (_, gate) = gate.get_or_insert_with(|| (now, Arc::default()));
        // SAFETY: only a later execution replaces the gate, and no guard outlasts its own.
        unsafe { &*Arc::as_ptr(gate) }
    }

    fn guard<'a>(&'a self, _passed: loom::sync::MutexGuard<'a, ()>) -> MutexGuard<'a, T> {
        let value = self.value.lock().unwrap_or_else(PoisonError::into_inner);
        MutexGuard { value, _passed, mutex: self }
    }

    pub fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        Ok(self.guard(self.gate().lock().unwrap()))
    }

    pub fn try_lock(&self) -> TryLockResult<MutexGuard<'_, T>> {
        let passed = self.gate().try_lock().map_err(|_| TryLockError::WouldBlock)?;
        Ok(self.guard(passed))
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

/// Every wait times out, so nothing may depend on a notice.
#[derive(Debug, Default)]
pub struct Condvar;

impl Condvar {
    pub const fn new() -> Self {
        Self
    }

    pub fn wait_timeout<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        limit: Duration,
    ) -> LockResult<(MutexGuard<'a, T>, ())> {
        let mutex = guard.mutex;
        drop(guard);
        sleep(limit);
        Ok((mutex.lock().unwrap_or_else(PoisonError::into_inner), ()))
    }

    pub fn notify_one(&self) {}

    pub fn notify_all(&self) {}
}
