//! What `#[derive(Trace)]` and `rebrand_dyn!` expand to.
//!
//! The derive's checks are inherent functions of [`Tracer`], because that is the one type which a
//! false crate path cannot replace: the signatures of the real traits name it. That a type
//! does *not* implement a trait is proved by coherence, which no where-clause and no trait in scope
//! can sway. Its error quotes nothing but names, so the names here spell out the message.

use super::{Gc, GcLock, Link};
use crate::base::callback::contain;
use crate::object::Trace;
use crate::object::Tracer;
pub use crate::object::{Pointee, SizedPointee};
use crate::runtime::barred_from_heaps;
use std::marker::PhantomData;
use std::ops::Deref;

/// The most that one field counts for, so that an absurd answer leaves room for sums of many.
const MAX_OWNED: usize = 1 << if usize::BITS == 64 { 40 } else { 30 };

#[doc(hidden)]
impl<'gc> Tracer<'gc> {
    /// Visits a field. The result's type remembers the field's, for `field_is_inert`.
    #[inline(always)]
    #[expect(
        clippy::needless_maybe_sized,
        reason = "only `SizedField` is to report an unsized field"
    )]
    pub fn traced_field<T: Trace<'gc> + SizedField + ?Sized>(
        &mut self,
        name: &'static str,
        field: &T,
    ) -> impl FieldType + use<'gc, T> {
        if T::is_inert() {
            self.passes_over::<T>();
        } else {
            self.visit_field(name, field);
        }
        TypeOf::<'gc, T>(PhantomData)
    }

    /// Proves that a field holds no pointer.
    #[inline(always)]
    pub fn skipped_field<T: ?Sized + 'static>(&mut self, _: &T) {
        self.passes_over::<T>();
    }

    /// Proves that a field holds no pointer, and counts what the user's function says that it owns.
    ///
    /// The function is safe code that may do anything. It is lent no pointer and can open no scope,
    /// so it reaches no object. It may change the field through `&`, as the program may, so an
    /// object is listed only where it is present, and never while it is being moved.
    #[inline]
    pub fn owning_field<T: SyncField + ?Sized + 'static>(
        &mut self,
        field: &T,
        owns: fn(&T) -> usize,
    ) {
        let mut bytes = 0;
        // The panic hook and the payload's destructor are the user's too, so the bar is outermost.
        barred_from_heaps(|| contain(|| bytes = owns(field)));
        self.owns(bytes.min(MAX_OWNED));
    }

    /// Proves that a field is exactly an `F`, which the derive spells as a function pointer. It
    /// takes a raw pointer because a reference to a `Gc<F>` would coerce to `&F`.
    #[inline(always)]
    pub fn function_field<F>(_: *const F) -> impl FieldType + use<'gc, F> {
        TypeOf::<'gc, ()>(PhantomData)
    }

    /// `function_field` for an `Option<F>`.
    #[inline(always)]
    pub fn optional_function_field<F>(_: *const Option<F>) -> impl FieldType + use<'gc, F> {
        TypeOf::<'gc, ()>(PhantomData)
    }

    /// Proves that the derive implemented the real trait for `T`, so coherence has ruled out `Drop`.
    #[inline(always)]
    pub fn has_no_drop<T: CanHoldGcSoCannotImplementDrop<C, Proof = ()> + ?Sized, C>() {}

    /// Whether the field that `_visit` would visit is inert.
    #[inline(always)]
    pub fn field_is_inert<S: ?Sized, F: FieldType>(
        _visit: impl FnOnce(&S, &mut Self) -> F,
    ) -> bool {
        F::is_inert()
    }

    /// Proves that `U` is `T` in this scope.
    pub fn rebrands_to<T: Pointee<PointeeAt<'gc> = U> + ?Sized, U: ?Sized>() {}

    /// `rebrands_to` for a sized parameter.
    pub fn rebrands_to_sized<T: SizedPointee<SizedAt<'gc> = U>, U>() {}

    /// Coerces to `fn(&dyn Trace<'gc>)` only for the real `Trace`. A rebranding is sound only beside
    /// the `Trace` impl that was derived with it.
    pub fn takes_real_trace(_: &dyn Trace<'gc>) {}

    #[inline(always)]
    pub fn probe<T: ?Sized>() -> Probe<T> {
        Probe(PhantomData)
    }
}

/// `Sized`, with a message for a tail that the derive did not recognize.
#[diagnostic::on_unimplemented(
    message = "the last field may be unsized, which its spelling does not show",
    label = "`{Self}` may have no fixed size",
    note = "put `#[trace(unsized)]` on the struct"
)]
pub trait SizedField: Sized {}

#[diagnostic::do_not_recommend]
impl<T> SizedField for T {}

/// `Sync`, with a message for a field that has `owns`.
#[diagnostic::on_unimplemented(
    message = "a field with `owns` must be `Sync`, because the collector reads it from any thread",
    label = "`{Self}` is not `Sync`",
    note = "use a `Mutex` or an atomic in place of a cell and an `Arc` in place of an `Rc`, and bound a type parameter by `Sync`",
    note = "or put `#[trace(skip)]` on this field, and `owns` on an `AtomicUsize` beside it that holds its size"
)]
pub trait SyncField: Sync {}

#[diagnostic::do_not_recommend]
impl<T: Sync + ?Sized> SyncField for T {}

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

/// The derive implements this for a type that can hold a pointer. If the type implements `Drop`,
/// that impl conflicts with the one below. `Cure` is there to be quoted in the error.
pub trait CanHoldGcSoCannotImplementDrop<Cure> {
    /// `()` in a derived impl, which tells it from the one below.
    type Proof;
}

#[expect(drop_bounds, reason = "the question is whether `Drop` itself is implemented")]
impl<T: Drop + ?Sized, Cure> CanHoldGcSoCannotImplementDrop<Cure> for T {
    type Proof = std::convert::Infallible;
}

#[expect(non_camel_case_types, reason = "the name is a message")]
pub struct use_a_finalizer_or_move_Drop_to_a_field_that_holds_no_Gc;

#[expect(non_camel_case_types, reason = "the name is a message")]
pub struct use_a_finalizer_or_declare_each_type_parameter_static;

/// `rebrand_dyn!` implements this for its trait object, which conflicts with the impl below if the
/// object is `Trace` in every scope. Such an object could be made for `'static`, stored in any
/// scope, and then be handed that scope's pointers as if they were `'static`.
#[expect(non_camel_case_types, reason = "the name is a message")]
pub trait the_supertrait_must_be_Trace_for_one_scope_so_remove_its_for_binder {}

impl<T: for<'any> Trace<'any> + ?Sized>
    the_supertrait_must_be_Trace_for_one_scope_so_remove_its_for_binder for T
{
}

/// Words the error for a field that the compiler would reject anyway, as a lifetime error.
///
/// If `T` is such a type, a call finds the method of `Probe`, whose bound cannot be met and has the
/// message. If not, the call goes on through `Deref` to the method of [`Passed`], or to a trait of
/// the user's. So no proof may rest on a probe, and the call must stand where it never runs.
pub struct Probe<T: ?Sized>(PhantomData<T>);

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

/// Where a [`Probe`] that found nothing leads.
pub struct Passed;

impl Passed {
    pub fn forbid_opaque(&self) {}
    pub fn forbid_static_scope(&self) {}
}

impl<T: ?Sized> Deref for Probe<T> {
    type Target = Passed;

    #[inline(always)]
    fn deref(&self) -> &Passed {
        &Passed
    }
}

pub(crate) use sealed::Opaque;
use sealed::{MayBeStatic, MayHoldPointers, Scoped};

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
        message = "`{Self}` would hide a `Gc` from the collector",
        label = "this type can only hold `'static` data",
        note = "use `Link` for a pointer that changes, `GcLock` for any other value that changes, and `Gc` to share"
    )]
    pub trait MayHoldPointers {}
}
