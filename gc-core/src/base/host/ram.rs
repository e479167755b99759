//! The memory that this process may use.

use std::sync::LazyLock;

/// The bytes of memory that the machine, the cgroups and `ulimit` allow, if that is known.
pub fn memory_limit() -> Option<usize> {
    static FIXED: LazyLock<Option<usize>> = LazyLock::new(|| {
        let limits = installed().into_iter();
        #[cfg(target_os = "linux")]
        let limits = limits.chain(super::cgroup::memory_limit());
        limits.min()
    });
    FIXED.into_iter().chain(mapping_limit()).min()
}

/// The machine's memory, or as much as an address can reach. It comes from a system call, since a sandbox may hide
/// `/proc/meminfo`.
#[cfg(unix)]
fn installed() -> Option<usize> {
    let [pages, page_size] = [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| {
        // SAFETY: `sysconf` takes no pointer, and reports a failure as -1.
        usize::try_from(unsafe { libc::sysconf(name) }).ok().filter(|&it| it > 0)
    });
    Some(pages?.saturating_mul(page_size?))
}

#[cfg(windows)]
fn installed() -> Option<usize> {
    use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};
    let length = size_of::<MEMORYSTATUSEX>() as u32;
    let mut status = MEMORYSTATUSEX { dwLength: length, ..Default::default() };
    // SAFETY: the call writes at most `dwLength` bytes, which is the size of `status`.
    let is_known = unsafe { GlobalMemoryStatusEx(&raw mut status) } != 0;
    is_known.then(|| status.ullTotalPhys.min(status.ullTotalVirtual) as usize)
}

#[cfg(target_family = "wasm")]
fn installed() -> Option<usize> {
    None
}

/// The soft limit of one of `libc`'s `RLIMIT_` constants, whose type depends on the C library.
#[cfg(any(target_os = "linux", target_os = "android"))]
macro_rules! soft_limit {
    ($resource:ident) => {{
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: the call writes only the local.
        unsafe { libc::getrlimit(libc::$resource, &mut limit) };
        usize::try_from(limit.rlim_cur).ok().filter(|_| limit.rlim_cur != libc::RLIM_INFINITY)
    }};
}

/// The limit on all mappings, the allocator's included, whether or not they are touched. It is set by `ulimit -v`,
/// by `ulimit -d`, by a kernel that does not overcommit, or by the width of an address.
#[cfg(any(target_os = "linux", target_os = "android"))]
pub(crate) fn mapping_limit() -> Option<usize> {
    static STRICT: LazyLock<Option<usize>> = LazyLock::new(|| {
        let read = |path| std::fs::read_to_string(path).ok();
        read("/proc/sys/vm/overcommit_memory").filter(|mode| mode.trim() == "2")?;
        let figures = read("/proc/meminfo")?;
        let limit = figures.lines().find_map(|line| line.strip_prefix("CommitLimit:"))?;
        Some(limit.trim_end_matches("kB").trim().parse::<usize>().ok()?.saturating_mul(1 << 10))
    });
    // A 32-bit kernel keeps the last quarter for itself.
    let addresses = (usize::BITS == 32).then_some(3 << 30);
    [soft_limit!(RLIMIT_AS), soft_limit!(RLIMIT_DATA), *STRICT, addresses]
        .into_iter()
        .flatten()
        .min()
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
pub(crate) fn mapping_limit() -> Option<usize> {
    // WebAssembly's memory only grows, so it cannot be tried for room.
    (usize::BITS == 32 && cfg!(not(target_family = "wasm"))).then_some(2 << 30)
}

/// What `ulimit -f` allows.
#[cfg(target_os = "linux")]
pub(crate) fn file_size_limit() -> Option<usize> {
    soft_limit!(RLIMIT_FSIZE)
}
