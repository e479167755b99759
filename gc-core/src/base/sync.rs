//! Locks and waiting.

use super::clock::sleep;
use super::host::HAS_THREADS;
use super::primitive::{self, spin_loop, yield_now};
use std::sync::{PoisonError, TryLockError};
use std::thread;
use std::time::Duration;

pub(crate) use primitive::MutexGuard;

/// A mutex that is never poisoned. The only user code that runs under one is tracing, in a flip, where a
/// panic aborts.
#[derive(Debug, Default)]
pub struct Mutex<T>(primitive::Mutex<T>);

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Self {
        Self(primitive::Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        match self.0.try_lock() {
            Ok(guard) => Some(guard),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }
}

/// A condition variable for [`Mutex`], whose every wait has a limit.
#[derive(Debug, Default)]
pub struct Condvar(primitive::Condvar);

impl Condvar {
    pub const fn new() -> Self {
        Self(primitive::Condvar::new())
    }

    /// Waits for a notice, for at most `limit`, and may return sooner. `guard` is of `mutex`.
    pub fn wait<'a, T>(
        &self,
        mutex: &'a Mutex<T>,
        guard: MutexGuard<'a, T>,
        limit: Duration,
    ) -> MutexGuard<'a, T> {
        // Windows rounds a limit up to a tick of its timer, which is 1 to 16 ms.
        let is_too_short = cfg!(windows) && limit < Duration::from_millis(1);
        if HAS_THREADS && !is_too_short {
            return self.0.wait_timeout(guard, limit).unwrap_or_else(PoisonError::into_inner).0;
        }
        drop(guard);
        if is_too_short {
            yield_now()
        } else {
            sleep(limit)
        }
        mutex.lock()
    }

    pub fn notify_one(&self) {
        self.0.notify_one();
    }

    pub fn notify_all(&self) {
        self.0.notify_all();
    }
}

/// Waits for another thread that sends no notice: spins, then yields, then sleeps.
#[derive(Default)]
pub struct Backoff(u32);

impl Backoff {
    pub fn wait(&mut self) {
        match self.0 {
            0..8 => (0..1 << self.0).for_each(|_| spin_loop()),
            8..40 => yield_now(),
            round => sleep(Duration::from_micros(u64::from(round - 39).min(50) * 10)),
        }
        self.0 = self.0.saturating_add(1);
    }
}

/// Aborts if it is dropped by a panic. A collector that stops halfway leaves no heap to go on with.
pub struct AbortOnPanic(bool);

impl AbortOnPanic {
    pub fn arm() -> Self {
        Self(thread::panicking())
    }
}

impl Drop for AbortOnPanic {
    fn drop(&mut self) {
        if thread::panicking() && !self.0 {
            std::process::abort();
        }
    }
}
