//! Allocating and rebranding trait objects, which stable Rust can do only where the types are named.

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

/// Lets `dyn Name<'gc> + 'gc` be part of a root's type, given `trait Name<'gc>: Trace<'gc>`.
///
/// | Call | Covers |
/// |---|---|
/// | `rebrand_dyn!(Shape)` | `dyn Shape<'gc>` |
/// | `rebrand_dyn!(Shape + Send + Sync)` | `dyn Shape<'gc> + Send + Sync` |
/// | `rebrand_dyn!(Source<u32>)` | `dyn Source<'gc, u32>` |
/// | `rebrand_dyn!(Stream<Item = Value<'gc>>)` | `dyn Stream<'gc, Item = Value<'gc>>`. The scope is always called `'gc`. |
/// | `rebrand_dyn!(<T> Source<T>)` | `dyn Source<'gc, T>` for every `T: 'static`. Write no bounds. |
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
    // Only this rule writes code. It takes whole paths, so no token of the caller's can end an item.
    (@impl [$($param:ident)*] [$principal:path] $([$auto:path])*) => {
        const _: () = {
            // The caller's tokens appear once, as a macro among them could differ a second time.
            type __Object<'gc, $($param),*> = dyn $principal $(+ $auto)* + 'gc;

            impl<$($param),*>
                $crate::__derive::the_supertrait_must_be_Trace_for_one_scope_so_remove_its_for_binder
                for __Object<'_, $($param),*>
            {
            }

            // SAFETY: only the brand is replaced. The object is `Trace` in that scope, as
            // `PointeeAt` demands, and the impl above proves that it is not `Trace` in the others.
            unsafe impl<$($param: 'static),*> $crate::Pointee for __Object<'_, $($param),*> {
                type PointeeAt<'gc> = __Object<'gc, $($param),*>;
            }
        };
    };
    (@arguments $params:tt [$($name:tt)*] $($argument:ty $(= $value:ty)?),+ $(,)? > $(+ $($auto:ident)::+)*) => {
        $crate::rebrand_dyn!(
            @impl $params [$($name)*<'gc, $($argument $(= $value)?),+>] $([$($auto)::+])*
        );
    };
    // A const argument is not a type.
    (@arguments $params:tt [$($name:tt)*] $($rest:tt)+) => {
        $crate::rebrand_dyn!(@impl $params [$($name)*<'gc, $($rest)+]);
    };
    (@trait $params:tt $($name:ident)::+ $(<$scope:lifetime>)? $(+ $($auto:ident)::+)*) => {
        $crate::rebrand_dyn!(@impl $params [$($name)::+<'gc>] $([$($auto)::+])*);
    };
    (@trait $params:tt $($name:ident)::+ <$scope:lifetime, $($rest:tt)+) => {
        $crate::rebrand_dyn!(@arguments $params [$($name)::+] $($rest)+);
    };
    (@trait $params:tt $($name:ident)::+ < $($rest:tt)+) => {
        $crate::rebrand_dyn!(@arguments $params [$($name)::+] $($rest)+);
    };
    (@$($unknown:tt)*) => {
        ::core::compile_error!(
            "write `rebrand_dyn!(Name)`, `rebrand_dyn!(Name<u32, Item = Value<'gc>>)`, or for \
             every `'static` argument `rebrand_dyn!(<T> Name<T>)`, with no `dyn` and no bounds"
        );
    };
    (<$($param:ident),+ $(,)?> $($rest:tt)+) => {
        $crate::rebrand_dyn!(@trait [$($param)+] $($rest)+);
    };
    ($($rest:tt)+) => {
        $crate::rebrand_dyn!(@trait [] $($rest)+);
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
