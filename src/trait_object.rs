//! Allocating a value as a trait object, which stable Rust can do only where the types are named.

/// Moves a value into the heap as a trait object: `alloc_dyn!(scope, value => dyn Trait<'_>)`.
///
/// The trait must have [`Trace`](trait@crate::Trace) as a supertrait. The pointer is still one
/// word, and [`Gc::downcast`](crate::Gc::downcast) gives the value's own type back. To root it,
/// call [`rebrand_dyn!`](crate::rebrand_dyn) for the trait.
///
/// ```
/// use chromagc::{Gc, Heap, Trace, alloc_dyn, rebrand_dyn};
///
/// trait Shape<'gc>: Trace<'gc> + Send + Sync {
///     fn area(&self) -> u32;
/// }
/// rebrand_dyn!(Shape);
///
/// #[derive(Trace)]
/// struct Square(u32);
///
/// impl Shape<'_> for Square {
///     fn area(&self) -> u32 {
///         self.0 * self.0
///     }
/// }
///
/// let heap = Heap::new();
/// let shape = heap.scope(|s| s.root(&alloc_dyn!(s, Square(3) => dyn Shape<'_>)));
/// heap.scope(|s| {
///     assert_eq!(shape.get(s).area(), 9);
///     assert_eq!(Gc::downcast::<Square>(&shape.get(s)).unwrap().0, 3);
/// });
/// ```
///
/// # Panics
/// If the heap is full. See [`try_alloc_dyn!`](crate::try_alloc_dyn).
#[macro_export]
macro_rules! alloc_dyn {
    ($scope:expr, $value:expr => $target:ty) => {
        match $crate::try_alloc_dyn!($scope, $value => $target) {
            ::core::result::Result::Ok(gc) => gc,
            ::core::result::Result::Err(error) => ::core::panic!("{}", error),
        }
    };
}

/// [`alloc_dyn!`](crate::alloc_dyn), with an [`OutOfMemory`](crate::OutOfMemory) error if the heap
/// is full.
///
/// ```
/// use chromagc::{Heap, Trace, try_alloc_dyn};
///
/// let heap = Heap::builder().max_heap(8 << 20).build()?;
/// heap.scope(|s| {
///     assert!(try_alloc_dyn!(s, vec![0_u8; 16] => dyn Blob<'_>).is_ok());
///     assert!(try_alloc_dyn!(s, vec![0_u8; 16 << 20] => dyn Blob<'_>).is_err());
/// });
///
/// trait Blob<'gc>: Trace<'gc> {}
/// impl Blob<'_> for Vec<u8> {}
/// # Ok::<(), chromagc::ConfigError>(())
/// ```
#[macro_export]
macro_rules! try_alloc_dyn {
    ($scope:expr, $value:expr => $target:ty) => {
        match ($scope, $value) {
            (scope, value) => {
                let coerce = $crate::__coercion::<_, $target>(&value, |pointer| pointer);
                // SAFETY: the closure can do nothing but coerce, and a raw pointer is never
                // dereferenced by a coercion. No token of the caller's is inside this block.
                unsafe { $crate::Scope::__try_alloc_dyn(scope, value, coerce) }
            }
        }
    };
}

/// Fixes both types of `coerce` before its body is checked. A "coercion" that leaves the pointer
/// thin does not compile.
#[doc(hidden)]
#[inline(always)]
pub fn __coercion<T, U: ?Sized>(
    _: &T,
    coerce: fn(*const T) -> *const U,
) -> fn(*const T) -> *const U {
    const { assert!(size_of::<*const U>() > size_of::<usize>(), "the type must be unsized") };
    coerce
}
