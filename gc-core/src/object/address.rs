//! Places for objects, each laid out as `[metadata] header value`.

use crate::base::prefetch;
use std::ptr;

/// The size of a header, and the alignment of every object.
pub const HEADER: usize = 8;

/// Where an object's header is, was or will be. It promises nothing about the memory there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(usize);

impl Address {
    #[inline(always)]
    pub const fn new(address: usize) -> Self {
        Self(address)
    }

    #[inline(always)]
    pub fn get(self) -> usize {
        self.0
    }

    /// The place of the value.
    #[inline(always)]
    pub(crate) fn value(self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.0 + HEADER)
    }

    /// The word before the header, which holds a slice's length or a trait object's vtable.
    #[inline(always)]
    pub(crate) fn metadata(self) -> *mut usize {
        ptr::with_exposed_provenance_mut(self.0 - HEADER)
    }

    /// Starts to bring the object into the cache.
    #[inline(always)]
    pub fn prefetch(self) {
        prefetch(self.0);
    }
}

/// The room that an object takes.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// Bytes before the header.
    pub(super) before: usize,
    /// Bytes from the header on.
    pub(super) after: usize,
    /// Of the value, which follows the header.
    pub(super) align: usize,
}

impl Layout {
    #[inline(always)]
    pub fn before(self) -> usize {
        self.before
    }

    #[inline(always)]
    pub fn after(self) -> usize {
        self.after
    }

    #[inline(always)]
    pub fn align(self) -> usize {
        self.align
    }

    /// Of an object with no metadata, and no need of padding.
    #[inline(always)]
    pub(super) fn plain(size: usize) -> Self {
        Self { before: 0, after: size, align: HEADER }
    }

    #[inline(always)]
    pub fn size(self) -> usize {
        self.before + self.after
    }

    /// Bytes that hold the object at any address.
    #[inline(always)]
    pub fn padded_size(self) -> usize {
        self.size() + self.align - HEADER
    }

    /// The first place for the object at or after `free`, and where it then ends.
    #[inline(always)]
    pub fn place(self, free: usize) -> (Address, usize) {
        debug_assert!(free.is_multiple_of(HEADER));
        let value = (free + self.before + self.align) & !(self.align - HEADER);
        (Address(value - HEADER), value - HEADER + self.after)
    }
}
