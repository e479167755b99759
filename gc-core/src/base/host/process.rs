//! The process as a whole.

/// Its resident set, if the system tells.
pub fn resident_bytes() -> Option<usize> {
    memory_stats::memory_stats().map(|stats| stats.physical_mem)
}

/// Has `malloc` give the system its free memory. glibc keeps all that lies below a block in use, while
/// other allocators give it back by themselves.
pub fn trim_allocator() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and may be called on any thread at any time.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Whether the system has ended all other threads, whatever they held. Windows does so before it runs the
/// destructors of the last thread's locals.
pub fn is_exiting() -> bool {
    #[cfg(windows)]
    {
        #[link(name = "ntdll")]
        // SAFETY: this is the function's documented signature. It only reads a flag.
        unsafe extern "system" {
            safe fn RtlDllShutdownInProgress() -> u8;
        }
        RtlDllShutdownInProgress() != 0
    }
    #[cfg(not(windows))]
    false
}
