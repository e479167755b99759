//! A global allocator that puts a tag in the top byte of each address, as Android's does. ARM ignores that
//! byte, but the allocator wants it back.

use std::alloc::{GlobalAlloc, Layout, System};
use std::process;
use std::sync::Once;

use chromagc::Gc;

use crate::support::{MIB, churn, collectors, verified};

const TAG: usize = 0xb4 << 56;
const TOP_BYTE: usize = 0xff << 56;

struct Tagging;

#[global_allocator]
static ALLOCATOR: Tagging = Tagging;

// SAFETY: it is the system's allocator, with addresses that lead to the same bytes.
unsafe impl GlobalAlloc for Tagging {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        static IN_SYSTEM_CALLS: Once = Once::new();
        // SAFETY: the call takes no pointer. It comes before the second thread, which inherits its effect.
        IN_SYSTEM_CALLS.call_once(|| unsafe {
            libc::prctl(
                libc::PR_SET_TAGGED_ADDR_CTRL,
                libc::PR_TAGGED_ADDR_ENABLE,
                0_u64,
                0_u64,
                0_u64,
            );
        });
        // SAFETY: it asks the same of the layout.
        let block = unsafe { System.alloc(layout) };
        if block.is_null() { block } else { block.map_addr(|address| address | TAG) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if block.addr() & TOP_BYTE != TAG {
            eprintln!("{block:p} has lost its tag");
            process::abort();
        }
        // SAFETY: without its tag, it is the system's block of this layout.
        unsafe { System.dealloc(block.map_addr(|address| address & !TOP_BYTE), layout) }
    }
}

#[test]
fn an_object_with_an_id_ages_and_dies() {
    assert_eq!(crate::support::address(&*Box::new(0)) & TOP_BYTE, TAG);
    for collector in collectors::freeing() {
        let heap = verified(collector, 8 * MIB);
        let root = heap.scope(|s| s.root(&s.alloc(7)));
        let id = heap.scope(|s| Gc::id(&root.get(s)));
        churn(&heap, 16 * MIB);
        heap.scope(|s| assert_eq!((*root.get(s), Gc::id(&root.get(s))), (7, id)));
        drop(root);
        heap.collect();
    }
}
