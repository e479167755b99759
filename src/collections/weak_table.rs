//! The table under the weak map and the interner, which sheds its dead entries as it is filled.

use super::table::Table;
use super::walks::Appended;
use crate::inner::{Admits, Ephemeron, Gc, GcLock, OutOfMemory, Scope, Trace};
use std::iter;

/// Entries that each insertion looks at. A round then ends before the table has grown by a quarter.
const PRUNE_STEP: usize = 4;

type Pair<'gc, K, V> = (Gc<'gc, K>, Gc<'gc, V>);

#[derive(Trace)]
#[trace(crate = crate)]
pub(super) struct WeakTable<'gc, K: ?Sized, V: ?Sized> {
    /// Guards the table. This round of pruning has yet to look at the positions below its number.
    lock: GcLock<'gc, usize>,
    table: Table<'gc, Ephemeron<'gc, K, V>>,
}

impl<'gc, K: Trace<'gc> + ?Sized, V: Trace<'gc> + ?Sized> WeakTable<'gc, K, V> {
    pub(super) const fn new() -> Self {
        Self { lock: GcLock::new(0), table: Table::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.table.len()
    }

    /// The caller holds the lock. Reading a key keeps it for the running cycle, so only those with
    /// the right hash are read.
    fn find<M>(
        &self,
        scope: Scope<'gc, M>,
        hash: u64,
        is_key: impl Fn(&Gc<'gc, K>) -> bool,
    ) -> Option<(usize, Gc<'gc, V>)> {
        self.table.find(scope, hash, |position, entry| {
            entry.get(scope).filter(|(key, _)| is_key(key)).map(|(_, value)| (position, value))
        })
    }

    pub(super) fn get<M>(
        &self,
        scope: Scope<'gc, M>,
        hash: u64,
        is_key: impl Fn(&Gc<'gc, K>) -> bool,
    ) -> Option<Gc<'gc, V>> {
        let _reading = self.lock.read(scope);
        self.find(scope, hash, is_key).map(|(_, value)| value)
    }

    /// Adds `entry` if its key has none, or else if it `replaces`. Returns the value found.
    pub(super) fn insert<M: Admits<Ephemeron<'gc, K, V>>>(
        &self,
        scope: Scope<'gc, M>,
        hash: u64,
        is_key: impl Fn(&Gc<'gc, K>) -> bool,
        entry: Ephemeron<'gc, K, V>,
        replaces: bool,
    ) -> Result<Option<Gc<'gc, V>>, OutOfMemory> {
        let mut cursor = self.lock.write(scope);
        if let Some((position, present)) = self.find(scope, hash, is_key) {
            if replaces {
                self.table.update(scope, position, |old| *old = entry);
            }
            return Ok(Some(present));
        }
        // Going down, a removal fills its gap with an entry that is new or has been looked at.
        let end = if *cursor == 0 { self.len() } else { *cursor };
        *cursor = end.saturating_sub(PRUNE_STEP);
        (*cursor..end).rev().for_each(|position| self.prune_at(scope, position));
        self.table.push(scope, hash, entry).map(|()| None)
    }

    pub(super) fn remove<M>(
        &self,
        scope: Scope<'gc, M>,
        hash: u64,
        is_key: impl Fn(&Gc<'gc, K>) -> bool,
    ) -> Option<Gc<'gc, V>> {
        let _writing = self.lock.write(scope);
        let (position, value) = self.find(scope, hash, is_key)?;
        self.table.swap_remove(scope, position);
        Some(value)
    }

    /// The caller holds the lock to write.
    fn prune_at<M>(&self, scope: Scope<'gc, M>, position: usize) {
        if self.table.read(scope, position, Ephemeron::__is_cleared) == Some(true) {
            self.table.swap_remove(scope, position);
        }
    }

    pub(super) fn prune<M>(&self, scope: Scope<'gc, M>) {
        for position in (0..self.len()).rev() {
            let _writing = self.lock.write(scope);
            self.prune_at(scope, position);
        }
    }

    pub(super) fn iter<M>(&self, scope: Scope<'gc, M>) -> impl Iterator<Item = Pair<'gc, K, V>> {
        let mut walk = self.table.walk(Appended::Skip);
        let entries = iter::from_fn(move || {
            let _reading = self.lock.read(scope);
            self.table.read(scope, walk.step(self.len())?, |entry| entry.get(scope))
        });
        // A dead entry gives `None`.
        entries.flatten()
    }
}
