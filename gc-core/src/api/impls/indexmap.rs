//! The ordered tables of `indexmap`.

use super::{buckets, table_bytes};
use crate::object::Tracer;
use indexmap::{IndexMap, IndexSet};

container!([S: 'static] IndexMap<K, V; S>, |map, tracer| {
    owns_table::<(K, V)>(tracer, map.len(), map.capacity());
    tracer.passes_over::<S>();
    // SAFETY: the iterator only reads the container, and is tied to no thread.
    unsafe { tracer.visit_entries(map, map.len()) };
});

container!([S: 'static] IndexSet<T; S>, |set, tracer| {
    owns_table::<T>(tracer, set.len(), set.capacity());
    tracer.passes_over::<S>();
    // SAFETY: the iterator only reads the container, and is tied to no thread.
    unsafe { tracer.visit_elements(set, set.len()) };
});

/// Counts a vector of entries with their hashes, and a table of positions in it.
///
/// `capacity` is the lesser of theirs. The vector grows to all that the table can hold, unless it
/// was made for an exact number of entries, which is the likely reason if there is no room left.
#[inline]
fn owns_table<Entry>(tracer: &mut Tracer<'_>, len: usize, capacity: usize) {
    let entries = if len == capacity { len } else { buckets(capacity) * 7 / 8 };
    tracer.owns(entries * size_of::<(usize, Entry)>());
    tracer.owns(table_bytes::<usize>(capacity));
}
