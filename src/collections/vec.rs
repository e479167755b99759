//! The growable array.

use super::elements::Elements;
use crate::inner::{Admits, GcLock, OutOfMemory, Scope, Trace};
use std::{fmt, iter, mem, vec};

/// A growable array whose elements lie in the heap. It changes through `&self`, from any thread.
///
/// Unlike a `GcLock<Vec<T>>`, it never copies its elements to grow, a write has the collector visit
/// only eight of them again, and it needs no destructor unless they do. Each method is atomic.
///
/// It is a value, not a pointer: make it a field of an object, or share it in a [`Gc`](crate::Gc).
///
/// ```
/// use chromagc::{GcVec, Heap};
///
/// Heap::new().scope(|s| {
///     let names = s.alloc(GcVec::new());
///     names.push(s, s.alloc_str("Ada"));
///     names.push(s, s.alloc_str("Alan"));
///     names.set(s, 1, s.alloc_str("Grace"));
///     assert_eq!(names.iter(s).map(|name| name.len()).sum::<usize>(), 8);
/// });
/// ```
#[derive(Trace)]
#[trace(crate = crate)]
pub struct GcVec<'gc, T> {
    /// Held to change the length.
    resizing: GcLock<'gc, ()>,
    elements: Elements<'gc, T>,
}

impl<'gc, T: Trace<'gc>> GcVec<'gc, T> {
    /// An empty vector, which has allocated nothing.
    pub const fn new() -> Self {
        Self { resizing: GcLock::new(()), elements: Elements::new() }
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.elements.len()
    }

    /// Whether there is no element.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Asking the length before each access makes `clear` atomic: it takes effect when the length
    /// becomes 0, though the chunks are let go in several steps after that.
    #[inline(always)]
    fn existing(&self, index: usize) -> Option<usize> {
        (index < self.len()).then_some(index)
    }

    /// A clone of the element at `index`, if there is one.
    #[inline]
    #[track_caller]
    pub fn get<M>(&self, scope: Scope<'gc, M>, index: usize) -> Option<T>
    where
        T: Clone,
    {
        self.elements.read(scope, self.existing(index)?, T::clone)
    }

    /// Replaces the element at `index`, and returns the old one.
    ///
    /// # Panics
    /// If there is no such element.
    #[inline]
    #[track_caller]
    pub fn set<M>(&self, scope: Scope<'gc, M>, index: usize, mut value: T) -> T {
        match self.update(scope, index, |element| mem::swap(element, &mut value)) {
            Some(()) => value,
            None => panic!("index {index} is past the end of a GcVec of length {}", self.len()),
        }
    }

    /// Lends the element at `index` to `change`, if there is one.
    ///
    /// # Panics
    /// A lock is held meanwhile, so a `change` that uses this vector can panic or deadlock.
    #[inline]
    #[track_caller]
    pub fn update<M, R>(
        &self,
        scope: Scope<'gc, M>,
        index: usize,
        change: impl FnOnce(&mut T) -> R,
    ) -> Option<R> {
        self.elements.update(scope, self.existing(index)?, change)
    }

    /// Appends `value`.
    ///
    /// # Panics
    /// If the heap is full.
    #[inline]
    #[track_caller]
    pub fn push<M: Admits<T>>(&self, scope: Scope<'gc, M>, value: T) {
        if let Err(error) = self.try_push(scope, value) {
            panic!("{error}");
        }
    }

    /// [`push`](Self::push), but it returns the error.
    ///
    /// # Errors
    /// If the heap has no room for `value`, or for what it owns. Then it is dropped, and the vector
    /// is as it was.
    #[inline]
    #[track_caller]
    pub fn try_push<M: Admits<T>>(
        &self,
        scope: Scope<'gc, M>,
        mut value: T,
    ) -> Result<(), OutOfMemory> {
        scope.__check_room(&mut value)?;
        let _resizing = self.resizing.write(scope);
        self.elements.reserve(scope)?.fill(scope, value);
        Ok(())
    }

    /// Appends values until there are no more, or the heap is full. None is lost.
    pub(crate) fn take_from<M: Admits<T>>(
        &self,
        scope: Scope<'gc, M>,
        values: &mut vec::IntoIter<T>,
    ) {
        let _resizing = self.resizing.write(scope);
        while let Ok(room) = self.elements.reserve(scope)
            && let Some(value) = values.next()
        {
            room.fill(scope, value);
        }
    }

    /// Removes the last element. Memory is given back as the vector shrinks.
    #[inline]
    #[track_caller]
    pub fn pop<M>(&self, scope: Scope<'gc, M>) -> Option<T> {
        let _resizing = self.resizing.write(scope);
        self.elements.pop(scope)
    }

    /// Removes every element, in constant time. The collector drops them later. In an inner scope that
    /// could not free the vector's memory, it keeps that and drops them now.
    #[track_caller]
    pub fn clear<M>(&self, scope: Scope<'gc, M>) {
        let _resizing = self.resizing.write(scope);
        match self.elements.is_lasting(scope) {
            true => self.elements.drain(scope, |_, _| ()),
            false => self.elements.clear(scope),
        }
    }

    /// Clones of the elements, by rising index. It holds no lock between them, so the vector may
    /// change meanwhile. An element keeps its index, so one that stays is visited exactly once.
    pub fn iter<M>(&self, scope: Scope<'gc, M>) -> impl Iterator<Item = T>
    where
        T: Clone,
    {
        let mut indices = 0..;
        iter::from_fn(move || self.get(scope, indices.next()?))
    }
}

impl<'gc, T: Trace<'gc>> Default for GcVec<'gc, T> {
    fn default() -> Self {
        Self::new()
    }
}

/// Shows only the length, since reading an element takes a scope.
impl<'gc, T: Trace<'gc>> fmt::Debug for GcVec<'gc, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GcVec").field("len", &self.len()).finish_non_exhaustive()
    }
}
