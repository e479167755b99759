//! The traits that tell the collector what a value holds.

use super::tracer::Tracer;
use std::marker::PhantomData;

/// Invariant in both parameters, and neutral about auto traits.
pub(crate) type Brand<'gc, T> = PhantomData<fn(&'gc (), *mut T) -> (&'gc (), *mut T)>;

/// A value whose managed pointers all belong to the scope `'gc`, and can be listed.
///
/// Derive it. It is implemented for the numbers, text, handles, errors and containers of `std`, with
/// any `'static` hasher, and for the types of `arrayvec`, `bytes`, `either`, `hashbrown`, `indexmap`,
/// `rustc-hash`, `slotmap`, `smallvec` and `thin-vec` under features of those names.
/// [`Static`](crate::Static) wraps any other `'static` type.
///
/// `Cell`, `RefCell`, `Mutex`, `Rc`, `Arc` and the like take only `'static` contents: around a
/// `Gc` they give a lifetime error, and what you want is a `Link` or a `GcLock`.
///
/// A hand-written impl is needed only for a new kind of container. The page `types` of the manual has one.
///
/// ```
/// use chromagc::{Gc, Heap, Trace};
///
/// #[derive(Trace)]
/// enum Tree<'gc> {
///     Leaf(String),
///     Branch(Vec<Gc<'gc, Self>>),
/// }
///
/// let heap = Heap::new();
/// let tree = heap.scope(|s| {
///     let leaf = s.alloc(Tree::Leaf("kept".into()));
///     s.root(&s.alloc(Tree::Branch(vec![leaf])))
/// });
/// heap.collect();
/// heap.scope(|s| {
///     let Tree::Branch(children) = Gc::as_ref(&tree.get(s)) else { unreachable!() };
///     assert!(matches!(&*children[0], Tree::Leaf(text) if text == "kept"));
/// });
/// ```
///
/// # Safety
/// 1. `trace_pointers` visits every pointer that the value owns, once and in place: the collector
///    keeps the addresses after the call, so it must never be shown a copy or a temporary.
///    While the value is unchanged, so is the order, even if the value is moved.
/// 2. It may run on any thread, beside the program, even if `Self` is not `Sync`. So it reads
///    nothing that can change through `&self` outside a `Link` or `GcLock`.
/// 3. It never blocks, panics, enters a scope or calls code that does not share these duties.
/// 4. No pointer can be moved, replaced or freed through `&self`, except by a `Link` or `GcLock`.
/// 5. `Drop` touches no managed pointer.
/// 6. The value holds no borrow that can end before the heap does.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored in the heap, because it does not implement `Trace`",
    note = "put `#[derive(Trace)]` on your own types, and `#[trace(skip)]` on a `'static` field of a foreign type, or wrap such a type in `Static`",
    note = "in a derived type, write `T: Trace<'gc>` for a parameter whose values are traced, and `T: 'static` for one whose values are not"
)]
pub unsafe trait Trace<'gc>: 'gc {
    /// Shows `tracer` each managed pointer, and the memory that the value owns outside the heap.
    fn trace_pointers(&self, tracer: &mut Tracer<'gc>);

    /// Whether `trace_pointers` does nothing for every value of the type. A type that owns memory
    /// answers `false` without asking its contents, so the question ends on recursive types.
    #[doc(hidden)]
    #[inline(always)]
    fn is_inert() -> bool
    where
        Self: Sized,
    {
        false
    }

    /// Whether no value of the type holds a pointer, whatever it owns. A derived type with parameters does not ask
    /// its fields, so this question too ends on recursive types.
    #[doc(hidden)]
    #[inline(always)]
    fn is_pointer_free() -> bool
    where
        Self: Sized,
    {
        Self::is_inert()
    }
}

/// The same type under another scope's lifetime. Derived along with [`Trace`].
///
/// Generic code needs it to open a root:
///
/// ```
/// use chromagc::{Heap, Rebrand, Root};
///
/// fn length<T: Rebrand>(heap: &Heap, list: &Root<Vec<T>>) -> usize {
///     heap.scope(|s| list.get(s).len())
/// }
///
/// let heap = Heap::new();
/// let list = heap.scope(|s| s.root(&s.alloc(vec![s.alloc(1), s.alloc(2)])));
/// assert_eq!(length(&heap, &list), 2);
/// ```
///
/// # Safety
/// 1. `At<'gc>` is `Self` with every brand, and nothing else, replaced by `'gc`.
/// 2. If `Self` implements `Trace<'gc>`, then `At<'gc>` is `Self`. So a type that is `Trace` in
///    every scope is left as it is, whatever lifetimes it names.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be rooted, because it does not implement `Rebrand`",
    note = "put `#[derive(Trace)]` on your own types, and call `rebrand_dyn!` for a trait object",
    note = "a derived struct whose last field may be unsized is rooted inside a `Gc` or a container, not by value"
)]
pub unsafe trait Rebrand {
    /// This type, as the scope `'gc` sees it.
    type At<'gc>: Trace<'gc>;

    /// Where the derive proves that it rebranded each parameter with the real traits.
    #[doc(hidden)]
    fn check_parameters(_: &Tracer<'_>) {}
}

/// [`Rebrand`] for what a pointer may point to, unsized types included.
///
/// ```
/// use chromagc::{Gc, Heap, Pointee, Root};
///
/// fn same<T: Pointee + ?Sized>(heap: &Heap, a: &Root<T>, b: &Root<T>) -> bool {
///     heap.scope(|s| Gc::ptr_eq(&a.get(s), &b.get(s)))
/// }
///
/// let heap = Heap::new();
/// let root = heap.scope(|s| s.root(&s.alloc(1)));
/// assert!(same(&heap, &root, &root.clone()));
/// ```
///
/// # Safety
/// `PointeeAt` has the duties of [`Rebrand::At`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be rooted, because it does not implement `Pointee`",
    note = "put `#[derive(Trace)]` on your own types, and call `rebrand_dyn!` for a trait object"
)]
pub unsafe trait Pointee {
    /// This type, as the scope `'gc` sees it.
    type PointeeAt<'gc>: Trace<'gc> + ?Sized;

    /// Where the derive proves that it rebranded each parameter with the real traits.
    #[doc(hidden)]
    fn check_parameters(_: &Tracer<'_>) {}
}

// SAFETY: `Rebrand` has the same contract.
unsafe impl<T: Rebrand> Pointee for T {
    type PointeeAt<'gc> = T::At<'gc>;
}

// SAFETY: a slice's only brands are those of its elements.
unsafe impl<T: SizedPointee> Pointee for [T] {
    type PointeeAt<'gc> = [T::SizedAt<'gc>];
}

/// What a container asks of its elements: [`Rebrand`], or a sized instance of a derived struct
/// whose last field may be unsized.
///
/// Such a struct implements [`Pointee`] for every tail. It cannot implement `Rebrand` for the sized
/// ones as well, because the two impls of `Pointee` would overlap.
///
/// # Safety
/// `SizedAt` has the duties of [`Rebrand::At`].
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be rooted, because it does not implement `Rebrand`",
    note = "put `#[derive(Trace)]` on your own types, and call `rebrand_dyn!` for a trait object"
)]
pub unsafe trait SizedPointee: Sized {
    /// This type, as the scope `'gc` sees it.
    type SizedAt<'gc>: Trace<'gc>;

    /// Where the derive proves that it rebranded each parameter with the real traits.
    fn check_parameters(_: &Tracer<'_>) {}
}

// SAFETY: `Rebrand` has the same contract.
unsafe impl<T: Rebrand> SizedPointee for T {
    type SizedAt<'gc> = T::At<'gc>;
}
