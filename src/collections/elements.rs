//! The storage of a vector, or of a map's entries.

use super::directory::Directory;
use super::group::{GROUP, Group};
use crate::inner::{Admits, Gc, GcLock, OutOfMemory, Scope, Trace};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::{fmt, mem};

/// The size of a full chunk is at most this, unless one group is larger.
const CHUNK_BYTES: usize = 16 << 10;

type Locked<'gc, T> = GcLock<'gc, Group<T>>;

/// A sequence whose elements stay in their chunks as it grows. Chunks double in size, from one
/// group up to [`CHUNK_BYTES`].
///
/// Any thread may use an element at any time. The owner lets one thread at a time change the length.
#[derive(Trace)]
#[trace(crate = crate)]
pub(super) struct Elements<'gc, T> {
    len: AtomicUsize,
    chunks: Directory<'gc, [Locked<'gc, T>]>,
}

impl<'gc, T: Trace<'gc>> Elements<'gc, T> {
    /// The base-2 logarithm of the groups in a full chunk.
    const SHIFT: usize = ((CHUNK_BYTES / size_of::<Locked<'gc, T>>()) | 1).ilog2() as usize;

    pub(super) const fn new() -> Self {
        Self { len: AtomicUsize::new(0), chunks: Directory::new() }
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.len.load(Acquire)
    }

    pub(super) fn is_lasting<M>(&self, scope: Scope<'gc, M>) -> bool {
        self.chunks.is_lasting(scope)
    }

    /// The number of an element's chunk, and of its group within that.
    #[inline(always)]
    fn locate(index: usize) -> (usize, usize) {
        let group = index / GROUP;
        if group >> Self::SHIFT == 0 {
            let chunk = (usize::BITS - group.leading_zeros()) as usize;
            (chunk, group - (1 << chunk >> 1))
        } else {
            ((group >> Self::SHIFT) + Self::SHIFT, group % (1 << Self::SHIFT))
        }
    }

    #[inline(always)]
    fn group<M>(&self, scope: Scope<'gc, M>, index: usize) -> Option<&'gc Locked<'gc, T>> {
        // Most collections have only this one, and need none of the arithmetic.
        if index < GROUP {
            return self.chunks.get(scope, 0)?.first();
        }
        let (chunk, group) = Self::locate(index);
        self.chunks.get(scope, chunk)?.get(group)
    }

    #[inline]
    fn existing_group<M>(&self, scope: Scope<'gc, M>, index: usize) -> &'gc Locked<'gc, T> {
        self.group(scope, index).expect("the element has a chunk")
    }

    #[inline]
    #[track_caller]
    pub(super) fn read<M, R>(
        &self,
        scope: Scope<'gc, M>,
        index: usize,
        look: impl FnOnce(&T) -> R,
    ) -> Option<R> {
        Some(look(self.group(scope, index)?.read(scope).as_slice().get(index % GROUP)?))
    }

    /// Lends the elements of the group that has the one at `index`, unless there has never been one.
    ///
    /// # Safety
    /// The owner's lock keeps all elements from being changed meanwhile.
    #[inline]
    #[track_caller]
    pub(super) unsafe fn read_group<M, R>(
        &self,
        scope: Scope<'gc, M>,
        index: usize,
        look: impl FnOnce(&[T]) -> R,
    ) -> Option<R> {
        let group = self.group(scope, index)?;
        // SAFETY: a group is written only to change its elements.
        Some(unsafe { group.__read_unwritten(scope, |group| look(group.as_slice())) })
    }

    #[inline]
    #[track_caller]
    pub(super) fn update<M, R>(
        &self,
        scope: Scope<'gc, M>,
        index: usize,
        change: impl FnOnce(&mut T) -> R,
    ) -> Option<R> {
        Some(change(self.group(scope, index)?.write(scope).as_mut_slice().get_mut(index % GROUP)?))
    }

    /// Exchanges two elements in one step. Both exist, and the owner keeps the length from changing.
    #[track_caller]
    pub(super) fn swap<M>(&self, scope: Scope<'gc, M>, a: usize, b: usize) {
        let (low, high) = (a.min(b), a.max(b));
        let mut lower = self.existing_group(scope, low).write(scope);
        if low / GROUP == high / GROUP {
            return lower.as_mut_slice().swap(low % GROUP, high % GROUP);
        }
        let mut higher = self.existing_group(scope, high).write(scope);
        mem::swap(&mut lower.as_mut_slice()[low % GROUP], &mut higher.as_mut_slice()[high % GROUP]);
    }

    /// Takes the elements from `start` on out of their groups, lends them to `change`, and puts back what that
    /// leaves, after a panic too. The length changes while all are out, so no thread sees an old element beside
    /// the new length, or a new one beside the old.
    ///
    /// `change` may add one element, if there is [room](Self::reserve) for it.
    #[track_caller]
    pub(super) fn rearrange<M, R>(
        &self,
        scope: Scope<'gc, M>,
        start: usize,
        change: impl FnOnce(&mut Vec<T>) -> R,
    ) -> R {
        let (scope, len) = (scope.shared(), self.len());
        let taken = Vec::with_capacity(len - start + 1);
        let mut gap = Gap { elements: self, scope, start, end: start, taken };
        // Every group that the elements go back to is written here first, unless it is empty. So if this thread
        // holds one, the panic comes now and not while they are put back.
        for first in (start / GROUP * GROUP..len).step_by(GROUP) {
            let mut group = self.existing_group(scope, first).write(scope);
            group.move_out(gap.end - first, &mut gap.taken);
            gap.end = start + gap.taken.len();
        }
        change(&mut gap.taken)
    }

    /// Makes room for one more element.
    #[inline]
    pub(super) fn reserve<M: Admits<T>>(
        &self,
        scope: Scope<'gc, M>,
    ) -> Result<Room<'_, 'gc, T>, OutOfMemory> {
        let group = match self.group(scope, self.len()) {
            Some(group) => group,
            None => self.add_chunk(scope)?,
        };
        Ok(Room { len: &self.len, group })
    }

    #[cold]
    fn add_chunk<M: Admits<T>>(
        &self,
        scope: Scope<'gc, M>,
    ) -> Result<&'gc Locked<'gc, T>, OutOfMemory> {
        // SAFETY: chunks and their directory hold only locks, links and values of `T`, so they are
        // `Send` and `Sync` if `T` is.
        let scope = unsafe { scope.__admit_any() };
        let groups = (self.len() / GROUP).clamp(1, 1 << Self::SHIFT);
        // SAFETY: each place has room for a lock and its group. Both are initialized, and an empty
        // group holds no pointer and owns nothing.
        let chunk = unsafe {
            scope.__try_alloc_piece(groups, self.is_lasting(scope), |place| {
                Group::write_empty(Locked::<T>::__write_unlocked(place));
            })
        }?;
        self.chunks.set(scope, Self::locate(self.len()).0, chunk.clone())?;
        Ok(&Gc::as_ref(&chunk)[0])
    }

    #[inline]
    #[track_caller]
    pub(super) fn pop<M>(&self, scope: Scope<'gc, M>) -> Option<T> {
        let last = self.len().checked_sub(1)?;
        let mut group = self.group(scope, last)?.write(scope);
        self.len.store(last, Release);
        if last.is_multiple_of(GROUP) {
            self.give_back(scope, last, last + 1);
        }
        group.pop()
    }

    /// Lets go of chunks, now that the length has fallen to `len` from `before`.
    ///
    /// One empty chunk is kept, so that a length that hovers here allocates nothing. All that are lasting are,
    /// since a loop would pile them up.
    #[inline]
    fn give_back<M>(&self, scope: Scope<'gc, M>, len: usize, before: usize) {
        let in_use = |len: usize| len.checked_sub(1).map_or(0, |last| Self::locate(last).0 + 1);
        let spare = in_use(len) + 1..in_use(before) + 1;
        if !spare.is_empty() && !self.is_lasting(scope) {
            spare.rev().for_each(|chunk| self.chunks.remove_last(scope, chunk));
        }
    }

    /// Shows `look` the elements in order, and `None` for each group that is being written. It never waits.
    pub(super) fn try_read_all(&self, scope: Scope<'gc>, mut look: impl FnMut(Option<&T>)) {
        let groups = (0..self.len()).step_by(GROUP).map_while(|first| self.group(scope, first));
        for group in groups {
            match group.try_read(scope) {
                Some(group) => group.as_slice().iter().for_each(|element| look(Some(element))),
                None => look(None),
            }
        }
    }

    /// Has `print` write the collection, with a token for reading it. Returns `None` if there is no element, or if
    /// the heap is a local one and this is not its thread.
    ///
    /// The first chunk stands for the collection among the objects that are being printed. So one that is met again
    /// is left out as they are, wherever it lies.
    ///
    /// # Safety
    /// `print` only reads, and keeps nothing that it gets by the token.
    pub(super) unsafe fn print(
        &self,
        f: &mut fmt::Formatter<'_>,
        print: impl Fn(Scope<'gc>, &mut fmt::Formatter<'_>) -> fmt::Result,
    ) -> Option<fmt::Result> {
        let print = |scope, first| {
            Gc::__print_as(&first, &DebugBy(|f: &mut fmt::Formatter<'_>| print(scope, f)), f)
        };
        // SAFETY: an element has a chunk. Printing keeps only the address of the first, as a number.
        (self.len() > 0).then(|| unsafe { self.chunks.look(print) })?
    }

    /// The length goes first, which `GcVec` relies on to make this atomic.
    pub(super) fn clear<M>(&self, scope: Scope<'gc, M>) {
        self.len.store(0, Release);
        self.chunks.clear(scope);
    }

    /// [`clear`](Self::clear) that keeps the chunks, for those that are lasting. `removed` sees each element.
    #[track_caller]
    pub(super) fn drain<M>(&self, scope: Scope<'gc, M>, mut removed: impl FnMut(usize, &T)) {
        /// Lets go of the chunks if a panic leaves elements in them.
        struct Unfinished<'a, 'gc, T: Trace<'gc>>(&'a Elements<'gc, T>, Scope<'gc>);

        impl<'gc, T: Trace<'gc>> Drop for Unfinished<'_, 'gc, T> {
            fn drop(&mut self) {
                self.0.clear(self.1);
            }
        }

        // No destructor runs before all have gone, since it might panic.
        let (mut elements, unfinished) = (Vec::new(), Unfinished(self, scope.shared()));
        for index in (0..self.len.swap(0, Release)).rev() {
            let mut group = self.existing_group(scope, index).write(scope);
            elements.push(group.pop().expect("it is its group's last"));
            removed(index, elements.last_mut().expect("it has just been added"));
        }
        mem::forget(unfinished);
    }
}

/// The places `start..end`, whose elements have been taken out. Dropping it puts `taken` there. Their numbers
/// differ only if the gap reaches to the last element.
struct Gap<'a, 'gc, T: Trace<'gc>> {
    elements: &'a Elements<'gc, T>,
    scope: Scope<'gc>,
    start: usize,
    end: usize,
    taken: Vec<T>,
}

impl<'gc, T: Trace<'gc>> Drop for Gap<'_, 'gc, T> {
    fn drop(&mut self) {
        let Self { elements, scope, start, end, .. } = *self;
        let (before, filled) = (elements.len(), start + self.taken.len());
        let len = before - end + filled;
        elements.len.store(len, Release);
        let (mut index, mut taken) = (start, self.taken.drain(..));
        while index < filled {
            let (mut group, room) =
                (elements.existing_group(scope, index).write(scope), GROUP - index % GROUP);
            for element in taken.by_ref().take(room) {
                group.push(element);
            }
            index += room;
        }
        elements.give_back(scope, len, before);
    }
}

/// The place after the last element.
pub(super) struct Room<'a, 'gc, T> {
    len: &'a AtomicUsize,
    group: &'gc Locked<'gc, T>,
}

impl<'gc, T: Trace<'gc>> Room<'_, 'gc, T> {
    #[inline]
    #[track_caller]
    pub(super) fn fill<M>(self, scope: Scope<'gc, M>, value: T) {
        let mut group = self.group.write(scope);
        group.push(value);
        self.len.store(self.len.load(Acquire) + 1, Release);
    }
}

/// Prints by a function.
struct DebugBy<F>(F);

impl<F: Fn(&mut fmt::Formatter<'_>) -> fmt::Result> fmt::Debug for DebugBy<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0(f)
    }
}
