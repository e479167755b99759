//! The cell that is set once.

use crate::inner::{Admits, Gc, GcLock, Link, OutOfMemory, Scope, Trace};
use std::fmt;

/// A cell that is set once, as [`OnceLock`](std::sync::OnceLock) is, for a value that may hold pointers.
///
/// The value is an object of its own, behind a [`Link`]. So reading takes no scope and no lock, and gives a plain
/// reference.
///
/// ```
/// use chromagc::{Gc, GcOnce, Heap, Trace};
///
/// #[derive(Trace)]
/// struct Word<'gc> {
///     text: Gc<'gc, str>,
///     capitals: GcOnce<'gc, Gc<'gc, str>>,
/// }
///
/// Heap::new().scope(|s| {
///     let word = s.alloc(Word { text: s.alloc_str("ada"), capitals: GcOnce::new() });
///     assert!(word.capitals.get().is_none());
///     assert_eq!(&**word.capitals.get_or_init(s, || s.alloc_str(&word.text.to_uppercase())), "ADA");
///     assert!(word.capitals.set(s, s.alloc_str("late")).is_err());
/// });
/// ```
#[derive(Trace)]
#[trace(crate = crate)]
pub struct GcOnce<'gc, T> {
    pub(crate) value: Link<'gc, T>,
    /// Held to make the value and to store it.
    setting: GcLock<'gc, ()>,
}

impl<'gc, T: Trace<'gc>> GcOnce<'gc, T> {
    /// An empty cell, which has allocated nothing.
    pub const fn new() -> Self {
        Self { value: Link::empty(), setting: GcLock::new(()) }
    }

    /// The value, if the cell has been set. It never waits.
    #[inline]
    pub fn get(&self) -> Option<&'gc T> {
        self.value.get_ref()
    }

    /// Sets the cell, if it is empty. It waits for a thread that is setting it.
    ///
    /// # Errors
    /// If the cell has a value. Then `value` is given back.
    ///
    /// # Panics
    /// If the heap is full, or this thread is setting the cell already.
    #[track_caller]
    pub fn set<M: Admits<T>>(&self, scope: Scope<'gc, M>, value: T) -> Result<(), T> {
        match self.try_set(scope, value) {
            Ok(outcome) => outcome,
            Err(error) => panic!("{error}"),
        }
    }

    /// [`set`](Self::set), but it returns the error.
    ///
    /// # Errors
    /// If the heap is full. Then `value` is dropped, and the cell stays empty.
    #[track_caller]
    pub fn try_set<M: Admits<T>>(
        &self,
        scope: Scope<'gc, M>,
        value: T,
    ) -> Result<Result<(), T>, OutOfMemory> {
        let mut value = Some(value);
        self.try_get_or_init(scope, || value.take().expect("it is called once"))?;
        Ok(value.map_or(Ok(()), Err))
    }

    /// The value, after setting the cell to the result of `make` if it was empty.
    ///
    /// Of threads that race, one calls its `make` and the others wait. If that panics, the cell stays empty.
    ///
    /// # Panics
    /// If the heap is full, or `make` tries to set this cell.
    #[inline]
    #[track_caller]
    pub fn get_or_init<M: Admits<T>>(
        &self,
        scope: Scope<'gc, M>,
        make: impl FnOnce() -> T,
    ) -> &'gc T {
        match self.try_get_or_init(scope, make) {
            Ok(value) => value,
            Err(error) => panic!("{error}"),
        }
    }

    /// [`get_or_init`](Self::get_or_init), but it returns the error.
    ///
    /// # Errors
    /// If the heap is full. Then the result of `make` is dropped, and the cell stays empty.
    #[inline]
    #[track_caller]
    pub fn try_get_or_init<M: Admits<T>>(
        &self,
        scope: Scope<'gc, M>,
        make: impl FnOnce() -> T,
    ) -> Result<&'gc T, OutOfMemory> {
        match self.get() {
            Some(value) => Ok(value),
            None => self.initialize(scope, make),
        }
    }

    #[cold]
    #[track_caller]
    fn initialize<M: Admits<T>>(
        &self,
        scope: Scope<'gc, M>,
        make: impl FnOnce() -> T,
    ) -> Result<&'gc T, OutOfMemory> {
        let _setting = self.setting.write(scope);
        if let Some(value) = self.get() {
            return Ok(value);
        }
        let value = scope.try_alloc(make())?;
        self.value.set(scope, value.clone());
        Ok(Gc::as_ref(&value))
    }
}

impl<'gc, T: Trace<'gc>> Default for GcOnce<'gc, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: fmt::Debug> fmt::Debug for GcOnce<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.value.get() {
            Some(value) => f.debug_tuple("GcOnce").field(&value).finish(),
            None => f.write_str("GcOnce(<uninit>)"),
        }
    }
}
