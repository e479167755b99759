//! The one count of a heap's memory. Any thread may read it with no lock.

use crate::base::count_work;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Duration;

/// What all heaps of the process have committed.
static PROCESS_COMMITTED: AtomicUsize = AtomicUsize::new(0);

/// No count of memory outside the heap passes this, so that sums of them fit. It is above every limit.
const MOST: usize = usize::MAX / 8 * 3;

/// Adds two counts of what objects say that they own. With 32 bits, a few absurd answers would overflow.
#[inline]
pub fn sum_owned(one: usize, other: usize) -> usize {
    one.saturating_add(other).min(MOST)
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
        let adjusted = |count: usize| count.saturating_add_signed(bytes).min(MOST);
        let (Ok(before) | Err(before)) =
            self.0.fetch_update(Relaxed, Relaxed, |it| Some(adjusted(it)));
        adjusted(before).wrapping_sub(before).cast_signed()
    }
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

/// Written under the space's lock.
#[derive(Default)]
pub(super) struct PageCounts {
    /// The pages in use, without the tails that they have shed, and the old ones among them.
    pub(super) in_use: AtomicUsize,
    pub(super) old: AtomicUsize,
    /// The room in the free lists, which is old, and in gaps, which is for new objects.
    pub(super) holes: AtomicUsize,
    pub(super) gaps: AtomicUsize,
    /// What has been handed out of those.
    pub(super) used: AtomicUsize,
    pub(super) old_used: AtomicUsize,
    committed: AtomicUsize,
}

/// What allocating threads and the pacer tell each other. Times are nanoseconds of the heap's uptime.
#[derive(Default)]
pub struct Demand {
    /// A thread calls the driver once this much has been allocated.
    pub pace_at: AtomicU64,
    /// It does so from this time on, if it has made something unmeasured.
    pub sample_at: AtomicU64,
    /// It does so from this time on in any case. It is 0 unless the heap has no timer.
    pub wake_at: AtomicU64,
    /// The most that one scope has allocated since the driver last looked.
    pub largest_scope: AtomicUsize,
    /// Counts the objects made, and the writes, that may own more than could be measured.
    pub unmeasured: AtomicU64,
    /// An allocation has failed, or has needed an overdraft.
    pub starved: AtomicBool,
    /// The next scope is to start with a full collection, for the sake of a scarce resource.
    pub requested: AtomicBool,
}

pub struct Ledger {
    pub limit: usize,
    generational: bool,
    pub(super) pages: PageCounts,
    pub owned: Owned,
    tables: [Tally; 4],
    /// Their sum.
    table_total: Tally,
    /// How far past the limit allocation may go, for garbage that open scopes cannot get at.
    overdraft: AtomicUsize,
    /// Live data fills the heap, so the program gets no more.
    refusing: AtomicBool,
    pub demand: Demand,
    /// All that the program has ever allocated, owned bytes included.
    allocated: AtomicU64,
    /// What `allocated` was when the last young cycle began.
    allocated_before_eden: AtomicU64,
    moved: AtomicU64,
}

/// The ledger's figures at one moment, in bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Balance {
    pub limit: usize,
    /// The pages in use.
    pub pages: usize,
    /// The free room between the live objects of those.
    pub holes: usize,
    /// The pages in use, and free ones that the system has not been given back.
    pub committed: usize,
    /// What objects own, the dead among them included.
    pub owned: usize,
    /// The part of `owned` that waits for destructors.
    pub backlog: usize,
    pub tables: usize,
    /// The part of `tables` that the next marking frees.
    pub forwarding: usize,
    /// The old generation's part of the [footprint](Self::footprint), which is all of it but the
    /// backlog if there is no other. Tables count as old.
    pub old: usize,
    /// All that the program has ever allocated, and the part since the last young cycle began.
    pub allocated: u64,
    pub eden: usize,
    pub refusing: bool,
}

/// A total of allocation as a size.
fn narrow(bytes: u64) -> usize {
    bytes.min(MOST as u64) as usize
}

impl Balance {
    /// What has been allocated since the total was `earlier`, or as much of that as is worth telling apart.
    pub fn allocated_since(&self, earlier: u64) -> usize {
        narrow(self.allocated.saturating_sub(earlier))
    }

    /// What the heap has from the global allocator.
    pub fn outside(&self) -> usize {
        self.owned + self.tables
    }

    /// What counts against the limit.
    pub fn extent(&self) -> usize {
        self.pages + self.outside()
    }

    /// The extent without its holes.
    pub fn footprint(&self) -> usize {
        self.extent().saturating_sub(self.holes)
    }

    /// What is left for small objects.
    pub fn room(&self) -> usize {
        self.limit.saturating_sub(self.footprint())
    }

    /// What is left for eden, large objects and owned bytes, which cannot use holes.
    pub fn whole_room(&self) -> usize {
        self.limit.saturating_sub(self.extent())
    }

    /// Free pages that take no fault to use.
    pub fn warm(&self) -> usize {
        self.committed.saturating_sub(self.pages)
    }
}

impl Ledger {
    pub(crate) fn new(limit: usize, generational: bool) -> Self {
        Self {
            limit,
            generational,
            pages: PageCounts::default(),
            owned: Owned::default(),
            tables: Default::default(),
            table_total: Tally::default(),
            overdraft: AtomicUsize::new(0),
            refusing: AtomicBool::new(false),
            demand: Demand::default(),
            allocated: AtomicU64::new(0),
            allocated_before_eden: AtomicU64::new(0),
            moved: AtomicU64::new(0),
        }
    }

    pub fn balance(&self) -> Balance {
        let (pages, holes) = (self.pages.in_use.load(Relaxed), self.pages.holes.load(Relaxed));
        let gaps = self.pages.gaps.load(Relaxed);
        let (old_pages, new_owned) = match self.generational {
            true => (self.pages.old.load(Relaxed), 0),
            false => (pages.saturating_sub(gaps), self.owned.young()),
        };
        let (tables, allocated) = (self.table_total.get(), self.allocated());
        let forwarding = self.tables[Table::Forwarding as usize].get();
        let lasting_tables = tables.saturating_sub(forwarding);
        Balance {
            limit: self.limit,
            pages,
            holes: holes + gaps,
            committed: self.committed(),
            owned: self.owned.total.get(),
            backlog: self.owned.backlog.get(),
            tables,
            forwarding,
            old: old_pages.saturating_sub(holes)
                + sum_owned(self.owned.old.get(), new_owned)
                + lasting_tables,
            allocated,
            eden: narrow(allocated.saturating_sub(self.allocated_before_eden.load(Relaxed))),
            refusing: self.is_refusing(),
        }
    }

    /// Whether new objects are young. If not, every object is old.
    #[inline]
    pub fn is_generational(&self) -> bool {
        self.generational
    }

    /// Bytes handed out of pages and not yet found dead.
    pub(crate) fn used(&self) -> usize {
        self.pages.used.load(Relaxed)
    }

    /// The part of `used` that is in young pages.
    pub(crate) fn young_used(&self) -> usize {
        let young = self.used().saturating_sub(self.pages.old_used.load(Relaxed));
        if self.generational { young } else { 0 }
    }

    /// Counts a change in the size of a table.
    pub fn adjust_table(&self, table: Table, bytes: isize) {
        self.table_total.adjust(self.tables[table as usize].adjust(bytes));
    }

    #[inline]
    fn outside(&self) -> usize {
        self.owned.total.get().saturating_add(self.table_total.get())
    }

    /// The limit and the overdraft.
    #[inline]
    pub(super) fn ceiling(&self) -> usize {
        self.limit + self.overdraft.load(Relaxed)
    }

    /// Whether `bytes` more stay under the ceiling.
    #[inline]
    pub(crate) fn has_room_for(&self, bytes: usize) -> bool {
        let extent = self.pages.in_use.load(Relaxed).saturating_add(self.outside());
        extent.saturating_add(bytes) <= self.ceiling()
    }

    /// By how much `committed` bytes of pages, beside all that is outside them, pass the limit.
    #[inline]
    pub(super) fn excess(&self, committed: usize) -> usize {
        committed.saturating_add(self.outside()).saturating_sub(self.limit)
    }

    pub fn set_overdraft(&self, bytes: usize) {
        self.overdraft.store(bytes, Relaxed);
    }

    #[inline]
    pub(crate) fn is_refusing(&self) -> bool {
        self.refusing.load(Relaxed)
    }

    pub fn set_refusing(&self, refusing: bool) {
        self.refusing.store(refusing, Relaxed);
    }

    #[inline]
    pub(super) fn committed(&self) -> usize {
        self.pages.committed.load(Relaxed)
    }

    pub(super) fn set_committed(&self, bytes: usize) {
        let before = self.pages.committed.swap(bytes, Relaxed);
        if bytes != before {
            PROCESS_COMMITTED.fetch_add(bytes.wrapping_sub(before), Relaxed);
        }
    }

    /// What all heaps of the process have committed.
    pub fn process_committed() -> usize {
        PROCESS_COMMITTED.load(Relaxed)
    }

    pub fn allocated(&self) -> u64 {
        self.allocated.load(Relaxed)
    }

    pub(crate) fn count_allocation(&self, bytes: usize) {
        self.allocated.fetch_add(bytes as u64, Relaxed);
        // A program allocates about a byte in a nanosecond.
        count_work(Duration::from_nanos(bytes as u64));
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
    /// Graves, and what their values own.
    backlog: Tally,
}

impl Owned {
    pub fn young(&self) -> usize {
        self.young.get()
    }

    pub(crate) fn adjust_young(&self, bytes: isize) {
        self.total.adjust(self.young.adjust(bytes));
    }

    pub fn adjust_old(&self, bytes: isize) {
        self.total.adjust(self.old.adjust(bytes));
    }

    /// Moves bytes from the old generation's count to the young one's.
    pub fn make_young(&self, bytes: usize) {
        self.young.adjust(-self.old.adjust(-bytes.cast_signed()));
    }

    pub fn condemn_young(&self) -> usize {
        self.young.0.swap(0, Relaxed)
    }

    /// The same for `bytes` of it, or as many as there are.
    pub(crate) fn condemn_some_young(&self, bytes: usize) -> usize {
        self.young.adjust(-bytes.cast_signed()).unsigned_abs()
    }

    pub fn condemn_old(&self) -> usize {
        self.old.0.swap(0, Relaxed)
    }

    /// Gives the generations what survives of `condemned`. Returns the dead's part, which the
    /// caller must [bury](Self::bury).
    #[must_use]
    pub fn credit_survivors(&self, condemned: usize, [old, young]: [usize; 2]) -> usize {
        let credit = |tally: &Tally, bytes: usize| tally.adjust(bytes.cast_signed()).unsigned_abs();
        let live = sum_owned(credit(&self.old, old), credit(&self.young, young));
        self.total.adjust(live.saturating_sub(condemned).cast_signed());
        condemned.saturating_sub(live)
    }

    /// Replaces `dead` bytes of the total by `graves` bytes of backlog.
    pub fn bury(&self, dead: usize, graves: usize) {
        self.total.adjust(self.backlog.adjust(graves.cast_signed()) - dead.cast_signed());
    }

    /// Destructors have freed this much of the backlog.
    pub(crate) fn release(&self, bytes: usize) {
        self.total.adjust(self.backlog.adjust(-bytes.cast_signed()));
    }
}
