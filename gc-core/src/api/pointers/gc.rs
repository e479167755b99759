//! The managed pointer.

use crate::api::scope::Scope;
use crate::barrier::load_fixed;
use crate::base::primitive::AtomicU64;
use crate::object::{Brand, GoodWord, Object, Shape, Slot, Word, unbranded_id};
use crate::object::{Pointee, Rebrand, SizedPointee, Trace, Tracer};
use crate::runtime::as_guest;
use std::marker::PhantomData;
use std::mem;
use std::ops::Deref;
use std::sync::Arc;

/// A pointer to an object in the heap, usable during the scope `'gc`.
///
/// It is one word, which `Deref` and `Clone` correct in place if the object has moved. That is why
/// it is not `Copy`; [`Gc::to_ref`] gives a form that is. For a field that can be empty or can
/// change, use a [`Link`](crate::Link).
///
/// ```
/// use chromagc::{Gc, Heap};
///
/// Heap::new().scope(|s| {
///     let number = s.alloc(7);
///     let pair = s.alloc((number.clone(), number));
///     assert_eq!(*pair.0 + *pair.1, 14);
///     assert!(Gc::ptr_eq(&pair.0, &pair.1));
/// });
/// ```
pub struct Gc<'gc, T: ?Sized> {
    word: AtomicU64,
    brand: Brand<'gc, T>,
    /// `Send` and `Sync` as `Arc<T>` is.
    shared: PhantomData<Arc<T>>,
}

/// # Safety
/// The object was allocated as a `T`.
#[inline(always)]
pub(super) unsafe fn value_of<T: ?Sized>(object: Object<'_>) -> *const T {
    let value = object.address().value();
    // SAFETY: a present object has an address. Saying so saves an `Option` of the reference a second test for null.
    unsafe { std::hint::assert_unchecked(!value.is_null()) };
    if size_of::<*const T>() == size_of::<usize>() {
        // SAFETY: a thin pointer is an address.
        return unsafe { mem::transmute_copy(&value) };
    }
    // SAFETY: unsized objects have the metadata that `metadata_of` took from such a pointer. It is
    // read as a pointer, since a vtable's address must keep its provenance.
    unsafe { mem::transmute_copy(&[value, object.address().metadata().cast::<*mut u8>().read()]) }
}

/// The second word of a wide pointer, having checked that the first is the address.
#[inline(always)]
pub(crate) fn metadata_of<T: ?Sized>(wide: *const T) -> *mut u8 {
    assert_eq!(size_of::<*const T>(), 2 * size_of::<usize>(), "the pointee must be unsized");
    // SAFETY: the sizes agree, and a wide pointer has no padding.
    let [address, metadata]: [*mut u8; 2] = unsafe { mem::transmute_copy(&wide) };
    assert_eq!(address.addr(), wide.addr(), "wide pointers have an unknown layout");
    metadata
}

impl<'gc, T: ?Sized> Gc<'gc, T> {
    /// # Safety
    /// The word is of the heap of the scope `'gc`, and leads to a `T`.
    #[inline(always)]
    pub(crate) unsafe fn from_word(word: GoodWord<'gc>) -> Self {
        Self { word: AtomicU64::new(word.word().0), brand: PhantomData, shared: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn word(this: &Self) -> GoodWord<'gc> {
        // SAFETY: the program has reached the pointer, which cannot outlive the scope `'gc`.
        unsafe { load_fixed(&this.word) }
    }

    /// A pointer that the program owns is good: barriers healed it on its way out of the heap.
    #[inline(always)]
    pub(crate) fn into_word(this: Self) -> Word {
        Word(this.word.into_inner())
    }

    /// One barrier, then a plain reference that is `Copy` and lasts for the scope.
    #[inline(always)]
    #[expect(clippy::should_implement_trait, reason = "the result outlives the pointer")]
    pub fn as_ref(this: &Self) -> &'gc T {
        // SAFETY: the target is a `T`, and is present for all of `'gc`.
        unsafe { &*value_of(Self::word(this).object()) }
    }

    /// Whether both point to the same object.
    #[inline]
    pub fn ptr_eq(this: &Self, other: &Self) -> bool {
        Self::word(this).object() == Self::word(other).object()
    }

    /// A number that no other object of this heap has, and that stays when the object moves.
    ///
    /// The first call for an object makes a small allocation.
    pub fn id(this: &Self) -> u64 {
        Self::word(this).id()
    }

    /// The same object as its own type, if it is a trait object that was made from a `U`.
    pub fn downcast<U>(this: &Self) -> Option<Gc<'gc, U>>
    where
        U: SizedPointee<SizedAt<'gc> = U>,
    {
        let word = Self::word(this);
        let info = word.object().info();
        let matches = info.shape == Shape::Dyn && info.type_id?() == unbranded_id::<U>();
        // SAFETY: the two types differ at most in their brands, and both have the brand `'gc`.
        matches.then(|| unsafe { Gc::from_word(word) })
    }
}

impl<'gc, T: Trace<'gc> + Pointee + ?Sized> Gc<'gc, T> {
    /// Runs `body` with a scope and this pointer, for code that has only the pointer: `Display`, `Hash`,
    /// or a thread that it has been lent to. It never waits for the collector.
    ///
    /// ```
    /// use chromagc::{Gc, GcVec, Heap};
    /// use std::fmt;
    ///
    /// struct Words<'gc>(Gc<'gc, GcVec<'gc, Gc<'gc, str>>>);
    ///
    /// impl fmt::Display for Words<'_> {
    ///     fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    ///         Gc::with_scope(&self.0, |s, words| words.iter(s).try_for_each(|word| f.write_str(&word)))
    ///     }
    /// }
    ///
    /// Heap::new().scope(|s| {
    ///     let words = Words(s.alloc(GcVec::new()));
    ///     words.0.push(s, s.alloc_str("hello"));
    ///     assert_eq!(words.to_string(), "hello");
    /// });
    /// ```
    ///
    /// # Panics
    /// If the heap is a [`Local`](crate::Local) one, and this is not its thread.
    #[track_caller]
    pub fn with_scope<R>(
        this: &Self,
        body: impl for<'w> FnOnce(Scope<'w>, Gc<'w, T::PointeeAt<'w>>) -> R,
    ) -> R {
        let word = Self::word(this);
        // SAFETY: `body` takes any brand, so it cannot tie this one to anything that outlives it. The word
        // is of the guest's heap, stays good under the lender's scope, and the types differ only in the brand.
        as_guest(word, |frame| unsafe {
            body(Scope::new(frame), Gc::from_word(word.word().assume_good()))
        })
    }
}

impl<T: ?Sized> Clone for Gc<'_, T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        // SAFETY: the barrier gives a good word for the same object.
        unsafe { Self::from_word(Self::word(self)) }
    }
}

impl<T: ?Sized> Deref for Gc<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the target is a `T`, and is present for the scope, which the pointer cannot outlive.
        unsafe { &*value_of(Self::word(self).object()) }
    }
}

// SAFETY: it lists its one slot, in place.
unsafe impl<'gc, T: Trace<'gc> + ?Sized> Trace<'gc> for Gc<'gc, T> {
    #[inline(always)]
    fn trace_pointers(&self, tracer: &mut Tracer<'gc>) {
        tracer.slot(Slot::fixed(&self.word));
    }
}

// SAFETY: its own brand and those of `T` are replaced.
unsafe impl<T: Pointee + ?Sized> Rebrand for Gc<'_, T> {
    type At<'gc> = Gc<'gc, T::PointeeAt<'gc>>;
}
