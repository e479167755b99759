//! The process-wide table from an address to the page that holds it.

use super::page::{PAGE, Page};
use crate::object::ADDRESS_BITS;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

const LEAF_LEN: usize = 1 << 15;
const LEAVES: usize = (1 << ADDRESS_BITS) / PAGE / LEAF_LEN;

type Leaf = [AtomicPtr<Page>; LEAF_LEN];

/// Leaves are made on demand and never freed. One covers 8 GiB.
static TABLE: [AtomicPtr<Leaf>; LEAVES] = [const { AtomicPtr::new(ptr::null_mut()) }; LEAVES];

/// The description of the page that holds `address`, or null.
#[inline(always)]
pub(super) fn find(address: usize) -> *const Page {
    let leaf = TABLE.get(address / PAGE / LEAF_LEN).map_or(ptr::null_mut(), |it| it.load(Acquire));
    // SAFETY: leaves are never freed.
    unsafe { leaf.as_ref() }
        .map_or(ptr::null(), |leaf| leaf[address / PAGE % LEAF_LEN].load(Acquire))
}

/// Makes `address` lead to `page`, or to nothing.
///
/// # Safety
/// The caller's chunk holds the address, and removes the entry before it frees the description.
pub(super) unsafe fn set(address: usize, page: Option<&Page>) {
    let entry = &TABLE[address / PAGE / LEAF_LEN];
    if entry.load(Acquire).is_null() {
        // SAFETY: a null pointer is all zeros.
        let leaf = Box::into_raw(unsafe { Box::<Leaf>::new_zeroed().assume_init() });
        if entry.compare_exchange(ptr::null_mut(), leaf, AcqRel, Acquire).is_err() {
            // SAFETY: the box was never published.
            drop(unsafe { Box::from_raw(leaf) });
        }
    }
    // SAFETY: the leaf exists by now, and is never freed.
    let leaf = unsafe { &*entry.load(Acquire) };
    let page = page.map_or(ptr::null(), ptr::from_ref);
    leaf[address / PAGE % LEAF_LEN].store(page.cast_mut(), Release);
}
