//! The key that stands for an object itself.

use crate::inner::{Gc, Trace};
use std::hash::{Hash, Hasher};

/// A pointer that is equal only to pointers to the same object, for use as a key. It hashes the
/// object's [`id`](Gc::id), so it is found again after the object has moved.
///
/// ```
/// use chromagc::{ById, GcMap, Heap};
///
/// Heap::new().scope(|s| {
///     let (one, twin) = (s.alloc(1), s.alloc(1));
///     let labels = GcMap::new();
///     labels.insert(s, ById(one.clone()), 'a');
///     assert_eq!(labels.get(s, &ById(one)), Some('a'));
///     assert_eq!(labels.get(s, &ById(twin)), None);
/// });
/// ```
#[derive(Debug, Trace)]
#[trace(crate = crate)]
pub struct ById<'gc, T: ?Sized>(pub Gc<'gc, T>);

impl<T: ?Sized> Clone for ById<'_, T> {
    #[inline]
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: ?Sized> PartialEq for ById<'_, T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Gc::ptr_eq(&self.0, &other.0)
    }
}

impl<T: ?Sized> Eq for ById<'_, T> {}

impl<T: ?Sized> Hash for ById<'_, T> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        Gc::id(&self.0).hash(state);
    }
}
