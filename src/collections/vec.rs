//! The growable array.

use super::elements::Elements;
use super::order;
use super::printing::{Busy, summarize};
use super::vec_iter::Iter;
use crate::inner::{Admits, GcLock, OutOfMemory, Scope, Trace};
use std::cmp::Ordering;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::{fmt, mem, vec};

/// A growable array whose elements lie in the heap. It changes through `&self`, from any thread.
///
/// Unlike a `GcLock<Vec<T>>`, it never copies its elements to grow, a write has the collector visit
/// only eight of them again, and it needs no destructor unless they do. Each method is atomic,
/// except for those that say otherwise: `extend`, `iter` and the sorts.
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
    /// Held to change the length, or to move elements.
    resizing: GcLock<'gc, ()>,
    /// Counts the starts and the ends of rearrangements, so it is odd during one. Written under `resizing`, for
    /// sorting and printing, which read many elements without that.
    version: AtomicUsize,
    elements: Elements<'gc, T>,
}

/// Keeps a vector's version odd.
struct Rearranging<'a>(&'a AtomicUsize);

impl<'a> Rearranging<'a> {
    fn begin(version: &'a AtomicUsize) -> Self {
        // The lock of each group publishes this along with the change to that group.
        version.store(version.load(Relaxed) + 1, Relaxed);
        Self(version)
    }
}

impl Drop for Rearranging<'_> {
    fn drop(&mut self) {
        self.0.store(self.0.load(Relaxed) + 1, Release);
    }
}

impl<'gc, T: Trace<'gc>> GcVec<'gc, T> {
    /// An empty vector, which has allocated nothing.
    pub const fn new() -> Self {
        Self { resizing: GcLock::new(()), version: AtomicUsize::new(0), elements: Elements::new() }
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

    /// Waits for the end of a rearrangement, or of another change of the length.
    ///
    /// One element is used under its group's lock alone. A rearrangement takes those locks in turn, but takes all
    /// elements out before it puts any back. So it is atomic if whoever finds one missing comes here and tries again.
    #[cold]
    #[inline(never)]
    #[track_caller]
    fn settle<M>(&self, scope: Scope<'gc, M>) {
        drop(self.resizing.read(scope));
    }

    /// Lends the elements from `start` on to `change`, in one atomic step. The caller holds `resizing`.
    #[track_caller]
    fn rearrange<M, R>(
        &self,
        scope: Scope<'gc, M>,
        start: usize,
        change: impl FnOnce(&mut Vec<T>) -> R,
    ) -> R {
        let _rearranging = Rearranging::begin(&self.version);
        self.elements.rearrange(scope, start, change)
    }

    /// A clone of the element at `index`, if there is one.
    #[inline]
    #[track_caller]
    pub fn get<M>(&self, scope: Scope<'gc, M>, index: usize) -> Option<T>
    where
        T: Clone,
    {
        loop {
            let clone = self.elements.read(scope, self.existing(index)?, T::clone);
            if clone.is_some() {
                return clone;
            }
            self.settle(scope);
        }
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
            None => past_the_end(index, self.len()),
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
        let mut change = Some(change);
        loop {
            let once = |element: &mut T| change.take().expect("it is called once")(element);
            let result = self.elements.update(scope, self.existing(index)?, once);
            if result.is_some() {
                return result;
            }
            self.settle(scope);
        }
    }

    /// Exchanges the elements at `a` and `b`.
    ///
    /// # Panics
    /// If either does not exist.
    #[track_caller]
    pub fn swap<M>(&self, scope: Scope<'gc, M>, a: usize, b: usize) {
        let _resizing = self.resizing.write(scope);
        if a.max(b) >= self.len() {
            past_the_end(a.max(b), self.len());
        }
        self.elements.swap(scope, a, b);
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

    /// Appends the values, each by a [`push`](Self::push) of its own, so the iterator may use this vector.
    ///
    /// It takes no more than the iterator's upper bound at the start, so `vec.extend(s, vec.iter(s))` ends.
    ///
    /// # Panics
    /// If the heap is full.
    #[track_caller]
    pub fn extend<M: Admits<T>>(&self, scope: Scope<'gc, M>, values: impl IntoIterator<Item = T>) {
        if let Err(error) = self.try_extend(scope, values) {
            panic!("{error}");
        }
    }

    /// [`extend`](Self::extend), but it returns the error.
    ///
    /// # Errors
    /// If the heap has no room for a value, or for what it owns. Then that one is dropped, and those before it stay.
    #[track_caller]
    pub fn try_extend<M: Admits<T>>(
        &self,
        scope: Scope<'gc, M>,
        values: impl IntoIterator<Item = T>,
    ) -> Result<(), OutOfMemory> {
        let values = values.into_iter();
        let most = values.size_hint().1.unwrap_or(usize::MAX);
        for value in values.take(most) {
            self.try_push(scope, value)?;
        }
        Ok(())
    }

    /// Puts `value` at `index`, and moves all later elements up.
    ///
    /// # Panics
    /// If `index` is greater than the length, or the heap is full.
    #[track_caller]
    pub fn insert<M: Admits<T>>(&self, scope: Scope<'gc, M>, index: usize, value: T) {
        if let Err(error) = self.try_insert(scope, index, value) {
            panic!("{error}");
        }
    }

    /// [`insert`](Self::insert), but it returns the error.
    ///
    /// # Errors
    /// If the heap has no room for `value`, or for what it owns. Then it is dropped, and the vector
    /// is as it was.
    ///
    /// # Panics
    /// If `index` is greater than the length.
    #[track_caller]
    pub fn try_insert<M: Admits<T>>(
        &self,
        scope: Scope<'gc, M>,
        index: usize,
        mut value: T,
    ) -> Result<(), OutOfMemory> {
        scope.__check_room(&mut value)?;
        let _resizing = self.resizing.write(scope);
        if index > self.len() {
            past_the_end(index, self.len());
        }
        self.elements.reserve(scope)?;
        self.rearrange(scope, index, |later| later.insert(0, value));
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

    /// Removes the element at `index`, and moves all later ones down.
    ///
    /// # Panics
    /// If there is no such element.
    #[track_caller]
    pub fn remove<M>(&self, scope: Scope<'gc, M>, index: usize) -> T {
        let _resizing = self.resizing.write(scope);
        if index >= self.len() {
            past_the_end(index, self.len());
        }
        self.rearrange(scope, index, |later| later.remove(0))
    }

    /// Drops all but the first `len` elements.
    #[track_caller]
    pub fn truncate<M>(&self, scope: Scope<'gc, M>, len: usize) {
        let _resizing = self.resizing.write(scope);
        if len < self.len() {
            self.rearrange(scope, len, Vec::clear);
        }
    }

    /// Shows `keep` each element once, in order, and drops those that it refuses. If it panics, those that it has
    /// not refused stay.
    ///
    /// # Panics
    /// If `keep` uses this vector, other than to ask its length.
    #[track_caller]
    pub fn retain<M>(&self, scope: Scope<'gc, M>, keep: impl FnMut(&T) -> bool) {
        let _resizing = self.resizing.write(scope);
        self.rearrange(scope, 0, |all| all.retain(keep));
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

    /// Clones of the elements, by rising index or from the back.
    ///
    /// It holds no lock between them, so the vector may change meanwhile. It then goes by indices, and gives each at
    /// most once, with the element that is there at its turn. An element that keeps its index is visited exactly
    /// once. Its `len` is what is left of the vector as that is now, and includes what has been appended until the
    /// first step from the back.
    pub fn iter<M>(
        &self,
        scope: Scope<'gc, M>,
    ) -> impl DoubleEndedIterator<Item = T> + ExactSizeIterator + Clone
    where
        T: Clone,
    {
        Iter::new(self, scope.shared())
    }
}

impl<'gc, T: Trace<'gc> + Clone> GcVec<'gc, T> {
    /// [`sort_by`](Self::sort_by) the elements' own order.
    #[track_caller]
    pub fn sort<M>(&self, scope: Scope<'gc, M>)
    where
        T: Ord,
    {
        self.sort_by(scope, T::cmp);
    }

    /// [`sort_by`](Self::sort_by) the order of keys, which are computed anew for each comparison.
    #[track_caller]
    pub fn sort_by_key<M, K: Ord>(&self, scope: Scope<'gc, M>, mut key: impl FnMut(&T) -> K) {
        self.sort_by(scope, |a, b| key(a).cmp(&key(b)));
    }

    /// Sorts the elements, and keeps equal ones in their order. It makes O(*n* log *n*) comparisons.
    ///
    /// It compares clones with no lock held, and then moves the elements themselves in one atomic step. So `compare`
    /// may do anything, with this vector too, and no element is lost or duplicated:
    ///
    /// - If it panics, the order stays as it was.
    /// - If it is inconsistent, the order is unspecified. Unlike the sorts of `std`, this never panics for that.
    /// - If the vector changes meanwhile, every change is kept, and the order is unspecified. But threads that only
    ///   sort it in the same way leave it sorted.
    ///
    /// ```
    /// use chromagc::{GcVec, Heap};
    ///
    /// Heap::new().scope(|s| {
    ///     let names = s.alloc(GcVec::new());
    ///     names.extend(s, ["Grace", "Ada", "Alan"].map(|name| s.alloc_str(name)));
    ///     names.sort_by(s, |a, b| a.len().cmp(&b.len()));
    ///     assert_eq!(format!("{names:?}"), r#"["Ada", "Alan", "Grace"]"#);
    /// });
    /// ```
    #[track_caller]
    pub fn sort_by<M>(&self, scope: Scope<'gc, M>, mut compare: impl FnMut(&T, &T) -> Ordering) {
        // After another thread's sort, this one's order would scramble the elements, so it starts again. It does so
        // only once, since `compare` itself may move elements each time.
        for is_last_try in [false, true] {
            let version = self.version.load(Acquire);
            let clones = Vec::from_iter(self.iter(scope).take(self.len()));
            let order = order::sorted(clones.len(), |a, b| compare(&clones[a], &clones[b]).is_lt());
            let _resizing = self.resizing.write(scope);
            if is_last_try || self.version.load(Relaxed) == version {
                if !order.is_sorted() {
                    self.rearrange(scope, 0, |all| order::apply(order, all));
                }
                return;
            }
        }
    }
}

#[cold]
#[track_caller]
fn past_the_end(index: usize, len: usize) -> ! {
    panic!("index {index} is past the end of a GcVec of length {len}")
}

impl<'gc, T: Trace<'gc>> Default for GcVec<'gc, T> {
    fn default() -> Self {
        Self::new()
    }
}

/// Prints the elements as a list, or `..` where a [`Gc`](crate::Gc) would. It never waits: elements that are being
/// changed are `<locked>`, in groups of eight or more. Another thread than a local heap's gets only the length.
impl<'gc, T: Trace<'gc> + fmt::Debug> fmt::Debug for GcVec<'gc, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let print = |scope, f: &mut fmt::Formatter<'_>| {
            let (mut list, version) = (f.debug_list(), self.version.load(Acquire));
            let is_settled = || version % 2 == 0 && self.version.load(Acquire) == version;
            self.elements.try_read_all(scope, |element| match element {
                Some(element) if is_settled() => _ = list.entry(element),
                None if is_settled() => _ = list.entry(&Busy),
                _ => {}
            });
            if !is_settled() {
                list.entry(&Busy);
            }
            list.finish()
        };
        // SAFETY: it only reads, and an element's `Debug` can keep nothing of what it is lent.
        unsafe { self.elements.print(f, print) }
            .unwrap_or_else(|| summarize(f, "GcVec", self.len(), "[]"))
    }
}
