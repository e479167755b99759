//! `Box` and the collections of `std`. They own memory, so none is inert.

use super::{table_bytes, visit_elements, visit_entries};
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
    tracer.owns(list.len() * size_of::<(T, [usize; 2])>());
    visit_elements::<Self, T>(list, tracer);
});

container!(HashMap<K, V, S>, |map, tracer| {
    tracer.owns(table_bytes::<(K, V)>(map.capacity()));
    tracer.visit(map.hasher());
    visit_entries::<Self, K, V>(map, tracer);
});

container!(HashSet<T, S>, |set, tracer| {
    tracer.owns(table_bytes::<T>(set.capacity()));
    tracer.visit(set.hasher());
    visit_elements::<Self, T>(set, tracer);
});

container!(BTreeMap<K, V>, |map, tracer| {
    tracer.owns(tree_bytes(map.len(), size_of::<K>() + size_of::<V>()));
    visit_entries::<Self, K, V>(map, tracer);
});

container!(BTreeSet<T>, |set, tracer| {
    tracer.owns(tree_bytes(set.len(), size_of::<T>()));
    visit_elements::<Self, T>(set, tracer);
});

/// About the size of a B-tree, which does not tell its capacity. A node has a header and room for
/// eleven entries, and holds some eight.
#[inline]
fn tree_bytes(entries: usize, entry_bytes: usize) -> usize {
    entries.div_ceil(8) * (11 * entry_bytes + 16)
}
