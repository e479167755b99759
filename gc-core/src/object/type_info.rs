//! What the collector knows about each type that has been allocated.

use super::address::{HEADER, Layout};
use super::listing::{ListFn, Listing};
use super::trace::{SizedPointee, Trace};
use crate::base::callback::contain;
use std::any::{TypeId, type_name};
use std::marker::PhantomData;
use std::{mem, ptr};

/// The size of the largest object that inlined code handles.
pub const MAX_INLINE: usize = 512;

/// Drops the value at an address, given its metadata.
pub(crate) type DropFn = unsafe fn(*mut u8, usize);

/// The static description that a header points to. Its alignment leaves room for the header's other bits.
#[derive(Clone, Copy, Debug)]
#[repr(align(128))]
pub(crate) struct TypeInfo {
    /// Header and value in bytes, if the object has no metadata and no padding. Otherwise 0.
    pub(crate) plain_size: usize,
    /// The same, if the object is also at most `MAX_INLINE` bytes and has no destructor. Such
    /// objects are evacuated by inlined code.
    pub(crate) simple_size: usize,
    /// Lists the value at an address, given its metadata.
    pub(crate) list: ListFn,
    pub(crate) drop: Option<DropFn>,
    pub(crate) shape: Shape,
    /// Of the value, or of one element of a slice.
    size: usize,
    align: usize,
    pub(crate) name: fn() -> &'static str,
    /// For downcasting a trait object.
    pub(crate) type_id: Option<fn() -> TypeId>,
}

/// What the word before the header holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// There is no such word.
    Sized,
    Slice,
    Dyn,
}

impl TypeInfo {
    /// The same description under another name.
    pub(crate) const fn named(&self, name: fn() -> &'static str) -> Self {
        Self { name, ..*self }
    }

    /// The layout of an object with this metadata, unless its size overflows.
    #[inline]
    pub(crate) fn layout(&self, metadata: usize) -> Option<Layout> {
        let count = if self.shape == Shape::Slice { metadata } else { 1 };
        let bytes = self.size.checked_mul(count).filter(|&bytes| bytes <= usize::MAX / 4 + 1)?;
        Some(Layout {
            before: if self.shape == Shape::Sized { 0 } else { HEADER },
            after: HEADER + bytes.next_multiple_of(HEADER),
            align: self.align.max(HEADER),
        })
    }
}

/// Identifies `T`, whatever its brand.
pub(crate) fn unbranded_id<T: SizedPointee>() -> TypeId {
    fn of<U: Trace<'static>>() -> TypeId {
        TypeId::of::<U>()
    }
    of::<T::SizedAt<'static>>()
}

/// Names the descriptions of `T`, as generic statics cannot.
pub(crate) struct InfoOf<'gc, T>(PhantomData<(&'gc (), T)>);

impl<'gc, T: Trace<'gc>> InfoOf<'gc, T> {
    const PLAIN_SIZE: usize = if align_of::<T>() <= HEADER {
        HEADER + size_of::<T>().next_multiple_of(HEADER)
    } else {
        0
    };

    pub(crate) const SIZED: &'static TypeInfo = &TypeInfo {
        plain_size: Self::PLAIN_SIZE,
        simple_size: if Self::PLAIN_SIZE <= MAX_INLINE && !mem::needs_drop::<T>() {
            Self::PLAIN_SIZE
        } else {
            0
        },
        list: Self::list_one,
        drop: if mem::needs_drop::<T>() { Some(Self::drop_one) } else { None },
        shape: Shape::Sized,
        size: size_of::<T>(),
        align: align_of::<T>(),
        name: type_name::<T>,
        type_id: None,
    };

    pub(crate) const SLICE: &'static TypeInfo = &TypeInfo {
        plain_size: 0,
        simple_size: 0,
        list: Self::list_many,
        drop: if mem::needs_drop::<T>() { Some(Self::drop_many) } else { None },
        shape: Shape::Slice,
        name: type_name::<[T]>,
        ..*Self::SIZED
    };

    /// # Safety
    /// A `T` lies at `value`, and is not lent as `&mut`.
    unsafe fn list_one(value: usize, _: usize, listing: &mut Listing) {
        // SAFETY: a `T` lies there, and may be shared.
        unsafe { &*ptr::with_exposed_provenance::<T>(value) }.trace_pointers(listing.tracer());
    }

    /// # Safety
    /// `len` values of `T` lie at `value`, and are not lent as `&mut`.
    unsafe fn list_many(value: usize, len: usize, listing: &mut Listing) {
        let elements = ptr::slice_from_raw_parts(ptr::with_exposed_provenance::<T>(value), len);
        // SAFETY: the elements lie there, and may be shared.
        listing.tracer().visit_slice(unsafe { &*elements });
    }

    /// # Safety
    /// A `T` lies at `value`, and is never used again.
    unsafe fn drop_one(value: *mut u8, _: usize) {
        // SAFETY: a `T` lies there, and this is its last use.
        unsafe { value.cast::<T>().drop_in_place() }
    }

    /// # Safety
    /// `len` values of `T` lie at `value`, and are never used again.
    unsafe fn drop_many(value: *mut u8, len: usize) {
        for index in 0..len {
            // One at a time: a second panic in a slice's own drop would abort.
            // SAFETY: the element lies there, and this is its last use.
            contain(|| unsafe { value.cast::<T>().add(index).drop_in_place() });
        }
    }
}

impl<'gc, T: Trace<'gc> + SizedPointee> InfoOf<'gc, T> {
    pub(crate) const DYN: &'static TypeInfo = &TypeInfo {
        plain_size: 0,
        simple_size: 0,
        shape: Shape::Dyn,
        type_id: Some(unbranded_id::<T>),
        ..*Self::SIZED
    };
}
