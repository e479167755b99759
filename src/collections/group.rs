//! A few elements of a collection, which share one lock.

use crate::inner::{Rebrand, Trace, Tracer};
use std::{ptr, slice};

/// The most elements in a group. A write has the collector visit this many again.
pub(super) const GROUP: usize = 8;

/// A vector of up to [`GROUP`] elements, in place.
///
/// It is an enum so that it has a destructor only if `T` has, which no `Drop` impl can express. By
/// its `repr`, each variant is laid out as [`Fields`], and the tag is the length.
#[repr(u8)]
#[expect(dead_code, reason = "variants are made by writing the tag")]
pub(super) enum Group<T> {
    Empty,
    One([T; 1]),
    Two([T; 2]),
    Three([T; 3]),
    Four([T; 4]),
    Five([T; 5]),
    Six([T; 6]),
    Seven([T; 7]),
    Full([T; GROUP]),
}

#[repr(C)]
struct Fields<T> {
    len: u8,
    elements: [T; GROUP],
}

impl<T> Group<T> {
    /// The places of the length and of the first element, which lie within the group.
    #[inline(always)]
    fn fields(this: *mut Self) -> (*mut u8, *mut T) {
        (this.cast(), this.wrapping_byte_add(std::mem::offset_of!(Fields<T>, elements)).cast())
    }

    /// Makes an empty group without building one on the stack.
    ///
    /// # Safety
    /// `place` is valid for writing a group.
    pub(super) unsafe fn write_empty(place: *mut Self) {
        // SAFETY: the caller's promise. `Empty` is the tag 0 and nothing else.
        unsafe { Self::fields(place).0.write(0) }
    }

    #[inline(always)]
    pub(super) fn as_slice(&self) -> &[T] {
        let (len, elements) = Self::fields(ptr::from_ref(self).cast_mut());
        // SAFETY: the variant whose tag is `len` holds that many elements.
        unsafe { slice::from_raw_parts(elements, (*len).into()) }
    }

    #[inline(always)]
    pub(super) fn as_mut_slice(&mut self) -> &mut [T] {
        let (len, elements) = Self::fields(self);
        // SAFETY: the variant whose tag is `len` holds that many elements.
        unsafe { slice::from_raw_parts_mut(elements, (*len).into()) }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, value: T) {
        assert!(self.as_slice().len() < GROUP);
        let (len, elements) = Self::fields(self);
        // SAFETY: a next variant exists, and holds the same elements and this one.
        unsafe {
            elements.add((*len).into()).write(value);
            *len += 1;
        }
    }

    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<T> {
        let last = self.as_slice().len().checked_sub(1)?;
        let (len, elements) = Self::fields(self);
        // SAFETY: the previous variant holds the same elements but the last, which is moved out.
        unsafe {
            *len -= 1;
            Some(elements.add(last).read())
        }
    }

    /// Moves the elements from `start` on to the end of `others`.
    #[inline]
    pub(super) fn move_out(&mut self, start: usize, others: &mut Vec<T>) {
        let count = self.as_slice()[start..].len();
        others.reserve(count);
        let (len, elements) = Self::fields(self);
        // SAFETY: the variant whose tag is `start` holds the same elements but those that are moved out, and the
        // vector has room for them.
        unsafe {
            *len = start as u8;
            others
                .as_mut_ptr()
                .add(others.len())
                .copy_from_nonoverlapping(elements.add(start), count);
            others.set_len(others.len() + count);
        }
    }
}

// SAFETY: it visits every element in place, and changes only through `&mut`.
unsafe impl<'gc, T: Trace<'gc>> Trace<'gc> for Group<T> {
    #[inline]
    fn trace_pointers(&self, tracer: &mut Tracer<'gc>) {
        tracer.visit(self.as_slice());
    }

    #[inline(always)]
    fn is_inert() -> bool {
        T::is_inert()
    }

    #[inline(always)]
    fn is_pointer_free() -> bool {
        T::is_pointer_free()
    }
}

// SAFETY: its only brands are those of its elements.
unsafe impl<T: Rebrand> Rebrand for Group<T> {
    type At<'gc> = Group<T::At<'gc>>;
}
