//! Cells, shared owners and channels. Their contents can change with no barrier, or outlive the
//! object, so they must be `'static`, and tracing never looks inside.

use crate::api::derive_support::Opaque;
use crate::object::{Rebrand, Trace, Tracer};
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{self, Rc};
use std::sync::{self, Arc, Mutex, OnceLock, RwLock, atomic::AtomicPtr, mpsc};
use std::thread::JoinHandle;

macro_rules! opaque {
    (@methods) => { leaf!(@methods); };
    (@methods $this:ident $tracer:ident $visit:expr) => {
        #[inline]
        fn trace_pointers(&self, $tracer: &mut Tracer<'gc>) {
            let $this = self;
            $visit
        }

        #[inline(always)]
        fn is_pointer_free() -> bool {
            true
        }
    };
    ($($ty:ty $(: ?$sized:ident)? $(, |$this:ident, $tracer:ident| $visit:expr)?;)*) => {$(
        // SAFETY: the contents are `'static`, so they hold no pointer, and they are not read.
        unsafe impl<'gc, T: 'static $(+ ?$sized)?> Trace<'gc> for $ty {
            opaque!(@methods $($this $tracer $visit)?);
        }

        // SAFETY: the type is `Trace` in every scope, so it has no brand.
        unsafe impl<T: 'static $(+ ?$sized)?> Rebrand for $ty {
            type At<'gc> = Self;
        }

        impl<T $(: ?$sized)?> Opaque for $ty {}
    )*};
}

opaque! {
    Cell<T>;
    RefCell<T>;
    OnceCell<T>;
    Mutex<T>;
    RwLock<T>;
    OnceLock<T>;
    AtomicPtr<T>;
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
    JoinHandle<T>;
}

/// The size of an `Arc`'s allocation, which has two counts before the value.
#[inline]
fn arc_bytes<T: ?Sized>(value: &T) -> usize {
    let align = align_of_val(value).max(align_of::<usize>());
    (size_of::<[usize; 2]>() + size_of_val(value)).next_multiple_of(align)
}
