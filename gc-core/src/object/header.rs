//! The word before each value, which gives its type or says where it has gone.
//!
//! | Header | Meaning |
//! |---|---|
//! | address of a `TypeInfo`, age | An ordinary object. |
//! | address of an `Identity`, `INFLATED` | Its id has been asked for. The identity holds its ordinary header. |
//! | either, and `STAYED` | It could not be evacuated from its condemned page. |
//! | `FORWARDED` alone | A thread has claimed it, and is copying it. |
//! | address, `FORWARDED`, perhaps `TO_YOUNG` | It has been evacuated to that address. |
//!
//! Only low bits are taken, so an address keeps all of its own, such as the tag that Android's allocator puts on top.

use super::address::{Address, HEADER, Layout, Unit};
use super::type_info::{Shape, TypeInfo};
use crate::base::primitive::AtomicUsize;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

/// The highest age that a header can hold.
pub const MAX_AGE: u8 = 15;

const FORWARDED: usize = 1;
const INFLATED: usize = 2;
const TO_YOUNG: usize = 2;
const STAYED: usize = 4;
const FLAGS: usize = FORWARDED | INFLATED | STAYED;
const AGE_SHIFT: u32 = 3;
const AGE: usize = (MAX_AGE as usize) << AGE_SHIFT;
const _: () = assert!(align_of::<TypeInfo>() > AGE | FLAGS && align_of::<Identity>() > FLAGS);

/// Fills freed memory under `verify`. It is neither a valid header nor a mapped address.
pub(crate) const POISON: u8 = 0xde;

/// What a header points to once the object has an id. It is freed when the object is buried.
#[repr(align(8))]
pub(super) struct Identity {
    /// The ordinary header. Only a thread that has claimed the object changes it, and then only the age.
    pub(super) ordinary: std::sync::atomic::AtomicUsize,
    pub(super) id: u64,
    /// The exposed address of the ledger that counts it. This layer only stores it, in room that
    /// the smallest block of glibc's `malloc` has anyway.
    pub(super) ledger: usize,
}

/// The contents of a header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header(pub(crate) usize);

impl Header {
    pub(crate) const CLAIMED: Self = Self(FORWARDED);

    #[inline(always)]
    pub(crate) fn new(info: &'static TypeInfo) -> Self {
        Self(ptr::from_ref(info).expose_provenance())
    }

    #[inline(always)]
    pub(crate) fn forwarding(to: Address, young: bool) -> Self {
        Self(to.get() | FORWARDED | if young { TO_YOUNG } else { 0 })
    }

    /// Where the object went, and whether it is still young. The address is null while it is claimed.
    #[inline(always)]
    pub fn forwarded(self) -> Option<(Address, bool)> {
        (self.0 & FORWARDED != 0).then_some((Address::new(self.0 & !FLAGS), self.0 & TO_YOUNG != 0))
    }

    /// Whether it could be an object's, as far as that shows without following it.
    pub fn is_plausible(self) -> bool {
        self.forwarded().is_none()
            && self.0 > AGE | FLAGS
            && self.0 != usize::from_ne_bytes([POISON; size_of::<usize>()])
    }

    #[inline(always)]
    pub(crate) fn has_stayed(self) -> bool {
        self.0 & STAYED != 0
    }

    pub(crate) fn with_stayed(self, stayed: bool) -> Self {
        Self(self.0 & !STAYED | if stayed { STAYED } else { 0 })
    }

    /// What it would be if the object had no id.
    ///
    /// # Safety
    /// It was read from an object that has not been buried, and is not a forwarding header.
    #[inline(always)]
    pub(super) unsafe fn ordinary(self) -> usize {
        // SAFETY: an identity is freed only when its object is buried.
        self.identity().map_or(self.0, |identity| unsafe { &*identity }.ordinary.load(Relaxed))
    }

    /// How many young cycles the object has survived as a young one.
    ///
    /// # Safety
    /// As for [`ordinary`](Self::ordinary).
    #[inline(always)]
    pub(crate) unsafe fn age(self) -> u8 {
        // SAFETY: it asks the same of the header.
        ((unsafe { self.ordinary() } & AGE) >> AGE_SHIFT) as u8
    }

    /// Adds one to the age, and returns the header for the object's copy.
    ///
    /// # Safety
    /// As for [`ordinary`](Self::ordinary). The caller has claimed the object, whose age is under [`MAX_AGE`].
    #[inline(always)]
    pub(crate) unsafe fn grow_older(self) -> Self {
        let Some(identity) = self.identity() else { return Self(self.0 + (1 << AGE_SHIFT)) };
        // SAFETY: an identity is freed only when its object is buried.
        unsafe { &*identity }.ordinary.fetch_add(1 << AGE_SHIFT, Relaxed);
        self
    }

    #[inline(always)]
    pub(super) fn identity(self) -> Option<*mut Identity> {
        (self.0 & INFLATED != 0).then(|| ptr::with_exposed_provenance_mut(self.0 & !FLAGS))
    }

    pub(super) fn with_identity(self, identity: *mut Identity) -> Self {
        Self(self.0 & STAYED | identity.expose_provenance() | INFLATED)
    }

    /// # Safety
    /// As for [`ordinary`](Self::ordinary).
    #[inline(always)]
    pub(crate) unsafe fn info(self) -> &'static TypeInfo {
        // SAFETY: `new` exposed a static `TypeInfo`.
        unsafe { &*ptr::with_exposed_provenance(self.ordinary() & !(AGE | FLAGS)) }
    }

    /// The layout, if the object has no id and its type is [simple](TypeInfo::simple_size).
    ///
    /// # Safety
    /// It was read from an object that has not been buried, and is not a forwarding header.
    #[inline(always)]
    pub(crate) unsafe fn simple_layout(self) -> Option<Layout> {
        // SAFETY: `info` asks the same of the header as this function does.
        let size = if self.0 & INFLATED == 0 { unsafe { self.info() }.simple_size } else { 0 };
        (size != 0).then_some(Layout::plain(size))
    }

    /// Whether the object must be buried when it dies, for its destructor or its identity.
    #[inline(always)]
    pub(crate) fn needs_burial(self, info: &TypeInfo) -> bool {
        info.drop.is_some() || self.0 & INFLATED != 0
    }

    /// Returns the address of the ledger that counts the identity, if there was one.
    ///
    /// # Safety
    /// Its object is being buried, which happens once.
    pub(crate) unsafe fn free_identity(self) -> Option<usize> {
        // SAFETY: `Object::identify` made the box, and only the dead object's header leads to it.
        self.identity().map(|identity| unsafe { Box::from_raw(identity) }.ledger)
    }
}

/// Access to an object that may not be present: one that is new, claimed or evacuated.
impl Address {
    /// # Safety
    /// An object was put here, and its memory is not reused during `'a`.
    #[inline(always)]
    pub(crate) unsafe fn header_cell<'a>(self) -> &'a AtomicUsize {
        // SAFETY: pages are exposed mappings, and a published header is only accessed atomically.
        unsafe { &*ptr::with_exposed_provenance(self.get()) }
    }

    /// # Safety
    /// An object was put here, and its memory has not been reused.
    #[inline(always)]
    pub unsafe fn header(self) -> Header {
        // SAFETY: the memory still holds a header, which is read before this call returns.
        Header(unsafe { self.header_cell() }.load(Acquire))
    }

    /// # Safety
    /// The place is allocated to the caller, and no other thread knows of it.
    #[inline(always)]
    pub(crate) unsafe fn write_header(self, header: Header) {
        let place = ptr::with_exposed_provenance_mut::<AtomicUsize>(self.get());
        // SAFETY: the place is mapped and aligned, and only this thread uses it.
        unsafe { place.write(header.0.into()) }
    }

    /// The length or vtable address of an unsized object, or else 0.
    ///
    /// # Safety
    /// An object that `info` describes lies here, whatever its header says by now.
    #[inline(always)]
    pub(crate) unsafe fn read_metadata(self, info: &TypeInfo) -> usize {
        // SAFETY: unsized objects get the word when they are allocated, and it never changes.
        if info.shape == Shape::Sized { 0 } else { unsafe { self.metadata().read() } }
    }

    /// # Safety
    /// An object that `info` describes lies here, whatever its header says by now.
    #[inline(always)]
    pub(crate) unsafe fn layout_as(self, info: &TypeInfo) -> Layout {
        if info.plain_size != 0 {
            return Layout::plain(info.plain_size);
        }
        // SAFETY: the object lies here, and `info` is its description.
        info.layout(unsafe { self.read_metadata(info) }).expect("the object was allocated")
    }

    /// Copies the object to a place that may overlap it from below, and gives the copy `header`.
    ///
    /// # Safety
    /// An object of this layout lies here, `to` has room for it, and no other thread touches either
    /// but to read the old header.
    #[inline(always)]
    pub(crate) unsafe fn copy_to(self, to: Self, layout: Layout, header: Header) {
        let (from, into) = (self.value().cast::<Unit>(), to.value().cast::<Unit>());
        let words = layout.after / HEADER - 1;
        // SAFETY: both places have the layout. Copying upwards reads each word before an overlap
        // can overwrite it, and the old header, which other threads may poll, is not read.
        unsafe {
            if layout.before != 0 {
                // Not as an integer, which would lose a vtable's provenance.
                to.metadata().cast::<Unit>().write(self.metadata().cast::<Unit>().read());
            }
            to.write_header(header);
            match words {
                0 => {}
                1 => into.write(from.read()),
                2..=4 => copy_ends::<[Unit; 2]>(from.cast(), into.cast(), words * HEADER),
                5..=8 => copy_ends::<[Unit; 4]>(from.cast(), into.cast(), words * HEADER),
                _ => ptr::copy(from, into, words),
            }
        }
    }
}

/// Copies between one and two `T`s' worth of bytes, with no loop and no call.
///
/// # Safety
/// Both places hold `bytes`, are aligned for `T`, and any bytes are a valid `T`.
#[inline(always)]
unsafe fn copy_ends<T>(from: *const T, into: *mut T, bytes: usize) {
    let last = bytes - size_of::<T>();
    // SAFETY: both ends lie within `bytes`. Both reads precede both writes, so the places may overlap.
    unsafe {
        let (head, tail) = (from.read(), from.byte_add(last).read());
        into.write(head);
        into.byte_add(last).write(tail);
    }
}
