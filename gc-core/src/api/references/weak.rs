//! Weak pointers, soft pointers and ephemerons.

use crate::api::pointers::Gc;
use crate::api::scope::Scope;
use crate::object::{GoodWord, Pointee, Rebrand, Trace, Tracer};
use crate::phase::{Grip, Reference};
use crate::runtime::OutOfMemory;
use std::fmt;
use std::marker::PhantomData;

pub(super) fn allocate<'gc, K: ?Sized, V: ?Sized>(
    scope: Scope<'gc>,
    key: &Gc<'gc, K>,
    value: Option<&Gc<'gc, V>>,
    grip: Grip,
) -> Result<Gc<'gc, Reference>, OutOfMemory> {
    let access = scope.mutator().access();
    access.watches.note_use();
    let progress = access.phase().progress();
    // SAFETY: the brand says that both words are good in this scope, which allocates the result.
    scope.try_alloc(unsafe { Reference::new(Gc::word(key), value.map(Gc::word), grip, progress) })
}

#[inline]
fn load<'gc, M>(
    scope: Scope<'gc, M>,
    reference: &Gc<'gc, Reference>,
) -> Option<(GoodWord<'gc>, Option<GoodWord<'gc>>)> {
    // SAFETY: the brand says that the reference is an object of this scope's heap.
    unsafe { scope.mutator().load_reference(reference) }
}

/// A pointer that does not keep its object alive.
///
/// It is cleared once a collection of the old objects finds no strong or soft path to the object,
/// and before the object is finalized.
///
/// ```
/// use chromagc::{Heap, Weak};
///
/// let heap = Heap::new();
/// let (strong, weak) = heap.scope(|s| {
///     let number = s.alloc(7);
///     (s.root(&number), s.root(&s.alloc(Weak::new(s, &number))))
/// });
/// heap.collect();
/// heap.scope(|s| assert_eq!(weak.get(s).upgrade(s).as_deref(), Some(&7)));
/// drop(strong);
/// heap.collect();
/// heap.scope(|s| assert!(weak.get(s).upgrade(s).is_none()));
/// ```
pub struct Weak<'gc, T: ?Sized>(Gc<'gc, Reference>, PhantomData<Gc<'gc, T>>);

/// A pointer that keeps its object alive until memory is short.
///
/// Soft pointers are cleared when live data fills three quarters of `max_heap`, and whenever a
/// thread has to wait for a full collection to make room. Nothing is collected under an open scope,
/// so an allocation that fails for want of their room succeeds in the next scope.
///
/// ```
/// use chromagc::{Heap, Soft};
///
/// let heap = Heap::new();
/// let cached = heap.scope(|s| s.root(&s.alloc(Soft::new(s, &s.alloc_str("page")))));
/// heap.collect();
/// heap.scope(|s| assert_eq!(cached.get(s).upgrade(s).as_deref(), Some("page")));
/// ```
pub struct Soft<'gc, T: ?Sized>(Gc<'gc, Reference>, PhantomData<Gc<'gc, T>>);

/// A weak pointer to a key, and a value that it keeps alive for as long as the key lives. The
/// value may point to the key.
///
/// ```
/// use chromagc::{Ephemeron, Heap};
///
/// let heap = Heap::new();
/// let note = heap.scope(|s| {
///     let key = s.alloc(7);
///     s.root(&s.alloc(Ephemeron::new(s, &key, &s.alloc(key.clone()))))
/// });
/// heap.collect();
/// heap.scope(|s| assert!(note.get(s).get(s).is_none()));
/// ```
pub struct Ephemeron<'gc, K: ?Sized, V: ?Sized>(
    Gc<'gc, Reference>,
    PhantomData<(Gc<'gc, K>, Gc<'gc, V>)>,
);

macro_rules! pointer_to_key {
    ($name:ident) => {
        impl<'gc, T: ?Sized> $name<'gc, T> {
            /// Points to `target`.
            ///
            /// # Panics
            /// If the heap is full: the pointer is a small object itself.
            #[track_caller]
            pub fn new<M>(scope: Scope<'gc, M>, target: &Gc<'gc, T>) -> Self {
                match Self::try_new(scope, target) {
                    Ok(pointer) => pointer,
                    Err(error) => error.panic(),
                }
            }

            /// [`new`](Self::new), but it returns the error.
            ///
            /// # Errors
            /// If the heap is full.
            pub fn try_new<M>(
                scope: Scope<'gc, M>,
                target: &Gc<'gc, T>,
            ) -> Result<Self, OutOfMemory> {
                let reference = allocate(scope.shared(), target, None::<&Gc<T>>, Grip::$name);
                Ok(Self(reference?, PhantomData))
            }

            /// A pointer that has been cleared.
            #[doc(hidden)]
            pub fn __try_cleared<M>(scope: Scope<'gc, M>) -> Result<Self, OutOfMemory> {
                Ok(Self(scope.shared().try_alloc(Reference::cleared(Grip::$name))?, PhantomData))
            }

            /// The object, unless the pointer has been cleared.
            #[inline]
            pub fn upgrade<M>(&self, scope: Scope<'gc, M>) -> Option<Gc<'gc, T>> {
                // SAFETY: the word is good, and `new` took it from a pointer to a `T`.
                load(scope, &self.0).map(|(key, _)| unsafe { Gc::from_word(key) })
            }

            /// Whether both point to the same object. Unlike [`upgrade`](Self::upgrade), this does not keep the
            /// object for a running collection.
            ///
            /// A pointer that has been cleared no longer knows its object, and is equal only to its own clones.
            pub fn ptr_eq(&self, other: &Self) -> bool {
                // SAFETY: the program has reached the reference, in a scope that the pointer cannot outlive.
                let place = |pointer: &Self| unsafe { pointer.0.place_of_key() };
                Gc::ptr_eq(&self.0, &other.0)
                    || place(self).is_some_and(|key| Some(key) == place(other))
            }
        }
    };
}

pointer_to_key!(Weak);
pointer_to_key!(Soft);

impl<'gc, K: ?Sized, V: ?Sized> Ephemeron<'gc, K, V> {
    /// Ties `value` to `key`.
    ///
    /// # Panics
    /// If the heap is full: an ephemeron is a small object itself.
    #[track_caller]
    pub fn new<M>(scope: Scope<'gc, M>, key: &Gc<'gc, K>, value: &Gc<'gc, V>) -> Self {
        match Self::try_new(scope, key, value) {
            Ok(ephemeron) => ephemeron,
            Err(error) => error.panic(),
        }
    }

    /// [`new`](Self::new), but it returns the error.
    ///
    /// # Errors
    /// If the heap is full.
    pub fn try_new<M>(
        scope: Scope<'gc, M>,
        key: &Gc<'gc, K>,
        value: &Gc<'gc, V>,
    ) -> Result<Self, OutOfMemory> {
        let reference = allocate(scope.shared(), key, Some(value), Grip::Weak);
        Ok(Self(reference?, PhantomData))
    }

    /// The key and the value, unless the key has died.
    #[inline]
    pub fn get<M>(&self, scope: Scope<'gc, M>) -> Option<(Gc<'gc, K>, Gc<'gc, V>)> {
        let (key, value) = load(scope, &self.0)?;
        // SAFETY: the words are good, and `new` took them from pointers to a `K` and a `V`. The
        // value is cleared only with a dead key.
        Some(unsafe { (Gc::from_word(key), Gc::from_word(value?)) })
    }

    /// Whether the collector has emptied it. Unlike `get`, this keeps nothing alive.
    #[doc(hidden)]
    #[inline]
    pub fn __is_cleared(&self) -> bool {
        self.0.key().load().is_null()
    }
}

impl<'gc> Ephemeron<'gc, str, str> {
    /// Ties a string to itself, for as long as the program or a finalizer can reach it.
    #[doc(hidden)]
    pub fn __try_interned(scope: Scope<'gc>, string: &Gc<'gc, str>) -> Result<Self, OutOfMemory> {
        Ok(Self(allocate(scope, string, Some(string), Grip::Interned)?, PhantomData))
    }
}

macro_rules! handle_to_reference {
    ($name:ident<$($target:ident),+>) => {
        impl<$($target: ?Sized),+> Clone for $name<'_, $($target),+> {
            fn clone(&self) -> Self {
                Self(self.0.clone(), PhantomData)
            }
        }

        impl<$($target: ?Sized),+> fmt::Debug for $name<'_, $($target),+> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($name)).finish_non_exhaustive()
            }
        }

        // SAFETY: it lists its one pointer, in place.
        unsafe impl<'gc, $($target: Trace<'gc> + ?Sized),+> Trace<'gc> for $name<'gc, $($target),+> {
            #[inline]
            fn trace_pointers(&self, tracer: &mut Tracer<'gc>) {
                tracer.visit(&self.0);
            }
        }

        // SAFETY: its own brand and those of its targets are replaced.
        unsafe impl<$($target: Pointee + ?Sized),+> Rebrand for $name<'_, $($target),+> {
            type At<'gc> = $name<'gc, $($target::PointeeAt<'gc>),+>;
        }
    };
}

handle_to_reference!(Weak<T>);
handle_to_reference!(Soft<T>);
handle_to_reference!(Ephemeron<K, V>);
