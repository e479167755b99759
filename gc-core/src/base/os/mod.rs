//! Mapping memory from the operating system, placing it, and giving it back.
//!
//! Each kind of system has a file that gives these names, with these meanings:
//!
//! | Name | Does |
//! |---|---|
//! | `Mapping` | Owns address space, whose provenance is exposed. A range of it is used only once it is committed. |
//! | `commit` | Makes a range usable. It holds any bytes. |
//! | `commit_zeroed` | The same for a range that has never been used, which then holds zeros. |
//! | `decommit` | Gives the system a range's memory. It must be committed again before it is used. |
//! | `discard` | The same, but the range stays usable, and holds zeros or what it held before. |

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(target_family = "wasm", path = "wasm.rs")]
mod system;

#[cfg_attr(target_os = "linux", path = "placement/linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "placement/other.rs")]
mod placement;

pub(crate) use placement::{advise_huge_pages, alias, has_huge_pages_of, prefer_node, punch_hole};
pub(crate) use system::{Mapping, commit, commit_zeroed, decommit, discard, page_size};

use std::ops::Range;
use std::ptr;

/// The whole OS pages in `range`. It rounds inwards, since the system would round a start down, into a live neighbor.
pub(crate) fn whole_pages(range: Range<usize>) -> Option<Range<usize>> {
    let whole = range.start.next_multiple_of(page_size())..range.end / page_size() * page_size();
    (!whole.is_empty()).then_some(whole)
}

fn pointer_to<T>(range: &Range<usize>) -> *mut T {
    ptr::with_exposed_provenance_mut(range.start)
}

/// Takes the page faults of `range` now.
///
/// # Safety
/// The range is committed, and nothing else uses it.
pub(crate) unsafe fn touch(range: Range<usize>) {
    for address in range.clone().step_by(4 << 10) {
        // SAFETY: the range is committed, and nothing uses its contents.
        unsafe { pointer_to::<u8>(&range).with_addr(address).write_volatile(0) };
    }
}

/// The NUMA nodes that the heap chooses among.
#[derive(Clone, Copy)]
pub(crate) struct Topology {
    pub(crate) nodes: usize,
    /// The node that the calling thread runs on.
    pub(crate) current: fn() -> usize,
}

impl Topology {
    pub(crate) fn detect() -> Self {
        Self { nodes: placement::nodes(), current: placement::current_node }
    }

    pub(crate) fn node(self) -> usize {
        if self.nodes == 1 { 0 } else { (self.current)() % self.nodes }
    }
}
