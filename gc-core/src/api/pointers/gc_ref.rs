//! The pointer that is `Copy`.

use super::gc::{Gc, value_of};
use crate::object::{GoodWord, Word};
use std::fmt;
use std::marker::PhantomData;
use std::num::NonZeroU64;
use std::ops::Deref;

/// A `Copy` pointer for arguments and locals. It is one word, also in an `Option`, and follows with no barrier.
///
/// Nothing corrects it when its object moves, so it cannot be stored in the heap, nor pass through the arguments of
/// an [inner scope](crate::Scope::inner), though one may capture it. [`to_gc`](Self::to_gc) gives the pointer that can.
///
/// ```
/// use chromagc::{Gc, GcRef, Heap, Trace};
///
/// #[derive(Trace)]
/// struct Node<'gc> {
///     parent: Option<Gc<'gc, Self>>,
/// }
///
/// fn top<'gc>(node: GcRef<'gc, Node<'gc>>) -> GcRef<'gc, Node<'gc>> {
///     node.parent.as_ref().map_or(node, |parent| top(Gc::to_ref(parent)))
/// }
///
/// Heap::new().scope(|s| {
///     let first = Gc::to_ref(&s.alloc(Node { parent: None }));
///     let second = Gc::to_ref(&s.alloc(Node { parent: Some(GcRef::to_gc(first)) }));
///     assert!(GcRef::ptr_eq(top(second), first));
/// });
/// ```
pub struct GcRef<'gc, T: ?Sized> {
    /// It was good when it was loaded, and so leads to the object for the rest of the scope.
    word: NonZeroU64,
    like: PhantomData<Gc<'gc, T>>,
}

impl<'gc, T: ?Sized> Gc<'gc, T> {
    /// One barrier, then a pointer that is `Copy`.
    #[inline(always)]
    pub fn to_ref(this: &Self) -> GcRef<'gc, T> {
        // SAFETY: a good word is never null, and only a null word can be 0.
        let word = unsafe { NonZeroU64::new_unchecked(Self::word(this).word().0) };
        GcRef { word, like: PhantomData }
    }
}

impl<'gc, T: ?Sized> GcRef<'gc, T> {
    #[inline(always)]
    fn word(this: Self) -> GoodWord<'gc> {
        // SAFETY: `to_ref` took it from a word that is good during `'gc`.
        unsafe { Word(this.word.get()).assume_good() }
    }

    /// A pointer that can be stored.
    #[inline(always)]
    pub fn to_gc(this: Self) -> Gc<'gc, T> {
        // SAFETY: the word is from a pointer of this type.
        unsafe { Gc::from_word(Self::word(this)) }
    }

    /// A plain reference that lasts for the scope.
    #[inline(always)]
    #[expect(clippy::should_implement_trait, reason = "the result outlives the pointer")]
    pub fn as_ref(this: Self) -> &'gc T {
        // SAFETY: the target is a `T`, and is present for all of `'gc`.
        unsafe { &*value_of(Self::word(this).object()) }
    }

    /// Whether both point to the same object.
    #[inline]
    pub fn ptr_eq(this: Self, other: Self) -> bool {
        Self::word(this).object() == Self::word(other).object()
    }
}

impl<T: ?Sized> Clone for GcRef<'_, T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for GcRef<'_, T> {}

impl<T: ?Sized> Deref for GcRef<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the target is a `T`, and is present for the scope, which the pointer cannot outlive.
        unsafe { &*value_of(Self::word(*self).object()) }
    }
}

impl<'gc, T: ?Sized> From<&Gc<'gc, T>> for GcRef<'gc, T> {
    #[inline(always)]
    fn from(gc: &Gc<'gc, T>) -> Self {
        Gc::to_ref(gc)
    }
}

impl<'gc, T: ?Sized> From<GcRef<'gc, T>> for Gc<'gc, T> {
    #[inline(always)]
    fn from(pointer: GcRef<'gc, T>) -> Self {
        GcRef::to_gc(pointer)
    }
}

impl<T: fmt::Debug + ?Sized> fmt::Debug for GcRef<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Self::to_gc(*self).fmt(f)
    }
}
