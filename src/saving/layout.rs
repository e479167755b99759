//! The numbers of the stored format.

use serde::{Deserialize, Serialize};

/// What entry 0 holds. A change of layout takes a new version, and the old ones stay readable.
pub(super) const VERSION: u32 = 1;
/// The entry of the value that was saved.
pub(super) const ROOT: u64 = 1;
pub(super) const FIRST_OBJECT: u64 = 2;

/// A pointer as it is stored: the number of an entry. It has no default, so a missing one is an error.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Reference(pub(super) u64);

/// The entry of the object that has this many before it.
pub(super) fn entry_of(index: usize) -> u64 {
    FIRST_OBJECT + index as u64
}

/// The inverse of [`entry_of`], for an entry that holds an object.
pub(super) fn index_of(entry: u64) -> usize {
    (entry - FIRST_OBJECT) as usize
}
