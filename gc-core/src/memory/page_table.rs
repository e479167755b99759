//! The process-wide table from an address to the page that holds it.

use super::page::{PAGE, Page};
use crate::object::{ADDRESS_BITS, Address};
use std::alloc::{self, Layout};
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

const BITS: u32 = if ADDRESS_BITS < usize::BITS { ADDRESS_BITS } else { usize::BITS };
const PAGES: usize = 1 << (BITS - PAGE.ilog2());
const LEAF_LEN: usize = if PAGES < 1 << 15 { PAGES } else { 1 << 15 };
const LEAVES: usize = PAGES / LEAF_LEN;

type Leaf = [AtomicPtr<Page>; LEAF_LEN];

/// Leaves are made on demand and never freed. One covers 8 GiB.
static TABLE: [AtomicPtr<Leaf>; LEAVES] = [const { AtomicPtr::new(ptr::null_mut()) }; LEAVES];

#[inline(always)]
fn leaf_of(address: usize) -> usize {
    address / PAGE / LEAF_LEN % LEAVES
}

/// Whether a heap may use the address: a word has room for it.
#[inline(always)]
pub(super) fn admits(address: usize) -> bool {
    Address::from_bits(Address::new(address).bits()).get() == address
}

/// The description of the page that holds `address`, or null.
#[inline(always)]
pub(super) fn find(address: usize) -> *const Page {
    let leaf =
        if admits(address) { TABLE[leaf_of(address)].load(Acquire) } else { ptr::null_mut() };
    // SAFETY: leaves are never freed.
    unsafe { leaf.as_ref() }
        .map_or(ptr::null(), |leaf| leaf[address / PAGE % LEAF_LEN].load(Acquire))
}

/// Makes `address` lead to `page`, or to nothing.
///
/// # Safety
/// The caller's chunk holds the address, and removes the entry before it frees the description.
pub(super) unsafe fn set(address: usize, page: Option<&Page>) {
    let entry = &TABLE[leaf_of(address)];
    if entry.load(Acquire).is_null() {
        // Zeroed memory is not touched until it is used.
        let layout = Layout::new::<Leaf>();
        // SAFETY: the size is not zero, and a null pointer is all zeros.
        let leaf = unsafe { alloc::alloc_zeroed(layout) }.cast::<Leaf>();
        if leaf.is_null() {
            alloc::handle_alloc_error(layout);
        }
        if entry.compare_exchange(ptr::null_mut(), leaf, AcqRel, Acquire).is_err() {
            // SAFETY: the leaf was never published.
            unsafe { alloc::dealloc(leaf.cast(), layout) };
        }
    }
    // SAFETY: the leaf exists by now, and is never freed.
    let leaf = unsafe { &*entry.load(Acquire) };
    let page = page.map_or(ptr::null(), ptr::from_ref);
    leaf[address / PAGE % LEAF_LEN].store(page.cast_mut(), Release);
}
