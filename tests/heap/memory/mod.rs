//! The promises of `docs/memory.md`, a module for each.

#[cfg(windows)]
mod committed;
mod counting;
mod giving_back;
mod no_spurious_errors;
mod shortage;
#[cfg(target_os = "linux")]
mod unmeasured;
mod usable;

use chromagc::{Heap, OutOfMemory, Root};

/// What counts against the limit.
fn footprint(heap: &Heap) -> usize {
    let stats = heap.stats();
    stats.committed_bytes + stats.owned_bytes + stats.table_bytes
}

/// One live object of about `bytes`, made in a scope of its own.
fn buffer(heap: &Heap, bytes: usize) -> Result<Root<[u64]>, OutOfMemory> {
    heap.scope(|s| s.try_alloc_slice((0..bytes / 8).map(|_| 1_u64)).map(|it| s.root(&it)))
}
