//! The hash table under the maps. It knows nothing of keys, and never hashes anything itself.

use super::elements::Elements;
use super::group::GROUP;
use super::index::Index;
use super::walks::{Appended, Walk, Walks};
use crate::inner::{Admits, GcReadGuard, GcWriteGuard, OutOfMemory, Scope, Trace};
use std::{fmt, mem};

/// Entries at the positions `0..len`, which can also be found by their hashes. Until they have outgrown one
/// group there is no index, since looking through that takes less time than to make one.
///
/// Its owner must hold a lock: to write for `push`, `update`, `swap_remove` and `clear`, and at least to read
/// for `find` and for each step of a walk.
#[derive(Trace)]
#[trace(crate = crate)]
pub(super) struct Table<'gc, T> {
    entries: Elements<'gc, Entry<T>>,
    index: Index<'gc>,
    walks: Walks<'gc>,
}

/// A guard of the owner's lock, of either kind. An owner shows its table no other, and changes nothing while a
/// [`Table::find`] has it.
pub(super) trait Held {}

impl<T> Held for GcReadGuard<'_, '_, T> {}
impl<'gc, T: Trace<'gc>> Held for GcWriteGuard<'_, 'gc, T> {}

/// A hash and a value. Unlike a derived struct, a tuple knows when it holds no pointer.
type Entry<T> = (u32, T);

/// 32 bits that depend on all of `hash`, so that a weak hasher still spreads its keys.
#[inline]
fn shorten(hash: u64) -> u32 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    ((hash ^ hash >> 32).wrapping_mul(GOLDEN_RATIO) >> 32) as u32
}

impl<'gc, T: Trace<'gc>> Table<'gc, T> {
    pub(super) const fn new() -> Self {
        Self { entries: Elements::new(), index: Index::new(), walks: Walks::new() }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn walk<M>(&self, scope: Scope<'gc, M>, appended: Appended) -> Walk<'_, 'gc> {
        Walk::new(&self.walks, scope.shared(), appended)
    }

    /// Shows `matches` the entries that may have `hash`, with their positions, until it answers.
    #[inline]
    pub(super) fn find<M, R>(
        &self,
        scope: Scope<'gc, M>,
        _held: &impl Held,
        hash: u64,
        mut matches: impl FnMut(usize, &T) -> Option<R>,
    ) -> Option<R> {
        let hash = shorten(hash);
        if !self.index.exists(scope.shared()) {
            let search = |entries: &[Entry<T>]| {
                let mut candidates =
                    entries.iter().enumerate().filter(|(_, entry)| entry.0 == hash);
                candidates.find_map(|(position, entry)| matches(position, &entry.1))
            };
            // SAFETY: every change of an entry needs the lock that is held.
            return unsafe { self.entries.read_group(scope, 0, search) }?;
        }
        let look = |position| {
            let show = |entries: &[Entry<T>]| matches(position, &entries.get(position % GROUP)?.1);
            // SAFETY: every change of an entry needs the lock that is held.
            unsafe { self.entries.read_group(scope, position, show) }?
        };
        self.index.positions(scope.shared(), hash).find_map(look)
    }

    #[inline]
    pub(super) fn read<M, R>(
        &self,
        scope: Scope<'gc, M>,
        position: usize,
        look: impl FnOnce(&T) -> R,
    ) -> Option<R> {
        self.entries.read(scope, position, |entry| look(&entry.1))
    }

    #[inline]
    pub(super) fn update<M, R>(
        &self,
        scope: Scope<'gc, M>,
        position: usize,
        change: impl FnOnce(&mut T) -> R,
    ) -> Option<R> {
        self.entries.update(scope, position, |entry| change(&mut entry.1))
    }

    /// As [`Elements::try_read_all`].
    pub(super) fn try_read_all(&self, scope: Scope<'gc>, mut look: impl FnMut(Option<&T>)) {
        self.entries.try_read_all(scope, |entry| look(entry.map(|entry| &entry.1)));
    }

    /// As [`Elements::print`].
    ///
    /// # Safety
    /// As for that.
    pub(super) unsafe fn print(
        &self,
        f: &mut fmt::Formatter<'_>,
        print: impl Fn(Scope<'gc>, &mut fmt::Formatter<'_>) -> fmt::Result,
    ) -> Option<fmt::Result> {
        // SAFETY: it asks the same of `print` as this function does.
        unsafe { self.entries.print(f, print) }
    }

    /// Adds an entry at the end. If the heap is full, the entries stay as they were.
    #[inline]
    pub(super) fn push<M: Admits<T>>(
        &self,
        scope: Scope<'gc, M>,
        hash: u64,
        mut value: T,
    ) -> Result<(), OutOfMemory> {
        scope.__check_room(&mut value)?;
        let (hash, position) = (shorten(hash), self.len());
        if position == GROUP && !self.index.exists(scope.shared()) {
            self.make_index(scope.shared())?;
        }
        let shard = match self.index.exists(scope.shared()) {
            true => Some(self.index.reserve(scope.shared(), hash, position)?),
            false => None,
        };
        // SAFETY: an entry is a number and a `T`, so it is `Send` and `Sync` if `T` is.
        self.entries.reserve(unsafe { scope.__admit_any() })?.fill(scope, (hash, value));
        shard.inspect(|shard| shard.insert(hash, position));
        Ok(())
    }

    #[cold]
    fn make_index(&self, scope: Scope<'gc>) -> Result<(), OutOfMemory> {
        let shard = self.index.create(scope)?;
        for position in 0..GROUP {
            self.entries.read(scope, position, |entry| shard.insert(entry.0, position));
        }
        Ok(())
    }

    /// Removes the entry at `position`, if there is one, and moves the last entry there.
    pub(super) fn swap_remove<M>(&self, scope: Scope<'gc, M>, position: usize) -> Option<T> {
        let last = self.len().checked_sub(1).filter(|&last| position <= last)?;
        let mut removed = self.entries.pop(scope);
        let entry = removed.as_mut()?;
        if position < last {
            self.index.note_move(scope.shared(), entry.0, last, position);
            self.entries.update(scope, position, |old| mem::swap(old, entry));
        }
        self.index.remove(scope.shared(), entry.0, position);
        self.index.shrink(scope.shared(), last);
        self.walks.note_removal(scope.shared(), position, last);
        removed.map(|entry| entry.1)
    }

    pub(super) fn clear<M>(&self, scope: Scope<'gc, M>) {
        self.walks.note_clearing(scope.shared());
        if self.entries.is_lasting(scope) {
            return self
                .entries
                .drain(scope, |at, entry| self.index.remove(scope.shared(), entry.0, at));
        }
        self.entries.clear(scope);
        self.index.clear(scope.shared());
    }
}
