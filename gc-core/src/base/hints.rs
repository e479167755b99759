//! Hints to the cache and to the compiler.

use std::mem::MaybeUninit;

/// Starts to bring an address into the cache.
#[inline(always)]
pub fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint: it accesses nothing and never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(address));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch is a hint: it accesses nothing and never faults.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{0}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// [`prefetch`] for a word that may be an address, any other number, or padding.
#[inline(always)]
pub(crate) fn prefetch_if_address(word: &MaybeUninit<usize>) {
    // Fetching what is not mapped costs a walk of the page tables. So a word outside the range that allocators use,
    // from 2^32 to about 2^47, is replaced by its own address. Rust may not compute on padding, but assembly may.
    #[cfg(all(target_arch = "x86_64", target_pointer_width = "64"))]
    // SAFETY: it reads only the word, and gives Rust no result. A prefetch accesses nothing and never faults.
    unsafe {
        std::arch::asm!(
            "mov {high:e}, [{place} + 4]",
            "dec {high:e}",
            "cmp {high:e}, 0x8000",
            "cmovb {place}, [{place}]",
            "prefetcht0 [{place}]",
            place = inout(reg) word.as_ptr() => _,
            high = out(reg) _,
            options(nostack, readonly),
        );
    }
    let _ = word;
}

/// Marks the branch that calls it as seldom taken.
#[cold]
#[inline(always)]
pub(crate) fn cold_path() {}
