//! The root that does not keep its object alive.

use super::weak::allocate;
use crate::api::pointers::{Gc, Root};
use crate::api::scope::Scope;
use crate::object::{Brand, GoodWord, Pointee, Rebrand, Trace, Tracer};
use crate::phase::{Grip, RawRoot, Reference};
use crate::runtime::{HeapId, Home, Mutator, OutOfMemory};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};

/// A [`Root`] that keeps neither its object nor its heap alive. It is cleared when a [`Weak`](crate::Weak) would be.
///
/// It is what a callback that is stored in the heap captures. Weak roots compare and hash by the identity of their
/// objects, even once those have died.
///
/// ```
/// use chromagc::Heap;
///
/// let heap = Heap::new();
/// let strong = heap.scope(|s| s.root(&s.alloc(7)));
/// let weak = strong.downgrade();
/// assert_eq!(weak.upgrade().as_ref(), Some(&strong));
/// drop(strong);
/// heap.collect();
/// assert_eq!(weak.upgrade(), None);
/// ```
pub struct WeakRoot<T: ?Sized> {
    /// It leads to a [`Reference`], whose key is the object.
    reference: RawRoot,
    id: u64,
    brand: Brand<'static, T>,
}

impl<T: Pointee + ?Sized> Root<T> {
    /// A weak root of the same object.
    ///
    /// # Panics
    /// If the heap is full, has been dropped, or is local to another thread.
    #[track_caller]
    pub fn downgrade(&self) -> WeakRoot<T> {
        match self.with(|s, object| WeakRoot::try_new(s, &object)) {
            Ok(root) => root,
            Err(error) => error.panic(),
        }
    }
}

impl<T: Pointee + ?Sized> WeakRoot<T> {
    /// Points to `target`.
    ///
    /// # Panics
    /// If the heap is full: a weak root has a small object of its own.
    #[track_caller]
    pub fn new<'gc, M>(scope: Scope<'gc, M>, target: &Gc<'gc, T::PointeeAt<'gc>>) -> Self {
        match Self::try_new(scope, target) {
            Ok(root) => root,
            Err(error) => error.panic(),
        }
    }

    /// [`new`](Self::new), but it returns the error.
    ///
    /// # Errors
    /// If the heap is full.
    pub fn try_new<'gc, M>(
        scope: Scope<'gc, M>,
        target: &Gc<'gc, T::PointeeAt<'gc>>,
    ) -> Result<Self, OutOfMemory> {
        let reference = allocate(scope.shared(), target, None::<&Gc<()>>, Grip::Weak)?;
        // SAFETY: this scope has just allocated the reference.
        let reference = unsafe { scope.mutator().root(Gc::word(&reference)) };
        Ok(Self { reference, id: Gc::id(target), brand: PhantomData })
    }

    /// The object, for use in `scope`, unless it has died.
    ///
    /// # Panics
    /// If the scope belongs to another heap.
    #[track_caller]
    pub fn get<'gc, M>(&self, scope: Scope<'gc, M>) -> Option<Gc<'gc, T::PointeeAt<'gc>>> {
        // SAFETY: the word is good and of this scope's heap, whose objects have the same type under every brand.
        self.target(scope.mutator()).map(|word| unsafe { Gc::from_word(word) })
    }
}

impl<T: ?Sized> WeakRoot<T> {
    #[track_caller]
    fn target<'a>(&self, mutator: &'a Mutator) -> Option<GoodWord<'a>> {
        let word = mutator.load_root(&self.reference);
        // SAFETY: the root leads to a reference, and loading it has shown that it is of this scope's heap.
        let (key, _) = unsafe { mutator.load_reference(&Gc::<Reference>::from_word(word)) }?;
        Some(key)
    }

    /// A strong root, unless the object has died or its heap has been dropped. Any thread may ask.
    #[track_caller]
    pub fn upgrade(&self) -> Option<Root<T>> {
        // SAFETY: only the reference's own value is used. Its key is of the glance's heap, and is a `T`.
        unsafe {
            let root =
                |mutator: &Mutator| Some(Root::from_raw(mutator.root(self.target(mutator)?)));
            Home::of(&self.reference).glance(root)?
        }
    }

    /// Which heap the object is in, or was.
    #[inline]
    pub fn heap_id(&self) -> HeapId {
        HeapId(self.reference.heap())
    }
}

impl<T: ?Sized> Clone for WeakRoot<T> {
    fn clone(&self) -> Self {
        Self { reference: self.reference.clone(), id: self.id, brand: PhantomData }
    }
}

impl<T: ?Sized> PartialEq for WeakRoot<T> {
    fn eq(&self, other: &Self) -> bool {
        (self.heap_id(), self.id) == (other.heap_id(), other.id)
    }
}

impl<T: ?Sized> Eq for WeakRoot<T> {}

impl<T: ?Sized> Hash for WeakRoot<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.heap_id(), self.id).hash(state);
    }
}

impl<T: ?Sized> fmt::Debug for WeakRoot<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "WeakRoot<{}>", std::any::type_name::<T>())
    }
}

impl<T: ?Sized> UnwindSafe for WeakRoot<T> {}
impl<T: ?Sized> RefUnwindSafe for WeakRoot<T> {}

// SAFETY: its slot is in the root table, not in the value.
unsafe impl<'gc, T: ?Sized + 'static> Trace<'gc> for WeakRoot<T> {
    fn trace_pointers(&self, _: &mut Tracer<'gc>) {}

    #[inline(always)]
    fn is_inert() -> bool {
        true
    }
}

// SAFETY: it has no brand.
unsafe impl<T: ?Sized + 'static> Rebrand for WeakRoot<T> {
    type At<'gc> = Self;
}
