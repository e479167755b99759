//! Keeping the ledger's count of one table true.

use crate::memory::{Ledger, Table};
use std::sync::Arc;

/// What `malloc` takes for a request. These are glibc's rules, and others differ little.
pub(crate) const fn malloc_size(bytes: usize) -> usize {
    match bytes {
        0 => 0,
        1..=24 => 32,
        _ => (bytes + 8).next_multiple_of(16),
    }
}

/// About what a `BTreeMap` with so many entries takes. Its nodes are little more than half full, and
/// each has a header.
pub(crate) const fn tree_bytes<K, V>(entries: usize) -> usize {
    entries * (2 * (size_of::<K>() + size_of::<V>()) + 4)
}

/// The bytes of one table, which count in a heap's ledger until this is dropped.
pub struct Charge {
    ledger: Arc<Ledger>,
    table: Table,
    bytes: usize,
}

impl Charge {
    pub fn new(ledger: &Arc<Ledger>, table: Table, bytes: usize) -> Self {
        ledger.adjust_table(table, bytes.cast_signed());
        Self { ledger: ledger.clone(), table, bytes }
    }

    pub(crate) fn ledger(&self) -> &Arc<Ledger> {
        &self.ledger
    }

    /// It writes to the ledger only if the size has changed, so it may be called for each entry.
    #[inline]
    pub fn set(&mut self, bytes: usize) {
        if bytes != self.bytes {
            self.ledger.adjust_table(self.table, bytes.wrapping_sub(self.bytes).cast_signed());
            self.bytes = bytes;
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}
