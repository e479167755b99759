//! Types that hold no pointer.

use crate::object::Tracer;
use crate::object::{Pointee, Rebrand, Trace};
use std::borrow::Cow;
use std::ffi::{CStr, CString, OsStr, OsString};
use std::marker::PhantomPinned;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic;
use std::{any, cmp, convert, fs, hash, io, net, ops, process, sync, thread, time};

macro_rules! integers {
    ($($ty:ty),*) => { leaves!($($ty, NonZero<$ty>),*); };
}

integers!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);
leaves!((), bool, char, f32, f64);
leaves!(atomic::AtomicU8, atomic::AtomicU16, atomic::AtomicU32, atomic::AtomicU64);
leaves!(atomic::AtomicI8, atomic::AtomicI16, atomic::AtomicI32, atomic::AtomicI64);
leaves!(atomic::AtomicBool, atomic::AtomicUsize, atomic::AtomicIsize);
leaves!(any::TypeId, cmp::Ordering, convert::Infallible, ops::RangeFull, PhantomPinned);
leaves!(time::Duration, time::Instant, time::SystemTime);
leaves!(fs::File, io::Error, io::ErrorKind, process::Child, thread::Thread, thread::ThreadId);
leaves!(net::IpAddr, net::Ipv4Addr, net::Ipv6Addr, net::SocketAddr);
leaves!(net::TcpListener, net::TcpStream, net::UdpSocket);
leaves!(sync::Barrier, sync::Condvar, sync::Once);
leaves!(hash::DefaultHasher, hash::RandomState);
leaf!([H: 'static] hash::BuildHasherDefault<H>);
leaf!([T: ?Sized + 'static] &'static T);
leaf!([T: 'static] crate::api::PhantomQueue<T>);
leaf!([T: ?Sized + 'static] crate::api::Pinned<T>);

leaf!([] String, |text| text.capacity());
leaf!([] OsString, |text| text.capacity());
leaf!([] PathBuf, |path| path.capacity());
leaf!([] CString, |text| text.as_bytes_with_nul().len());

macro_rules! unsized_leaves {
    ($($ty:ty),*) => {$(
        // SAFETY: text holds no pointer.
        unsafe impl<'gc> Trace<'gc> for $ty {
            #[inline(always)]
            fn trace_pointers(&self, _: &mut Tracer<'gc>) {}
        }

        // SAFETY: text has no brand.
        unsafe impl Pointee for $ty {
            type PointeeAt<'gc> = Self;
        }
    )*};
}

unsized_leaves!(str, CStr, OsStr, Path);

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
