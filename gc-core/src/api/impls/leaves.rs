//! Types that hold no pointer.

use crate::object::Tracer;
use crate::object::{Rebrand, Trace};
use std::any::{Any, TypeId};
use std::borrow::Cow;
use std::error::Error;
use std::ffi::{CStr, CString, OsStr, OsString};
use std::marker::PhantomPinned;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::{atomic, mpsc};
use std::{alloc, array, ascii, backtrace, cell, char, cmp, collections, convert, ffi, fmt, hash};
use std::{num, ops, panic, path, slice, str, string, sync, task, thread, time};

macro_rules! integers {
    ($($ty:ty),*) => { leaves!($($ty, NonZero<$ty>),*); };
}

integers!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);
leaves!((), bool, char, f32, f64);
leaves!(atomic::AtomicU8, atomic::AtomicU16, atomic::AtomicU32, atomic::AtomicU64);
leaves!(atomic::AtomicI8, atomic::AtomicI16, atomic::AtomicI32, atomic::AtomicI64);
leaves!(atomic::AtomicBool, atomic::AtomicUsize, atomic::AtomicIsize, atomic::Ordering);
leaves!(TypeId, cmp::Ordering, convert::Infallible, ops::RangeFull, PhantomPinned);
leaves!(alloc::Layout, alloc::System, fmt::Alignment, num::FpCategory);
leaves!(time::Duration, time::Instant, time::SystemTime);
leaves!(thread::Builder, thread::Thread, thread::ThreadId);
leaves!(sync::Barrier, sync::BarrierWaitResult, sync::Condvar, sync::Once, sync::WaitTimeoutResult);
leaves!(task::RawWaker, task::RawWakerVTable, task::Waker);
leaves!(backtrace::Backtrace, backtrace::BacktraceStatus, panic::Location<'static>);
leaves!(ascii::EscapeDefault, char::EscapeDebug, char::EscapeDefault, char::EscapeUnicode);
leaves!(char::ToLowercase, char::ToUppercase);
leaves!(hash::DefaultHasher, hash::RandomState);
leaf!([H: 'static] hash::BuildHasherDefault<H>);
leaf!([T: ?Sized + 'static] &'static T);
leaf!([T: 'static] crate::api::PhantomQueue<T>);
leaf!([T: ?Sized + 'static] crate::api::Pinned<T>);

leaf!([] String, |text, tracer| tracer.owns(text.capacity()));
leaf!([] OsString, |text, tracer| tracer.owns(text.capacity()));
leaf!([] PathBuf, |path, tracer| tracer.owns(path.capacity()));
leaf!([] CString, |text, tracer| tracer.owns(text.as_bytes_with_nul().len()));
unsized_leaves!(str, CStr, OsStr, Path);
trait_objects!(Any, Error);

// Errors.
leaves!(alloc::LayoutError, array::TryFromSliceError, collections::TryReserveError, fmt::Error);
leaves!(cell::BorrowError, cell::BorrowMutError, slice::GetDisjointMutError, thread::AccessError);
leaves!(char::CharTryFromError, char::DecodeUtf16Error, char::ParseCharError);
leaves!(char::TryFromCharError, path::StripPrefixError);
leaves!(ffi::FromBytesUntilNulError, ffi::FromBytesWithNulError);
leaves!(ffi::IntoStringError, ffi::NulError);
leaves!(mpsc::RecvError, mpsc::RecvTimeoutError, mpsc::TryRecvError);
leaves!(num::IntErrorKind, num::ParseFloatError, num::ParseIntError, num::TryFromIntError);
leaves!(str::ParseBoolError, str::Utf8Error, string::FromUtf16Error);
leaves!(time::SystemTimeError, time::TryFromFloatSecsError);
leaf!([] ffi::FromVecWithNulError, |error, tracer| tracer.owns(error.as_bytes().len()));
leaf!([] string::FromUtf8Error, |error, tracer| tracer.owns(error.as_bytes().len()));

// SAFETY: both forms are `'static`, so neither holds a pointer. `ToOwned` is not called.
unsafe impl<'gc, B: ToOwned<Owned: Trace<'gc>> + ?Sized + 'static> Trace<'gc> for Cow<'static, B> {
    #[inline]
    fn trace_pointers(&self, tracer: &mut Tracer<'gc>) {
        if let Cow::Owned(owned) = self {
            tracer.visit(owned);
        }
    }
}

// SAFETY: the type is `Trace` in every scope, so it has no brand.
unsafe impl<B: ToOwned<Owned: for<'gc> Trace<'gc>> + ?Sized + 'static> Rebrand for Cow<'static, B> {
    type At<'gc> = Self;
}
