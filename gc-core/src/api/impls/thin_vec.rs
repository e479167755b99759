//! `ThinVec`.

use thin_vec::ThinVec;

container!(ThinVec<T>, |vector, tracer| {
    if vector.has_capacity() && size_of::<T>() > 0 {
        // The length and the capacity lie before the elements.
        let header = size_of::<[usize; 2]>().max(align_of::<T>());
        tracer.owns(header + vector.capacity() * size_of::<T>());
    }
    tracer.visit_slice(vector);
});
