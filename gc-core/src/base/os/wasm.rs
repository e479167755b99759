//! Mappings on WebAssembly, whose one memory only grows. They come from the global allocator, so that the rest of
//! the program can use what a dropped heap leaves. The parent module says what each name does.

use super::pointer_to;
use std::alloc::{self, Layout};
use std::io;
use std::ops::Range;

pub(crate) fn page_size() -> usize {
    64 << 10
}

pub(crate) struct Mapping(usize, Layout);

impl Mapping {
    pub(crate) fn new(len: usize) -> io::Result<Self> {
        let layout = Layout::array::<u8>(len.max(1)).map_err(|_| io::ErrorKind::OutOfMemory)?;
        // SAFETY: the size is not zero.
        match unsafe { alloc::alloc(layout) } {
            start if start.is_null() => Err(io::ErrorKind::OutOfMemory.into()),
            start => Ok(Self(start.expose_provenance(), layout)),
        }
    }

    pub(crate) fn range(&self) -> Range<usize> {
        self.0..self.0 + self.1.size()
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout, and nothing uses it after this.
        unsafe { alloc::dealloc(pointer_to(&self.range()), self.1) };
    }
}

/// # Safety
/// None: all of a mapping is usable.
pub(crate) unsafe fn commit(_: Range<usize>) -> io::Result<()> {
    Ok(())
}

/// # Safety
/// The range is inside a mapping, and nothing uses it.
pub(crate) unsafe fn commit_zeroed(range: Range<usize>) -> io::Result<()> {
    // SAFETY: the range is allocated, and unused.
    unsafe { pointer_to::<u8>(&range).write_bytes(0, range.len()) };
    Ok(())
}

/// # Safety
/// None: the host takes no memory back.
pub(crate) unsafe fn decommit(_: Range<usize>) {}

pub(crate) use decommit as discard;
