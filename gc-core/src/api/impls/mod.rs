//! `Trace` and `Rebrand` for the types of other crates.
//!
//! A type that owns memory reports each allocation with `owns`, and reaches what lies there only
//! through the tracer's methods for containers, so that deep nesting needs no deep stack. No impl
//! here calls a user's `Deref`, `Iterator`, `Hash` or `Ord`.

/// Implements both traits for `'static` types, which can hold no pointer. A type is inert unless a
/// closure tells the tracer what it owns.
macro_rules! leaf {
    ([$($generics:tt)*] $ty:ty $(, |$this:ident, $tracer:ident| $count:expr)?) => {
        // SAFETY: the type is `'static`, so it holds no pointer and no borrow. Its size is read
        // only from fields that cannot change through `&self`, or that are atomic.
        unsafe impl<'gc, $($generics)*> $crate::object::Trace<'gc> for $ty {
            leaf!(@methods $($this $tracer $count)?);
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
    (@methods $this:ident $tracer:ident $count:expr) => {
        #[inline]
        fn trace_pointers(&self, $tracer: &mut $crate::object::Tracer<'gc>) {
            let $this = self;
            $count;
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

/// Implements `Trace` and `Pointee` for `'static` types of no fixed size.
macro_rules! unsized_leaves {
    ($($ty:ty),*) => {$(
        // SAFETY: the type is `'static`, so it holds no pointer and no borrow.
        unsafe impl<'gc> $crate::object::Trace<'gc> for $ty {
            #[inline(always)]
            fn trace_pointers(&self, tracer: &mut $crate::object::Tracer<'gc>) {
                tracer.passes_over::<Self>();
            }
        }

        // SAFETY: the type is `Trace` in every scope, so it has no brand.
        unsafe impl $crate::object::Pointee for $ty {
            type PointeeAt<'gc> = Self;
        }
    )*};
}

/// `unsized_leaves!` for the `'static` objects of each trait, as either kind of heap admits them.
macro_rules! trait_objects {
    ($($name:ident),*) => {
        $(unsized_leaves!(dyn $name, dyn $name + Send, dyn $name + Send + Sync);)*
    };
}

/// Implements both traits for a type that holds values of its parameters and nothing else. The
/// closure must visit every one of them in place.
///
/// A parameter after a `;` is neither traced nor rebranded. The brackets declare it, as a constant or
/// as `'static`.
macro_rules! container {
    (
        $([$($generics:tt)*])? $($name:ident)::+<$($param:ident),+ $(; $fixed:ident)?>,
        $(inert if $inert:expr,)?
        |$this:ident, $tracer:ident| $visit:expr
    ) => {
        // SAFETY: the closure visits every value in place, by the container's own accessors, and
        // the container can neither change those values through `&self` nor use them in `Drop`.
        // A fixed parameter is a constant or `'static`, so it holds no pointer.
        unsafe impl<'gc, $($param: $crate::object::Trace<'gc>,)+ $($($generics)*)?>
            $crate::object::Trace<'gc> for $($name)::+<$($param,)+ $($fixed)?>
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
        unsafe impl<$($param: $crate::object::SizedPointee,)+ $($($generics)*)?>
            $crate::object::Rebrand for $($name)::+<$($param,)+ $($fixed)?>
        {
            type At<'gc> = $($name)::+<$($param::SizedAt<'gc>,)+ $($fixed)?>;
        }
    };
}

#[cfg(feature = "arrayvec")]
mod arrayvec;
#[cfg(feature = "bytes")]
mod bytes;
mod collections;
mod dataless;
#[cfg(feature = "either")]
mod either;
#[cfg(feature = "hashbrown")]
mod hashbrown;
#[cfg(feature = "indexmap")]
mod indexmap;
mod inline;
mod io;
mod leaves;
mod opaque;
#[cfg(feature = "rustc-hash")]
mod rustc_hash;
#[cfg(feature = "slotmap")]
mod slotmap;
#[cfg(feature = "smallvec")]
mod smallvec;
#[cfg(feature = "thin-vec")]
mod thin_vec;
mod untraced;

pub use untraced::Static;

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
