//! The two kinds of heap, and the values that each admits.

use std::marker::PhantomData;

/// The kind of a heap that any thread may use. Its values must be `Send + Sync`.
///
/// ```
/// let heap: chromagc::Heap<chromagc::Shared> = chromagc::Heap::new();
/// std::thread::spawn(move || heap.scope(|s| assert_eq!(*s.alloc(1), 1))).join().unwrap();
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shared(());

/// The kind of a heap that stays on one thread. It admits any value, and drops them on that thread.
///
/// ```
/// let heap: chromagc::Heap<chromagc::Local> = chromagc::Heap::builder().build_local()?;
/// heap.scope(|s| assert_eq!(s.alloc(std::cell::Cell::new(1)).replace(2), 1));
/// # Ok::<(), chromagc::ConfigError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Local(PhantomData<*mut ()>);

/// Which values a heap of this kind may hold. Only [`Shared`] and [`Local`] can implement it.
///
/// Code that allocates in either kind of heap needs it as a bound:
///
/// ```
/// use chromagc::{Admits, Gc, Heap, Scope, Trace};
///
/// fn twice<'gc, T, M>(s: Scope<'gc, M>, value: T) -> [Gc<'gc, T>; 2]
/// where
///     T: Trace<'gc> + Clone,
///     M: Admits<T>,
/// {
///     [s.alloc(value.clone()), s.alloc(value)]
/// }
///
/// Heap::new().scope(|s| assert_eq!(*twice(s, 7)[1], 7));
/// ```
#[diagnostic::on_unimplemented(
    message = "a heap of kind `{Self}` cannot hold `{T}`",
    note = "a shared heap holds only `Send + Sync` values; `HeapBuilder::build_local` makes one that holds any"
)]
pub trait Admits<T: ?Sized>: sealed::Admits<T> {}
impl<T: ?Sized + Send + Sync> Admits<T> for Shared {}
impl<T: ?Sized> Admits<T> for Local {}

mod sealed {
    /// It takes `T` too, or users could still admit their own types.
    pub trait Admits<T: ?Sized> {}
    impl<T: ?Sized + Send + Sync> Admits<T> for super::Shared {}
    impl<T: ?Sized> Admits<T> for super::Local {}
}
