//! The slots that roots refer to.
//!
//! A slot counts its references, so roots clone and drop on any thread with no scope. It is free
//! when the count is zero. One thread at a time fills a block's free slots. Each old
//! collection frees the blocks that are empty.

mod handle;

pub(crate) use handle::{RawRoot, RootCursor};

use super::charge::{Charge, malloc_size};
use crate::base::Mutex;
use crate::base::primitive::{AtomicBool, AtomicU64, AtomicUsize};
use crate::memory::{Ledger, Table};
use crate::object::{OpenSlot, Word};
use std::alloc::{self, Layout};
use std::any::Any;
use std::collections::VecDeque;
use std::mem;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::{Arc, OnceLock};

/// The alignment of a block, by which a root finds its block's header.
const BLOCK: usize = 4096;
/// The header takes the room of three slots, and that of another is left for `malloc`'s own header.
/// Without that, aligned blocks could not be neighbors, and each would take twice its size.
///
/// A model has few, so that it reuses slots and exchanges blocks.
const SLOTS: usize = if cfg!(loom) { 4 } else { BLOCK / size_of::<RootSlot>() - 4 };
const LAYOUT: Layout = match Layout::from_size_align(size_of::<Block>(), BLOCK) {
    Ok(layout) if layout.size() <= BLOCK => layout,
    _ => panic!("a block must not reach the next multiple of its alignment"),
};
/// In a count: old marking does not start from this slot.
const WEAK: usize = 1 << (usize::BITS - 1);
/// A block is filled again if it has this many free slots.
const WORTH_FILLING: usize = SLOTS / 4;

/// A root's way back to its heap. A higher layer knows what it is.
type Anchor = Arc<dyn Any + Send + Sync>;

#[derive(Default)]
struct RootSlot {
    word: AtomicU64,
    count: AtomicUsize,
}

#[repr(C)]
struct Block {
    heap: u64,
    anchor: Option<Anchor>,
    /// What each slot led to as its heap closed, or 0.
    last_ids: OnceLock<Box<[u64; SLOTS]>>,
    /// A thread is filling it.
    taken: AtomicBool,
    /// It is in the table's `recent` list.
    recent: AtomicBool,
    /// For [`RootTable::take_dropped`].
    dropped: AtomicBool,
    slots: [RootSlot; SLOTS],
}

impl Block {
    fn free_slots(&self) -> usize {
        self.slots.iter().filter(|slot| slot.count.load(Acquire) == 0).count()
    }

    fn is_empty(&self) -> bool {
        self.slots.iter().all(|slot| slot.count.load(Acquire) == 0)
    }
}

/// A block's memory. Roots point into it, so it cannot be a `Box`. The table or the list of orphans
/// keeps it for as long as a slot is counted, or a thread may fill one.
struct Owner(NonNull<Block>);

// SAFETY: a block holds only atomics and `Send` constants, so any thread may free it.
unsafe impl Send for Owner {}
// SAFETY: a block holds only atomics and `Sync` constants, so any thread may use it.
unsafe impl Sync for Owner {}

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: `RootBlock::new` allocated it so, no root refers to it, and none can be made.
        unsafe {
            self.0.drop_in_place();
            alloc::dealloc(self.0.as_ptr().cast(), LAYOUT);
        }
    }
}

/// A handle to a block, so that a young cycle can scan one that an old cycle is freeing.
#[derive(Clone)]
pub struct RootBlock(Arc<Owner>);

impl RootBlock {
    /// The block, and the `Arc` with its two counts.
    const BYTES: usize = BLOCK + malloc_size(size_of::<(usize, usize, Owner)>());

    fn new(heap: u64, anchor: Option<Anchor>) -> Self {
        // SAFETY: a block's size is not 0.
        let place = NonNull::new(unsafe { alloc::alloc(LAYOUT) }.cast::<Block>());
        let place = place.unwrap_or_else(|| alloc::handle_alloc_error(LAYOUT));
        let [taken, recent, dropped] = [false; 3].map(AtomicBool::new);
        let slots = std::array::from_fn(|_| RootSlot::default());
        let last_ids = OnceLock::new();
        // SAFETY: the place is new, and has a block's layout.
        unsafe { place.write(Block { heap, anchor, last_ids, taken, recent, dropped, slots }) };
        Self(Arc::new(Owner(place)))
    }

    fn get(&self) -> &Block {
        // SAFETY: a block is freed only with its owner.
        unsafe { self.0.0.as_ref() }
    }

    /// The slots in use, and whether each is weak. A slot may be freed and filled again at any
    /// time, so it is opened as a mutable one.
    pub fn slots(&self) -> impl Iterator<Item = (OpenSlot<'_>, bool)> {
        self.get().slots.iter().filter_map(|slot| {
            let count = slot.count.load(Acquire);
            (count & !WEAK != 0).then(|| (OpenSlot::mutable(&slot.word), count & WEAK != 0))
        })
    }
}

struct Blocks {
    all: Vec<RootBlock>,
    /// Those that may point to young objects.
    recent: Vec<RootBlock>,
    /// Where the search for free slots goes on.
    next: usize,
    /// The `dropped` flag of the blocks that have been freed.
    dropped: bool,
    charge: Charge,
}

pub struct RootTable {
    heap: u64,
    pub(crate) anchor: OnceLock<Anchor>,
    /// With one generation no block is recent, as nothing would take it off the list again.
    generational: bool,
    blocks: Mutex<Blocks>,
}

/// Blocks whose heap has gone, while some root of it has not.
static ORPHANS: Mutex<VecDeque<RootBlock>> = Mutex::new(VecDeque::new());

impl RootTable {
    pub(crate) fn new(heap: u64, ledger: &Arc<Ledger>) -> Self {
        let charge = Charge::new(ledger, Table::Roots, 0);
        let blocks =
            Blocks { all: Vec::new(), recent: Vec::new(), next: 0, dropped: false, charge };
        Self {
            heap,
            anchor: OnceLock::new(),
            generational: ledger.is_generational(),
            blocks: Mutex::new(blocks),
        }
    }

    /// The blocks that exist now keep the numbers below this until one is
    /// [freed](Self::free_if_empty).
    pub fn block_count(&self) -> usize {
        self.blocks.lock().all.len()
    }

    pub fn block(&self, number: usize) -> RootBlock {
        self.blocks.lock().all[number].clone()
    }

    /// Visits the blocks that there are now, even while a collection frees some.
    pub(crate) fn for_each_block(&self, visit: impl FnMut(&RootBlock)) {
        let all = self.blocks.lock().all.clone();
        all.iter().for_each(visit);
    }

    /// As the heap closes: notes what `id` makes of each strong root's word, since roots outlive their objects.
    pub(crate) fn note_last_ids(&self, id: impl Fn(Word) -> u64) {
        for block in self.blocks.lock().all.iter().map(RootBlock::get).filter(|it| !it.is_empty()) {
            let last_id = |slot: &RootSlot| match slot.count.load(Acquire) {
                1..WEAK => id(Word(slot.word.load(Acquire))),
                _ => 0,
            };
            block.last_ids.get_or_init(|| {
                let mut ids = Box::new([0; SLOTS]);
                ids.iter_mut().zip(&block.slots).for_each(|(id, slot)| *id = last_id(slot));
                ids
            });
        }
    }

    /// Frees a block if it has no root and no thread is filling it. The last block takes its number.
    ///
    /// # Safety
    /// No collection is going through the blocks by their numbers, or it could miss one.
    pub unsafe fn free_if_empty(&self, number: usize) {
        let blocks = &mut *self.blocks.lock();
        let block = blocks.all[number].get();
        // The recent list would keep the memory anyway.
        if block.taken.load(Relaxed) || block.recent.load(Relaxed) || !block.is_empty() {
            return;
        }
        blocks.dropped |= block.dropped.load(Relaxed);
        blocks.all.swap_remove(number);
        if blocks.all.len() < blocks.all.capacity() / 4 {
            blocks.all.shrink_to(2 * blocks.all.len());
        }
        blocks.recount();
    }

    /// Whether, since the last call, the last reference to a strong root of an old object has been
    /// dropped. A marking that begins afterwards finds that root gone. It looks at every block.
    pub fn take_dropped(&self) -> bool {
        let blocks = &mut *self.blocks.lock();
        let flags = blocks.all.iter().map(|block| &block.get().dropped);
        let taken = flags.filter(|flag| flag.load(Relaxed) && flag.swap(false, Acquire)).count();
        mem::take(&mut blocks.dropped) || taken > 0
    }

    /// Takes the blocks that may point to young objects.
    ///
    /// # Safety
    /// A young cycle is beginning, which passes each of them to [`begin_scan`](Self::begin_scan).
    pub(crate) unsafe fn take_recent(&self) -> Vec<RootBlock> {
        mem::take(&mut self.blocks.lock().recent)
    }

    /// Notes that a block is about to be scanned. It stays recent if a thread is filling it.
    /// Otherwise the scan sees all that was put in it.
    ///
    /// # Safety
    /// The running young cycle took the block as a recent one. The caller scans it, and makes it
    /// recent again if it then leads to a young object.
    pub unsafe fn begin_scan(&self, block: &RootBlock) {
        let blocks = &mut *self.blocks.lock();
        if block.get().taken.load(Relaxed) {
            blocks.recent.push(block.clone());
        } else {
            block.get().recent.store(false, Relaxed);
        }
    }

    /// Has the next young cycle scan the block.
    ///
    /// # Safety
    /// The block is from this table.
    pub unsafe fn make_recent(&self, block: &RootBlock) {
        self.blocks.lock().make_recent(block);
    }

    /// Exchanges a thread's block for one with free slots.
    ///
    /// # Safety
    /// `full` is the block that the last call gave this thread, which does not use it again.
    unsafe fn exchange(&self, full: Option<NonNull<Block>>) -> NonNull<Block> {
        let blocks = &mut *self.blocks.lock();
        if let Some(full) = full {
            // SAFETY: the table keeps a block that is taken, and frees none while it is locked.
            unsafe { full.as_ref() }.taken.store(false, Relaxed);
        }
        let found = (0..blocks.all.len().min(2)).find_map(|_| {
            blocks.next = (blocks.next + 1) % blocks.all.len();
            let block = &blocks.all[blocks.next];
            (!block.get().taken.load(Relaxed) && block.get().free_slots() >= WORTH_FILLING)
                .then(|| block.clone())
        });
        let block = found.unwrap_or_else(|| {
            let block = RootBlock::new(self.heap, self.anchor.get().cloned());
            blocks.all.push(block.clone());
            block
        });
        block.get().taken.store(true, Relaxed);
        if self.generational {
            blocks.make_recent(&block);
        }
        blocks.recount();
        block.0.0
    }
}

impl Blocks {
    fn make_recent(&mut self, block: &RootBlock) {
        if !block.get().recent.swap(true, Relaxed) {
            self.recent.push(block.clone());
        }
    }

    fn recount(&mut self) {
        let lists = (self.all.capacity() + self.recent.capacity()) * size_of::<RootBlock>();
        self.charge.set(self.all.len() * RootBlock::BYTES + lists);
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
        orphans.extend(own.into_iter().filter(|block| !block.get().is_empty()));
    }
}
