//! The handle that keeps an object alive and in place between scopes.

use crate::api::pointers::Gc;
use crate::api::scope::Scope;
use crate::barrier::HeapState;
use crate::object::Address;
use crate::phase::RawRoot;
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
    object: Address,
    _root: RawRoot,
    /// Keeps the page mapped, and its description.
    heap: Arc<HeapState>,
}

// SAFETY: it only ever lends `&T`, and never drops the value.
unsafe impl<T: Sync + ?Sized> Send for Pinned<T> {}
// SAFETY: sharing it only shares a `&T`.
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
        // The barrier has decided the object's place, and no flip comes before the scope ends.
        let (word, mutator) = (Gc::word(gc), self.mutator());
        let heap = mutator.access().share();
        // SAFETY: the brand says that the object is of this heap, and its word is good.
        let _root = unsafe {
            heap.space.pin(word.object());
            mutator.root(word)
        };
        Pinned {
            value: NonNull::from(Gc::as_ref(gc)),
            object: word.object().address(),
            _root,
            heap,
        }
    }
}

impl<T: ?Sized> Deref for Pinned<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the root keeps the object alive, the pin in place, and `heap` mapped. Closing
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
        // SAFETY: `pin` pinned this object once, and what `deref` lent has ended.
        unsafe { self.heap.space.unpin(self.object) };
    }
}

impl<T: fmt::Debug + ?Sized> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pinned").field(&&**self).finish()
    }
}
