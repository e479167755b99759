//! Counting the boxes that hold the ids of objects.

use super::ledger::{Ledger, Table};
use crate::object::{Header, Object};
use std::ptr;

/// What `malloc` takes for the three words of one identity.
const BYTES: isize = 32;
/// The first id of each batch pays for all of them, so that the others write nothing to the ledger.
const BATCH: u64 = 64;

/// Gives the object this id, unless it has one. Returns whether it did.
///
/// # Safety
/// The ledger is that of the object's heap, which hands out each id once, from 1 up.
pub(crate) unsafe fn identify(object: Object<'_>, id: u64, ledger: &Ledger) -> bool {
    if id % BATCH == 1 {
        ledger.adjust_table(Table::Ids, BATCH as isize * BYTES);
    }
    let won = object.identify(id, ptr::from_ref(ledger).expose_provenance());
    if !won {
        ledger.adjust_table(Table::Ids, -BYTES);
    }
    won
}

/// Frees the identity that the header leads to, if there is one.
///
/// # Safety
/// Its object is being buried, which happens once, and the header is not followed again.
pub(super) unsafe fn release(header: Header) {
    // SAFETY: this is the one burial. `identify` exposed the ledger of the heap, which is alive.
    unsafe {
        if let Some(ledger) = header.free_identity() {
            (*ptr::with_exposed_provenance::<Ledger>(ledger)).adjust_table(Table::Ids, -BYTES);
        }
    }
}
