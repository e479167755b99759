//! A pair of fences that order memory as two `SeqCst` ones do, where one side is free and the other interrupts
//! every core that runs this process.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::SeqCst;

/// Whether the system has the heavy fence. On Linux the first call takes some milliseconds, if the process has
/// other threads.
pub(crate) fn are_available() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| {
        cfg_select! {
            any(loom, windows) => true,
            target_os = "linux" => {
                use rustix::thread::{MembarrierCommand, membarrier};
                membarrier(MembarrierCommand::RegisterPrivateExpedited).is_ok()
            }
            _ => false,
        }
    });
    *ANSWER
}

#[inline(always)]
pub(crate) fn light() {
    cfg_select! {
        loom => super::primitive::fence(SeqCst),
        _ => std::sync::atomic::compiler_fence(SeqCst),
    }
}

/// # Panics
/// Unless the fences [`are_available`].
pub(crate) fn heavy() {
    super::primitive::fence(SeqCst);
    cfg_select! {
        loom => {}
        // SAFETY: it takes no argument, and may be called at any time.
        windows => unsafe { windows_sys::Win32::System::Threading::FlushProcessWriteBuffers() },
        target_os = "linux" => {
            use rustix::thread::{MembarrierCommand, membarrier};
            membarrier(MembarrierCommand::PrivateExpedited).expect("the system has allowed `membarrier` before");
        }
        _ => panic!("this system has no heavy fence"),
    }
}
