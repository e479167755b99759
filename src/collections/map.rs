//! The hash map.

use super::printing::{Busy, summarize};
use super::table::{Held, Table};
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
#[trace(crate = crate, bound = "K: Trace<'gc>, V: Trace<'gc>")]
pub struct GcMap<'gc, K, V, S = RandomState> {
    lock: GcLock<'gc, ()>,
    table: Table<'gc, (K, V)>,
    #[trace(skip)]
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
    ///
    /// The hasher needs no `Trace`. For the map to lie in the heap it must be `'static`, so it cannot hold a `Gc`:
    ///
    /// ```compile_fail,E0521
    /// use chromagc::{GcMap, Heap};
    ///
    /// Heap::new().scope(|s| _ = s.alloc(GcMap::<u8, u8, _>::with_hasher(s.alloc(7))));
    /// ```
    ///
    /// A derived type that is generic over the hasher says so by naming only its other parameters in `bound`:
    ///
    /// ```
    /// use chromagc::{GcMap, Heap, Trace};
    ///
    /// #[derive(Trace)]
    /// #[trace(bound = "K: Trace<'gc>")]
    /// struct Set<'gc, K, S>(GcMap<'gc, K, (), S>);
    ///
    /// struct Foreign;
    ///
    /// Heap::new().scope(|s| assert!(s.alloc(Set::<u8, _>(GcMap::with_hasher(Foreign))).0.is_empty()));
    /// ```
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
        self.walk(scope, Clone::clone)
    }

    /// Clones of the keys, as [`iter`](Self::iter) visits them.
    pub fn keys<M>(&self, scope: Scope<'gc, M>) -> impl Iterator<Item = K>
    where
        K: Clone,
    {
        self.walk(scope, |(key, _)| key.clone())
    }

    /// Clones of the values, as [`iter`](Self::iter) visits them.
    pub fn values<M>(&self, scope: Scope<'gc, M>) -> impl Iterator<Item = V>
    where
        V: Clone,
    {
        self.walk(scope, |(_, value)| value.clone())
    }

    fn walk<M, R>(
        &self,
        scope: Scope<'gc, M>,
        look: impl Fn(&(K, V)) -> R + Copy,
    ) -> impl Iterator<Item = R> {
        let mut walk = self.table.walk(scope, Appended::Visit);
        iter::from_fn(move || {
            let _reading = self.lock.read(scope);
            self.table.read(scope, walk.step(self.len())?, look)
        })
    }

    /// Shows `keep` each entry once, in no particular order, and [removes](Self::remove) those that it refuses. If
    /// it panics, those that it has not refused stay.
    ///
    /// # Panics
    /// If `keep` uses this map, other than to ask its length.
    pub fn retain<M>(&self, scope: Scope<'gc, M>, mut keep: impl FnMut(&K, &mut V) -> bool) {
        let _writing = self.lock.write(scope);
        // Going down, a removal fills its gap with an entry that has been shown.
        for position in (0..self.len()).rev() {
            if self.table.update(scope, position, |(key, value)| keep(key, value)) == Some(false) {
                self.table.swap_remove(scope, position);
            }
        }
    }

    /// Removes every entry, in constant time. The collector drops them later. In an inner scope that
    /// could not free the map's memory, it keeps that and drops them now.
    pub fn clear<M>(&self, scope: Scope<'gc, M>) {
        let _writing = self.lock.write(scope);
        self.table.clear(scope);
    }
}

impl<'gc, K: Trace<'gc> + Hash + Eq, V: Trace<'gc>, S: BuildHasher> GcMap<'gc, K, V, S> {
    /// Shows `found` the position and the value of `key`.
    #[inline]
    fn find<M, Q: Eq + ?Sized, R>(
        &self,
        scope: Scope<'gc, M>,
        held: &impl Held,
        hash: u64,
        key: &Q,
        mut found: impl FnMut(usize, &V) -> R,
    ) -> Option<R>
    where
        K: Borrow<Q>,
    {
        self.table.find(scope, held, hash, |position, (candidate, value)| {
            (candidate.borrow() == key).then(|| found(position, value))
        })
    }

    /// The clone bypasses the many frames of the search, as it may be large.
    #[inline]
    fn find_value<M, Q: Eq + ?Sized>(
        &self,
        scope: Scope<'gc, M>,
        held: &impl Held,
        hash: u64,
        key: &Q,
    ) -> Option<V>
    where
        K: Borrow<Q>,
        V: Clone,
    {
        let mut clone = None;
        self.find(scope, held, hash, key, |_, value| clone = Some(value.clone()));
        clone
    }

    /// A clone of the value of `key`.
    #[inline]
    pub fn get<M, Q: Hash + Eq + ?Sized>(&self, scope: Scope<'gc, M>, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
        V: Clone,
    {
        let (hash, held) = (self.hasher.hash_one(key), self.lock.read(scope));
        self.find_value(scope, &held, hash, key)
    }

    /// Whether `key` has a value.
    #[inline]
    pub fn contains_key<M, Q: Hash + Eq + ?Sized>(&self, scope: Scope<'gc, M>, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        let (hash, held) = (self.hasher.hash_one(key), self.lock.read(scope));
        self.find(scope, &held, hash, key, |_, _| ()).is_some()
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
        let (hash, held) = (self.hasher.hash_one(key), self.lock.write(scope));
        let position = self.find(scope, &held, hash, key, |position, _| position)?;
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
        let (hash, held) = (self.hasher.hash_one(&key), self.lock.write(scope));
        match self.find(scope, &held, hash, &key, |position, _| position) {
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
        self.fill(scope, self.hasher.hash_one(&key), key, value)
    }

    /// A clone of the value of `key`, after giving it the result of `make` if it had none.
    ///
    /// No lock is held while `make` runs, so it may use this map. If the key has got a value meanwhile, that one
    /// stays. So threads that race to fill a key may each call `make`, but all get the same value.
    ///
    /// ```
    /// use chromagc::{GcMap, Heap, Scope};
    ///
    /// fn fib<'gc>(s: Scope<'gc>, known: &GcMap<'gc, u64, u64>, n: u64) -> u64 {
    ///     known.get_or_insert_with(s, n, || if n < 2 { n } else { fib(s, known, n - 1) + fib(s, known, n - 2) })
    /// }
    ///
    /// assert_eq!(Heap::new().scope(|s| fib(s, &GcMap::new(), 50)), 12_586_269_025);
    /// ```
    ///
    /// # Panics
    /// If the heap is full.
    #[track_caller]
    pub fn get_or_insert_with<M: Admits<(K, V)>>(
        &self,
        scope: Scope<'gc, M>,
        key: K,
        make: impl FnOnce() -> V,
    ) -> V
    where
        V: Clone,
    {
        match self.try_get_or_insert_with(scope, key, make) {
            Ok(value) => value,
            Err(error) => panic!("{error}"),
        }
    }

    /// [`get_or_insert_with`](Self::get_or_insert_with), but it returns the error.
    ///
    /// # Errors
    /// If the heap is full.
    pub fn try_get_or_insert_with<M: Admits<(K, V)>>(
        &self,
        scope: Scope<'gc, M>,
        key: K,
        make: impl FnOnce() -> V,
    ) -> Result<V, OutOfMemory>
    where
        V: Clone,
    {
        let (hash, held) = (self.hasher.hash_one(&key), self.lock.read(scope));
        if let Some(present) = self.find_value(scope, &held, hash, &key) {
            return Ok(present);
        }
        drop(held);
        self.fill(scope, hash, key, make())
    }

    /// A clone of the value of `key`, which has this hash, after giving it `value` if it had none.
    #[inline(always)]
    fn fill<M: Admits<(K, V)>>(
        &self,
        scope: Scope<'gc, M>,
        hash: u64,
        key: K,
        value: V,
    ) -> Result<V, OutOfMemory>
    where
        V: Clone,
    {
        let held = self.lock.write(scope);
        match self.find_value(scope, &held, hash, &key) {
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
        let (hash, held) = (self.hasher.hash_one(key), self.lock.write(scope));
        let position = self.find(scope, &held, hash, key, |position, _| position)?;
        self.table.swap_remove(scope, position).map(|(_, value)| value)
    }
}

impl<'gc, K: Trace<'gc>, V: Trace<'gc>, S: Default> Default for GcMap<'gc, K, V, S> {
    fn default() -> Self {
        Self::with_hasher(S::default())
    }
}

/// Prints the entries by rising number, or `..` where a [`Gc`](crate::Gc) would. It never waits: a map that is being
/// changed is `{<locked>}`. Another thread than a local heap's gets only the length.
impl<'gc, K, V, S> fmt::Debug for GcMap<'gc, K, V, S>
where
    K: Trace<'gc> + fmt::Debug,
    V: Trace<'gc> + fmt::Debug,
{
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let print = |scope, f: &mut fmt::Formatter<'_>| {
            let Some(_reading) = self.lock.try_read(scope) else {
                return f.debug_set().entry(&Busy).finish();
            };
            let mut map = f.debug_map();
            self.table.try_read_all(scope, |entry| match entry {
                Some((key, value)) => _ = map.entry(key, value),
                None => _ = map.entry(&Busy, &Busy),
            });
            map.finish()
        };
        // SAFETY: it only reads, and an entry's `Debug` can keep nothing of what it is lent.
        unsafe { self.table.print(f, print) }
            .unwrap_or_else(|| summarize(f, "GcMap", self.len(), "{}"))
    }
}
