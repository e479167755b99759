//! The root that holds a value itself.
//!
//! The collector never sees the value, so its words go stale. Each has a root slot, from which it
//! is written afresh before the value is used.

use super::root::open_home;
use crate::api::scope::Scope;
use crate::barrier::load_fixed;
use crate::object::{Brand, OpenSlot, Rebrand, SlotState, Trace};
use crate::phase::RawRoot;
use crate::runtime::{HeapId, Mutator, OpenError};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::{fmt, ptr};

const IS_KEPT: &str = "a root has its value while its heap lives";

/// Keeps a value, and all that it points to, between scopes.
///
/// A [`Root`](crate::Root) needs an object. This holds an interpreter's value as it is, so it takes
/// no room in the heap and cannot fail when that is full. Each use visits all of the value's
/// pointers, and more than two of them cost a `malloc`, so it is for small values.
///
/// ```
/// use chromagc::{Gc, Heap, Trace, ValueRoot};
///
/// #[derive(Clone, Trace)]
/// enum Value<'gc> {
///     Number(f64),
///     Text(Gc<'gc, str>),
/// }
///
/// let heap = Heap::new();
/// let kept: ValueRoot<Value<'static>> = heap.scope(|s| s.root_value(Value::Text(s.alloc_str("a"))));
/// heap.collect();
/// heap.scope(|s| assert!(matches!(kept.get(s), Value::Text(text) if &*text == "a")));
/// ```
pub struct ValueRoot<T> {
    /// Only a clone that was made after the heap had gone has none, and no scope can ask for it.
    value: Option<T>,
    /// The targets of the slots that are not null, in the order of tracing.
    first: [Option<RawRoot>; 2],
    rest: Vec<RawRoot>,
    heap: u64,
    brand: Brand<'static, T>,
}

/// Visits the slots of a value that is outside the heap, except the null ones.
///
/// # Safety
/// No lock in the value is being written.
#[inline]
unsafe fn for_each_slot<'gc, V: Trace<'gc>>(
    mutator: &Mutator,
    value: &V,
    mut visit: impl FnMut(OpenSlot),
) {
    let listing = &mut *mutator.listing();
    value.trace_pointers(listing.tracer());
    loop {
        while let Some(item) = listing.items.pop() {
            // SAFETY: the borrow of the value keeps its slots in place.
            let slot = unsafe { item.as_slot().open() };
            if !slot.load().is_null() {
                visit(slot);
            }
        }
        let Some(part) = listing.parts.pop() else { break };
        // SAFETY: the borrow keeps the part in place, and the caller keeps writers out.
        unsafe { part.list(listing) };
    }
}

impl<T> ValueRoot<T> {
    /// Which heap the value belongs to.
    #[inline]
    pub fn heap_id(&self) -> HeapId {
        HeapId(self.heap)
    }

    fn without_pointers(value: Option<T>, heap: u64) -> Self {
        Self { value, first: [None, None], rest: Vec::new(), heap, brand: PhantomData }
    }

    /// # Safety
    /// `T` is `V` but for the brand.
    #[inline]
    unsafe fn keep<'gc, M, V: Trace<'gc>>(scope: Scope<'gc, M>, value: V) -> Self {
        let (mutator, mut first, mut rest) = (scope.mutator(), [None, None], Vec::new());
        let root = |slot: OpenSlot| {
            let word = slot.load().with_state(SlotState::UNWATCHED);
            // SAFETY: the word is not null, and is from a value of this scope.
            let root = unsafe { mutator.root(load_fixed(&word.0.into())) };
            match first.iter_mut().find(|place| place.is_none()) {
                Some(place) => *place = Some(root),
                None => rest.push(root),
            }
        };
        // SAFETY: the value is owned, so no guard borrows from it.
        unsafe { for_each_slot(mutator, &value, root) };
        // SAFETY: `T` is `V` but for the brand, and the original is forgotten. Until it is refreshed, the
        // value is only moved or dropped, and neither touches a pointer's target.
        let value = unsafe { ptr::from_ref(&ManuallyDrop::new(value)).cast::<T>().read() };
        Self { value: Some(value), first, rest, heap: mutator.heap_number(), brand: PhantomData }
    }
}

impl<T: Rebrand> ValueRoot<T> {
    /// [`Scope::root_value`] for generic code: the inverse of [`into_inner`](Self::into_inner).
    #[inline]
    pub fn new<'gc, M>(scope: Scope<'gc, M>, value: T::At<'gc>) -> Self {
        // SAFETY: that is the contract of `Rebrand`.
        unsafe { Self::keep(scope, value) }
    }

    /// The value, with good words. It must not be changed, or it would no longer match the roots.
    #[inline]
    #[track_caller]
    fn refresh<'gc, M>(&self, scope: Scope<'gc, M>) -> &T::At<'gc> {
        let mutator = scope.mutator();
        assert!(self.heap == mutator.heap_number(), "this root belongs to another heap");
        let value = self.value.as_ref().expect(IS_KEPT);
        // SAFETY: the types differ only in the brand, and the words are made good below.
        let value = unsafe { &*ptr::from_ref(value).cast::<T::At<'gc>>() };
        if self.first[0].is_some() {
            let mut roots = self.first.iter().flatten().chain(&self.rest);
            // The value is unchanged, so it lists its slots in the same order. Threads that do
            // this at once are in the same phase, and store the same words.
            let store = |slot: OpenSlot| {
                let word = mutator.load_root(roots.next().expect("each slot has a root"));
                // SAFETY: the root was made from this slot, which no program can store to.
                unsafe { slot.store(word.word()) };
            };
            // SAFETY: writing a lock takes a scope, and the value is never lent along with one.
            unsafe { for_each_slot(mutator, value, store) };
        }
        value
    }

    /// A clone of the value, for use in `scope`.
    ///
    /// # Panics
    /// If the scope belongs to another heap.
    #[inline]
    #[track_caller]
    pub fn get<'gc, M>(&self, scope: Scope<'gc, M>) -> T::At<'gc>
    where
        T::At<'gc>: Clone,
    {
        self.refresh(scope).clone()
    }

    /// The value itself, for use in `scope`.
    ///
    /// # Panics
    /// If the scope belongs to another heap.
    #[inline]
    #[track_caller]
    pub fn into_inner<'gc, M>(self, scope: Scope<'gc, M>) -> T::At<'gc> {
        self.refresh(scope);
        let value = ManuallyDrop::new(self.value.expect(IS_KEPT));
        // SAFETY: the types differ only in the brand, the words are good, and the original is
        // forgotten.
        unsafe { ptr::from_ref(&value).cast::<T::At<'gc>>().read() }
    }
}

/// It clones the value, in a scope of its heap if it has pointers.
///
/// # Panics
/// If that heap is local to another thread.
impl<T: Rebrand> Clone for ValueRoot<T>
where
    for<'gc> T::At<'gc>: Clone,
{
    #[track_caller]
    fn clone(&self) -> Self {
        let Some(root) = &self.first[0] else {
            // SAFETY: the types differ only in the brand, and the clone is forgotten. The value leads to no
            // object, and code that takes any brand has none to put in the clone.
            let value = self.value.as_ref().map(|value| unsafe {
                let clone = (*ptr::from_ref(value).cast::<T::At<'_>>()).clone();
                ptr::from_ref(&ManuallyDrop::new(clone)).cast::<T>().read()
            });
            return Self::without_pointers(value, self.heap);
        };
        match open_home(root, |s| Self::new(s, self.get(s))) {
            Ok(clone) => clone,
            Err(OpenError::HeapDropped) => Self::without_pointers(None, self.heap),
            Err(error) => panic!("{error}"),
        }
    }
}

impl<'gc, M> Scope<'gc, M> {
    /// Which heap this is a scope of.
    #[inline]
    pub fn heap_id(self) -> HeapId {
        HeapId(self.mutator().heap_number())
    }

    /// Keeps `value` after this scope, without putting it in the heap.
    #[inline]
    pub fn root_value<T: Trace<'gc> + Rebrand>(self, value: T) -> ValueRoot<T::At<'static>> {
        // SAFETY: that is the contract of `Rebrand`.
        unsafe { ValueRoot::keep(self, value) }
    }
}

impl<T> fmt::Debug for ValueRoot<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ValueRoot<{}>", std::any::type_name::<T>())
    }
}
