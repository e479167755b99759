//! The set of strings that does not keep them alive.

use super::weak_table::WeakTable;
use crate::inner::{Ephemeron, Gc, OutOfMemory, Scope, Trace};
use std::fmt;
use std::hash::{BuildHasher, RandomState};

/// Gives equal texts the same object, so that [`Gc::ptr_eq`] compares them.
///
/// A string leaves once neither the program nor a finalizer can reach it. A collection frees it,
/// and what is left of its entry goes as the interner is used. Any thread may use the interner.
///
/// ```
/// use chromagc::{Gc, Heap, Interner};
///
/// Heap::new().scope(|s| {
///     let names = s.alloc(Interner::new());
///     assert!(Gc::ptr_eq(&names.intern(s, "init"), &names.intern(s, "init")));
///     assert!(names.get(s, "this").is_none());
/// });
/// ```
#[derive(Trace)]
#[trace(crate = crate)]
pub struct Interner<'gc> {
    table: WeakTable<'gc, str, str>,
    hasher: RandomState,
}

impl<'gc> Interner<'gc> {
    /// An empty interner, which has allocated nothing.
    pub fn new() -> Self {
        Self { table: WeakTable::new(), hasher: RandomState::new() }
    }

    /// The number of strings, with the dead ones that have not been pruned yet.
    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// Whether there is no string, alive or dead.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The string for `text`, if there is one.
    pub fn get<M>(&self, scope: Scope<'gc, M>, text: &str) -> Option<Gc<'gc, str>> {
        self.table.get(scope, self.hasher.hash_one(text), |string| **string == *text)
    }

    /// The string for `text`, which is allocated if there is none.
    ///
    /// # Panics
    /// If the heap is full.
    #[track_caller]
    pub fn intern<M>(&self, scope: Scope<'gc, M>, text: &str) -> Gc<'gc, str> {
        match self.try_intern(scope, text) {
            Ok(string) => string,
            Err(error) => panic!("{error}"),
        }
    }

    /// [`intern`](Self::intern), but it returns the error.
    ///
    /// # Errors
    /// If the heap is full.
    pub fn try_intern<M>(
        &self,
        scope: Scope<'gc, M>,
        text: &str,
    ) -> Result<Gc<'gc, str>, OutOfMemory> {
        let (scope, hash) = (scope.shared(), self.hasher.hash_one(text));
        let is_key = |string: &Gc<'gc, str>| **string == *text;
        if let Some(string) = self.table.get(scope, hash, is_key) {
            return Ok(string);
        }
        let string = scope.try_alloc_str(text)?;
        let entry = Ephemeron::__try_interned(scope, &string)?;
        // Another thread may have been quicker.
        Ok(self.table.insert(scope, hash, is_key, entry, false)?.unwrap_or(string))
    }

    /// Removes every dead entry now, in time proportional to the length.
    pub fn prune<M>(&self, scope: Scope<'gc, M>) {
        self.table.prune(scope);
    }
}

impl Default for Interner<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Interner<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Interner").field("len", &self.len()).finish_non_exhaustive()
    }
}
