//! The map that does not keep its keys alive.

use super::weak_table::WeakTable;
use crate::inner::{Admits, Ephemeron, Gc, OutOfMemory, Scope, Trace};
use std::fmt;

/// A map from objects, by identity, whose entries last only as long as their keys.
///
/// Each entry is an [`Ephemeron`], so a value may point to its key. A collection frees dead keys and
/// their values. What is left of their entries goes a few at a time, as the map is used.
///
/// Like a [`GcMap`](crate::GcMap), it lies in the heap in pieces and changes through `&self`, from
/// any thread.
///
/// ```
/// use chromagc::{Heap, WeakMap};
///
/// let heap = Heap::new();
/// let (notes, kept) = heap.scope(|s| {
///     let (notes, kept) = (s.alloc(WeakMap::new()), s.alloc(1));
///     notes.insert(s, &kept, &s.alloc_str("kept"));
///     notes.insert(s, &s.alloc(2), &s.alloc_str("lost"));
///     (s.root(&notes), s.root(&kept))
/// });
/// heap.collect();
/// heap.scope(|s| {
///     assert_eq!(notes.get(s).get(s, &kept.get(s)).as_deref(), Some("kept"));
///     assert_eq!(notes.get(s).iter(s).count(), 1);
/// });
/// ```
#[derive(Trace)]
#[trace(crate = crate)]
pub struct WeakMap<'gc, K: ?Sized, V: ?Sized>(WeakTable<'gc, K, V>);

impl<'gc, K: Trace<'gc> + ?Sized, V: Trace<'gc> + ?Sized> WeakMap<'gc, K, V> {
    /// An empty map, which has allocated nothing.
    pub const fn new() -> Self {
        Self(WeakTable::new())
    }

    /// The number of entries, with the dead ones that have not been pruned yet.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there is no entry, alive or dead.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value of `key`.
    pub fn get<M>(&self, scope: Scope<'gc, M>, key: &Gc<'gc, K>) -> Option<Gc<'gc, V>> {
        self.0.get(scope, Gc::id(key), |other| Gc::ptr_eq(key, other))
    }

    /// Gives `key` a value, and returns the one that it had.
    ///
    /// # Panics
    /// If the heap is full.
    #[track_caller]
    pub fn insert<M: Admits<Ephemeron<'gc, K, V>>>(
        &self,
        scope: Scope<'gc, M>,
        key: &Gc<'gc, K>,
        value: &Gc<'gc, V>,
    ) -> Option<Gc<'gc, V>> {
        match self.try_insert(scope, key, value) {
            Ok(old) => old,
            Err(error) => panic!("{error}"),
        }
    }

    /// [`insert`](Self::insert), but it returns the error.
    ///
    /// # Errors
    /// If the heap is full. Then the living entries are as they were.
    pub fn try_insert<M: Admits<Ephemeron<'gc, K, V>>>(
        &self,
        scope: Scope<'gc, M>,
        key: &Gc<'gc, K>,
        value: &Gc<'gc, V>,
    ) -> Result<Option<Gc<'gc, V>>, OutOfMemory> {
        let entry = Ephemeron::try_new(scope, key, value)?;
        self.0.insert(scope, Gc::id(key), |other| Gc::ptr_eq(key, other), entry, true)
    }

    /// Removes the entry of `key`, and returns its value.
    pub fn remove<M>(&self, scope: Scope<'gc, M>, key: &Gc<'gc, K>) -> Option<Gc<'gc, V>> {
        self.0.remove(scope, Gc::id(key), |other| Gc::ptr_eq(key, other))
    }

    /// The living entries, in no particular order. Any thread may change the map meanwhile. An entry
    /// that stays in it until its turn is visited exactly once, and a new one at most once.
    pub fn iter<M>(&self, scope: Scope<'gc, M>) -> impl Iterator<Item = (Gc<'gc, K>, Gc<'gc, V>)> {
        self.0.iter(scope)
    }

    /// Removes every dead entry now, in time proportional to the length.
    pub fn prune<M>(&self, scope: Scope<'gc, M>) {
        self.0.prune(scope);
    }
}

impl<'gc, K: Trace<'gc> + ?Sized, V: Trace<'gc> + ?Sized> Default for WeakMap<'gc, K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'gc, K: Trace<'gc> + ?Sized, V: Trace<'gc> + ?Sized> fmt::Debug for WeakMap<'gc, K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WeakMap").field("len", &self.len()).finish_non_exhaustive()
    }
}
