//! The handle that keeps an object alive between scopes.

use super::Gc;
use crate::api::scope::{Scope, open_scope};
use crate::object::{Brand, Pointee, Rebrand, Trace, Tracer};
use crate::phase::RawRoot;
use crate::runtime::{HeapId, HeapOwner, Home, OpenError};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

/// Keeps an object alive between scopes. It is `Send` and `Sync`, and needs no scope to clone or drop.
///
/// Its type names the object's type with `'static` for the brand. A root does not keep its heap
/// alive. One that is stored in the heap keeps its object alive until its owner is dropped, so a
/// cycle through a root is never collected: use a [`WeakRoot`](crate::WeakRoot) there.
///
/// Roots compare and hash by the identity of their objects, on any thread, and even once the heap is gone.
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

/// Runs `body` in a scope of the root's heap.
#[track_caller]
pub(super) fn open_home<R>(
    root: &RawRoot,
    body: impl for<'gc> FnOnce(Scope<'gc>) -> R,
) -> Result<R, OpenError> {
    let owner = Home::of(root).owner()?;
    let (core, driver) = owner.parts();
    // SAFETY: the owner keeps the heap open, and that of a local heap is given only to its own thread.
    Ok(unsafe { open_scope(core, driver, body) })
}

impl<T: ?Sized> Root<T> {
    /// Which heap the object is in.
    #[inline]
    pub fn heap_id(&self) -> HeapId {
        HeapId(self.raw.heap())
    }

    /// For `Heap::of`.
    ///
    /// # Safety
    /// The owner of a local heap stays on this thread, and its parts are not used.
    #[doc(hidden)]
    pub unsafe fn __owner(&self) -> Option<Arc<dyn HeapOwner>> {
        Home::of(&self.raw).owner().ok()
    }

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

    /// Runs `body` with a scope of the root's own heap, and the object. It needs no `Heap` at hand, so a callback
    /// that is stored in the heap can use it, and not keep the heap alive.
    ///
    /// ```
    /// use chromagc::{GcLock, Heap};
    ///
    /// let heap = Heap::new();
    /// let clicks = heap.scope(|s| s.root(&s.alloc(GcLock::new(0))));
    /// let click = || clicks.with(|s, clicks| *clicks.write(s) += 1);
    /// click();
    /// assert_eq!(clicks.with(|s, clicks| *clicks.read(s)), 1);
    /// ```
    ///
    /// # Panics
    /// Where [`try_with`](Self::try_with) gives an error.
    #[track_caller]
    pub fn with<R>(
        &self,
        body: impl for<'gc> FnOnce(Scope<'gc>, Gc<'gc, T::PointeeAt<'gc>>) -> R,
    ) -> R {
        match self.try_with(body) {
            Ok(result) => result,
            Err(error) => panic!("{error}"),
        }
    }

    /// [`with`](Self::with), but it returns the error.
    ///
    /// # Errors
    /// If the heap has been dropped, or is local to another thread.
    #[track_caller]
    pub fn try_with<R>(
        &self,
        body: impl for<'gc> FnOnce(Scope<'gc>, Gc<'gc, T::PointeeAt<'gc>>) -> R,
    ) -> Result<R, OpenError> {
        open_home(&self.raw, |s| body(s, self.get(s)))
    }
}

impl<T: ?Sized> PartialEq for Root<T> {
    fn eq(&self, other: &Self) -> bool {
        self.raw.place() == other.raw.place()
            || self.raw.heap() == other.raw.heap() && self.raw.id() == other.raw.id()
    }
}

impl<T: ?Sized> Eq for Root<T> {}

impl<T: ?Sized> Hash for Root<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.raw.heap(), self.raw.id()).hash(state);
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
