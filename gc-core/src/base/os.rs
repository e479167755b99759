//! Mapping memory from the operating system, placing it, and giving it back.

use memmap2::{MmapOptions, MmapRaw};
use std::io;
use std::ops::Range;

/// The size of the system's base pages.
pub(crate) fn page_size() -> usize {
    cfg_select! {
        // SAFETY: `sysconf` takes no pointer, and every system knows this value.
        unix => unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize },
        windows => 4 << 10,
    }
}

/// Zeroed, readable and writable address space, whose provenance is exposed. Windows charges all
/// of it to the commit limit at once, and every system supplies memory only where it is touched.
pub(crate) struct Mapping(MmapRaw);

impl Mapping {
    pub(crate) fn new(len: usize) -> io::Result<Self> {
        let map = MmapRaw::from(MmapOptions::new().len(len).no_reserve_swap().map_anon()?);
        map.as_mut_ptr().expose_provenance();
        Ok(Self(map))
    }

    pub(crate) fn start(&self) -> usize {
        self.0.as_ptr().addr()
    }

    /// Refuses huge pages, which Linux may otherwise supply unasked.
    pub(crate) fn avoid_huge_pages(&self) {
        #[cfg(target_os = "linux")]
        let _ = self.0.advise(memmap2::Advice::NoHugePage);
    }

    /// Asks that the mapping's memory come from one NUMA node. The system is free to refuse.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub(crate) fn prefer_node(&self, node: usize) {
        #[cfg(target_os = "linux")]
        if let Some(mask) = 1u64.checked_shl(node as u32) {
            // `syscall` reads each argument as a `long`.
            let (start, len, mode) = (self.0.as_ptr(), self.0.len(), libc::MPOL_PREFERRED as usize);
            // SAFETY: `mbind` reads 64 bits of the mask, and changes no contents.
            unsafe {
                libc::syscall(libc::SYS_mbind, start, len, mode, &raw const mask, 65usize, 0usize)
            };
        }
    }

    /// Makes `views` consecutive ranges of `len` bytes, from `start` on, show one memory file. A
    /// forked child gets none of them, since its writes would reach this process.
    ///
    /// # Safety
    /// The ranges are inside the mapping, and not in use.
    #[cfg(target_os = "linux")]
    pub(crate) unsafe fn alias(&self, start: usize, len: usize, views: usize) -> io::Result<()> {
        use rustix::fs::{MemfdFlags, ftruncate, memfd_create};
        use rustix::mm::{Advice, MapFlags, ProtFlags, madvise, mmap};
        use rustix::process::{Resource, getrlimit};
        // `ftruncate` would kill the process with `SIGXFSZ`.
        if getrlimit(Resource::Fsize).current.is_some_and(|limit| len as u64 > limit) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let file = memfd_create("chromagc", MemfdFlags::CLOEXEC)?;
        ftruncate(&file, len as u64)?;
        for view in 0..views {
            let at = self.0.as_mut_ptr().with_addr(start + view * len).cast();
            let (access, flags) =
                (ProtFlags::READ | ProtFlags::WRITE, MapFlags::SHARED | MapFlags::FIXED);
            // SAFETY: this replaces only an unused part of our own mapping, which unmaps it later.
            unsafe { mmap(at, len, access, flags, &file, 0) }?.expose_provenance();
            // SAFETY: the advice changes nothing in this process.
            unsafe { madvise(at, len, Advice::LinuxDontFork) }?;
        }
        Ok(())
    }

    /// # Safety
    /// None: this system cannot do it.
    #[cfg(not(target_os = "linux"))]
    pub(crate) unsafe fn alias(&self, _: usize, _: usize, _: usize) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// Asks for huge pages in a range of a [`Mapping`], or refuses them. The system is free to ignore it.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(crate) fn advise_huge_pages(range: Range<usize>, wanted: bool) {
    #[cfg(target_os = "linux")]
    if !range.is_empty() {
        let advice = if wanted { libc::MADV_HUGEPAGE } else { libc::MADV_NOHUGEPAGE };
        // SAFETY: this advice changes the contents of no memory, whatever the range.
        unsafe {
            libc::madvise(std::ptr::without_provenance_mut(range.start), range.len(), advice)
        };
    }
}

/// Gives the system the memory of the whole OS pages in `range`. They stay mapped, and then hold
/// zeros or what they held before.
///
/// # Safety
/// The range is inside a [`Mapping`], and nothing uses its contents.
pub(crate) unsafe fn decommit(range: Range<usize>, aliased: bool) {
    // Inwards: the system would round a start down, into a live neighbor.
    let start = range.start.next_multiple_of(page_size());
    let Some(len @ 1..) = (range.end / page_size() * page_size()).checked_sub(start) else {
        return;
    };
    let at = std::ptr::with_exposed_provenance_mut(start);
    cfg_select! {
        any(target_os = "linux", target_os = "android") => {
            let advice = if aliased { libc::MADV_REMOVE } else { libc::MADV_DONTNEED };
            // SAFETY: the range is mapped, and nothing uses its contents. On failure the memory is merely kept.
            unsafe { libc::madvise(at, len, advice) };
        }
        unix => {
            // Here `MADV_DONTNEED` would keep the contents, and so the memory.
            // SAFETY: the range is mapped, and nothing uses its contents. On failure the memory is merely kept.
            unsafe { libc::madvise(at, len, libc::MADV_FREE) };
        }
        windows => {
            // SAFETY: the range is mapped. Unlocking pages that are not locked takes them out of
            // the working set, and keeps their contents.
            unsafe { windows_sys::Win32::System::Memory::VirtualUnlock(at, len) };
        }
    }
    let _ = aliased;
}

/// Takes the page faults of `range` now.
///
/// # Safety
/// The range is inside a [`Mapping`], and nothing else uses it.
pub(crate) unsafe fn touch(range: Range<usize>) {
    for address in range.step_by(4 << 10) {
        // SAFETY: the range is mapped, and nothing uses its contents.
        unsafe { std::ptr::with_exposed_provenance_mut::<u8>(address).write_volatile(0) };
    }
}

/// The machine's NUMA nodes.
#[derive(Clone, Copy)]
pub(crate) struct Topology {
    pub(crate) nodes: usize,
    /// The node that the calling thread runs on.
    pub(crate) current: fn() -> usize,
}

impl Topology {
    #[cfg(target_os = "linux")]
    pub(crate) fn detect() -> Self {
        use std::sync::LazyLock;
        static NODES: LazyLock<usize> = LazyLock::new(|| {
            // A list of ranges, such as `0-1,4`.
            let online = std::fs::read_to_string("/sys/devices/system/node/online").ok();
            let last = online.and_then(|list| list.trim().rsplit(['-', ',']).next()?.parse().ok());
            last.unwrap_or(0) + 1
        });
        let current = || {
            let (mut node, none) = (0u32, std::ptr::null_mut::<u32>());
            // SAFETY: `getcpu` writes one integer to each pointer that is not null.
            unsafe { libc::syscall(libc::SYS_getcpu, none, &raw mut node, none) };
            node as usize
        };
        Self { nodes: *NODES, current }
    }

    #[cfg(not(target_os = "linux"))]
    pub(crate) fn detect() -> Self {
        Self { nodes: 1, current: || 0 }
    }

    pub(crate) fn node(self) -> usize {
        if self.nodes == 1 { 0 } else { (self.current)() % self.nodes }
    }
}
