//! The tables of `hashbrown`.
//!
//! A map or a set tells its `allocation_size` only under `Hash`, `Eq` and `BuildHasher` bounds. A
//! rebranded key is not known to meet those, so they are measured as those of `std` are.

use super::table_bytes;
use hashbrown::{DefaultHashBuilder, HashMap, HashSet, HashTable};

leaves!(DefaultHashBuilder);

container!([S: 'static] HashMap<K, V; S>, |map, tracer| {
    tracer.owns(table_bytes::<(K, V)>(map.capacity()));
    tracer.passes_over::<S>();
    // SAFETY: the iterator only reads the container, and is tied to no thread.
    unsafe { tracer.visit_entries(map, map.capacity()) };
});

container!([S: 'static] HashSet<T; S>, |set, tracer| {
    tracer.owns(table_bytes::<T>(set.capacity()));
    tracer.passes_over::<S>();
    // SAFETY: the iterator only reads the container, and is tied to no thread.
    unsafe { tracer.visit_elements(set, set.capacity()) };
});

container!(HashTable<T>, |table, tracer| {
    tracer.owns(table.allocation_size());
    // SAFETY: the iterator only reads the container, and is tied to no thread.
    unsafe { tracer.visit_elements(table, table.capacity()) };
});
