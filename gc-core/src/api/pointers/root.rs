//! The handle that keeps an object alive between scopes.

use super::Gc;
use crate::api::scope::Scope;
use crate::object::{Brand, Pointee, Rebrand, Trace, Tracer};
use crate::phase::RawRoot;
use std::fmt;
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};

/// Keeps an object alive between scopes. It is `Send` and `Sync`, and needs no scope to clone or drop.
///
/// Its type names the object's type with `'static` for the brand. A root does not keep its heap
/// alive. One that is stored in the heap keeps its object alive until its owner is dropped, so a
/// cycle through a root is never collected.
///
/// ```
/// use chromagc::{Heap, Root};
///
/// let heap = Heap::new();
/// let root: Root<u32> = heap.scope(|s| s.root(&s.alloc(7u32)));
/// heap.collect();
/// assert_eq!(heap.scope(|s| *root.get(s)), 7);
/// ```
pub struct Root<T: ?Sized> {
    raw: RawRoot,
    brand: Brand<'static, T>,
}

impl<T: ?Sized> Root<T> {
    /// # Safety
    /// The slot leads to a `T`, under some brand.
    #[inline(always)]
    pub(crate) unsafe fn from_raw(raw: RawRoot) -> Self {
        Self { raw, brand: PhantomData }
    }
}

impl<T: Pointee + ?Sized> Root<T> {
    /// [`Scope::root`] for generic code: the inverse of [`get`](Self::get).
    #[inline]
    pub fn new<'gc, M>(scope: Scope<'gc, M>, gc: &Gc<'gc, T::PointeeAt<'gc>>) -> Self {
        // SAFETY: the brand says that the object is of this heap, and is a `T` under `'gc`.
        unsafe { Self::from_raw(scope.mutator().root(Gc::word(gc))) }
    }

    /// The object, for use in `scope`.
    ///
    /// # Panics
    /// If the scope belongs to another heap.
    #[inline]
    #[track_caller]
    pub fn get<'gc, M>(&self, scope: Scope<'gc, M>) -> Gc<'gc, T::PointeeAt<'gc>> {
        // SAFETY: the word is good and of this scope's heap, whose objects have the same type under
        // every brand.
        unsafe { Gc::from_word(scope.mutator().load_root(&self.raw)) }
    }
}

impl<T: ?Sized> Clone for Root<T> {
    #[inline]
    fn clone(&self) -> Self {
        Self { raw: self.raw.clone(), brand: PhantomData }
    }
}

impl<T: ?Sized> fmt::Debug for Root<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Root<{}>", std::any::type_name::<T>())
    }
}

impl<T: ?Sized> UnwindSafe for Root<T> {}
impl<T: ?Sized> RefUnwindSafe for Root<T> {}

// SAFETY: its slot is in the root table, not in the value.
unsafe impl<'gc, T: ?Sized + 'static> Trace<'gc> for Root<T> {
    fn trace_pointers(&self, _: &mut Tracer<'gc>) {}

    #[inline(always)]
    fn is_inert() -> bool {
        true
    }
}

// SAFETY: it has no brand.
unsafe impl<T: ?Sized + 'static> Rebrand for Root<T> {
    type At<'gc> = Self;
}
