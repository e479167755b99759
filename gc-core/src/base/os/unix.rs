//! Mappings on Unix, which supplies memory where it is touched. The parent module says what each name does.

use super::pointer_to;
use std::ops::Range;
use std::{io, ptr};

#[cfg(any(target_os = "linux", target_os = "android"))]
const FLAGS: i32 = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_NORESERVE;
#[cfg(not(any(target_os = "linux", target_os = "android")))]
const FLAGS: i32 = libc::MAP_PRIVATE | libc::MAP_ANON;

/// Linux frees the memory at once. Elsewhere `MADV_DONTNEED` would keep the contents, and so the memory.
const DISCARD: i32 = match cfg!(any(target_os = "linux", target_os = "android")) {
    true => libc::MADV_DONTNEED,
    false => libc::MADV_FREE,
};

pub(crate) fn page_size() -> usize {
    // SAFETY: `sysconf` takes no pointer, and every system knows this value.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

pub(crate) struct Mapping(Range<usize>);

impl Mapping {
    pub(crate) fn new(len: usize) -> io::Result<Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the system chooses the place, so no memory that is in use changes.
        match unsafe { libc::mmap(ptr::null_mut(), len, access, FLAGS, -1, 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(Self(start.expose_provenance()..start.addr() + len)),
        }
    }

    pub(crate) fn range(&self) -> Range<usize> {
        self.0.clone()
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: it is this value's own mapping, which nothing uses after it.
        unsafe { libc::munmap(pointer_to(&self.0), self.0.len()) };
    }
}

/// # Safety
/// The range is inside a mapping, and nothing uses its contents.
unsafe fn advise(range: Range<usize>, advice: i32) {
    // SAFETY: the advice loses at most the contents. On failure the memory is merely kept.
    unsafe { libc::madvise(pointer_to(&range), range.len(), advice) };
}

/// # Safety
/// The range is inside a mapping, and nothing uses its contents.
pub(crate) unsafe fn commit(range: Range<usize>) -> io::Result<()> {
    #[cfg(target_vendor = "apple")]
    // SAFETY: it asks the same of the range. Without this the memory would not count as the process's again.
    unsafe {
        advise(range.clone(), libc::MADV_FREE_REUSE);
    }
    _ = range;
    Ok(())
}

/// # Safety
/// None: a new mapping holds zeros.
pub(crate) unsafe fn commit_zeroed(_: Range<usize>) -> io::Result<()> {
    Ok(())
}

/// # Safety
/// The range is whole OS pages of a mapping, and nothing uses its contents.
pub(crate) unsafe fn decommit(range: Range<usize>) {
    // After `MADV_FREE`, Apple's systems go on counting the memory as the process's.
    #[cfg(target_vendor = "apple")]
    const DISCARD: i32 = libc::MADV_FREE_REUSABLE;
    // SAFETY: it asks the same of the range.
    unsafe { advise(range, DISCARD) };
}

/// # Safety
/// As for [`decommit`].
pub(crate) unsafe fn discard(range: Range<usize>) {
    // SAFETY: it asks the same of the range.
    unsafe { advise(range, DISCARD) };
}
