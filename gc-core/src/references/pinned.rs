//! The handle that keeps an object alive and in place between scopes.

use crate::Core;
use crate::memory::Page;
use crate::pointers::{Gc, RawRoot};
use crate::scope::Scope;
use std::ops::Deref;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr::NonNull;
use std::sync::Arc;
use std::{fmt, mem};

/// Keeps an object alive and at one address, and reads it with no scope. [`Scope::pin`] makes one.
///
/// It may go to any thread and may outlive its heap, whose memory is then kept until the last pin
/// is dropped. The other objects of its 256 KiB page stay in place too, so pin for a short time, or
/// pin objects of over 128 KiB, which have pages of their own.
///
/// ```
/// use std::io::Write;
///
/// let heap = chromagc::Heap::new();
/// let bytes = heap.scope(|s| s.pin(&s.alloc_slice(*b"payload")));
/// // No scope is open, so a write that blocks delays no collection.
/// let mut file = Vec::new();
/// file.write_all(&bytes)?;
/// assert_eq!(file, b"payload");
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Pinned<T: ?Sized> {
    value: NonNull<T>,
    page: &'static Page,
    _root: RawRoot,
    /// Keeps the page mapped, and its description.
    _core: Arc<Core>,
}

// SAFETY: it only ever lends `&T`, and never drops the value.
unsafe impl<T: Sync + ?Sized> Send for Pinned<T> {}
// SAFETY: as above.
unsafe impl<T: Sync + ?Sized> Sync for Pinned<T> {}

impl<T: RefUnwindSafe + ?Sized> UnwindSafe for Pinned<T> {}
impl<T: RefUnwindSafe + ?Sized> RefUnwindSafe for Pinned<T> {}

impl<'gc, M> Scope<'gc, M> {
    /// Keeps the object alive and in place after this scope, for C or for I/O.
    ///
    /// The object is plain data, such as bytes, text or atomics. Being `'static` it holds no
    /// pointer. It must have no destructor either, since the heap's drop would run that under the
    /// pin:
    ///
    /// ```compile_fail,E0080
    /// chromagc::Heap::new().scope(|s| s.pin(&s.alloc(vec![0_u8; 16])));
    /// ```
    pub fn pin<T: ?Sized + 'static>(self, gc: &Gc<'gc, T>) -> Pinned<T> {
        const {
            assert!(
                !mem::needs_drop::<T>(),
                "a value with a destructor cannot be pinned: use `alloc_slice` or `alloc_str`"
            );
        }
        // The barrier has settled the object's place, and no flip comes before the scope ends.
        let (word, mutator) = (Gc::word(gc), self.mutator());
        let (_root, page) = (mutator.root(word), Page::of(word.object()));
        let _core = mutator.core().this.upgrade().expect("a scope has the core");
        page.pin(word.object());
        Pinned { value: NonNull::from(Gc::as_ref(gc)), page, _root, _core }
    }
}

impl<T: ?Sized> Deref for Pinned<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the root keeps the object alive, the pin in place, and the core mapped. Closing
        // the heap only runs destructors, and the value has none.
        unsafe { self.value.as_ref() }
    }
}

impl<T: ?Sized> AsRef<T> for Pinned<T> {
    fn as_ref(&self) -> &T {
        self
    }
}

impl<T: ?Sized> Drop for Pinned<T> {
    fn drop(&mut self) {
        self.page.unpin();
    }
}

impl<T: fmt::Debug + ?Sized> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pinned").field(&&**self).finish()
    }
}
