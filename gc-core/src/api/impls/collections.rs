//! `Box` and the collections of `std`. They own memory, so none is inert.

use super::table_bytes;
use crate::object::Tracer;
use crate::object::{Pointee, Rebrand, Trace};
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};

// SAFETY: the contents are visited in place, and only `&mut self` can replace them.
unsafe impl<'gc, T: Trace<'gc> + ?Sized> Trace<'gc> for Box<T> {
    #[inline]
    fn trace_pointers(&self, tracer: &mut Tracer<'gc>) {
        tracer.owns(size_of_val::<T>(self));
        tracer.visit_contents(self, |boxed, tracer| tracer.visit::<T>(boxed));
    }
}

// SAFETY: a box's only brands are those of its contents.
unsafe impl<T: Pointee + ?Sized> Rebrand for Box<T> {
    type At<'gc> = Box<T::PointeeAt<'gc>>;
}

container!(Vec<T>, |vector, tracer| {
    tracer.owns(vector.capacity() * size_of::<T>());
    tracer.visit_slice(vector);
});

// It does not tell the size of its buffer, which the remaining elements are the least of.
container!(std::vec::IntoIter<T>, |rest, tracer| {
    tracer.owns(size_of_val(rest.as_slice()));
    tracer.passes_over::<Self>();
    tracer.visit_slice(rest.as_slice());
});

container!(VecDeque<T>, |queue, tracer| {
    tracer.owns(queue.capacity() * size_of::<T>());
    let (front, back) = queue.as_slices();
    tracer.visit_slice(front);
    tracer.visit_slice(back);
});

container!(BinaryHeap<T>, |heap, tracer| {
    tracer.owns(heap.capacity() * size_of::<T>());
    tracer.visit_slice(heap.as_slice());
});

container!(LinkedList<T>, |list, tracer| {
    tracer.owns_each(list.len(), size_of::<(T, [usize; 2])>());
    // SAFETY: the iterator only reads the container, and is tied to no thread.
    unsafe { tracer.visit_elements(list, list.len()) };
});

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

container!(BTreeMap<K, V>, |map, tracer| {
    owns_tree::<K, V>(tracer, map.len());
    // SAFETY: the iterator only reads the container, and is tied to no thread.
    unsafe { tracer.visit_entries(map, map.len()) };
});

container!(BTreeSet<T>, |set, tracer| {
    owns_tree::<T, ()>(tracer, set.len());
    // SAFETY: the iterator only reads the container, and is tied to no thread.
    unsafe { tracer.visit_elements(set, set.len()) };
});

/// Counts the nodes of a B-tree, which tells only its length. It is taken to be as sparse as
/// inserting in order makes it: each split leaves six entries behind, and sends a seventh up.
#[inline]
fn owns_tree<K, V>(tracer: &mut Tracer<'_>, len: usize) {
    const ROOM: usize = 11;
    let nodes = |entries: usize| if entries <= ROOM { entries.min(1) } else { (entries + 2) / 7 };
    let (leaves, mut branches) = (nodes(len), 0);
    let mut level = leaves;
    while level > 1 {
        level = nodes(level - 1);
        branches += level;
    }
    // A node also has its parent, its place there and its length. A branch has its children too.
    let fields =
        size_of::<usize>() + 2 * size_of::<u16>() + ROOM * (size_of::<K>() + size_of::<V>());
    let leaf = fields.next_multiple_of(align_of::<(usize, K, V)>());
    tracer.owns_each(leaves, leaf);
    tracer.owns_each(branches, leaf + (ROOM + 1) * size_of::<usize>());
}
