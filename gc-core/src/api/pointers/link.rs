//! The mutable, nullable pointer field.

use super::Gc;
use super::gc::value_of;
use crate::api::scope::Scope;
use crate::barrier::{is_bad, load_mutable};
use crate::base::primitive::AtomicU64;
use crate::object::{Object, Pointee, Rebrand, Slot, SlotState, Trace, Tracer, Word};
use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::Acquire;

/// A pointer field that can be empty and can change, in one word and with no lock.
///
/// Loads acquire and stores release, so threads can share objects through it.
///
/// ```
/// use chromagc::{Gc, Heap, Link, Trace};
///
/// #[derive(Trace)]
/// struct Node<'gc> {
///     next: Link<'gc, Self>,
/// }
///
/// Heap::new().scope(|s| {
///     let node = s.alloc(Node { next: Link::empty() });
///     node.next.set(s, node.clone());
///     assert!(Gc::ptr_eq(&node, &node.next.get().unwrap()));
/// });
/// ```
pub struct Link<'gc, T: ?Sized> {
    word: AtomicU64,
    target: PhantomData<Gc<'gc, T>>,
}

#[inline(always)]
fn word_of<T: ?Sized>(target: Option<Gc<'_, T>>) -> Word {
    target.map_or(Word::NULL, Gc::into_word)
}

/// # Safety
/// The word is null, or good for `'gc` and of a `T`. It may have a slot's state.
#[inline(always)]
unsafe fn target_of<'gc, T: ?Sized>(word: Word) -> Option<Gc<'gc, T>> {
    let word = word.with_state(SlotState::UNWATCHED);
    // SAFETY: the word is good and of a `T`, and now has no state.
    (word != Word::NULL).then(|| unsafe { Gc::from_word(word.assume_good()) })
}

impl<'gc, T: ?Sized> Link<'gc, T> {
    /// A link to nothing.
    #[inline(always)]
    pub const fn empty() -> Self {
        Self { word: AtomicU64::new(Word::NULL.0), target: PhantomData }
    }

    /// A link to a `Gc`, or to an `Option` of one.
    #[inline(always)]
    pub fn new(target: impl Into<Option<Gc<'gc, T>>>) -> Self {
        Self { word: AtomicU64::new(word_of(target.into()).0), target: PhantomData }
    }

    /// The target, if there is one.
    #[inline(always)]
    pub fn get(&self) -> Option<Gc<'gc, T>> {
        // SAFETY: the barrier has made the word good, and only pointers to a `T` are stored.
        unsafe { target_of(self.load()) }
    }

    /// The target as a plain reference that lasts for the scope.
    #[inline(always)]
    pub fn get_ref(&self) -> Option<&'gc T> {
        let word = Word(self.word.load(Acquire));
        // Null comes first, so that the end of a branch costs one test, as it does with `Rc`.
        if word.is_null() {
            None
        } else if is_bad(word) {
            self.get_ref_slowly()
        } else {
            // SAFETY: the mask finds every bad word bad, and only pointers to a `T` are stored.
            Some(unsafe { &*value_of(Object::at(word.address())) })
        }
    }

    /// It takes only the link and gives the final result, which leaves a caller's registers as they would be with no
    /// barrier. `extern "C"` makes a panic abort, so callers need no unwinding code.
    #[cold]
    #[inline(never)]
    #[expect(improper_ctypes_definitions, reason = "only Rust calls it")]
    extern "C" fn get_ref_slowly(&self) -> Option<&'gc T> {
        self.get().as_ref().map(Gc::as_ref)
    }

    #[inline(always)]
    fn load(&self) -> Word {
        // SAFETY: the program has reached the link, which cannot outlive the scope `'gc`.
        unsafe { load_mutable(&self.word) }
    }

    /// Whether there is no target.
    #[inline]
    pub fn is_empty(&self) -> bool {
        Word(self.word.load(Acquire)).is_null()
    }

    /// Points the link at a `Gc`, or at nothing.
    #[inline(always)]
    pub fn set<M>(&self, scope: Scope<'gc, M>, target: impl Into<Option<Gc<'gc, T>>>) {
        let word = word_of(target.into());
        // SAFETY: the brand says that the link and the target, which is a `T`, are of this scope.
        unsafe { scope.frame().store(&self.word, word) };
    }

    /// Empties the link, and returns the target that it had. Of threads that race, only one gets that.
    #[inline]
    pub fn take<M>(&self, scope: Scope<'gc, M>) -> Option<Gc<'gc, T>> {
        self.swap(scope, None)
    }

    /// Points the link at a `Gc` or at nothing, and returns the target that it had, in one atomic step.
    #[inline]
    pub fn swap<M>(
        &self,
        scope: Scope<'gc, M>,
        target: impl Into<Option<Gc<'gc, T>>>,
    ) -> Option<Gc<'gc, T>> {
        let (Ok(old) | Err(old)) = self.exchange(scope, target.into(), |_| true);
        old
    }

    /// Points the link at `new` if its target is `current`, in one atomic step, and returns the target that it had.
    ///
    /// Targets are compared as by [`Gc::ptr_eq`]. It never fails spuriously, and an object that `current` points to
    /// cannot be freed and mistaken for a new one.
    ///
    /// ```
    /// use chromagc::{Heap, Link};
    ///
    /// Heap::new().scope(|s| {
    ///     let (link, first) = (s.alloc(Link::empty()), s.alloc(1));
    ///     assert_eq!(link.compare_exchange(s, None, first.clone()), Ok(None));
    ///     assert_eq!(link.compare_exchange(s, &s.alloc(1), None), Err(Some(first.clone())));
    ///     assert!(link.compare_exchange(s, &first, s.alloc(2)).is_ok());
    ///     assert_eq!(link.take(s).as_deref(), Some(&2));
    /// });
    /// ```
    ///
    /// # Errors
    /// If the link has another target, which is returned and stays.
    #[inline]
    pub fn compare_exchange<'a, M>(
        &self,
        scope: Scope<'gc, M>,
        current: impl Into<Option<&'a Gc<'gc, T>>>,
        new: impl Into<Option<Gc<'gc, T>>>,
    ) -> Result<Option<Gc<'gc, T>>, Option<Gc<'gc, T>>>
    where
        Gc<'gc, T>: 'a,
    {
        // Good words of one object may differ in color, so only addresses are compared.
        let current = current.into().map_or(Word::NULL, |it| Gc::word(it).word());
        self.exchange(scope, new.into(), |old| old.address() == current.address())
    }

    #[inline(always)]
    fn exchange<M>(
        &self,
        scope: Scope<'gc, M>,
        new: Option<Gc<'gc, T>>,
        expects: impl Fn(Word) -> bool,
    ) -> Result<Option<Gc<'gc, T>>, Option<Gc<'gc, T>>> {
        // SAFETY: the brand says that the link and the target, which is a `T`, are of this scope. The barrier has
        // made the old word good, and only pointers to a `T` are stored.
        unsafe {
            match scope.frame().exchange(&self.word, word_of(new), expects) {
                Ok(old) => Ok(target_of(old)),
                Err(old) => Err(target_of(old)),
            }
        }
    }

    /// [`set`](Self::set) for a collection's link to one of its pieces, which an inner scope may then still move.
    ///
    /// # Safety
    /// Every load from the link comes just after [`Scope::__touch`].
    #[doc(hidden)]
    pub unsafe fn __set_piece<M>(&self, scope: Scope<'gc, M>, piece: Option<Gc<'gc, T>>) {
        // SAFETY: the brand says that the link and the piece, which is a `T`, are of this scope.
        unsafe { scope.frame().store_piece(&self.word, word_of(piece)) };
    }
}

impl<T: ?Sized> Default for Link<'_, T> {
    #[inline]
    fn default() -> Self {
        Self::empty()
    }
}

/// A separate link to the same target.
impl<T: ?Sized> Clone for Link<'_, T> {
    #[inline]
    fn clone(&self) -> Self {
        Self::new(self.get())
    }
}

impl<'gc, T: ?Sized> From<Gc<'gc, T>> for Link<'gc, T> {
    #[inline]
    fn from(target: Gc<'gc, T>) -> Self {
        Self::new(target)
    }
}

impl<T: fmt::Debug + ?Sized> fmt::Debug for Link<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.get() {
            Some(target) => f.debug_tuple("Link").field(&target).finish(),
            None => f.write_str("Link(empty)"),
        }
    }
}

// SAFETY: it lists its one slot, in place, and each store runs the store barrier.
unsafe impl<'gc, T: Trace<'gc> + ?Sized> Trace<'gc> for Link<'gc, T> {
    #[inline(always)]
    fn trace_pointers(&self, tracer: &mut Tracer<'gc>) {
        tracer.slot(Slot::mutable(&self.word));
    }
}

// SAFETY: its own brand and those of `T` are replaced.
unsafe impl<T: Pointee + ?Sized> Rebrand for Link<'_, T> {
    type At<'gc> = Link<'gc, T::PointeeAt<'gc>>;
}
