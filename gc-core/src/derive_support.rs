//! What `#[derive(Trace)]` and `rebrand_dyn!` expand to.
//!
//! The derive's checks are inherent functions of [`Tracer`], because that is the one type which a
//! false crate path cannot replace: the signatures of the real traits name it.

pub use crate::trace::Pointee;
use crate::trace::Trace;
pub use crate::tracer::Tracer;
use crate::{Gc, GcLock, Link};
use std::marker::PhantomData;
use std::ops::Deref;

/// Lets `dyn Name<'gc> + 'gc` be part of a root's type, given `trait Name<'gc>: Trace<'gc>`.
///
/// ```
/// use chromagc::{Gc, Heap, Trace, rebrand_dyn};
///
/// trait Shape<'gc>: Trace<'gc> + Send + Sync {
///     fn area(&self) -> u32;
/// }
/// rebrand_dyn!(Shape);
///
/// #[derive(Trace)]
/// struct Square<'gc>(Gc<'gc, u32>);
///
/// impl<'gc> Shape<'gc> for Square<'gc> {
///     fn area(&self) -> u32 {
///         *self.0 * *self.0
///     }
/// }
///
/// let heap = Heap::new();
/// let shape = heap.scope(|s| {
///     let shape: Box<dyn Shape<'_>> = Box::new(Square(s.alloc(3)));
///     s.root(&s.alloc(shape))
/// });
/// heap.collect();
/// assert_eq!(heap.scope(|s| shape.get(s).area()), 9);
/// ```
#[macro_export]
macro_rules! rebrand_dyn {
    ($($name:ident)::+) => {
        // SAFETY: the trait's only lifetime is the brand. The object is `Trace` in that scope, as
        // `PointeeAt` demands, and the check proves that it is not `Trace` in all the others.
        unsafe impl<'old> $crate::derive_support::Pointee for dyn $($name)::+<'old> + 'old {
            type PointeeAt<'gc> = dyn $($name)::+<'gc> + 'gc;

            fn check_parameters(_: &$crate::derive_support::Tracer<'_>) {
                $crate::derive_support::Tracer::probe::<Self>().forbid_every_scope();
            }
        }
    };
}

#[doc(hidden)]
impl<'gc> Tracer<'gc> {
    /// Visits a field. The result's type remembers the field's, for `field_is_inert`.
    #[inline(always)]
    pub fn traced_field<T: Trace<'gc>>(
        &mut self,
        name: &'static str,
        field: &T,
    ) -> impl FieldType + use<'gc, T> {
        if !T::is_inert() {
            self.visit_field(name, field);
        }
        TypeOf::<'gc, T>(PhantomData)
    }

    /// Proves that a field holds no pointer.
    #[inline(always)]
    pub fn skipped_field<T: ?Sized + 'static>(_: &T) {}

    /// Whether the field that `_visit` would visit is inert.
    #[inline(always)]
    pub fn field_is_inert<S, F: FieldType>(_visit: impl FnOnce(&S, &mut Self) -> F) -> bool {
        F::is_inert()
    }

    /// Proves that `U` is `T` in this scope.
    pub fn rebrands_to<T: Pointee<PointeeAt<'gc> = U> + ?Sized, U: ?Sized>() {}

    #[inline(always)]
    pub fn probe<T: ?Sized>() -> Probe<T> {
        Probe(PhantomData)
    }
}

/// The type of a traced field.
pub trait FieldType {
    fn is_inert() -> bool;
}

struct TypeOf<'gc, T>(PhantomData<(&'gc (), T)>);

impl<'gc, T: Trace<'gc>> FieldType for TypeOf<'gc, T> {
    #[inline(always)]
    fn is_inert() -> bool {
        T::is_inert()
    }
}

/// Proves that `T` does *not* implement a trait.
///
/// If it does, a call finds the method of `Probe`, whose bound cannot be met and has the message.
/// That method is inherent and takes `self`, so no trait in scope comes before it. If it does not,
/// the call goes on through `Deref` to the method of [`Passed`].
pub struct Probe<T: ?Sized>(PhantomData<T>);

#[expect(drop_bounds, reason = "the question is whether `Drop` itself is implemented")]
impl<T: Drop + ?Sized> Probe<T> {
    pub fn forbid_drop(self)
    where
        T: MayImplementDrop,
    {
    }
}

impl<T: Opaque + ?Sized> Probe<T> {
    pub fn forbid_opaque(self)
    where
        T: MayHoldPointers,
    {
    }
}

impl<T: Scoped + ?Sized> Probe<T> {
    pub fn forbid_static_scope(self)
    where
        T: MayBeStatic,
    {
    }
}

impl<T: ?Sized> Scoped for Gc<'_, T> {}
impl<T: ?Sized> Scoped for Link<'_, T> {}
impl<T> Scoped for GcLock<'_, T> {}

impl<T: for<'any> Trace<'any> + ?Sized> Probe<T> {
    /// Such an object could be made for `'static`, stored in any scope, and then be handed that
    /// scope's pointers as if they were `'static`.
    pub fn forbid_every_scope(self)
    where
        T: MayBeRebranded,
    {
    }
}

/// Where a [`Probe`] that found nothing leads.
pub struct Passed;

impl Passed {
    #[inline(always)]
    pub fn forbid_drop(&self) {}
    #[inline(always)]
    pub fn forbid_opaque(&self) {}
    #[inline(always)]
    pub fn forbid_static_scope(&self) {}
    pub fn forbid_every_scope(&self) {}
}

impl<T: ?Sized> Deref for Probe<T> {
    type Target = Passed;

    #[inline(always)]
    fn deref(&self) -> &Passed {
        &Passed
    }
}

pub(crate) use sealed::Opaque;
use sealed::{MayBeRebranded, MayBeStatic, MayHoldPointers, MayImplementDrop, Scoped};

/// Users cannot name these traits, so they cannot implement them.
mod sealed {
    /// A type whose contents the collector cannot look at.
    pub trait Opaque {}

    /// A type whose first argument is the scope.
    pub trait Scoped {}

    #[diagnostic::on_unimplemented(
        message = "a field belongs to the scope of its object, which is never `'static`",
        label = "write the type's own lifetime in place of `'static`",
        note = "declare the type as `Name<'gc>`; only in a `Root<Name<'static>>` is it written with `'static`"
    )]
    pub trait MayBeStatic {}

    #[diagnostic::on_unimplemented(
        message = "`{Self}` can hold a `Gc`, so it cannot implement `Drop`",
        label = "its destructor could see objects that are already freed",
        note = "use a finalizer, or move `Drop` to the type of a field that holds no `Gc`",
        note = "a type parameter that never holds a `Gc` can be declared `T: 'static`"
    )]
    pub trait MayImplementDrop {}

    #[diagnostic::on_unimplemented(
        message = "`{Self}` would hide a `Gc` from the collector",
        label = "this type can only hold `'static` data",
        note = "use `Link` for a pointer that changes, `GcLock` for any other value that changes, and `Gc` to share"
    )]
    pub trait MayHoldPointers {}

    #[diagnostic::on_unimplemented(
        message = "`{Self}` is `Trace` in every scope, so it cannot be rebranded",
        note = "declare the trait as `trait Name<'gc>: Trace<'gc>`, with no `for<..> Trace<..>`"
    )]
    pub trait MayBeRebranded {}
}
