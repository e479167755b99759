//! The ordered tables of `indexmap`.

use super::{table_bytes, visit_elements, visit_entries};
use indexmap::{IndexMap, IndexSet};

container!(IndexMap<K, V, S>, |map, tracer| {
    tracer.owns(bytes::<(K, V)>(map.capacity()));
    tracer.visit(map.hasher());
    visit_entries::<Self, K, V>(map, tracer);
});

container!(IndexSet<T, S>, |set, tracer| {
    tracer.owns(bytes::<T>(set.capacity()));
    tracer.visit(set.hasher());
    visit_elements::<Self, T>(set, tracer);
});

/// A vector of entries with their hashes, and a table of positions in it.
#[inline]
fn bytes<Entry>(capacity: usize) -> usize {
    capacity * size_of::<(usize, Entry)>() + table_bytes::<usize>(capacity)
}
