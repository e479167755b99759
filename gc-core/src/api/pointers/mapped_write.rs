//! A write guard that lends only a part of its lock's value.

use super::holding::Holding;
use super::{GcLock, GcWriteGuard};
use crate::barrier::Frame;
use crate::object::{Measure, Trace};
use std::fmt;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

/// A part of the value of a [`GcLock`], lent to write. It comes from [`GcWriteGuard::map`].
///
/// ```
/// use chromagc::{GcLock, GcWriteGuard, Heap};
///
/// Heap::new().scope(|s| {
///     let user = s.alloc(GcLock::new((7, s.alloc_str("Ada"))));
///     *GcWriteGuard::map(user.write(s), |user| &mut user.1) = s.alloc_str("Grace");
///     assert_eq!(&*user.read(s).1, "Grace");
/// });
/// ```
#[must_use = "the lock is released when this is dropped"]
pub struct MappedGcWriteGuard<'a, 'gc, T: ?Sized> {
    /// It is no reference, since that would have to stay unique throughout a call that drops the guard.
    part: NonNull<T>,
    writer: Writer<'a, 'gc>,
    borrow: PhantomData<&'a mut T>,
}

/// A write guard without the type of its value. Its release must know that type, to measure and list the whole
/// value, so it puts the guard together again and drops that.
struct Writer<'a, 'gc> {
    lock: NonNull<()>,
    frame: &'gc Frame,
    holding: Holding,
    before: Option<Measure>,
    release: unsafe fn(&Writer<'_, 'gc>),
    borrow: PhantomData<&'a ()>,
}

/// # Safety
/// The writer was made from a guard of a `T`, and is being dropped.
unsafe fn release<'gc, T: Trace<'gc>>(writer: &Writer<'_, 'gc>) {
    let Writer { lock, frame, holding, before, .. } = *writer;
    // SAFETY: the guard's borrow of its lock lasts as long as the writer does.
    let lock = unsafe { lock.cast::<GcLock<'gc, T>>().as_ref() };
    drop(GcWriteGuard { lock, frame, holding, before, not_send: PhantomData });
}

impl Drop for Writer<'_, '_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `into_writer` chose the function for the type of the guard.
        unsafe { (self.release)(self) };
    }
}

/// These are not methods, so that they hide none of the value's.
impl<'a, 'gc, T: Trace<'gc>> GcWriteGuard<'a, 'gc, T> {
    /// A guard of the same lock, which lends only what `select` returns.
    #[inline]
    pub fn map<U: ?Sized>(
        mut guard: Self,
        select: impl FnOnce(&mut T) -> &mut U,
    ) -> MappedGcWriteGuard<'a, 'gc, U> {
        MappedGcWriteGuard::new(select(&mut guard).into(), Self::into_writer(guard))
    }

    /// [`map`](Self::map) for a part that may be missing.
    ///
    /// # Errors
    /// If `select` returns `None`. The guard is given back.
    #[inline]
    pub fn filter_map<U: ?Sized>(
        mut guard: Self,
        select: impl FnOnce(&mut T) -> Option<&mut U>,
    ) -> Result<MappedGcWriteGuard<'a, 'gc, U>, Self> {
        match select(&mut guard) {
            Some(part) => Ok(MappedGcWriteGuard::new(part.into(), Self::into_writer(guard))),
            None => Err(guard),
        }
    }

    #[inline]
    fn into_writer(guard: Self) -> Writer<'a, 'gc> {
        let Self { lock, frame, holding, before, .. } = *ManuallyDrop::new(guard);
        let lock = NonNull::from(lock).cast();
        Writer { lock, frame, holding, before, release: release::<T>, borrow: PhantomData }
    }
}

impl<'a, 'gc, T: ?Sized> MappedGcWriteGuard<'a, 'gc, T> {
    #[inline]
    fn new(part: NonNull<T>, writer: Writer<'a, 'gc>) -> Self {
        Self { part, writer, borrow: PhantomData }
    }

    /// As [`GcWriteGuard::map`].
    #[inline]
    pub fn map<U: ?Sized>(
        mut guard: Self,
        select: impl FnOnce(&mut T) -> &mut U,
    ) -> MappedGcWriteGuard<'a, 'gc, U> {
        MappedGcWriteGuard::new(select(&mut guard).into(), guard.writer)
    }

    /// As [`GcWriteGuard::filter_map`].
    ///
    /// # Errors
    /// If `select` returns `None`. The guard is given back.
    #[inline]
    pub fn filter_map<U: ?Sized>(
        mut guard: Self,
        select: impl FnOnce(&mut T) -> Option<&mut U>,
    ) -> Result<MappedGcWriteGuard<'a, 'gc, U>, Self> {
        match select(&mut guard) {
            Some(part) => Ok(MappedGcWriteGuard::new(part.into(), guard.writer)),
            None => Err(guard),
        }
    }
}

impl<T: ?Sized> Deref for MappedGcWriteGuard<'_, '_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the part was borrowed uniquely from the lock's value, which the writer has kept to itself since.
        unsafe { self.part.as_ref() }
    }
}

impl<T: ?Sized> DerefMut for MappedGcWriteGuard<'_, '_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the part was borrowed uniquely from the lock's value, which the writer has kept to itself since.
        unsafe { self.part.as_mut() }
    }
}

impl<T: fmt::Debug + ?Sized> fmt::Debug for MappedGcWriteGuard<'_, '_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: fmt::Display + ?Sized> fmt::Display for MappedGcWriteGuard<'_, '_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
