//! `SmallVec`.

use crate::object::Tracer;
use crate::object::{Rebrand, SizedPointee, Trace};
use smallvec::SmallVec;

// SAFETY: every element is visited in place, and only `&mut self` can move one.
unsafe impl<'gc, T: Trace<'gc>, const N: usize> Trace<'gc> for SmallVec<[T; N]> {
    #[inline]
    fn trace_pointers(&self, tracer: &mut Tracer<'gc>) {
        if self.spilled() {
            tracer.owns(self.capacity() * size_of::<T>());
        }
        tracer.visit_slice(self);
    }
}

// SAFETY: a vector's only brands are those of its elements.
unsafe impl<T: SizedPointee, const N: usize> Rebrand for SmallVec<[T; N]> {
    type At<'gc> = SmallVec<[T::SizedAt<'gc>; N]>;
}
