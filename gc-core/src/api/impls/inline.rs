//! Types that hold their contents within themselves. They are inert if their contents are.

use crate::object::Tracer;
use crate::object::{Rebrand, SizedPointee, Trace};
use std::array;
use std::cmp::Reverse;
use std::io::Cursor;
use std::num::{Saturating, Wrapping};
use std::ops::{Bound, ControlFlow, Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};
use std::panic::AssertUnwindSafe;
use std::task::Poll;

container!(Option<T>, inert if T::is_inert(), |option, tracer| {
    if let Some(value) = option {
        tracer.visit(value);
    }
});

container!(Result<T, E>, inert if T::is_inert() && E::is_inert(), |result, tracer| match result {
    Ok(value) => tracer.visit(value),
    Err(error) => tracer.visit(error),
});

container!(ControlFlow<B, C>, inert if B::is_inert() && C::is_inert(), |flow, tracer| match flow {
    ControlFlow::Break(value) => tracer.visit(value),
    ControlFlow::Continue(value) => tracer.visit(value),
});

container!(Bound<T>, inert if T::is_inert(), |bound, tracer| {
    if let Bound::Included(value) | Bound::Excluded(value) = bound {
        tracer.visit(value);
    }
});

container!(Poll<T>, inert if T::is_inert(), |poll, tracer| {
    if let Poll::Ready(value) = poll {
        tracer.visit(value);
    }
});

container!(Cursor<T>, inert if T::is_inert(), |cursor, tracer| tracer.visit(cursor.get_ref()));

container!([const N: usize] array::IntoIter<T; N>, inert if T::is_inert(), |rest, tracer| {
    tracer.visit_slice(rest.as_slice());
});

container!(RangeInclusive<T>, inert if T::is_inert(), |range, tracer| {
    tracer.visit(range.start());
    tracer.visit(range.end());
});

macro_rules! with_public_fields {
    ($($($name:ident)::+ { $($field:tt),* }),*) => {$(
        container!($($name)::+<T>, inert if T::is_inert(), |value, tracer| {
            let $($name)::+ { $($field: _),* } = value;
            $(tracer.visit(&value.$field);)*
        });
    )*};
}

with_public_fields!(Range { start, end }, RangeFrom { start });
#[rustversion::since(1.95)]
#[allow(clippy::incompatible_msrv, reason = "only newer compilers see it")]
mod newer {
    use std::range;

    with_public_fields!(range::RangeInclusive { start, last });
}
with_public_fields!(RangeTo { end }, RangeToInclusive { end });
with_public_fields!(AssertUnwindSafe { 0 }, Reverse { 0 }, Saturating { 0 }, Wrapping { 0 });

// SAFETY: `visit_slice` visits every element in place.
unsafe impl<'gc, T: Trace<'gc>> Trace<'gc> for [T] {
    #[inline]
    fn trace_pointers(&self, tracer: &mut Tracer<'gc>) {
        tracer.visit_slice(self);
    }
}

// SAFETY: `visit_slice` visits every element in place.
unsafe impl<'gc, T: Trace<'gc>, const N: usize> Trace<'gc> for [T; N] {
    #[inline]
    fn trace_pointers(&self, tracer: &mut Tracer<'gc>) {
        tracer.visit_slice(self);
    }

    #[inline(always)]
    fn is_inert() -> bool {
        N == 0 || T::is_inert()
    }

    #[inline(always)]
    fn is_pointer_free() -> bool {
        N == 0 || T::is_pointer_free()
    }
}

// SAFETY: an array's only brands are those of its elements.
unsafe impl<T: SizedPointee, const N: usize> Rebrand for [T; N] {
    type At<'gc> = [T::SizedAt<'gc>; N];
}

macro_rules! tuples {
    () => {};
    ($first:ident $first_value:ident $($param:ident $value:ident)*) => {
        tuples!(@one $first $first_value $($param $value)*);
        tuples!($($param $value)*);
    };
    (@one $($param:ident $value:ident)*) => {
        // SAFETY: every element is visited in place.
        unsafe impl<'gc, $($param: Trace<'gc>),*> Trace<'gc> for ($($param,)*) {
            #[inline]
            fn trace_pointers(&self, tracer: &mut Tracer<'gc>) {
                let ($($value,)*) = self;
                $(tracer.visit($value);)*
            }

            #[inline(always)]
            fn is_inert() -> bool {
                $($param::is_inert())&&*
            }

            #[inline(always)]
            fn is_pointer_free() -> bool {
                $($param::is_pointer_free())&&*
            }
        }

        // SAFETY: a tuple's only brands are those of its elements.
        unsafe impl<$($param: SizedPointee),*> Rebrand for ($($param,)*) {
            type At<'gc> = ($($param::SizedAt<'gc>,)*);
        }
    };
}

tuples!(A a B b C c D d E e F f G g H h I i J j K k L l);
