//! A pair of fences that order memory as two `SeqCst` ones do, where one side is free and the other interrupts
//! every core that runs this process.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::SeqCst;

/// With one thread there is nothing to order, and under loom both sides are real fences.
const NEEDS_NO_SYSTEM: bool =
    cfg!(any(loom, all(target_family = "wasm", not(target_feature = "atomics"))));

/// Whether the system has the heavy fence. On Linux the first call takes some milliseconds, if the process has
/// other threads.
pub(crate) fn are_available() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| NEEDS_NO_SYSTEM || system::register());
    *ANSWER
}

#[inline(always)]
pub(crate) fn light() {
    if cfg!(loom) {
        super::primitive::fence(SeqCst);
    } else {
        std::sync::atomic::compiler_fence(SeqCst);
    }
}

/// # Panics
/// Unless the fences [`are_available`].
pub(crate) fn heavy() {
    super::primitive::fence(SeqCst);
    assert!(
        NEEDS_NO_SYSTEM || system::interrupt_cores(),
        "the system has refused a fence that it allowed before"
    );
}

#[cfg(target_os = "linux")]
mod system {
    fn membarrier(command: libc::c_int) -> bool {
        // SAFETY: it takes no pointer.
        unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
    }

    pub(super) fn register() -> bool {
        membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)
    }

    pub(super) fn interrupt_cores() -> bool {
        membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED)
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub(super) fn register() -> bool {
        cfg!(windows)
    }

    pub(super) fn interrupt_cores() -> bool {
        #[cfg(windows)]
        // SAFETY: it takes no argument, and may be called at any time.
        unsafe {
            windows_sys::Win32::System::Threading::FlushProcessWriteBuffers();
        }
        cfg!(windows)
    }
}
