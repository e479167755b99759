//! Cells, shared owners, channels and raw pointers. Their contents can change with no barrier, outlive
//! the object or be absent, so they must be `'static`, and tracing never looks inside.

use crate::api::derive_support::Opaque;
use std::cell::{Cell, LazyCell, OnceCell, RefCell, UnsafeCell};
use std::future::{Pending, Ready};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::pin::Pin;
use std::ptr::NonNull;
use std::rc::{self, Rc};
use std::sync::{self, Arc, LazyLock, Mutex, OnceLock, RwLock, atomic::AtomicPtr, mpsc};
use std::thread::JoinHandle;

/// `leaf!`, and the mark that lets the derive explain why such a type cannot hold a `Gc`.
macro_rules! opaque {
    ($(
        $($name:ident)::+<T $(, $other:ident)?> $(: ?$sized:ident)?
        $(, |$this:ident, $tracer:ident| $count:expr)?;
    )*) => {$(
        leaf!(
            [T: 'static $(+ ?$sized)? $(, $other: 'static)?] $($name)::+<T $(, $other)?>
            $(, |$this, $tracer| $count)?
        );

        impl<T $(: ?$sized)? $(, $other)?> Opaque for $($name)::+<T $(, $other)?> {}
    )*};
}

opaque! {
    Cell<T>;
    RefCell<T>;
    OnceCell<T>;
    LazyCell<T, F>;
    UnsafeCell<T>;
    Mutex<T>;
    RwLock<T>;
    OnceLock<T>;
    LazyLock<T, F>;
    // Each owner counts its share. An `Rc` cannot, as another thread must not read its count.
    Arc<T>: ?Sized, |shared, tracer| {
        tracer.owns_share(arc_bytes::<T>(shared), Arc::strong_count(shared));
        tracer.passes_over::<T>();
    };
    Rc<T>: ?Sized;
    sync::Weak<T>: ?Sized;
    rc::Weak<T>: ?Sized;
    mpsc::Sender<T>;
    mpsc::SyncSender<T>;
    mpsc::Receiver<T>;
    mpsc::IntoIter<T>;
    mpsc::SendError<T>;
    mpsc::TrySendError<T>;
    sync::PoisonError<T>;
    sync::TryLockError<T>;
    JoinHandle<T>;
    Pending<T>;
    Ready<T>;
    Pin<T>;
    ManuallyDrop<T>;
    MaybeUninit<T>;
    AtomicPtr<T>;
    NonNull<T>: ?Sized;
}

leaf!([T: ?Sized + 'static] *const T);
leaf!([T: ?Sized + 'static] *mut T);

/// The size of an `Arc`'s allocation, which has two counts before the value.
#[inline]
fn arc_bytes<T: ?Sized>(value: &T) -> usize {
    let align = align_of_val(value).max(align_of::<usize>());
    (size_of::<[usize; 2]>() + size_of_val(value)).next_multiple_of(align)
}
