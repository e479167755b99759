//! What a young cycle found.

use chromagc_core::internal::MAX_AGE;

const EDEN_PER_ELEMENT: usize = 32;

#[derive(Clone, Copy, Default)]
pub(crate) struct Survival {
    /// Bytes by their new age. Those at 0 are old.
    pub by_age: [usize; MAX_AGE as usize + 1],
    /// Remembered slots and locks that were visited.
    pub remembered: usize,
    /// The elements of the long containers under those locks.
    pub rescanned: usize,
    /// The bytes in use in the condemned pages.
    pub condemned: usize,
    /// Some objects found no room, and had to stay where they were.
    pub failed: bool,
    /// The remembered set was cleared of dead objects' entries first.
    pub pruned: bool,
}

impl Survival {
    pub fn bytes(&self) -> usize {
        self.by_age.iter().sum()
    }

    /// The eden that pays for another such cycle. A long container that the program keeps writing is scanned whole in
    /// each, so an eden of any fixed size would make filling it quadratic.
    pub fn least_eden(&self) -> usize {
        self.rescanned.saturating_mul(EDEN_PER_ELEMENT)
    }

    /// The bytes that are old now.
    pub fn promoted(&self) -> usize {
        self.by_age[0]
    }
}
