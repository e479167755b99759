//! A pointer whose type is known only at run time.

use crate::inner::{Gc, Pointee, Trace};
use std::any::TypeId;
use std::marker::PhantomData;
use std::ptr;

/// Tells apart the types of one scope.
pub(super) fn type_id<'gc, T: Trace<'gc> + Pointee + ?Sized>() -> TypeId {
    fn of<U: Trace<'static> + ?Sized>() -> TypeId {
        TypeId::of::<U>()
    }
    of::<T::PointeeAt<'static>>()
}

trait Erased {}
impl<T: ?Sized> Erased for Gc<'_, T> {}

/// A `Gc<'gc, T>` for some `T`.
pub(super) struct AnyGc<'gc> {
    pointer: Box<dyn Erased + 'gc>,
    target: TypeId,
    /// Invariant, so that `get` has the brand that `new` had.
    brand: PhantomData<fn(&'gc ()) -> &'gc ()>,
}

impl<'gc> AnyGc<'gc> {
    pub(super) fn new<T: Trace<'gc> + Pointee + ?Sized>(pointer: Gc<'gc, T>) -> Self {
        Self { pointer: Box::new(pointer), target: type_id::<T>(), brand: PhantomData }
    }

    /// The pointer, if it was made from one to a `T`.
    pub(super) fn get<T: Trace<'gc> + Pointee + ?Sized>(&self) -> Option<Gc<'gc, T>> {
        let pointer = ptr::from_ref(&*self.pointer).cast::<Gc<'gc, T>>();
        // SAFETY: by the contract of `Pointee`, two types with this id differ at most in their brands. Both
        // `T` and the type that `new` was given are `Trace<'gc>`, so all of their brands are `'gc`.
        (self.target == type_id::<T>()).then(|| unsafe { &*pointer }.clone())
    }
}
