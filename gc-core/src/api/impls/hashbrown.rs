//! The tables of `hashbrown`.
//!
//! A map or a set tells its `allocation_size` only under `Hash`, `Eq` and `BuildHasher` bounds. A
//! rebranded key is not known to meet those, so they are measured as those of `std` are.

use super::{table_bytes, visit_elements, visit_entries};
use hashbrown::{DefaultHashBuilder, HashMap, HashSet, HashTable};

leaves!(DefaultHashBuilder);

container!(HashMap<K, V, S>, |map, tracer| {
    tracer.owns(table_bytes::<(K, V)>(map.capacity()));
    tracer.visit(map.hasher());
    visit_entries::<Self, K, V>(map, map.capacity(), tracer);
});

container!(HashSet<T, S>, |set, tracer| {
    tracer.owns(table_bytes::<T>(set.capacity()));
    tracer.visit(set.hasher());
    visit_elements::<Self, T>(set, set.capacity(), tracer);
});

container!(HashTable<T>, |table, tracer| {
    tracer.owns(table.allocation_size());
    visit_elements::<Self, T>(table, table.capacity(), tracer);
});
