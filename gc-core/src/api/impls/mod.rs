//! `Trace` and `Rebrand` for the types of other crates.
//!
//! A type that owns memory reports each allocation with `owns`, and reaches what lies there only
//! through `visit_slice` or `visit_contents`, so that deep nesting needs no deep stack. No impl here
//! calls a user's `Deref`, `Iterator`, `Hash` or `Ord`.

/// Implements both traits for `'static` types, which can hold no pointer. A type is inert unless a
/// closure says how many bytes it owns.
macro_rules! leaf {
    ([$($generics:tt)*] $ty:ty $(, |$this:ident| $bytes:expr)?) => {
        // SAFETY: the type is `'static`, so it holds no pointer and no borrow. Its size is read
        // only from fields that cannot change through `&self`, or that are atomic.
        unsafe impl<'gc, $($generics)*> $crate::object::Trace<'gc> for $ty {
            leaf!(@methods $($this $bytes)?);
        }

        // SAFETY: the type is `Trace` in every scope, so it has no brand.
        unsafe impl<$($generics)*> $crate::object::Rebrand for $ty {
            type At<'gc> = Self;
        }
    };
    (@methods) => {
        #[inline(always)]
        fn trace_pointers(&self, tracer: &mut $crate::object::Tracer<'gc>) {
            tracer.passes_over::<Self>();
        }

        #[inline(always)]
        fn is_inert() -> bool {
            true
        }
    };
    (@methods $this:ident $bytes:expr) => {
        #[inline]
        fn trace_pointers(&self, tracer: &mut $crate::object::Tracer<'gc>) {
            let $this = self;
            tracer.owns($bytes);
        }

        #[inline(always)]
        fn is_pointer_free() -> bool {
            true
        }
    };
}

/// `leaf!` for inert types with no parameters.
macro_rules! leaves {
    ($($ty:ty),* $(,)?) => { $(leaf!([] $ty);)* };
}

/// Implements both traits for a type that holds values of its parameters and nothing else. The
/// closure must visit every one of them in place.
macro_rules! container {
    (
        $($name:ident)::+<$($param:ident),+>,
        $(inert if $inert:expr,)?
        |$this:ident, $tracer:ident| $visit:expr
    ) => {
        // SAFETY: the closure visits every value in place, by the container's own accessors, and
        // the container can neither change those values through `&self` nor use them in `Drop`.
        unsafe impl<'gc, $($param: $crate::object::Trace<'gc>),+> $crate::object::Trace<'gc>
            for $($name)::+<$($param),+>
        {
            #[inline]
            fn trace_pointers(&self, $tracer: &mut $crate::object::Tracer<'gc>) {
                let $this = self;
                $visit;
            }

            $(
                #[inline(always)]
                fn is_inert() -> bool {
                    $inert
                }
            )?

            #[inline(always)]
            fn is_pointer_free() -> bool {
                $($param::is_pointer_free())&&+
            }
        }

        // SAFETY: the container's only brands are those of its parameters.
        unsafe impl<$($param: $crate::object::SizedPointee),+> $crate::object::Rebrand
            for $($name)::+<$($param),+>
        {
            type At<'gc> = $($name)::+<$($param::SizedAt<'gc>),+>;
        }
    };
}

mod collections;
mod dataless;
#[cfg(feature = "hashbrown")]
mod hashbrown;
#[cfg(feature = "indexmap")]
mod indexmap;
mod inline;
mod leaves;
mod opaque;
#[cfg(feature = "slotmap")]
mod slotmap;
#[cfg(feature = "smallvec")]
mod smallvec;

use crate::object::Trace;
use crate::object::Tracer;

/// Visits the elements that iterating over `set` lends, which takes so many `steps`.
#[inline]
fn visit_elements<'gc, C, T: Trace<'gc>>(set: &C, steps: usize, tracer: &mut Tracer<'gc>)
where
    for<'a> &'a C: IntoIterator<Item = &'a T>,
{
    tracer.visit_many::<C, T>(set, steps, |set, tracer| {
        tracer.visit_items(set.into_iter(), |element, tracer| tracer.visit(element));
    });
}

/// The same for the keys and values of a map.
#[inline]
fn visit_entries<'gc, C, K: Trace<'gc>, V: Trace<'gc>>(
    map: &C,
    steps: usize,
    tracer: &mut Tracer<'gc>,
) where
    for<'a> &'a C: IntoIterator<Item = (&'a K, &'a V)>,
{
    tracer.visit_many::<C, (K, V)>(map, steps, |map, tracer| {
        tracer.visit_items(map.into_iter(), |(key, value), tracer| {
            tracer.visit(key);
            tracer.visit(value);
        });
    });
}

/// The buckets of a hash table that reports `capacity`. Their number is a power of two, of which it
/// fills seven in eight. Tombstones lower the capacity, and rounding up undoes that until they take
/// half of it. No safe method tells more.
#[inline]
fn buckets(capacity: usize) -> usize {
    if capacity == 0 { 0 } else { (capacity * 8).div_ceil(7).next_power_of_two().max(4) }
}

/// The size of a hash table that reports `capacity`: its entries, a control byte for each, and one
/// more group of those.
#[inline]
fn table_bytes<Entry>(capacity: usize) -> usize {
    const GROUP: usize = 16;
    match buckets(capacity) {
        0 => 0,
        buckets => (buckets * size_of::<Entry>()).next_multiple_of(GROUP) + buckets + GROUP,
    }
}
