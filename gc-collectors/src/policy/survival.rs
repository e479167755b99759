//! What a young cycle found.

use chromagc_core::internal::MAX_AGE;

#[derive(Clone, Copy, Default)]
pub(crate) struct Survival {
    /// Bytes by their new age. Those at 0 are old.
    pub by_age: [usize; MAX_AGE as usize + 1],
    /// Remembered slots and locks that were visited.
    pub remembered: usize,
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

    /// The bytes that are old now.
    pub fn promoted(&self) -> usize {
        self.by_age[0]
    }
}
