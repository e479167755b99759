//! The slots that roots refer to.
//!
//! A slot counts its references, so roots clone and drop on any thread with no scope. It is free
//! when the count is zero. One thread at a time fills a block's free slots.

use crate::base::Mutex;
use crate::base::primitive::{AtomicBool, AtomicU64, AtomicUsize};
use crate::object::{GoodWord, OpenSlot};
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
pub struct RootBlock {
    heap: u64,
    /// A thread is filling it.
    taken: AtomicBool,
    /// It is in the table's `recent` list.
    recent: AtomicBool,
    slots: [RootSlot; SLOTS],
}

/// A leaked block. Roots point into it, so it cannot be a `Box`.
struct Owner(NonNull<RootBlock>);

// SAFETY: a block holds only atomics and a constant, so any thread may use it or free it.
unsafe impl Send for Owner {}

impl Owner {
    fn get(&self) -> &RootBlock {
        // SAFETY: a block is freed only by giving up its owner.
        unsafe { self.0.as_ref() }
    }
}

impl RootBlock {
    fn free_slots(&self) -> usize {
        self.slots.iter().filter(|slot| slot.count.load(Acquire) == 0).count()
    }

    /// The slots in use, and whether each is weak. A slot may be freed and filled again at any
    /// time, so it is opened as a mutable one.
    pub fn slots(&self) -> impl Iterator<Item = (OpenSlot<'_>, bool)> {
        self.slots.iter().filter_map(|slot| {
            let count = slot.count.load(Acquire);
            (count != 0).then(|| (OpenSlot::mutable(&slot.word), count & WEAK != 0))
        })
    }
}

#[derive(Default)]
struct Blocks {
    all: Vec<Owner>,
    /// The numbers of those that may point to young objects.
    recent: Vec<usize>,
    /// Where the search for free slots goes on.
    next: usize,
}

pub struct RootTable {
    heap: u64,
    blocks: Mutex<Blocks>,
}

/// Blocks whose heap has gone, while some root of it has not.
static ORPHANS: Mutex<VecDeque<Owner>> = Mutex::new(VecDeque::new());

impl RootTable {
    pub(crate) fn new(heap: u64) -> Self {
        Self { heap, blocks: Mutex::default() }
    }

    /// Blocks are only ever added, so those that exist now keep the numbers below this.
    pub fn block_count(&self) -> usize {
        self.blocks.lock().all.len()
    }

    pub fn block(&self, number: usize) -> &RootBlock {
        // SAFETY: a block is not freed before its table is dropped.
        unsafe { self.blocks.lock().all[number].0.as_ref() }
    }

    /// Visits each slot in use, and says whether it is weak.
    pub fn for_each_slot(&self, mut visit: impl FnMut(OpenSlot<'_>, bool)) {
        for number in 0..self.block_count() {
            self.block(number).slots().for_each(|(slot, weak)| visit(slot, weak));
        }
    }

    pub(crate) fn take_dropped(&self) -> bool {
        true
    }

    /// Takes the numbers of the blocks that may point to young objects.
    ///
    /// # Safety
    /// A young cycle is beginning, which passes each of them to [`begin_scan`](Self::begin_scan).
    pub(crate) unsafe fn take_recent(&self) -> Vec<usize> {
        mem::take(&mut self.blocks.lock().recent)
    }

    /// Notes that a block is about to be scanned. It stays recent if a thread is filling it.
    /// Otherwise the scan sees all that was put in it.
    ///
    /// # Safety
    /// The running young cycle took the block as a recent one. The caller scans it, and makes it
    /// recent again if it then leads to a young object.
    pub unsafe fn begin_scan(&self, number: usize) {
        let blocks = &mut *self.blocks.lock();
        let block = blocks.all[number].get();
        if block.taken.load(Relaxed) {
            blocks.recent.push(number);
        } else {
            block.recent.store(false, Relaxed);
        }
    }

    /// Has the next young cycle scan the block.
    pub fn make_recent(&self, number: usize) {
        self.blocks.lock().make_recent(number);
    }

    /// Exchanges a thread's block for one with free slots.
    fn exchange(&self, full: Option<&RootBlock>) -> NonNull<RootBlock> {
        let blocks = &mut *self.blocks.lock();
        if let Some(full) = full {
            full.taken.store(false, Relaxed);
        }
        let found = (0..blocks.all.len().min(2)).find_map(|_| {
            blocks.next = (blocks.next + 1) % blocks.all.len();
            let block = blocks.all[blocks.next].get();
            (!block.taken.load(Relaxed) && block.free_slots() >= WORTH_FILLING)
                .then_some(blocks.next)
        });
        let number = found.unwrap_or_else(|| {
            let slots = std::array::from_fn(|_| RootSlot::default());
            let block =
                RootBlock { heap: self.heap, taken: false.into(), recent: false.into(), slots };
            blocks.all.push(Owner(NonNull::from(Box::leak(Box::new(block)))));
            blocks.all.len() - 1
        });
        blocks.all[number].get().taken.store(true, Relaxed);
        blocks.make_recent(number);
        blocks.all[number].0
    }
}

impl Blocks {
    fn make_recent(&mut self, number: usize) {
        if !self.all[number].get().recent.swap(true, Relaxed) {
            self.recent.push(number);
        }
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
            if block.get().free_slots() == SLOTS {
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
    block: Cell<Option<NonNull<RootBlock>>>,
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
        // SAFETY: the cursor's block is of this table, and lasts as long as it does.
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
        // SAFETY: the table keeps its blocks.
        if unsafe { block.as_ref() }.slots.get(index)?.count.load(Acquire) != 0 {
            return None;
        }
        self.next.set(index + 1);
        // SAFETY: the index is in bounds. The pointer keeps the provenance of the whole block.
        Some(unsafe {
            block.byte_add(mem::offset_of!(RootBlock, slots)).cast::<RootSlot>().add(index)
        })
    }

    /// # Safety
    /// The cursor is never used with another table.
    #[cold]
    unsafe fn find_slot(&self, table: &RootTable) -> NonNull<RootSlot> {
        loop {
            // SAFETY: the block is of this table, which keeps it.
            let block = self.block.get().map(|block| unsafe { block.as_ref() });
            if block.is_some() && self.next.get() < SLOTS {
                self.next.update(|next| next + 1);
                self.skipped.update(|skipped| skipped + 1);
            } else {
                if block.is_none() || SLOTS - self.skipped.get() < WORTH_FILLING {
                    self.block.set(Some(table.exchange(block)));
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

    #[inline(always)]
    pub(crate) fn word(&self) -> &AtomicU64 {
        // SAFETY: a block is not freed while one of its slots is counted.
        unsafe { &(*self.0.as_ptr()).word }
    }

    pub(super) fn slot(&self) -> OpenSlot<'_> {
        OpenSlot::mutable(self.word())
    }

    /// The number of the heap that made the root.
    #[inline(always)]
    pub(crate) fn heap(&self) -> u64 {
        let block = self.0.as_ptr().map_addr(|address| address & !(BLOCK - 1)).cast::<RootBlock>();
        // SAFETY: blocks are aligned to their size, and are not freed while a slot is counted.
        unsafe { ptr::read(&raw const (*block).heap) }
    }

    /// Changes whether old marking starts from this root.
    ///
    /// # Safety
    /// The root has no clone. While it is weak, the program does not read it, and it is made strong
    /// again only if every marking meanwhile has kept its object.
    pub(super) unsafe fn set_weak(&mut self, weak: bool) {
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
