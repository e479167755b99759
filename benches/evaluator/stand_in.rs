//! What the Lisp example uses of chromagc, made of another `pointer`, `RefCell` and std's collections. Scopes cost nothing.

use std::cell::{Ref, RefCell, RefMut};
use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::hash::Hash;
use std::marker::PhantomData;
use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::Deref;
use std::{fmt, ptr};

pub use chromagc_test_macros::Untraced as Trace;

use super::pointer::{Arena, Pointer};

type Sure<T> = Result<T, Infallible>;

#[derive(Clone, Copy)]
pub struct Scope<'gc>(pub Arena<'gc>);

impl<'gc> Scope<'gc> {
    pub fn try_alloc<T: 'gc>(self, value: T) -> Sure<Gc<'gc, T>> {
        Ok(Gc(self.0.alloc(value), PhantomData))
    }

    pub fn try_alloc_slice<T: 'gc>(self, items: Vec<T>) -> Sure<Gc<'gc, [T]>> {
        Ok(Gc(self.0.alloc_slice(items), PhantomData))
    }

    #[inline(always)]
    pub fn inner<A, R>(self, args: A, body: impl FnOnce(Self, A) -> R) -> R {
        body(self, args)
    }

    #[inline(always)]
    pub fn repeat<S, R>(
        self,
        mut state: S,
        mut turn: impl FnMut(Self, S) -> ControlFlow<R, S>,
    ) -> R {
        loop {
            match turn(self, state) {
                Continue(next) => state = next,
                Break(result) => return result,
            }
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
pub struct Gc<'gc, T: ?Sized>(Pointer<'gc, T>, PhantomData<&'gc ()>);

impl<T: ?Sized> Gc<'_, T> {
    pub fn ptr_eq(this: &Self, other: &Self) -> bool {
        ptr::addr_eq::<T, T>(&**this, &**other)
    }
}

impl<T: ?Sized> Clone for Gc<'_, T> {
    fn clone(&self) -> Self {
        Self(Clone::clone(&self.0), PhantomData)
    }
}

impl<T: ?Sized> Deref for Gc<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        Deref::deref(&self.0)
    }
}

impl fmt::Display for Gc<'_, str> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Default)]
pub struct GcLock<'gc, T>(RefCell<T>, PhantomData<&'gc ()>);

pub type GcVec<'gc, T> = Collection<'gc, Vec<T>>;
pub type GcMap<'gc, K, V> = Collection<'gc, HashMap<K, V>>;
pub type Interner<'gc> = Collection<'gc, HashSet<Pointer<'gc, str>>>;

impl<T> GcLock<'_, T> {
    pub fn new(value: T) -> Self {
        Self(RefCell::new(value), PhantomData)
    }

    pub fn read(&self, _: Scope) -> Ref<'_, T> {
        self.0.borrow()
    }

    pub fn write(&self, _: Scope) -> RefMut<'_, T> {
        self.0.borrow_mut()
    }
}

pub struct Collection<'gc, C>(GcLock<'gc, C>);

impl<C: Default> Collection<'_, C> {
    pub fn new() -> Self {
        Self(GcLock::default())
    }
}

impl<T: Clone> GcVec<'_, T> {
    pub fn len(&self) -> usize {
        self.0.0.borrow().len()
    }

    pub fn get(&self, s: Scope, index: usize) -> Option<T> {
        self.0.read(s).get(index).cloned()
    }

    pub fn try_push(&self, s: Scope, value: T) -> Sure<()> {
        self.0.write(s).push(value);
        Ok(())
    }
}

impl<K: Hash + Eq, V: Clone> GcMap<'_, K, V> {
    pub fn len(&self) -> usize {
        self.0.0.borrow().len()
    }

    pub fn get(&self, s: Scope, key: &K) -> Option<V> {
        self.0.read(s).get(key).cloned()
    }

    pub fn try_insert(&self, s: Scope, key: K, value: V) -> Sure<Option<V>> {
        Ok(self.0.write(s).insert(key, value))
    }

    pub fn try_get_or_insert(&self, s: Scope, key: K, value: V) -> Sure<V> {
        Ok(self.0.write(s).entry(key).or_insert(value).clone())
    }
}

impl<'gc> Interner<'gc> {
    pub fn try_intern(&self, s: Scope<'gc>, text: &str) -> Sure<Gc<'gc, str>> {
        let mut strings = self.0.write(s);
        let string = strings.get(text).cloned().unwrap_or_else(|| s.0.alloc_str(text));
        strings.insert(Clone::clone(&string));
        Ok(Gc(string, PhantomData))
    }
}
