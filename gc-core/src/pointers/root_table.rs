//! The slots that roots refer to.
//!
//! A slot counts its references, so roots clone and drop on any thread with no scope. It is free
//! when the count is zero. One thread at a time fills a block's free slots.

use crate::color::Word;
use crate::primitive::{AtomicBool, AtomicU64, AtomicUsize};
use crate::slot::OpenSlot;
use crate::sync::Mutex;
use std::cell::Cell;
use std::collections::VecDeque;
use std::mem;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

const BLOCK: usize = 4096;
/// A model has few, so that it reuses slots and exchanges blocks.
const SLOTS: usize = if cfg!(loom) { 4 } else { BLOCK / size_of::<RootSlot>() - 1 };
/// In a count: old marking does not start from this slot.
const WEAK: usize = 1 << 63;
/// A block is filled again if it has this many free slots.
const WORTH_FILLING: usize = SLOTS / 4;

#[derive(Default)]
struct RootSlot {
    word: AtomicU64,
    count: AtomicUsize,
}

#[repr(C, align(4096))]
struct Block {
    heap: u64,
    /// A thread is filling it.
    taken: AtomicBool,
    /// It is in the table's `recent` list.
    recent: AtomicBool,
    slots: [RootSlot; SLOTS],
}

/// A block of root slots, which lasts at least as long as its table.
#[derive(Clone, Copy)]
pub struct RootBlock(NonNull<Block>);

// SAFETY: a block holds only atomics and a constant.
unsafe impl Send for RootBlock {}
// SAFETY: as above.
unsafe impl Sync for RootBlock {}

impl RootBlock {
    fn get(&self) -> &Block {
        // SAFETY: a block is freed only by its table's drop or from `ORPHANS`, and only code that
        // keeps the table alive has copies of this handle.
        unsafe { self.0.as_ref() }
    }

    fn free_slots(self) -> usize {
        self.get().slots.iter().filter(|slot| slot.count.load(Acquire) == 0).count()
    }

    /// The slots in use, and whether each is weak. A slot may be freed and filled again at any
    /// time, so it is opened as a mutable one.
    pub fn slots(&self) -> impl Iterator<Item = (OpenSlot<'_>, bool)> {
        self.get().slots.iter().filter_map(|slot| {
            let count = slot.count.load(Acquire);
            (count != 0).then(|| (OpenSlot::mutable(&slot.word), count & WEAK != 0))
        })
    }
}

#[derive(Default)]
struct Blocks {
    all: Vec<RootBlock>,
    /// Those that may point to young objects.
    recent: Vec<RootBlock>,
    /// Where the search for free slots goes on.
    next: usize,
}

pub struct RootTable {
    heap: u64,
    blocks: Mutex<Blocks>,
}

/// Blocks whose heap has gone, while some root of it has not.
static ORPHANS: Mutex<VecDeque<RootBlock>> = Mutex::new(VecDeque::new());

impl RootTable {
    pub(crate) fn new(heap: u64) -> Self {
        Self { heap, blocks: Mutex::default() }
    }

    /// Blocks are only ever added, so those that exist now keep the numbers below this.
    pub fn block_count(&self) -> usize {
        self.blocks.lock().all.len()
    }

    pub fn block(&self, number: usize) -> RootBlock {
        self.blocks.lock().all[number]
    }

    /// Takes the blocks that may point to young objects. Each must be passed to `begin_scan`
    /// before the next call.
    pub(crate) fn take_recent(&self) -> Vec<RootBlock> {
        mem::take(&mut self.blocks.lock().recent)
    }

    /// Notes that a block from `take_recent` is about to be scanned. It stays recent if a thread
    /// is filling it. Otherwise the scan sees all that was put in it.
    pub fn begin_scan(&self, block: RootBlock) {
        let mut blocks = self.blocks.lock();
        if block.get().taken.load(Relaxed) {
            blocks.recent.push(block);
        } else {
            block.get().recent.store(false, Relaxed);
        }
    }

    /// Has the next young cycle scan the block.
    pub fn make_recent(&self, block: RootBlock) {
        Self::list_recent(&mut self.blocks.lock(), block);
    }

    fn list_recent(blocks: &mut Blocks, block: RootBlock) {
        if !block.get().recent.swap(true, Relaxed) {
            blocks.recent.push(block);
        }
    }

    /// Exchanges a thread's block for one with free slots.
    fn exchange(&self, full: Option<RootBlock>) -> RootBlock {
        let blocks = &mut *self.blocks.lock();
        if let Some(full) = full {
            full.get().taken.store(false, Relaxed);
        }
        let found = (0..blocks.all.len().min(2)).find_map(|_| {
            blocks.next = (blocks.next + 1) % blocks.all.len();
            let block = blocks.all[blocks.next];
            (!block.get().taken.load(Relaxed) && block.free_slots() >= WORTH_FILLING)
                .then_some(block)
        });
        let block = found.unwrap_or_else(|| {
            let slots = std::array::from_fn(|_| RootSlot::default());
            let block = Block { heap: self.heap, taken: false.into(), recent: false.into(), slots };
            *blocks.all.push_mut(RootBlock(NonNull::from(Box::leak(Box::new(block)))))
        });
        block.get().taken.store(true, Relaxed);
        Self::list_recent(blocks, block);
        block
    }
}

impl Drop for RootTable {
    fn drop(&mut self) {
        let mut own = mem::take(&mut self.blocks.lock().all);
        if own.is_empty() {
            return;
        }
        let mut orphans = ORPHANS.lock();
        // Looking at twice as many as can be added keeps the list in proportion to its roots.
        let older = orphans.len().min(2 * own.len());
        own.extend(orphans.drain(..older));
        for block in own {
            if block.free_slots() == SLOTS {
                // SAFETY: `exchange` leaked the box, no root refers to it, and none can be made.
                drop(unsafe { Box::from_raw(block.0.as_ptr()) });
            } else {
                orphans.push_back(block);
            }
        }
    }
}

/// Where one thread looks for a free slot.
#[derive(Default)]
pub(crate) struct RootCursor {
    block: Cell<Option<RootBlock>>,
    next: Cell<usize>,
    /// Slots that were in use on this pass over the block.
    skipped: Cell<usize>,
}

impl RootCursor {
    #[inline(always)]
    pub(crate) fn root(&self, table: &RootTable, word: Word) -> RawRoot {
        let slot = self.try_slot().unwrap_or_else(|| self.find_slot(table));
        // SAFETY: the block is alive while its table is.
        let RootSlot { word: cell, count } = unsafe { slot.as_ref() };
        cell.store(word.0, Release);
        count.store(1, Release);
        RawRoot(slot)
    }

    #[inline(always)]
    fn try_slot(&self) -> Option<NonNull<RootSlot>> {
        let (block, index) = (self.block.get()?, self.next.get());
        if block.get().slots.get(index)?.count.load(Acquire) != 0 {
            return None;
        }
        self.next.set(index + 1);
        // SAFETY: the index is in bounds. The pointer keeps the provenance of the whole block.
        Some(unsafe {
            block.0.byte_add(mem::offset_of!(Block, slots)).cast::<RootSlot>().add(index)
        })
    }

    #[cold]
    fn find_slot(&self, table: &RootTable) -> NonNull<RootSlot> {
        loop {
            if self.block.get().is_some() && self.next.get() < SLOTS {
                self.next.update(|next| next + 1);
                self.skipped.update(|skipped| skipped + 1);
            } else {
                if self.block.get().is_none() || SLOTS - self.skipped.get() < WORTH_FILLING {
                    self.block.set(Some(table.exchange(self.block.get())));
                }
                self.next.set(0);
                self.skipped.set(0);
            }
            if let Some(slot) = self.try_slot() {
                return slot;
            }
        }
    }
}

/// A counted reference to a root slot.
pub struct RawRoot(NonNull<RootSlot>);

// SAFETY: a slot holds only atomics, and its word is used only in a scope of its heap.
unsafe impl Send for RawRoot {}
// SAFETY: as above.
unsafe impl Sync for RawRoot {}

impl RawRoot {
    #[inline(always)]
    fn count(&self) -> &AtomicUsize {
        // SAFETY: a block is not freed while one of its slots is counted.
        unsafe { &(*self.0.as_ptr()).count }
    }

    #[inline(always)]
    pub(crate) fn word(&self) -> &AtomicU64 {
        // SAFETY: as in `count`.
        unsafe { &(*self.0.as_ptr()).word }
    }

    pub fn slot(&self) -> OpenSlot<'_> {
        OpenSlot::mutable(self.word())
    }

    /// The number of the heap that made the root.
    #[inline(always)]
    pub(crate) fn heap(&self) -> u64 {
        let block = self.0.as_ptr().map_addr(|address| address & !(BLOCK - 1)).cast::<Block>();
        // SAFETY: blocks are aligned to their size, and this one is alive as in `count`.
        unsafe { ptr::read(&raw const (*block).heap) }
    }

    /// Changes whether old marking starts from this root, which has no clone.
    pub fn set_weak(&mut self, weak: bool) {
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
        // Nobody can clone the only reference while it is being dropped.
        if self.count().load(Acquire) & !WEAK == 1 {
            self.count().store(0, Release);
        } else {
            self.count().fetch_sub(1, AcqRel);
        }
    }
}
