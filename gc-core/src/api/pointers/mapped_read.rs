//! A read guard that lends only a part of its lock's value.

use super::GcReadGuard;
use super::holding::Holding;
use crate::barrier::Frame;
use crate::phase::LockState;
use std::fmt;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::NonNull;

/// A part of the value of a [`GcLock`](crate::GcLock), lent to read. It comes from [`GcReadGuard::map`].
///
/// ```
/// use chromagc::{GcLock, GcReadGuard, Heap, MappedGcReadGuard, Scope};
///
/// type User<'gc> = GcLock<'gc, (u32, String)>;
///
/// fn name<'a, 'gc>(s: Scope<'gc>, user: &'a User<'gc>) -> MappedGcReadGuard<'a, 'gc, str> {
///     GcReadGuard::map(user.read(s), |user| user.1.as_str())
/// }
///
/// Heap::new().scope(|s| assert_eq!(&*name(s, &s.alloc(GcLock::new((7, "Ada".into())))), "Ada"));
/// ```
#[must_use = "the lock is released when this is dropped"]
pub struct MappedGcReadGuard<'a, 'gc, T: ?Sized> {
    /// It is no reference, since that would have to stay valid throughout a call that drops the guard.
    part: NonNull<T>,
    reader: Reader<'a, 'gc>,
    borrow: PhantomData<&'a T>,
}

/// A read guard without the type of its value.
struct Reader<'a, 'gc> {
    state: &'a LockState,
    frame: &'gc Frame,
    holding: Holding,
}

impl Drop for Reader<'_, '_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: it has taken over the read of a guard that was never dropped.
        unsafe { self.holding.end_read(self.state, self.frame) };
    }
}

/// These are not methods, so that they hide none of the value's.
impl<'a, 'gc, T> GcReadGuard<'a, 'gc, T> {
    /// A guard of the same lock, which lends only what `select` returns.
    #[inline]
    pub fn map<U: ?Sized>(
        guard: Self,
        select: impl FnOnce(&T) -> &U,
    ) -> MappedGcReadGuard<'a, 'gc, U> {
        MappedGcReadGuard::new(select(&guard).into(), Self::into_reader(guard))
    }

    /// [`map`](Self::map) for a part that may be missing.
    ///
    /// # Errors
    /// If `select` returns `None`. The guard is given back.
    #[inline]
    pub fn filter_map<U: ?Sized>(
        guard: Self,
        select: impl FnOnce(&T) -> Option<&U>,
    ) -> Result<MappedGcReadGuard<'a, 'gc, U>, Self> {
        match select(&guard) {
            Some(part) => Ok(MappedGcReadGuard::new(part.into(), Self::into_reader(guard))),
            None => Err(guard),
        }
    }

    #[inline]
    fn into_reader(guard: Self) -> Reader<'a, 'gc> {
        let guard = ManuallyDrop::new(guard);
        Reader { state: &guard.lock.state, frame: guard.frame, holding: guard.holding }
    }
}

impl<'a, 'gc, T: ?Sized> MappedGcReadGuard<'a, 'gc, T> {
    #[inline]
    fn new(part: NonNull<T>, reader: Reader<'a, 'gc>) -> Self {
        Self { part, reader, borrow: PhantomData }
    }

    /// As [`GcReadGuard::map`].
    #[inline]
    pub fn map<U: ?Sized>(
        guard: Self,
        select: impl FnOnce(&T) -> &U,
    ) -> MappedGcReadGuard<'a, 'gc, U> {
        MappedGcReadGuard::new(select(&guard).into(), guard.reader)
    }

    /// As [`GcReadGuard::filter_map`].
    ///
    /// # Errors
    /// If `select` returns `None`. The guard is given back.
    #[inline]
    pub fn filter_map<U: ?Sized>(
        guard: Self,
        select: impl FnOnce(&T) -> Option<&U>,
    ) -> Result<MappedGcReadGuard<'a, 'gc, U>, Self> {
        match select(&guard) {
            Some(part) => Ok(MappedGcReadGuard::new(part.into(), guard.reader)),
            None => Err(guard),
        }
    }
}

impl<T: ?Sized> Deref for MappedGcReadGuard<'_, '_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the part was borrowed from the lock's value, which the reader has kept from writers since.
        unsafe { self.part.as_ref() }
    }
}

impl<T: fmt::Debug + ?Sized> fmt::Debug for MappedGcReadGuard<'_, '_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: fmt::Display + ?Sized> fmt::Display for MappedGcReadGuard<'_, '_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
