//! Mappings on Windows, which charges memory to the process as it is committed. The parent module says what each
//! name does.

use super::pointer_to;
use std::ops::Range;
use std::{io, ptr};
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_DECOMMIT, MEM_RELEASE, MEM_RESERVE, MEM_RESET, PAGE_READWRITE, VirtualAlloc,
    VirtualFree, VirtualUnlock,
};

pub(crate) fn page_size() -> usize {
    4 << 10
}

pub(crate) struct Mapping(Range<usize>);

impl Mapping {
    pub(crate) fn new(len: usize) -> io::Result<Self> {
        // SAFETY: the system chooses the place, so no memory that is in use changes.
        match unsafe { VirtualAlloc(ptr::null(), len, MEM_RESERVE, PAGE_READWRITE) } {
            start if start.is_null() => Err(io::Error::last_os_error()),
            start => Ok(Self(start.expose_provenance()..start.addr() + len)),
        }
    }

    pub(crate) fn range(&self) -> Range<usize> {
        self.0.clone()
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: it is this value's own reservation, which nothing uses after it.
        unsafe { VirtualFree(pointer_to(&self.0), 0, MEM_RELEASE) };
    }
}

/// # Safety
/// The range is inside a mapping.
pub(crate) unsafe fn commit(range: Range<usize>) -> io::Result<()> {
    // SAFETY: the range is reserved, and any of it that is committed already keeps its contents.
    match unsafe { VirtualAlloc(pointer_to(&range), range.len(), MEM_COMMIT, PAGE_READWRITE) } {
        start if start.is_null() => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

// Newly committed memory always holds zeros.
pub(crate) use commit as commit_zeroed;

/// # Safety
/// The range is whole OS pages of a mapping, and nothing uses its contents.
pub(crate) unsafe fn decommit(range: Range<usize>) {
    // SAFETY: nothing uses the range before it is committed again. On failure the memory is merely kept.
    unsafe { VirtualFree(pointer_to(&range), range.len(), MEM_DECOMMIT) };
}

/// # Safety
/// As for [`decommit`], and the range is committed.
pub(crate) unsafe fn discard(range: Range<usize>) {
    // SAFETY: a reset loses at most the contents. Unlocking pages that are not locked takes them out of the
    // working set.
    unsafe {
        VirtualAlloc(pointer_to(&range), range.len(), MEM_RESET, PAGE_READWRITE);
        VirtualUnlock(pointer_to(&range), range.len());
    }
}
