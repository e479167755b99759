//! The stack of values that lasts between scopes.
//!
//! Its top is a plain vector, which a scope takes out of its lock and uses with no barrier. When
//! that is full, its lower half moves to a `GcVec`. So opening a deep stack costs no more than
//! opening a shallow one.

use crate::collections::GcVec;
use crate::inner::{Admits, Gc, GcLock, GcWriteGuard, Local, Rebrand, Root, Scope, Trace};
use std::marker::PhantomData;
use std::{fmt, mem};

/// The top is not enlarged beyond this many values, unless the heap is full.
const TOP: usize = 1024;

#[derive(Trace)]
#[trace(crate = crate)]
struct Parts<'gc, T> {
    top: GcLock<'gc, Vec<T>>,
    below: GcVec<'gc, T>,
}

/// A stack of values that lasts between scopes, such as a virtual machine's operands.
///
/// Its type names the values' type with `'static` for the brand. Near the top it is as fast as a
/// `Vec`, and however deep it is, it causes no long pause.
///
/// ```
/// use chromagc::{Gc, Heap, RootStack};
///
/// let heap = Heap::new();
/// let mut stack: RootStack<Gc<'static, str>> = heap.scope(|s| RootStack::new(s));
/// heap.scope(|s| stack.open(s).push(s.alloc_str("kept")));
/// heap.collect();
/// heap.scope(|s| assert_eq!(stack.open(s).pop().as_deref(), Some("kept")));
/// ```
pub struct RootStack<T>(Root<Parts<'static, T>>);

impl<T: Rebrand> RootStack<T> {
    /// An empty stack.
    ///
    /// # Panics
    /// If the heap is full.
    #[track_caller]
    pub fn new<'gc, M: Admits<T::At<'gc>>>(scope: Scope<'gc, M>) -> Self {
        let parts = Parts { top: GcLock::default(), below: GcVec::new() };
        // SAFETY: the parts hold only locks, links and values that `M` admits.
        Self(Root::new(scope, &unsafe { scope.__admit_any() }.alloc(parts)))
    }

    /// The stack, for use in `scope`. Open it once, not for each operation.
    ///
    /// # Panics
    /// If the scope belongs to another heap.
    #[inline]
    #[track_caller]
    pub fn open<'gc, M: Admits<T::At<'gc>>>(
        &mut self,
        scope: Scope<'gc, M>,
    ) -> OpenStack<'_, 'gc, T::At<'gc>> {
        let Parts { top, below } = Gc::as_ref(&self.0.get(scope));
        let mut home = top.write(scope);
        OpenStack {
            top: mem::take(&mut *home),
            base: below.len(),
            below,
            home,
            // SAFETY: it is used only to store values that `M` admits.
            scope: unsafe { scope.__admit_any() },
            stack: PhantomData,
        }
    }
}

impl<T> fmt::Debug for RootStack<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RootStack<{}>", std::any::type_name::<T>())
    }
}

/// A [`RootStack`] during one scope. Index 0 is the bottom.
///
/// If it is forgotten instead of dropped, the stack loses values.
///
/// ```
/// chromagc::Heap::new().scope(|s| {
///     let mut stack = chromagc::RootStack::<u32>::new(s);
///     let mut stack = stack.open(s);
///     [1, 2, 3].into_iter().for_each(|number| stack.push(number));
///     stack.top(2).reverse();
///     assert_eq!((stack.get(1), stack.pop()), (Some(3), Some(2)));
/// });
/// ```
pub struct OpenStack<'a, 'gc, T: Trace<'gc>> {
    top: Vec<T>,
    /// The length of `below`.
    base: usize,
    below: &'gc GcVec<'gc, T>,
    /// Where `top` goes back to.
    home: GcWriteGuard<'gc, 'gc, Vec<T>>,
    scope: Scope<'gc, Local>,
    stack: PhantomData<&'a mut ()>,
}

impl<'gc, T: Trace<'gc>> OpenStack<'_, 'gc, T> {
    /// The number of values.
    #[inline]
    pub fn len(&self) -> usize {
        self.base + self.top.len()
    }

    /// Whether there is no value.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Adds `value` on top. It never fails: while the heap is full, the stack grows outside it.
    #[inline(always)]
    pub fn push(&mut self, value: T) {
        if self.top.len() == self.top.capacity() {
            self.lower();
        }
        self.top.push(value);
    }

    /// Removes the top value.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        if self.top.is_empty() {
            self.raise(1);
        }
        self.top.pop()
    }

    /// Lends the top `count` values, the topmost last: an operator's operands, or a call's arguments.
    ///
    /// # Panics
    /// If there are fewer.
    #[inline(always)]
    #[track_caller]
    pub fn top(&mut self, count: usize) -> &mut [T] {
        if self.top.len() < count {
            assert!(count <= self.len(), "the stack has fewer than {count} values");
            self.raise(count);
        }
        let start = self.top.len() - count;
        &mut self.top[start..]
    }

    /// A clone of the value at `index`, if there is one.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<T>
    where
        T: Clone,
    {
        match self.top.get(index.wrapping_sub(self.base)) {
            Some(value) => Some(value.clone()),
            None => self.get_below(index),
        }
    }

    #[cold]
    fn get_below(&self, index: usize) -> Option<T>
    where
        T: Clone,
    {
        self.below.get(self.scope, index)
    }

    /// Replaces the value at `index`, and returns the old one.
    ///
    /// # Panics
    /// If there is no such value.
    #[inline(always)]
    #[track_caller]
    pub fn set(&mut self, index: usize, value: T) -> T {
        match self.top.get_mut(index.wrapping_sub(self.base)) {
            Some(place) => mem::replace(place, value),
            None => self.set_below(index, value),
        }
    }

    #[cold]
    #[track_caller]
    fn set_below(&mut self, index: usize, value: T) -> T {
        assert!(index < self.base, "index {index} is past the end of a stack of {}", self.len());
        self.below.set(self.scope, index, value)
    }

    /// Drops the values from index `len` up.
    #[inline(always)]
    pub fn truncate(&mut self, len: usize) {
        self.top.truncate(len.saturating_sub(self.base));
        if len < self.base {
            self.truncate_below(len);
        }
    }

    #[cold]
    fn truncate_below(&mut self, len: usize) {
        while self.base > len {
            self.base -= 1;
            self.below.pop(self.scope);
        }
    }

    /// Makes room in a large top, as far as the heap allows.
    #[cold]
    fn lower(&mut self) {
        if self.top.len() >= TOP {
            let kept = self.top.split_off(self.top.len() - TOP / 2);
            let mut rest = mem::take(&mut self.top).into_iter();
            self.below.take_from(self.scope, &mut rest);
            self.base = self.below.len();
            self.top.reserve((2 * rest.len()).max(TOP));
            self.top.extend(rest);
            self.top.extend(kept);
        }
    }

    /// Brings at least `count` values into the top, if there are so many.
    #[cold]
    fn raise(&mut self, count: usize) {
        let wanted = count - self.top.len() + TOP / 4;
        // No iterator adapters: unoptimized, each would keep copies of a large value on the stack.
        self.top.reverse();
        for _ in 0..wanted {
            let Some(value) = self.below.pop(self.scope) else { break };
            self.top.push(value);
        }
        self.top.reverse();
        self.base = self.below.len();
    }
}

impl<'gc, T: Trace<'gc>> Drop for OpenStack<'_, 'gc, T> {
    #[inline]
    fn drop(&mut self) {
        // Only a full heap, or lending many values at once, makes the top this large.
        if self.top.capacity() > 2 * TOP && self.top.len() < self.top.capacity() / 4 {
            self.top.shrink_to(TOP.max(2 * self.top.len()));
        }
        mem::swap(&mut *self.home, &mut self.top);
    }
}

impl<'gc, T: Trace<'gc>> fmt::Debug for OpenStack<'_, 'gc, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OpenStack").field("len", &self.len()).finish_non_exhaustive()
    }
}
