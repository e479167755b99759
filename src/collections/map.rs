//! The hash map.

use super::table::Table;
use super::walks::Appended;
use crate::inner::{Admits, GcLock, OutOfMemory, Scope, Trace};
use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash, RandomState};
use std::{fmt, iter, mem};

/// A hash map whose entries lie in the heap. It changes through `&self`, from any thread.
///
/// Unlike a `GcLock<HashMap<K, V>>`, it grows a few thousand entries at a time, a write has the
/// collector visit only eight entries again, and it needs no destructor unless they do. It holds
/// up to 2³¹ entries. Each method is atomic, under one reader-writer lock, so a key's `Eq` and a
/// value's `Clone` must not use the map.
///
/// A [`Gc`](crate::Gc) key is compared by its value, and a [`ById`](crate::ById) key by identity.
/// Entries are numbered in the order of their insertion, except that [`remove`](Self::remove)
/// moves the last one into the gap.
///
/// ```
/// use chromagc::{GcMap, Heap};
///
/// Heap::new().scope(|s| {
///     let born = s.alloc(GcMap::new());
///     born.insert(s, s.alloc_str("Ada"), 1815);
///     born.insert(s, s.alloc_str("Alan"), 1912);
///     assert_eq!(born.get(s, "Ada"), Some(1815));
///     assert_eq!(born.remove(s, "Alan"), Some(1912));
/// });
/// ```
#[derive(Trace)]
#[trace(crate = crate)]
pub struct GcMap<'gc, K, V, S = RandomState> {
    lock: GcLock<'gc, ()>,
    table: Table<'gc, (K, V)>,
    hasher: S,
}

impl<'gc, K: Trace<'gc>, V: Trace<'gc>> GcMap<'gc, K, V> {
    /// An empty map, which has allocated nothing.
    pub fn new() -> Self {
        Self::default()
    }
}

impl<'gc, K: Trace<'gc>, V: Trace<'gc>, S> GcMap<'gc, K, V, S> {
    /// An empty map that hashes its keys with `hasher`.
    pub const fn with_hasher(hasher: S) -> Self {
        Self { lock: GcLock::new(()), table: Table::new(), hasher }
    }

    /// The number of entries.
    #[inline]
    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// Whether there is no entry.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A clone of the entry with this number, from 0 up to the length. With it, a walk over a large
    /// map can go on in another scope. If entries may be removed meanwhile, count down: a removal
    /// can then bring an entry up twice, but cannot hide one.
    pub fn get_index<M>(&self, scope: Scope<'gc, M>, index: usize) -> Option<(K, V)>
    where
        K: Clone,
        V: Clone,
    {
        let _reading = self.lock.read(scope);
        self.table.read(scope, index, Clone::clone)
    }

    /// Clones of the entries, by rising number. It holds no lock between them, so any thread may
    /// change the map meanwhile.
    ///
    /// An entry that stays in the map until its turn is visited exactly once. If a removal moves it
    /// to a number that has been passed, its turn comes early. An entry that is inserted meanwhile
    /// is visited at most once, and always if nothing has been removed.
    pub fn iter<M>(&self, scope: Scope<'gc, M>) -> impl Iterator<Item = (K, V)>
    where
        K: Clone,
        V: Clone,
    {
        let mut walk = self.table.walk(scope, Appended::Visit);
        iter::from_fn(move || {
            let _reading = self.lock.read(scope);
            self.table.read(scope, walk.step(self.len())?, Clone::clone)
        })
    }

    /// Removes every entry, in constant time. The collector drops them later. In an inner scope that
    /// could not free the map's memory, it keeps that and drops them now.
    pub fn clear<M>(&self, scope: Scope<'gc, M>) {
        let _writing = self.lock.write(scope);
        self.table.clear(scope);
    }
}

impl<'gc, K: Trace<'gc> + Hash + Eq, V: Trace<'gc>, S: BuildHasher> GcMap<'gc, K, V, S> {
    /// Shows `found` the position and the value of `key`. The caller holds the lock.
    #[inline]
    fn find<M, Q: Eq + ?Sized, R>(
        &self,
        scope: Scope<'gc, M>,
        hash: u64,
        key: &Q,
        mut found: impl FnMut(usize, &V) -> R,
    ) -> Option<R>
    where
        K: Borrow<Q>,
    {
        self.table.find(scope, hash, |position, (candidate, value)| {
            (candidate.borrow() == key).then(|| found(position, value))
        })
    }

    /// The caller holds the lock. The clone bypasses the many frames of the search, as it may be large.
    #[inline]
    fn find_value<M, Q: Eq + ?Sized>(&self, scope: Scope<'gc, M>, hash: u64, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
        V: Clone,
    {
        let mut clone = None;
        self.find(scope, hash, key, |_, value| clone = Some(value.clone()));
        clone
    }

    /// A clone of the value of `key`.
    #[inline]
    pub fn get<M, Q: Hash + Eq + ?Sized>(&self, scope: Scope<'gc, M>, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
        V: Clone,
    {
        let (hash, _reading) = (self.hasher.hash_one(key), self.lock.read(scope));
        self.find_value(scope, hash, key)
    }

    /// Whether `key` has a value.
    #[inline]
    pub fn contains_key<M, Q: Hash + Eq + ?Sized>(&self, scope: Scope<'gc, M>, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        let (hash, _reading) = (self.hasher.hash_one(key), self.lock.read(scope));
        self.find(scope, hash, key, |_, _| ()).is_some()
    }

    /// Lends the value of `key` to `change`, if there is one.
    ///
    /// # Panics
    /// If `change` uses this map.
    #[inline]
    pub fn update<M, Q: Hash + Eq + ?Sized, R>(
        &self,
        scope: Scope<'gc, M>,
        key: &Q,
        change: impl FnOnce(&mut V) -> R,
    ) -> Option<R>
    where
        K: Borrow<Q>,
    {
        let (hash, _writing) = (self.hasher.hash_one(key), self.lock.write(scope));
        let position = self.find(scope, hash, key, |position, _| position)?;
        self.table.update(scope, position, |(_, value)| change(value))
    }

    /// Gives `key` a value, and returns the one that it had. An equal key in the map is kept.
    ///
    /// # Panics
    /// If the heap is full.
    #[inline]
    #[track_caller]
    pub fn insert<M: Admits<(K, V)>>(&self, scope: Scope<'gc, M>, key: K, value: V) -> Option<V> {
        match self.try_insert(scope, key, value) {
            Ok(old) => old,
            Err(error) => panic!("{error}"),
        }
    }

    /// [`insert`](Self::insert), but it returns the error.
    ///
    /// # Errors
    /// If the heap has no room for the entry, or for what it owns. Then it is dropped, and the map
    /// is as it was.
    #[inline]
    pub fn try_insert<M: Admits<(K, V)>>(
        &self,
        scope: Scope<'gc, M>,
        key: K,
        mut value: V,
    ) -> Result<Option<V>, OutOfMemory> {
        let (hash, _writing) = (self.hasher.hash_one(&key), self.lock.write(scope));
        match self.find(scope, hash, &key, |position, _| position) {
            Some(position) => {
                scope.__check_room(&mut value)?;
                self.table.update(scope, position, |(_, old)| mem::swap(old, &mut value));
                Ok(Some(value))
            }
            None => self.table.push(scope, hash, (key, value)).map(|()| None),
        }
    }

    /// A clone of the value of `key`, after giving it `value` if it had none. Threads that race to
    /// fill a key all get the same value.
    ///
    /// # Panics
    /// If the heap is full.
    #[track_caller]
    pub fn get_or_insert<M: Admits<(K, V)>>(&self, scope: Scope<'gc, M>, key: K, value: V) -> V
    where
        V: Clone,
    {
        match self.try_get_or_insert(scope, key, value) {
            Ok(value) => value,
            Err(error) => panic!("{error}"),
        }
    }

    /// [`get_or_insert`](Self::get_or_insert), but it returns the error.
    ///
    /// # Errors
    /// If the heap is full.
    pub fn try_get_or_insert<M: Admits<(K, V)>>(
        &self,
        scope: Scope<'gc, M>,
        key: K,
        value: V,
    ) -> Result<V, OutOfMemory>
    where
        V: Clone,
    {
        let (hash, _writing) = (self.hasher.hash_one(&key), self.lock.write(scope));
        match self.find_value(scope, hash, &key) {
            Some(present) => Ok(present),
            None => self.table.push(scope, hash, (key, value.clone())).map(|()| value),
        }
    }

    /// Removes the entry of `key`, and returns its value. The last entry takes its number. Memory
    /// is given back as the map shrinks.
    pub fn remove<M, Q: Hash + Eq + ?Sized>(&self, scope: Scope<'gc, M>, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let (hash, _writing) = (self.hasher.hash_one(key), self.lock.write(scope));
        let position = self.find(scope, hash, key, |position, _| position)?;
        self.table.swap_remove(scope, position).map(|(_, value)| value)
    }
}

impl<'gc, K: Trace<'gc>, V: Trace<'gc>, S: Default> Default for GcMap<'gc, K, V, S> {
    fn default() -> Self {
        Self::with_hasher(S::default())
    }
}

/// Shows only the length, since reading an entry takes a scope.
impl<'gc, K: Trace<'gc>, V: Trace<'gc>, S> fmt::Debug for GcMap<'gc, K, V, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GcMap").field("len", &self.len()).finish_non_exhaustive()
    }
}
