//! The library's own tables: they are counted, they are small, and they shrink again.

mod accounts;
mod owned_queues;
mod waiting;

use chromagc::{Collector, Heap};

use crate::support::{MIB, builder};

/// A heap whose cycles start only when the test allocates or asks.
fn quiet_heap(collector: Collector) -> Heap {
    builder(collector, 128 * MIB).verify(true).gc_threads(0).build().unwrap()
}
