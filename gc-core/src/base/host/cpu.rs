//! The cores that the heaps' threads run on.
//!
//! Linux keeps an affinity mask for each thread and none for the process, and a new thread inherits
//! its parent's. A thread that has pinned itself must not confine the workers that all heaps share,
//! so they take the mask that the process was started with, as by `taskset`.

use std::sync::LazyLock;
#[cfg(target_os = "linux")]
use std::{mem, sync::OnceLock};

/// Whether the target can start a thread at all.
pub const HAS_THREADS: bool = !cfg!(target_family = "wasm");

#[cfg(target_os = "linux")]
static FIRST_MASK: OnceLock<libc::cpu_set_t> = OnceLock::new();

/// Runs at load time, since even the main thread may pin itself before any heap exists.
#[cfg(target_os = "linux")]
#[used]
// SAFETY: the loader calls each entry of this section as a C function. This one makes one system
// call and stores the result, so it needs nothing that is set up for `main`.
#[unsafe(link_section = ".init_array")]
static RECORD_FIRST_MASK: extern "C" fn() = {
    extern "C" fn record() {
        // SAFETY: all zeros is a valid mask, and the call writes no more than its size.
        unsafe {
            let mut mask = mem::zeroed();
            if libc::sched_getaffinity(0, size_of_val(&mask), &mut mask) == 0 {
                FIRST_MASK.get_or_init(|| mask);
            }
        }
    }
    record
};

/// How many cores the process can keep busy, whichever thread asks.
#[cfg(target_os = "linux")]
pub fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| {
        // SAFETY: the first only reads the mask, and the second takes no pointer.
        let allowed = unsafe {
            match FIRST_MASK.get() {
                Some(mask) => libc::CPU_COUNT(mask) as usize,
                None => usize::try_from(libc::sysconf(libc::_SC_NPROCESSORS_ONLN)).unwrap_or(1),
            }
        };
        super::cgroup::core_limit().map_or(allowed, |quota| quota.min(allowed)).max(1)
    });
    *CORES
}

#[cfg(not(target_os = "linux"))]
pub fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, Into::into));
    *CORES
}

/// Lets a new thread run on all of the process's cores. The system leaves out those that a cpuset
/// forbids, and is free to refuse.
pub(crate) fn use_all_cores() {
    #[cfg(target_os = "linux")]
    if let Some(mask) = FIRST_MASK.get() {
        // SAFETY: the call reads no more than the mask's size.
        unsafe { libc::sched_setaffinity(0, size_of_val(mask), mask) };
    }
}

/// Makes a new thread a worker: it may run on any of the process's cores, and waking it does not
/// take the core from the waker. A scheduling policy that the program has chosen, and this thread
/// has inherited, is kept.
pub fn run_in_background() {
    use_all_cores();
    #[cfg(target_os = "linux")]
    // SAFETY: all zeros is a valid parameter, and the call only reads it.
    unsafe {
        if libc::sched_getscheduler(0) == libc::SCHED_OTHER {
            libc::sched_setscheduler(0, libc::SCHED_BATCH, &mem::zeroed());
        }
    }
}
