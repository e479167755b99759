//! The counts of a heap's memory, which any thread may read with no lock.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

pub struct Ledger {
    /// The most that pages in use and owned bytes may add up to.
    pub limit: usize,
    generational: bool,
    pub owned: Owned,
    pub demand: Demand,
    tables: [Tally; Table::COUNT],
    pub(super) pages: PageCounts,
    /// All that the program has ever allocated, owned bytes included.
    allocated: AtomicUsize,
    /// What `allocated` was when the last young cycle began.
    allocated_before_eden: AtomicUsize,
    moved: AtomicU64,
}

/// The accounts of the library's own tables, which come from the global allocator.
#[derive(Clone, Copy, Debug)]
pub enum Table {
    Roots,
    Ids,
    /// Watches of finalizers and phantoms, and the references that marking has set aside.
    References,
    Forwarding,
}

impl Table {
    const COUNT: usize = 4;
}

/// Written under the space's lock.
#[derive(Default)]
pub(super) struct PageCounts {
    /// Whole pages in use, and the old ones among them.
    pub(super) in_use: AtomicUsize,
    pub(super) old: AtomicUsize,
    pub(super) holes: AtomicUsize,
    /// What has been handed out of those.
    pub(super) used: AtomicUsize,
    pub(super) old_used: AtomicUsize,
    pub(super) committed: AtomicUsize,
}

/// What allocating threads and the pacer tell each other.
#[derive(Default)]
pub struct Demand {
    /// A thread calls the driver once this much has been allocated.
    pub pace_at: AtomicUsize,
    /// The most that one scope has allocated. The driver lets it decay.
    pub largest_scope: AtomicUsize,
    /// An allocation has failed.
    pub starved: AtomicBool,
    /// The next scope is to start with a full collection, for the sake of a scarce resource.
    pub requested: AtomicBool,
}

impl Ledger {
    pub(crate) fn new(limit: usize, generational: bool) -> Self {
        Self {
            limit,
            generational,
            owned: Owned::default(),
            demand: Demand::default(),
            tables: Default::default(),
            pages: PageCounts::default(),
            allocated: AtomicUsize::new(0),
            allocated_before_eden: AtomicUsize::new(0),
            moved: AtomicU64::new(0),
        }
    }

    /// Whether new objects are young. If not, every object is old.
    #[inline]
    pub fn is_generational(&self) -> bool {
        self.generational
    }

    /// Bytes handed out of pages and not yet found dead.
    pub fn used(&self) -> usize {
        self.pages.used.load(Relaxed)
    }

    /// The part of `used` that is in young pages.
    pub fn young_used(&self) -> usize {
        let young = self.used().saturating_sub(self.pages.old_used.load(Relaxed));
        if self.generational { young } else { 0 }
    }

    /// Bytes between live objects that old ones can use.
    pub fn holes(&self) -> usize {
        self.pages.holes.load(Relaxed)
    }

    /// Counts a change in the size of a table.
    pub fn adjust_table(&self, table: Table, bytes: isize) {
        self.tables[table as usize].adjust(bytes);
    }

    /// The bytes of all tables.
    pub fn tables(&self) -> usize {
        self.tables.iter().map(Tally::get).sum()
    }

    /// Whole pages in use, and owned bytes.
    pub fn extent(&self) -> usize {
        self.pages.in_use.load(Relaxed) + self.owned.total()
    }

    /// The extent without its holes.
    pub fn footprint(&self) -> usize {
        self.pages.in_use.load(Relaxed).saturating_sub(self.holes()) + self.owned.total()
    }

    /// The old generation's part of the footprint, which is all of it if there is no other.
    pub fn old_footprint(&self) -> usize {
        let (pages, young_owned) = match self.generational {
            true => (&self.pages.old, 0),
            false => (&self.pages.in_use, self.owned.young()),
        };
        pages.load(Relaxed).saturating_sub(self.holes()) + self.owned.old() + young_owned
    }

    /// The room for new objects. Young ones cannot use holes.
    pub fn headroom(&self) -> usize {
        self.limit
            .saturating_sub(self.footprint() + if self.generational { self.holes() } else { 0 })
    }

    /// The part of `headroom` that is in holes, which large objects and owned bytes cannot use.
    pub fn scattered_headroom(&self) -> usize {
        if self.generational { 0 } else { self.holes().min(self.headroom()) }
    }

    /// Whether `bytes` more would pass the limit.
    pub(crate) fn would_exceed(&self, bytes: usize) -> bool {
        self.extent().saturating_add(bytes) > self.limit
    }

    pub fn committed(&self) -> usize {
        self.pages.committed.load(Relaxed)
    }

    /// Bytes of free pages that take no fault to use.
    pub fn warm(&self) -> usize {
        self.committed().saturating_sub(self.pages.in_use.load(Relaxed))
    }

    pub fn allocated(&self) -> usize {
        self.allocated.load(Relaxed)
    }

    /// What has been allocated since the last young cycle began.
    pub fn eden_used(&self) -> usize {
        self.allocated().saturating_sub(self.allocated_before_eden.load(Relaxed))
    }

    pub(crate) fn count_allocation(&self, bytes: usize) {
        self.allocated.fetch_add(bytes, Relaxed);
    }

    pub(super) fn begin_eden(&self) {
        self.allocated_before_eden.store(self.allocated(), Relaxed);
    }

    /// The size of all the objects that have been moved.
    pub(crate) fn moved(&self) -> u64 {
        self.moved.load(Relaxed)
    }

    pub(crate) fn count_moved(&self, bytes: usize) {
        if bytes > 0 {
            self.moved.fetch_add(bytes as u64, Relaxed);
        }
    }
}

/// A count that is an estimate, so it stops at zero.
#[derive(Default)]
struct Tally(AtomicUsize);

impl Tally {
    fn get(&self) -> usize {
        self.0.load(Relaxed)
    }

    /// Returns the change that it made.
    fn adjust(&self, bytes: isize) -> isize {
        if bytes == 0 {
            return 0;
        }
        let before = self.0.update(Relaxed, Relaxed, |count| count.saturating_add_signed(bytes));
        before.saturating_add_signed(bytes).wrapping_sub(before).cast_signed()
    }
}

/// The bytes that objects own outside the heap.
///
/// A collection condemns a generation's count, and adds back what it measures in survivors. The
/// rest stays in the total until destructors have freed it. Allocation reads the total while the
/// collector works, so a byte that is passed on must neither leave it nor enter it twice.
#[derive(Default)]
pub struct Owned {
    total: Tally,
    young: Tally,
    old: Tally,
}

impl Owned {
    pub fn total(&self) -> usize {
        self.total.get()
    }

    pub fn young(&self) -> usize {
        self.young.get()
    }

    pub fn old(&self) -> usize {
        self.old.get()
    }

    pub(crate) fn adjust_young(&self, bytes: isize) {
        self.total.adjust(self.young.adjust(bytes));
    }

    pub(crate) fn adjust_old(&self, bytes: isize) {
        self.total.adjust(self.old.adjust(bytes));
    }

    /// Changes the bytes that belong to neither generation.
    pub fn adjust_dead(&self, bytes: isize) {
        self.total.adjust(bytes);
    }

    pub fn condemn_young(&self) -> usize {
        self.young.0.swap(0, Relaxed)
    }

    pub fn condemn_old(&self) -> usize {
        self.old.0.swap(0, Relaxed)
    }

    /// Gives the generations what survives of `condemned`. Returns the dead's part, which the
    /// caller must see out of the total.
    #[must_use]
    pub fn credit_survivors(&self, condemned: usize, [old, young]: [usize; 2]) -> usize {
        self.old.adjust(old.cast_signed());
        self.young.adjust(young.cast_signed());
        let live = old.saturating_add(young);
        self.total.adjust(live.saturating_sub(condemned).cast_signed());
        condemned.saturating_sub(live)
    }
}
