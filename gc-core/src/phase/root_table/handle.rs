//! Taking a slot of the root table, and counting the references to it.

use super::{BLOCK, Block, RootSlot, RootTable, SLOTS, WEAK, WORTH_FILLING};
use crate::base::primitive::{AtomicU64, AtomicUsize};
use crate::object::{GoodWord, OpenSlot, Word};
use std::any::Any;
use std::cell::Cell;
use std::mem;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Where one thread looks for a free slot.
#[derive(Default)]
pub(crate) struct RootCursor {
    block: Cell<Option<NonNull<Block>>>,
    next: Cell<usize>,
    /// Slots that were in use on this pass over the block.
    skipped: Cell<usize>,
}

impl RootCursor {
    /// # Safety
    /// The cursor is never used with another table, and the word is good in an open scope of the
    /// table's heap, which does not take the object's memory back.
    #[inline(always)]
    pub(crate) unsafe fn root(&self, table: &RootTable, word: GoodWord<'_>) -> RawRoot {
        // SAFETY: the cursor's block is of this table, which keeps it while it is taken.
        let (slot, RootSlot { word: cell, count }) = unsafe {
            let slot = self.try_slot().unwrap_or_else(|| self.find_slot(table));
            (slot, slot.as_ref())
        };
        cell.store(word.word().0, Release);
        count.store(1, Release);
        RawRoot(slot)
    }

    /// # Safety
    /// The table that the cursor is used with is alive.
    #[inline(always)]
    unsafe fn try_slot(&self) -> Option<NonNull<RootSlot>> {
        let (block, index) = (self.block.get()?, self.next.get());
        // SAFETY: the table keeps a block that is taken.
        if unsafe { block.as_ref() }.slots.get(index)?.count.load(Acquire) != 0 {
            return None;
        }
        self.next.set(index + 1);
        // SAFETY: the index is in bounds. The pointer keeps the provenance of the whole block.
        Some(unsafe { block.byte_add(mem::offset_of!(Block, slots)).cast::<RootSlot>().add(index) })
    }

    /// # Safety
    /// The cursor is never used with another table.
    #[cold]
    unsafe fn find_slot(&self, table: &RootTable) -> NonNull<RootSlot> {
        loop {
            let block = self.block.get();
            if block.is_some() && self.next.get() < SLOTS {
                self.next.update(|next| next + 1);
                self.skipped.update(|skipped| skipped + 1);
            } else {
                if block.is_none() || SLOTS - self.skipped.get() < WORTH_FILLING {
                    // SAFETY: the block is from this table, and the cursor gives it up.
                    self.block.set(Some(unsafe { table.exchange(block) }));
                }
                self.next.set(0);
                self.skipped.set(0);
            }
            // SAFETY: `table` is the cursor's, and is borrowed.
            if let Some(slot) = unsafe { self.try_slot() } {
                return slot;
            }
        }
    }
}

/// A counted reference to a root slot.
pub(crate) struct RawRoot(NonNull<RootSlot>);

// SAFETY: a slot holds only atomics, and its word is used only in a scope of its heap.
unsafe impl Send for RawRoot {}
// SAFETY: shared use only reads the word atomically, and counts.
unsafe impl Sync for RawRoot {}

impl RawRoot {
    #[inline(always)]
    fn count(&self) -> &AtomicUsize {
        // SAFETY: a block is not freed while one of its slots is counted.
        unsafe { &(*self.0.as_ptr()).count }
    }

    /// # Safety
    /// Only the load barrier changes it.
    #[inline(always)]
    pub(crate) unsafe fn for_load_barrier(&self) -> &AtomicU64 {
        self.word()
    }

    #[inline(always)]
    fn word(&self) -> &AtomicU64 {
        // SAFETY: a block is not freed while one of its slots is counted.
        unsafe { &(*self.0.as_ptr()).word }
    }

    pub(in crate::phase) fn slot(&self) -> OpenSlot<'_> {
        OpenSlot::mutable(self.word())
    }

    /// The block that the slot is in: blocks are aligned, and no larger than their alignment.
    #[inline(always)]
    fn block(&self) -> *const Block {
        self.0.as_ptr().map_addr(|address| address & !(BLOCK - 1)).cast()
    }

    /// The number of the heap that made the root.
    #[inline(always)]
    pub(crate) fn heap(&self) -> u64 {
        // SAFETY: a block is not freed while one of its slots is counted.
        unsafe { ptr::read(&raw const (*self.block()).heap) }
    }

    #[inline]
    pub(crate) fn anchor(&self) -> Option<&(dyn Any + Send + Sync)> {
        // SAFETY: a block is not freed while one of its slots is counted.
        unsafe { (*self.block()).anchor.as_deref() }
    }

    /// Tells slots apart. Clones have the same.
    #[inline]
    pub(crate) fn place(&self) -> usize {
        self.0.addr().get()
    }

    /// What [`RootTable::note_last_ids`] has noted.
    pub(crate) fn last_id(&self) -> Option<u64> {
        let offset = self.place() % BLOCK - mem::offset_of!(Block, slots);
        // SAFETY: a block is not freed while one of its slots is counted.
        let ids = unsafe { (*self.block()).last_ids.get() }?;
        Some(ids[offset / size_of::<RootSlot>()]).filter(|&id| id != 0)
    }

    /// Changes whether old marking starts from this root.
    ///
    /// # Safety
    /// The root has no clone. While it is weak, the program does not read it, and it is made strong
    /// again only if every marking meanwhile has kept its object.
    pub(in crate::phase) unsafe fn set_weak(&mut self, weak: bool) {
        self.count().store(if weak { WEAK | 1 } else { 1 }, Release);
    }
}

impl Clone for RawRoot {
    #[inline]
    fn clone(&self) -> Self {
        if self.count().fetch_add(1, Relaxed) > WEAK / 2 {
            std::process::abort();
        }
        Self(self.0)
    }
}

impl Drop for RawRoot {
    #[inline(always)]
    fn drop(&mut self) {
        // Nobody can clone the only reference while it is being dropped. The last one must know
        // that it is, since the block may be freed as soon as the count is 0.
        let release = |count| (count & !WEAK != 1).then(|| count - 1);
        let Err(count) = self.count().fetch_update(Release, Acquire, release) else { return };
        if count == 1 && !Word(self.word().load(Relaxed)).is_young() {
            // Scans pass over such a slot, but it still holds the block. So whoever sees the flag
            // finds the root gone.
            self.count().store(WEAK, Release);
            // SAFETY: a block is not freed while one of its counts is not 0.
            unsafe { &(*self.block()).dropped }.store(true, Release);
        }
        self.count().store(0, Release);
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::memory::Ledger;
    use crate::object::{Address, Colors};
    use std::sync::Arc;

    /// A root whose word is never followed, in a block that no thread is filling.
    fn root(table: &RootTable, color: Colors) -> RawRoot {
        let cursor = RootCursor::default();
        // SAFETY: the cursor is new, and is used with no other table.
        let root = RawRoot(unsafe { cursor.find_slot(table) });
        root.word().store(Word::new(Address::new(8), color).0, Relaxed);
        root.count().store(1, Relaxed);
        // SAFETY: the root keeps its block.
        unsafe { &(*root.block()).taken }.store(false, Relaxed);
        root
    }

    #[test]
    fn only_the_last_reference_to_a_strong_old_root_is_reported_and_only_once() {
        let table = RootTable::new(1, &Arc::new(Ledger::new(usize::MAX, false)));
        let (old, mut weak) = (root(&table, Colors::MARKED0), root(&table, Colors::MARKED0));
        // SAFETY: the root has no clone, and is not read.
        unsafe { weak.set_weak(true) };
        drop((old.clone(), weak, root(&table, Colors::YOUNG0)));
        assert!(!table.take_dropped());
        drop(old);
        assert_eq!([table.take_dropped(), table.take_dropped()], [true, false]);

        drop(root(&table, Colors::MARKED0));
        // SAFETY: no collection runs.
        unsafe { table.free_if_empty(0) };
        assert_eq!(table.block_count(), 0);
        assert_eq!([table.take_dropped(), table.take_dropped()], [true, false]);
    }
}
