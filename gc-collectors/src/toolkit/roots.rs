//! Freeing the empty blocks of the root table.

use crate::engine::{Cycle, each};
use chromagc_core::internal::Mutex;

/// # Safety
/// The cycle is the one old collection that runs, and it has finished with the blocks' numbers.
pub(crate) async unsafe fn shrink_roots(cycle: &mut Cycle<'_>) {
    let count = cycle.core().heap.roots.block_count();
    // Strictly from the last block down, so that one which gets a new number has had its turn.
    let left = Mutex::new(count);
    let shrink = each(vec![(); count], move |(), worker| {
        let mut left = left.lock();
        *left -= 1;
        // SAFETY: apart from old collections, only flips go by the numbers, and a job overlaps none.
        unsafe { worker.access().roots.free_if_empty(*left) };
    });
    cycle.run(shrink).await;
}
