//! What only Linux lets a process choose of its memory: huge pages, NUMA nodes, and several views of one page.

use super::pointer_to;
use std::fs::{self, File};
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::LazyLock;
use std::{io, ptr};

/// Whether the kernel's transparent huge pages have this size. With 64 KiB base pages they are 512 MiB, and one
/// touch would commit all of that.
pub(crate) fn has_huge_pages_of(bytes: usize) -> bool {
    static SIZE: LazyLock<Option<usize>> = LazyLock::new(|| {
        let size = fs::read_to_string("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size");
        size.ok()?.trim().parse().ok()
    });
    // A sandbox may hide the file. A huge page is what one base page of 8-byte entries maps.
    SIZE.unwrap_or_else(|| super::page_size() / 8 * super::page_size()) == bytes
}

/// Asks for huge pages in a range of a mapping, or refuses them. The system is free to ignore it.
pub(crate) fn advise_huge_pages(range: Range<usize>, wanted: bool) {
    if !range.is_empty() {
        let advice = if wanted { libc::MADV_HUGEPAGE } else { libc::MADV_NOHUGEPAGE };
        // SAFETY: this advice changes the contents of no memory, whatever the range.
        unsafe { libc::madvise(pointer_to(&range), range.len(), advice) };
    }
}

/// It is 1 if the thread has a memory policy, as under `numactl`, since `mbind` would override that.
pub(super) fn nodes() -> usize {
    static ONLINE: LazyLock<usize> = LazyLock::new(|| {
        // A list of ranges, such as `0-1,4`.
        let online = fs::read_to_string("/sys/devices/system/node/online").ok();
        let last = online.and_then(|list| list.trim().rsplit(['-', ',']).next()?.parse().ok());
        last.unwrap_or(0) + 1
    });
    let has_policy = || {
        let mut mode = libc::MPOL_DEFAULT;
        // SAFETY: with no mask and no flags, `get_mempolicy` writes one integer, or on failure none.
        unsafe {
            libc::syscall(libc::SYS_get_mempolicy, &raw mut mode, 0usize, 0usize, 0usize, 0usize)
        };
        mode != libc::MPOL_DEFAULT
    };
    if *ONLINE > 1 && has_policy() { 1 } else { *ONLINE }
}

pub(super) fn current_node() -> usize {
    let (mut node, none) = (0u32, ptr::null_mut::<u32>());
    // SAFETY: `getcpu` writes one integer to each pointer that is not null.
    unsafe { libc::syscall(libc::SYS_getcpu, none, &raw mut node, none) };
    node as usize
}

/// Asks that a mapping's memory come from one NUMA node. The system is free to refuse.
pub(crate) fn prefer_node(range: Range<usize>, node: usize) {
    if let Some(mask) = 1usize.checked_shl(node as u32) {
        // `syscall` reads each argument as a `long`.
        let (mode, bits) = (libc::MPOL_PREFERRED as usize, usize::BITS as usize + 1);
        // SAFETY: `mbind` reads one bit fewer than it is told, which is the mask, and changes no contents.
        unsafe {
            libc::syscall(
                libc::SYS_mbind,
                range.start,
                range.len(),
                mode,
                &raw const mask,
                bits,
                0usize,
            )
        };
    }
}

/// Makes `views` consecutive ranges of `len` bytes, from `start` on, show one memory file. A
/// forked child gets none of them, since its writes would reach this process.
///
/// # Safety
/// The ranges are inside a mapping, and not in use.
pub(crate) unsafe fn alias(start: usize, len: usize, views: usize) -> io::Result<()> {
    let check = |is_ok| if is_ok { Ok(()) } else { Err(io::Error::last_os_error()) };
    // Growing the file would kill the process with `SIGXFSZ`.
    if crate::base::host::file_size_limit().is_some_and(|limit| len > limit) {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    // SAFETY: the name is a C string, and nothing else owns the new descriptor.
    let file = unsafe {
        let descriptor =
            libc::syscall(libc::SYS_memfd_create, c"chromagc".as_ptr(), libc::MFD_CLOEXEC as usize);
        check(descriptor >= 0).map(|()| File::from_raw_fd(descriptor as i32))?
    };
    file.set_len(len as u64)?;
    for view in 0..views {
        let at = ptr::with_exposed_provenance_mut(start + view * len);
        let (access, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_FIXED);
        // SAFETY: this replaces only an unused part of our own mapping, which unmaps it later. The advice
        // changes nothing in this process.
        unsafe {
            let mapped = libc::mmap(at, len, access, flags, file.as_raw_fd(), 0);
            check(mapped.expose_provenance() == at.addr())?;
            check(libc::madvise(at, len, libc::MADV_DONTFORK) == 0)?;
        }
    }
    Ok(())
}

/// Gives the system the memory behind a range that has aliases. It stays usable, and holds zeros.
///
/// # Safety
/// The range is whole OS pages of a view, and nothing uses its contents through any.
pub(crate) unsafe fn punch_hole(range: Range<usize>) {
    // SAFETY: nothing uses the contents. On failure the memory is merely kept.
    unsafe { libc::madvise(pointer_to(&range), range.len(), libc::MADV_REMOVE) };
}
