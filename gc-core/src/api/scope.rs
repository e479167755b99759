//! The token through which a thread allocates.

use super::kind::{Admits, Local, Shared};
use super::pointers::{Gc, Root, metadata_of};
use crate::barrier::Frame;
use crate::object::{
    Address, Brand, Header, InfoOf, Listing, MAX_INLINE, Pointee, SizedPointee, Trace, TypeInfo,
    Word,
};
use crate::runtime::{Core, Driver, Mutator, OpenScope, OutOfMemory};
use std::marker::PhantomData;
use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::{fmt, mem, ptr};

static STR: TypeInfo = InfoOf::<u8>::SLICE.named(std::any::type_name::<str>);

/// Runs `body` in a scope of the heap.
///
/// # Safety
/// `M` is `Local` only if this thread is the only one that opens scopes of the heap or runs its
/// destructors. The heap has not been closed.
#[inline(always)]
#[track_caller]
pub unsafe fn open_scope<M, R>(
    core: &Core,
    driver: &dyn Driver,
    body: impl for<'gc> FnOnce(Scope<'gc, M>) -> R,
) -> R {
    let mut lease = None;
    // SAFETY: a core never moves, and both locals stay here, where `lease` is dropped last.
    let open =
        unsafe { OpenScope::enter(&core.rendezvous, driver, Location::caller(), &mut lease) };
    // SAFETY: `body` takes any brand, so it cannot tie this one to anything that outlives it.
    let result = body(unsafe { Scope::new(open.frame()) });
    open.close();
    result
}

/// Proof that this thread is using the heap. It is `Copy`, and neither `Send` nor `Sync`.
///
/// No object moves or dies while a pointer of an open scope can lead to it, and no pointer outlives its
/// scope. A long scope frees its garbage with [`repeat`](Self::repeat) and [`inner`](Self::inner). A [`Root`]
/// carries an object from one scope to the next.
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
    frame: Quiet<'gc>,
    brand: Brand<'gc, M>,
    not_send: PhantomData<*mut ()>,
}

/// Hides the frame from auto traits, so that sending a scope is one error and not one for each
/// cell in a frame.
#[derive(Clone, Copy)]
struct Quiet<'gc>(&'gc Frame);

// SAFETY: it exists only in a `Scope`, which `not_send` keeps on its thread.
unsafe impl Send for Quiet<'_> {}
// SAFETY: the same field keeps a `Scope` from being shared.
unsafe impl Sync for Quiet<'_> {}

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
    /// The frame is open for all of `'gc`, which brands no other scope.
    #[inline(always)]
    pub(crate) unsafe fn new(frame: &'gc Frame) -> Self {
        Self { frame: Quiet(frame), brand: PhantomData, not_send: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn frame(self) -> &'gc Frame {
        self.frame.0
    }

    /// The thread, for a use that may give this scope's code a pointer.
    #[inline(always)]
    pub(crate) fn mutator(self) -> &'gc Mutator {
        self.frame().touch();
        self.frame().mutator()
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
        // SAFETY: the description is of a `T`, which `put` makes present.
        unsafe { self.put(value, InfoOf::<T>::SIZED).map(|word| Gc::from_word(word.assume_good())) }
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
        /// Completes the object, even if the iterator panics: one that is old from the start is traced all the same.
        struct Filling<'a>(Address, usize, Option<&'a Frame>);
        impl Drop for Filling<'_> {
            #[inline]
            fn drop(&mut self) {
                // SAFETY: this is the new object's metadata, which no other thread knows of.
                unsafe { self.0.metadata().write(self.1) };
                self.2.inspect(|frame| frame.note_filled(self.0.get()));
            }
        }

        let mut items = items.into_iter();
        let len = items.len();
        // SAFETY: `Filling` gives the object a length that covers only what has been written.
        let (object, word) = unsafe { self.reserve(InfoOf::<T>::SLICE, len)? };
        let mut filling = Filling(object, 0, (!T::is_pointer_free()).then(|| self.frame()));
        let elements = object.value().cast::<T>();
        while filling.1 < len {
            let item = items.next().expect("the iterator gave fewer items than it promised");
            // SAFETY: the object has room for `len` elements.
            unsafe { elements.add(filling.1).write(item) };
            filling.1 += 1;
        }
        drop(filling);
        assert!(items.next().is_none(), "the iterator gave more items than it promised");
        // SAFETY: the elements are initialized, and nothing else can reach them yet.
        unsafe { self.charge(&*ptr::slice_from_raw_parts(elements, len))? };
        // SAFETY: the new object is a slice of `T`.
        Ok(unsafe { Gc::from_word(word.assume_good()) })
    }

    /// An empty piece for a collection, whose elements may be too large for the stack. If it `is_lasting`, no
    /// inner scope frees it.
    ///
    /// # Safety
    /// `write` neither panics nor uses the scope, and leaves a `T` at the place that it is given. That value holds no
    /// pointer and owns nothing.
    #[doc(hidden)]
    pub unsafe fn __try_alloc_piece<T: Trace<'gc>>(
        self,
        len: usize,
        is_lasting: bool,
        write: impl Fn(*mut T),
    ) -> Result<Gc<'gc, [T]>, OutOfMemory>
    where
        M: Admits<T>,
    {
        let info = InfoOf::<T>::SLICE;
        // SAFETY: the new object has room for its length and `len` elements, no other thread knows
        // of it, and `write` fills each element without unwinding.
        unsafe {
            let word = self.frame().reserve(info, len, is_lasting)?;
            let object = word.address();
            object.write_header(Header::new(info));
            object.metadata().write(len);
            (0..len).for_each(|index| write(object.value().cast::<T>().add(index)));
            Ok(Gc::from_word(word.assume_good()))
        }
    }

    /// Whether an inner scope is open, and `value` is in an object that no scope of this thread can free.
    #[doc(hidden)]
    #[inline]
    pub fn __is_lasting<T>(self, value: &T) -> bool {
        self.frame().is_lasting(ptr::from_ref(value).addr())
    }

    /// Comes just before a load from a link that [`Link::__set_piece`](crate::Link::__set_piece) stores to.
    #[doc(hidden)]
    #[inline(always)]
    pub fn __touch(self) {
        self.frame().touch();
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
        // SAFETY: the new object has room for the length and the bytes, which make it a `str`.
        unsafe {
            let (object, word) = self.reserve(&STR, text.len())?;
            object.metadata().write(text.len());
            object.value().copy_from_nonoverlapping(text.as_ptr(), text.len());
            Ok(Gc::from_word(word.assume_good()))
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
        // SAFETY: the description is of a `T` with a metadata word, and this one makes it a `U`.
        unsafe {
            let word = self.put(value, InfoOf::<T>::DYN)?;
            word.address().metadata().cast::<*mut u8>().write(metadata);
            Ok(Gc::from_word(word.assume_good()))
        }
    }

    /// # Safety
    /// `info` describes one `T`. The caller writes the metadata word, if it has one.
    #[inline(always)]
    unsafe fn put<T: Trace<'gc>>(
        self,
        value: T,
        info: &'static TypeInfo,
    ) -> Result<Word, OutOfMemory> {
        // SAFETY: the value is owned here. The new object has room for it, and no other thread
        // knows of that.
        unsafe {
            self.charge(&value)?;
            if T::is_inert() && mem::needs_drop::<T>() {
                // Its destructor may free what only a handle or a raw pointer stands for.
                self.frame().mutator().note_unmeasured();
            }
            let (object, word) = self.reserve(info, 0)?;
            object.value().cast::<T>().write(value);
            Ok(word)
        }
    }

    /// A new object with a header, and a word that is good once the object is complete.
    ///
    /// # Safety
    /// The caller writes the rest before the scope ends, even by a panic.
    #[inline(always)]
    unsafe fn reserve(
        self,
        info: &'static TypeInfo,
        len: usize,
    ) -> Result<(Address, Word), OutOfMemory> {
        let with_address = |word: Word| (word.address(), word);
        let size = if info.plain_size <= MAX_INLINE { info.plain_size } else { 0 };
        // SAFETY: `reserve_simple` takes such a size, and succeeds only in the innermost frame. The place is new. It gets its header here, and the rest from the caller.
        unsafe {
            let (object, word) = match (size != 0).then(|| self.frame().reserve_simple(size)) {
                Some(Some(place)) => {
                    if info.drop.is_some() {
                        self.frame().note_destructor(place.0);
                    }
                    place
                }
                Some(None) => with_address(self.frame().refill(info)?),
                None => with_address(self.frame().reserve(info, len, false)?),
            };
            object.write_header(Header::new(info));
            Ok((object, word))
        }
    }

    /// Counts what a new value owns.
    ///
    /// # Safety
    /// Nothing else can reach the value.
    #[inline(always)]
    unsafe fn charge<T: Trace<'gc> + ?Sized>(self, value: &T) -> Result<(), OutOfMemory> {
        if mem::needs_drop::<T>() {
            // SAFETY: no other thread has the value, and no guard borrows from it.
            self.frame().mutator().charge(unsafe { Listing::measure_unshared(value) })
        } else {
            Ok(())
        }
    }

    /// Fails if what `value` owns does not fit, for a container that is about to put it under a
    /// lock. It counts nothing, since the lock's guard will.
    #[doc(hidden)]
    #[inline(always)]
    pub fn __check_room<T: Trace<'gc>>(self, value: &mut T) -> Result<(), OutOfMemory> {
        if mem::needs_drop::<T>() {
            // SAFETY: the borrow is exclusive, so no guard borrows from the value. If it is in the
            // heap, it is under a lock that this thread is writing, which keeps the collector out.
            self.frame()
                .mutator()
                .check_room(unsafe { Listing::measure_unshared::<T>(value) }.bytes)
        } else {
            Ok(())
        }
    }

    /// A number that changes only while no scope of the heap is open, and does in each moving collection.
    #[doc(hidden)]
    #[inline]
    pub fn __epoch(self) -> u64 {
        self.frame().thread().access().phase().era().0
    }

    /// Keeps the object alive after this scope.
    #[inline]
    pub fn root<T: Pointee + ?Sized>(self, gc: &Gc<'gc, T>) -> Root<T::PointeeAt<'static>> {
        // SAFETY: the brand says that the object is of this heap, and is that type under `'gc`.
        unsafe { Root::from_raw(self.mutator().root(Gc::word(gc))) }
    }

    /// The same scope, admitting only `Send + Sync` values, so that libraries need no `M`.
    #[inline]
    pub fn shared(self) -> Scope<'gc> {
        // SAFETY: it is the same scope.
        unsafe { Scope::new(self.frame()) }
    }

    /// The same scope, for a container that has checked its elements and allocates private parts.
    ///
    /// # Safety
    /// Whatever is allocated through it is `Send + Sync`, unless `M` is `Local`.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn __admit_any(self) -> Scope<'gc, Local> {
        // SAFETY: it is the same scope.
        unsafe { Scope::new(self.frame()) }
    }

    /// Whether the collector is waiting for this scope to end. `Heap::repeat` asks between its turns.
    /// A long loop of another shape should ask now and then, and go on in a new scope.
    ///
    /// It is false in an inner scope, and inside another of the same heap, where that would not help. It is also
    /// false the first time that a scope asks, so a loop that obeys it always makes progress.
    #[inline]
    pub fn should_yield(self) -> bool {
        self.frame().is_outermost() && self.frame().mutator().should_yield()
    }
}
