//! Simulated time. Loom replays executions, so they must not depend on the real clock.

use std::cell::Cell;
use std::time::Duration;

thread_local! {
    /// Set while this thread runs a model, all of whose threads are coroutines on it.
    static NOW: Cell<Option<Duration>> = const { Cell::new(None) };
}

pub(super) fn simulate(model: impl FnOnce()) {
    NOW.set(Some(Duration::from_secs(1)));
    model();
    NOW.set(None);
}

pub(super) fn advance(time: Duration) {
    NOW.set(NOW.get().map(|now| now + time));
}

/// Takes the place of the C library's function, and so serves every `Instant::now`.
///
/// # Safety
/// `time` can be written.
#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(clock: libc::clockid_t, time: *mut libc::timespec) -> i32 {
    advance(Duration::from_nanos(1));
    let Some(now) = NOW.get() else {
        // SAFETY: the caller's promise.
        return unsafe { libc::syscall(libc::SYS_clock_gettime, clock, time) } as i32;
    };
    let now = libc::timespec { tv_sec: now.as_secs() as _, tv_nsec: now.subsec_nanos().into() };
    // SAFETY: the caller's promise.
    unsafe { time.write(now) };
    0
}
