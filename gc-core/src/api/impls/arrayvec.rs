//! The vector and the string of `arrayvec`, which hold their contents within themselves.

use arrayvec::{ArrayString, ArrayVec};

container!([const N: usize] ArrayVec<T; N>, inert if T::is_inert(), |vector, tracer| {
    tracer.visit_slice(vector);
});

leaf!([const N: usize] ArrayString<N>);
