//! The wrapper for types that have no `Trace` impl.

use crate::api::derive_support::Opaque;
use std::borrow::{Borrow, BorrowMut};
use std::fmt;
use std::ops::{Deref, DerefMut};

/// Lets a value of any `'static` type into the heap, whether or not it implements
/// [`Trace`](crate::Trace). Such a value can hold no `Gc`, so the collector does not look into it.
///
/// It does what `#[trace(skip)]` does for a field, in places that have no field: a key, an element or
/// a whole object. It has the layout of `T`, and compares, hashes and prints as `T` does, so a map
/// with such keys can be asked for a plain `&T`.
///
/// ```
/// use chromagc::{Heap, Static};
/// use std::collections::HashMap;
///
/// #[derive(PartialEq, Eq, Hash)]
/// struct Uuid(u128); // As if from another crate.
///
/// let heap = Heap::new();
/// let names = heap.scope(|s| s.root(&s.alloc(HashMap::from([(Static(Uuid(7)), s.alloc_str("Ada"))]))));
/// heap.collect();
/// heap.scope(|s| assert_eq!(&*names.get(s)[&Uuid(7)], "Ada"));
/// ```
///
/// It is `Send` and `Sync` only if `T` is, so a heap [admits](crate::Admits) it exactly if it would
/// admit `T`.
///
/// Memory that the value owns does not count towards `max_heap`. If `T` has a destructor, the heap
/// watches the memory of the process, and collects when that grows. To have the memory counted, put
/// the value in a field under `#[trace(owns = f)]`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Static<T>(pub T);

leaf!([T: 'static] Static<T>);

impl<T> Opaque for Static<T> {}

impl<T> From<T> for Static<T> {
    fn from(value: T) -> Self {
        Self(value)
    }
}

impl<T> Deref for Static<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Static<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T> AsRef<T> for Static<T> {
    fn as_ref(&self) -> &T {
        &self.0
    }
}

impl<T> AsMut<T> for Static<T> {
    fn as_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T> Borrow<T> for Static<T> {
    fn borrow(&self) -> &T {
        &self.0
    }
}

impl<T> BorrowMut<T> for Static<T> {
    fn borrow_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T: fmt::Debug> fmt::Debug for Static<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<T: fmt::Display> fmt::Display for Static<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
