//! Markers and function pointers, which name other types but hold no value of them.
//!
//! As fields they may name the scope. On their own they are not rebranded: that would hand a
//! `fn(Gc<'static, T>)` a scope's pointers.
#![allow(
    coherence_leak_check,
    reason = "`fn(&A)` takes a borrow of any lifetime, so it is another type than every `fn(A)`"
)]

use crate::object::{Rebrand, Trace};
use std::marker::PhantomData;
use std::mem::Discriminant;

macro_rules! dataless {
    ([$($param:ident $(: ?$sized:ident)?),*] $ty:ty) => {
        // SAFETY: the value holds no data, so no pointer and no borrow.
        unsafe impl<'gc, $($param: 'gc $(+ ?$sized)?),*> Trace<'gc> for $ty {
            leaf!(@methods);
        }

        // SAFETY: the type is `Trace` in every scope, so it has no brand.
        unsafe impl<$($param: 'static $(+ ?$sized)?),*> Rebrand for $ty {
            type At<'gc> = Self;
        }
    };
}

/// Covers every way to pass the named arguments: `any` by value, `&` or `&mut`, `shared` by value
/// or `&`, and `owned` by value. Each way needs an impl, so long signatures get fewer of them. `$kind`
/// is what stands before `fn`, in brackets.
macro_rules! functions {
    ($kind:tt $($ways:ident($($argument:ident)*))*) => {
        $(functions!(@$ways $kind [] [] $($argument)*);)*
    };
    (@$ways:ident [$($kind:tt)*] [$($params:tt)*] [$($passed:tt)*]) => {
        dataless!([$($params)* R] $($kind)* fn($($passed)*) -> R);
    };
    (@owned $kind:tt [$($params:tt)*] [$($passed:tt)*] $next:ident $($rest:ident)*) => {
        functions!(@owned $kind [$($params)* $next,] [$($passed)* $next,] $($rest)*);
    };
    (@shared $kind:tt [$($params:tt)*] [$($passed:tt)*] $next:ident $($rest:ident)*) => {
        functions!(@shared $kind [$($params)* $next,] [$($passed)* $next,] $($rest)*);
        functions!(@shared $kind [$($params)* $next: ?Sized,] [$($passed)* &$next,] $($rest)*);
    };
    (@any $kind:tt [$($params:tt)*] [$($passed:tt)*] $next:ident $($rest:ident)*) => {
        functions!(@any $kind [$($params)* $next,] [$($passed)* $next,] $($rest)*);
        functions!(@any $kind [$($params)* $next: ?Sized,] [$($passed)* &$next,] $($rest)*);
        functions!(@any $kind [$($params)* $next: ?Sized,] [$($passed)* &mut $next,] $($rest)*);
    };
}

/// Functions of each kind that take up to twelve arguments by value.
macro_rules! functions_by_value {
    ($($kind:tt)*) => {$(
        functions! {
            $kind
            owned() owned(A) owned(A B) owned(A B C) owned(A B C D) owned(A B C D E)
            owned(A B C D E F) owned(A B C D E F G) owned(A B C D E F G H) owned(A B C D E F G H I)
            owned(A B C D E F G H I J) owned(A B C D E F G H I J K) owned(A B C D E F G H I J K L)
        }
    )*};
}

dataless!([T: ?Sized] PhantomData<T>);
dataless!([T] Discriminant<T>);

functions! {
    []
    any() any(A) any(A B) any(A B C) any(A B C D)
    shared(A B C D E)
    owned(A B C D E F) owned(A B C D E F G) owned(A B C D E F G H) owned(A B C D E F G H I)
    owned(A B C D E F G H I J) owned(A B C D E F G H I J K) owned(A B C D E F G H I J K L)
}

functions_by_value!([unsafe] [extern "C"] [unsafe extern "C"]);
functions_by_value!([extern "C-unwind"] [unsafe extern "C-unwind"]);
functions_by_value!([extern "system"] [unsafe extern "system"]);
