//! What Windows charges the process for.

#![expect(unsafe_code, reason = "only the system knows the state of a page")]

use std::ptr;

use chromagc::Root;
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_PRIVATE, MEM_RESERVE, MEMORY_BASIC_INFORMATION, PAGE_READWRITE, VirtualQuery,
};

use crate::support::{KIB, MIB, builder, collectors};

fn query(address: usize) -> MEMORY_BASIC_INFORMATION {
    let mut page = MEMORY_BASIC_INFORMATION::default();
    let size = size_of_val(&page);
    // SAFETY: the call writes at most `size` bytes, and does not follow the address.
    assert_eq!(unsafe { VirtualQuery(ptr::without_provenance(address), &mut page, size) }, size);
    page
}

#[test]
fn dead_pages_are_decommitted_and_can_be_used_again() {
    for collector in collectors::freeing() {
        // A worker could commit free pages ahead of their use.
        let heap = builder(collector, 256 * MIB).gc_threads(0).verify(true).build().unwrap();
        for size in [16 * KIB, MIB, 16 * KIB] {
            let text = "x".repeat(size);
            let root = |_| heap.scope(|s| s.root(&s.alloc_str(&text)));
            let roots: Vec<Root<str>> = (0..32 * MIB / size).map(root).collect();
            heap.collect();
            let place = |root: &Root<str>| heap.scope(|s| root.get(s).as_ptr().addr());
            let places: Vec<_> = roots.iter().map(place).collect();
            for page in places.iter().copied().map(query) {
                assert_eq!(
                    [page.State, page.Type, page.Protect],
                    [MEM_COMMIT, MEM_PRIVATE, PAGE_READWRITE]
                );
            }
            heap.scope(|s| assert!(roots.iter().all(|root| *root.get(s) == text)));

            drop(roots);
            heap.collect();
            assert_eq!(places.iter().filter(|&&it| query(it).State != MEM_RESERVE).count(), 0);
        }
    }
}
