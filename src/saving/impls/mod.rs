//! `Save` for the types of `std` and of this crate.

/// Implements `Drafted` and `Save`. The four closures are the bodies of the methods, with their parameters.
macro_rules! save {
    (
        impl[$($generics:tt)*] $ty:ty where [$($bounds:tt)*],
        draft[$($drafted:tt)*] $draft:ty,
        $(is_replaced $is_replaced:literal,)?
        write |$this:ident, $writer:pat_param, $written:pat_param, $out:ident| $write:expr,
        scan |$scanned:pat_param, $reader:pat_param, $read:pat_param| $scan:expr,
        blank |$blanks:pat_param| $blank:expr,
        build |$given:pat_param, $builder:pat_param, $built:pat_param| $build:expr $(,)?
    ) => {
        impl<$($drafted)*> Drafted for $ty {
            type Draft = $draft;
        }

        impl<'gc, M: 'static, $($generics)*> Save<'gc, M> for $ty where $($bounds)* {
            $(const __IS_REPLACED: bool = $is_replaced;)?

            fn __write<Q: SerializeSeq, S: Serializer>(
                &self,
                $writer: &Writer<'gc, M, Q>,
                $written: Place,
                $out: S,
            ) -> Result<S::Ok, S::Error> {
                let $this = self;
                $write
            }

            fn __scan<A: Source>(
                $scanned: &Self::Draft,
                $reader: &mut Reader<'gc, M, A>,
                $read: Place,
            ) -> Result<(), GraphError> {
                $scan
            }

            fn __blank($blanks: &Blanks<'gc, M>) -> Result<Self, NoBlank> {
                $blank
            }

            fn __build($given: Self::Draft, $builder: &Builder<'gc, M>, $built: Place) -> Built<'gc, M, Self> {
                $build
            }
        }
    };
}

mod cells;
mod collections;
mod inline;
mod plain;
mod pointers;
mod weak;

/// What `save!` names.
mod prelude {
    pub(super) use crate::saving::derive_support::*;
    pub(super) use crate::saving::{GraphError, Save};
    pub(super) use serde::ser::{Serialize, SerializeSeq, Serializer};
}
