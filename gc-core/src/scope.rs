//! The token through which a thread allocates.

use crate::color::Word;
use crate::kind::{Admits, Local, Shared};
use crate::object::{Header, Object};
use crate::out_of_memory::OutOfMemory;
use crate::pointers::{Gc, Root, metadata_of};
use crate::threads::Mutator;
use crate::trace::{Brand, Pointee, SizedPointee, Trace};
use crate::tracer::{Goal, Listing};
use crate::type_info::{InfoOf, STR, TypeInfo};
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::{fmt, mem, ptr};

/// Proof that this thread is using the heap. It is `Copy`, and neither `Send` nor `Sync`.
///
/// No object moves or dies under the program while a scope is open, and no pointer outlives its
/// scope. So keep scopes short, and carry objects between them in a [`Root`].
///
/// ```
/// use chromagc::{Gc, Heap, Scope};
///
/// fn greeting<'gc>(s: Scope<'gc>, name: &str) -> Gc<'gc, str> {
///     s.alloc_str(&format!("Hello, {name}"))
/// }
///
/// assert_eq!(Heap::new().scope(|s| greeting(s, "Ada").len()), 10);
/// ```
pub struct Scope<'gc, M = Shared> {
    mutator: &'gc Mutator,
    brand: Brand<'gc, M>,
    not_send: PhantomData<*mut ()>,
}

impl<M> Clone for Scope<'_, M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M> Copy for Scope<'_, M> {}
impl<M> UnwindSafe for Scope<'_, M> {}
impl<M> RefUnwindSafe for Scope<'_, M> {}

impl<M> fmt::Debug for Scope<'_, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}

impl<'gc, M> Scope<'gc, M> {
    /// # Safety
    /// The mutator has a scope open for all of `'gc`, which brands no other scope.
    #[inline(always)]
    pub(crate) unsafe fn new(mutator: &'gc Mutator) -> Self {
        Self { mutator, brand: PhantomData, not_send: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn mutator(self) -> &'gc Mutator {
        self.mutator
    }

    /// Moves `value` into the heap.
    ///
    /// # Panics
    /// If the heap is full. See [`try_alloc`](Self::try_alloc).
    #[inline(always)]
    #[track_caller]
    pub fn alloc<T: Trace<'gc>>(self, value: T) -> Gc<'gc, T>
    where
        M: Admits<T>,
    {
        match self.try_alloc(value) {
            Ok(gc) => gc,
            Err(error) => error.panic(),
        }
    }

    /// Moves `value` into the heap.
    ///
    /// # Errors
    /// If the heap is full. Then `value` is dropped.
    #[inline(always)]
    pub fn try_alloc<T: Trace<'gc>>(self, value: T) -> Result<Gc<'gc, T>, OutOfMemory>
    where
        M: Admits<T>,
    {
        // SAFETY: the new object is a `T`.
        self.put(value, InfoOf::<T>::SIZED).map(|word| unsafe { Gc::from_word(word) })
    }

    /// Moves the items into the heap, as one slice.
    ///
    /// # Panics
    /// If the heap is full, or the iterator does not give as many items as it promised.
    #[track_caller]
    pub fn alloc_slice<T, I>(self, items: I) -> Gc<'gc, [T]>
    where
        T: Trace<'gc>,
        I: IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        M: Admits<T>,
    {
        match self.try_alloc_slice(items) {
            Ok(gc) => gc,
            Err(error) => error.panic(),
        }
    }

    /// [`alloc_slice`](Self::alloc_slice), but it returns the error.
    ///
    /// # Errors
    /// If the heap is full.
    ///
    /// # Panics
    /// If the iterator does not give as many items as it promised.
    #[track_caller]
    pub fn try_alloc_slice<T, I>(self, items: I) -> Result<Gc<'gc, [T]>, OutOfMemory>
    where
        T: Trace<'gc>,
        I: IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        M: Admits<T>,
    {
        /// Keeps the object's length true, even if the iterator panics.
        struct Filling(*mut usize, usize);
        impl Drop for Filling {
            fn drop(&mut self) {
                // SAFETY: this is the new object's metadata, which no other thread knows of.
                unsafe { self.0.write(self.1) }
            }
        }

        let mut items = items.into_iter();
        let len = items.len();
        let (object, word) = self.reserve(InfoOf::<T>::SLICE, len)?;
        let (mut filling, elements) =
            (Filling(object.metadata_place(), 0), object.value().cast::<T>());
        while filling.1 < len {
            let item = items.next().expect("the iterator gave fewer items than it promised");
            // SAFETY: the object has room for `len` elements.
            unsafe { elements.add(filling.1).write(item) };
            filling.1 += 1;
        }
        drop(filling);
        assert!(items.next().is_none(), "the iterator gave more items than it promised");
        // SAFETY: the elements are initialized, and nothing else can reach them yet.
        self.charge(unsafe { &*ptr::slice_from_raw_parts(elements, len) })?;
        // SAFETY: the new object is a slice of `T`.
        Ok(unsafe { Gc::from_word(word) })
    }

    /// A slice of elements that are too large for the stack.
    ///
    /// # Safety
    /// `write` does not panic, and leaves a `T` at the place that it is given. That value holds no
    /// pointer and owns nothing.
    #[doc(hidden)]
    pub unsafe fn __try_alloc_slice_in_place<T: Trace<'gc>>(
        self,
        len: usize,
        write: impl Fn(*mut T),
    ) -> Result<Gc<'gc, [T]>, OutOfMemory>
    where
        M: Admits<T>,
    {
        let (object, word) = self.reserve(InfoOf::<T>::SLICE, len)?;
        // SAFETY: the new object has room for its length and `len` elements, no other thread knows
        // of it, and by the caller's promise it ends up a slice of `T`.
        unsafe {
            object.metadata_place().write(len);
            (0..len).for_each(|index| write(object.value().cast::<T>().add(index)));
            Ok(Gc::from_word(word))
        }
    }

    /// Copies `text` into the heap.
    ///
    /// # Panics
    /// If the heap is full.
    #[track_caller]
    pub fn alloc_str(self, text: &str) -> Gc<'gc, str> {
        match self.try_alloc_str(text) {
            Ok(gc) => gc,
            Err(error) => error.panic(),
        }
    }

    /// [`alloc_str`](Self::alloc_str), but it returns the error.
    ///
    /// # Errors
    /// If the heap is full.
    pub fn try_alloc_str(self, text: &str) -> Result<Gc<'gc, str>, OutOfMemory> {
        let (object, word) = self.reserve(&STR, text.len())?;
        // SAFETY: the new object has room for the length and the bytes, which make it a `str`.
        unsafe {
            object.metadata_place().write(text.len());
            object.value().copy_from_nonoverlapping(text.as_ptr(), text.len());
            Ok(Gc::from_word(word))
        }
    }

    /// The work of `alloc_dyn!`.
    ///
    /// # Safety
    /// `coerce` is an unsizing coercion, and nothing else.
    #[doc(hidden)]
    pub unsafe fn __try_alloc_dyn<T, U>(
        self,
        value: T,
        coerce: fn(*const T) -> *const U,
    ) -> Result<Gc<'gc, U>, OutOfMemory>
    where
        T: Trace<'gc> + SizedPointee<SizedAt<'gc> = T>,
        U: Trace<'gc> + ?Sized,
        M: Admits<T>,
    {
        let metadata = metadata_of(coerce(&raw const value));
        let word = self.put(value, InfoOf::<T>::DYN)?;
        // SAFETY: the new object has a metadata word, and this one makes its `T` a `U`.
        unsafe {
            word.object().metadata_place().cast::<*mut u8>().write(metadata);
            Ok(Gc::from_word(word))
        }
    }

    #[inline(always)]
    fn put<T: Trace<'gc>>(self, value: T, info: &'static TypeInfo) -> Result<Word, OutOfMemory> {
        self.charge(&value)?;
        let (object, word) = self.reserve(info, 0)?;
        // SAFETY: the new object has room for a `T`, and no other thread knows of it.
        unsafe { object.value().cast::<T>().write(value) };
        Ok(word)
    }

    /// A new object with a header. The caller must write the rest before the scope ends.
    #[inline(always)]
    fn reserve(self, info: &'static TypeInfo, len: usize) -> Result<(Object, Word), OutOfMemory> {
        let with_object = |word: Word| (word.object(), word);
        let size = info.simple_size;
        let (object, word) = match (size != 0).then(|| self.mutator.bump(size)) {
            Some(Some(place)) => place,
            Some(None) => with_object(self.mutator.refill(info)?),
            None => with_object(self.mutator.reserve(info, len)?),
        };
        // SAFETY: the place is new.
        unsafe { object.write_header(Header::new(info)) };
        Ok((object, word))
    }

    #[inline(always)]
    fn charge<T: Trace<'gc> + ?Sized>(self, value: &T) -> Result<(), OutOfMemory> {
        if mem::needs_drop::<T>() {
            self.mutator.charge(Listing::measure(value, Goal::Bytes))
        } else {
            Ok(())
        }
    }

    /// Keeps the object alive after this scope.
    #[inline]
    pub fn root<T: Pointee + ?Sized>(self, gc: &Gc<'gc, T>) -> Root<T::PointeeAt<'static>> {
        // SAFETY: the object is that type under the brand `'gc`.
        unsafe { Root::from_raw(self.mutator.root(Gc::word(gc))) }
    }

    /// The same scope, admitting only `Send + Sync` values, so that libraries need no `M`.
    #[inline]
    pub fn shared(self) -> Scope<'gc> {
        // SAFETY: it is the same scope.
        unsafe { Scope::new(self.mutator) }
    }

    /// The same scope, for a container that has checked its elements and allocates private parts.
    ///
    /// # Safety
    /// Whatever is allocated through it is `Send + Sync`, unless `M` is `Local`.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn __admit_any(self) -> Scope<'gc, Local> {
        // SAFETY: it is the same scope.
        unsafe { Scope::new(self.mutator) }
    }

    /// Whether the collector is waiting for this scope to end. A long loop should ask now and then,
    /// and go on in a new scope.
    ///
    /// It is false inside another scope of the same heap, where that would not help. It is also
    /// false the first time that a scope asks, so a loop that obeys it always makes progress.
    #[inline]
    pub fn should_yield(self) -> bool {
        self.mutator.should_yield()
    }
}
