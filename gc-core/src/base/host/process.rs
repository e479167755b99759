//! The memory of the whole process.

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
