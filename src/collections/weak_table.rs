//! The table under the weak map and the interner, which sheds its dead entries as it is used.

use super::table::{Held, Table};
use super::walks::Appended;
use crate::inner::{Admits, Ephemeron, Gc, GcLock, OutOfMemory, Scope, Trace};
use std::cell::Cell;
use std::iter;

/// Entries that each insertion looks at. A round then ends before the table has grown by a quarter.
const PRUNE_STEP: usize = 4;
/// One in this many of the other uses takes a sample.
const SAMPLE_EVERY: u64 = 16;
/// Entries that are looked at when a sample was dead.
const PRUNE_BURST: usize = 256;

thread_local! {
    /// The state of a generator of random numbers. Readers of one table would contend for a count
    /// in it, and a count here could fall in step with a loop over several tables.
    static DICE: Cell<u64> = const { Cell::new(0) };
}

/// 31 random bits, once in about [`SAMPLE_EVERY`] calls.
#[inline]
fn draw_sample() -> Option<u64> {
    // Knuth's linear congruential generator, whose high bits are the good ones.
    let state = DICE.get().wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
    DICE.set(state);
    (state > u64::MAX - u64::MAX / SAMPLE_EVERY).then_some((state >> 28) % (1 << 31))
}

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

    /// Reading a key keeps it for the running cycle, so only those with the right hash are read.
    fn find<M>(
        &self,
        scope: Scope<'gc, M>,
        held: &impl Held,
        hash: u64,
        is_key: impl Fn(&Gc<'gc, K>) -> bool,
    ) -> Option<(usize, Gc<'gc, V>)> {
        self.table.find(scope, held, hash, |position, entry| {
            entry.get(scope).filter(|(key, _)| is_key(key)).map(|(_, value)| (position, value))
        })
    }

    pub(super) fn get<M>(
        &self,
        scope: Scope<'gc, M>,
        hash: u64,
        is_key: impl Fn(&Gc<'gc, K>) -> bool,
    ) -> Option<Gc<'gc, V>> {
        self.tend(scope);
        self.find(scope, &self.lock.read(scope), hash, is_key).map(|(_, value)| value)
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
        if let Some((position, present)) = self.find(scope, &cursor, hash, is_key) {
            if replaces {
                self.table.update(scope, position, |old| *old = entry);
            }
            drop(cursor);
            self.tend(scope);
            return Ok(Some(present));
        }
        self.prune_next(scope, &mut cursor, PRUNE_STEP);
        self.table.push(scope, hash, entry).map(|()| None)
    }

    pub(super) fn remove<M>(
        &self,
        scope: Scope<'gc, M>,
        hash: u64,
        is_key: impl Fn(&Gc<'gc, K>) -> bool,
    ) -> Option<Gc<'gc, V>> {
        self.tend(scope);
        let held = self.lock.write(scope);
        let (position, value) = self.find(scope, &held, hash, is_key)?;
        self.table.swap_remove(scope, position);
        Some(value)
    }

    /// Now and then looks at a random entry, and prunes if that is dead. So the work is in proportion
    /// to the share of the dead, and readers of a table that has none never write to it.
    ///
    /// The caller does not hold the lock.
    #[inline]
    fn tend<M>(&self, scope: Scope<'gc, M>) {
        if let Some(random) = draw_sample() {
            self.prune_if_dead(scope, ((random * self.len() as u64) >> 31) as usize);
        }
    }

    #[cold]
    fn prune_if_dead<M>(&self, scope: Scope<'gc, M>, sample: usize) {
        // The entry has a lock of its own, and if it moves meanwhile another is as good a sample.
        if self.is_dead(scope, sample) {
            self.prune_next(scope, &mut self.lock.write(scope), PRUNE_BURST);
        }
    }

    /// Takes this round of pruning up to `count` entries further. `cursor` is the lock's contents.
    fn prune_next<M>(&self, scope: Scope<'gc, M>, cursor: &mut usize, count: usize) {
        // Going down, a removal fills its gap with an entry that is new or has been looked at.
        let end = if *cursor == 0 { self.len() } else { self.len().min(*cursor) };
        *cursor = end.saturating_sub(count);
        (*cursor..end).rev().for_each(|position| self.prune_at(scope, position));
    }

    fn is_dead<M>(&self, scope: Scope<'gc, M>, position: usize) -> bool {
        self.table.read(scope, position, Ephemeron::__is_cleared) == Some(true)
    }

    /// The caller holds the lock to write.
    fn prune_at<M>(&self, scope: Scope<'gc, M>, position: usize) {
        if self.is_dead(scope, position) {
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
        let mut walk = self.table.walk(scope, Appended::Skip);
        let entries = iter::from_fn(move || {
            self.tend(scope);
            let _reading = self.lock.read(scope);
            self.table.read(scope, walk.step(self.len())?, |entry| entry.get(scope))
        });
        // A dead entry gives `None`.
        entries.flatten()
    }
}
