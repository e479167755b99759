//! Places for objects, each laid out as `[metadata] header value`.

use crate::base::{prefetch, prefetch_if_address};
use std::mem::MaybeUninit;
use std::ptr;

/// The size of a header, and the alignment of every object.
pub const HEADER: usize = 8;
/// How many bits of an address a word has room for.
pub const ADDRESS_BITS: u32 = 48;

/// Eight bytes of an object, whatever they hold. Objects are made of these on every target, and a header or
/// metadata that is shorter leaves the rest of its unit unused.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub(crate) struct Unit(MaybeUninit<[usize; HEADER / size_of::<usize>()]>);

impl Unit {
    pub(crate) fn new(number: usize) -> Self {
        Self(MaybeUninit::new([number; HEADER / size_of::<usize>()]))
    }

    /// # Safety
    /// It is from [`new`](Self::new).
    pub(crate) unsafe fn number(self) -> usize {
        // SAFETY: `new` has initialized it.
        unsafe { self.0.assume_init()[0] }
    }

    /// Starts to fetch what this unit points to, if it looks like a pointer.
    #[inline(always)]
    pub(crate) fn prefetch_target(&self) {
        // SAFETY: a unit begins with a `usize`, which need not be initialized.
        prefetch_if_address(unsafe { &*self.0.as_ptr().cast() });
    }
}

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

    /// The address that has these [`ADDRESS_BITS`]. Solaris maps at the top of the address space, where the
    /// other bits are ones.
    #[inline(always)]
    pub fn from_bits(bits: u64) -> Self {
        const SPARE: u32 = u64::BITS - ADDRESS_BITS;
        let is_signed =
            cfg!(all(any(target_os = "solaris", target_os = "illumos"), target_arch = "x86_64"));
        Self(if is_signed {
            ((bits << SPARE).cast_signed() >> SPARE) as usize
        } else {
            bits as usize
        })
    }

    /// What [`from_bits`](Self::from_bits) takes. A heap uses only addresses that come back whole.
    #[inline(always)]
    pub fn bits(self) -> u64 {
        self.0 as u64 % (1 << ADDRESS_BITS)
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
