//! Native closures in the heap.

use crate::inner::{Admits, Gc, OutOfMemory, Pointee, Rebrand, Scope, Shared, Trace, Tracer};
use std::fmt;

/// A pointer to a native function from `&A` to `R`, and to the values that it has captured.
///
/// The collector cannot see into a Rust closure. So the captures are passed as one traced value,
/// and the code, which can capture nothing else, gets them back at each call. `M` is the kind of
/// [`Scope`] that the code gets.
///
/// For any other signature, declare a trait and use [`alloc_dyn!`](crate::alloc_dyn).
///
/// ```
/// use chromagc::{GcFn, Heap};
///
/// let heap = Heap::new();
/// let greet = heap.scope(|s| {
///     let greet = GcFn::new(s, s.alloc_str("Hello"), |s, greeting, name: &str| {
///         s.alloc_str(&format!("{greeting}, {name}"))
///     });
///     s.root_value(greet)
/// });
/// heap.collect();
/// heap.scope(|s| assert_eq!(&*greet.get(s).call(s, "Ada"), "Hello, Ada"));
/// ```
pub struct GcFn<'gc, A: ?Sized, R, M = Shared>(Gc<'gc, dyn Call<'gc, A, R, M> + 'gc>);

trait Call<'gc, A: ?Sized, R, M>: Trace<'gc> {
    fn call(&self, scope: Scope<'gc, M>, argument: &A) -> R;
}

struct Closure<'gc, C, A: ?Sized, R, M> {
    captures: C,
    code: fn(Scope<'gc, M>, &C, &A) -> R,
}

impl<'gc, C: Trace<'gc>, A: 'gc + ?Sized, R: 'gc, M: 'static> Call<'gc, A, R, M>
    for Closure<'gc, C, A, R, M>
{
    fn call(&self, scope: Scope<'gc, M>, argument: &A) -> R {
        (self.code)(scope, &self.captures, argument)
    }
}

impl<'gc, A, R, M> GcFn<'gc, A, R, M>
where
    A: Trace<'gc> + Pointee<PointeeAt<'gc> = A> + ?Sized,
    R: Trace<'gc> + Rebrand<At<'gc> = R>,
    M: 'static,
{
    /// Moves `captures` into the heap, beside `code`.
    ///
    /// # Panics
    /// If the heap is full.
    #[track_caller]
    pub fn new<C>(scope: Scope<'gc, M>, captures: C, code: fn(Scope<'gc, M>, &C, &A) -> R) -> Self
    where
        C: Trace<'gc> + Rebrand<At<'gc> = C>,
        M: Admits<C>,
    {
        match Self::try_new(scope, captures, code) {
            Ok(function) => function,
            Err(error) => panic!("{error}"),
        }
    }

    /// [`new`](Self::new), but it returns the error.
    ///
    /// # Errors
    /// If the heap is full.
    pub fn try_new<C>(
        scope: Scope<'gc, M>,
        captures: C,
        code: fn(Scope<'gc, M>, &C, &A) -> R,
    ) -> Result<Self, OutOfMemory>
    where
        C: Trace<'gc> + Rebrand<At<'gc> = C>,
        M: Admits<C>,
    {
        // SAFETY: `M` admits the captures, and a function pointer is `Send` and `Sync`.
        let scope = unsafe { scope.__admit_any() };
        crate::try_alloc_dyn!(scope, Closure { captures, code } => dyn Call<'gc, A, R, M> + 'gc)
            .map(Self)
    }
}

impl<'gc, A: 'gc + ?Sized, R: 'gc, M: 'static> GcFn<'gc, A, R, M> {
    /// Runs the function.
    #[inline]
    pub fn call(&self, scope: Scope<'gc, M>, argument: &A) -> R {
        self.0.call(scope, argument)
    }

    /// Whether both came from the same call of [`new`](Self::new).
    #[inline]
    pub fn ptr_eq(&self, other: &Self) -> bool {
        Gc::ptr_eq(&self.0, &other.0)
    }
}

impl<A: ?Sized, R, M> Clone for GcFn<'_, A, R, M> {
    #[inline]
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<A: ?Sized, R, M> fmt::Debug for GcFn<'_, A, R, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("GcFn").finish_non_exhaustive()
    }
}

// SAFETY: it holds no `A` and no `R`, and `Shared` admitted its captures.
unsafe impl<A: ?Sized, R> Send for GcFn<'_, A, R, Shared> {}
// SAFETY: as above.
unsafe impl<A: ?Sized, R> Sync for GcFn<'_, A, R, Shared> {}

// SAFETY: it lists its one pointer, in place. The bounds make the signature's only brand `'gc`, so
// the code cannot have been written for pointers that are `'static`.
unsafe impl<'gc, A: Trace<'gc> + ?Sized, R: Trace<'gc>, M: 'static> Trace<'gc>
    for GcFn<'gc, A, R, M>
{
    #[inline]
    fn trace_pointers(&self, tracer: &mut Tracer<'gc>) {
        tracer.visit(&self.0);
    }
}

// SAFETY: its own brand and those of its signature are replaced.
unsafe impl<A: Pointee + ?Sized, R: Rebrand, M: 'static> Rebrand for GcFn<'_, A, R, M> {
    type At<'gc> = GcFn<'gc, A::PointeeAt<'gc>, R::At<'gc>, M>;
}

// SAFETY: it visits the captures in place, and a function pointer holds no data.
unsafe impl<'gc, C: Trace<'gc>, A: 'gc + ?Sized, R: 'gc, M: 'static> Trace<'gc>
    for Closure<'gc, C, A, R, M>
{
    #[inline]
    fn trace_pointers(&self, tracer: &mut Tracer<'gc>) {
        tracer.visit(&self.captures);
    }
}

// SAFETY: its own brand and those of its parameters are replaced.
unsafe impl<C: Rebrand, A: Pointee + ?Sized, R: Rebrand, M: 'static> Rebrand
    for Closure<'_, C, A, R, M>
{
    type At<'gc> = Closure<'gc, C::At<'gc>, A::PointeeAt<'gc>, R::At<'gc>, M>;
}
