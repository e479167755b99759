//! The bytes that objects own outside the heap.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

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
    pub fn settle(&self, condemned: usize, [old, young]: [usize; 2]) -> usize {
        self.old.adjust(old.cast_signed());
        self.young.adjust(young.cast_signed());
        let live = old.saturating_add(young);
        self.total.adjust(live.saturating_sub(condemned).cast_signed());
        condemned.saturating_sub(live)
    }
}
