//! The other systems place memory as they like. `linux.rs` says what each function is for.

use std::io;
use std::ops::Range;

pub(crate) fn has_huge_pages_of(_: usize) -> bool {
    false
}

pub(crate) fn advise_huge_pages(_: Range<usize>, _: bool) {}

pub(super) fn nodes() -> usize {
    1
}

pub(super) fn current_node() -> usize {
    0
}

pub(crate) fn prefer_node(_: Range<usize>, _: usize) {}

/// # Safety
/// None: this system cannot do it.
pub(crate) unsafe fn alias(_: usize, _: usize, _: usize) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// # Safety
/// None: no range has aliases.
pub(crate) unsafe fn punch_hole(_: Range<usize>) {}
