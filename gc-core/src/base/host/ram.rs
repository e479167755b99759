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

/// The machine's memory. It comes from a system call, since a sandbox may hide `/proc/meminfo`.
fn installed() -> Option<usize> {
    cfg_select! {
        unix => {
            let [pages, page_size] = [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| {
                // SAFETY: `sysconf` takes no pointer, and reports a failure as -1.
                usize::try_from(unsafe { libc::sysconf(name) }).ok().filter(|&it| it > 0)
            });
            pages?.checked_mul(page_size?)
        }
        windows => {
            use windows_sys::Win32::System::SystemInformation::{
                GlobalMemoryStatusEx, MEMORYSTATUSEX,
            };
            let length = size_of::<MEMORYSTATUSEX>() as u32;
            let mut status = MEMORYSTATUSEX { dwLength: length, ..Default::default() };
            // SAFETY: the call writes at most `dwLength` bytes, which is the size of `status`.
            let is_known = unsafe { GlobalMemoryStatusEx(&raw mut status) } != 0;
            is_known.then_some(status.ullTotalPhys as usize)
        }
    }
}

/// The limit that `ulimit -v` or `ulimit -d` puts on all mappings, the allocator's included.
pub(crate) fn mapping_limit() -> Option<usize> {
    cfg_select! {
        any(target_os = "linux", target_os = "android") => {
            use rustix::process::{Resource, getrlimit};
            let limits = [Resource::As, Resource::Data].map(|it| getrlimit(it).current);
            limits.into_iter().flatten().min().map(|bytes| bytes as usize)
        }
        _ => None,
    }
}
