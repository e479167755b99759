//! Interior mutability for any traced value.

use super::holding::Holding;
use super::lock_wait::Peek;
use crate::api::scope::Scope;
use crate::barrier::{Frame, LockKind};
use crate::object::{Brand, Goal, Listing, Measure, Part, Rebrand, SizedPointee, Trace, Tracer};
use crate::phase::LockState;
use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::panic::RefUnwindSafe;
use std::{fmt, mem, ptr};

/// A reader-writer lock around a value that may hold pointers.
///
/// The first write in each phase of a concurrent collection visits all of the contents, so keep
/// large collections in a `GcVec` or a `GcMap`. The lock is never poisoned. A guard that is
/// forgotten holds it until every open scope has ended, so a thread that waits for it meanwhile
/// panics after a second.
///
/// ```
/// use chromagc::{GcLock, Heap};
///
/// Heap::new().scope(|s| {
///     let names = s.alloc(GcLock::new(Vec::new()));
///     names.write(s).push(s.alloc_str("Ada"));
///     assert_eq!(&*names.read(s)[0], "Ada");
/// });
/// ```
#[repr(C)]
pub struct GcLock<'gc, T> {
    pub(super) state: LockState,
    value: UnsafeCell<T>,
    brand: Brand<'gc, ()>,
}

// SAFETY: the state lends the value to one writer or to readers, as `RwLock` does.
unsafe impl<T: Send + Sync> Sync for GcLock<'_, T> {}
impl<T> RefUnwindSafe for GcLock<'_, T> {}

impl<'gc, T: Trace<'gc>> GcLock<'gc, T> {
    const KIND: &'static LockKind = &LockKind { size: size_of::<Self>(), list: Self::list };

    /// A lock that nobody holds.
    #[inline]
    pub const fn new(value: T) -> Self {
        Self { state: LockState::new(), value: UnsafeCell::new(value), brand: PhantomData }
    }

    /// `new` for a value that is too large for the stack. Returns where to write the value.
    ///
    /// # Safety
    /// `place` is valid for writing a lock.
    #[doc(hidden)]
    pub unsafe fn __write_unlocked(place: *mut Self) -> *mut T {
        // SAFETY: both fields lie within a place that is valid for writing.
        unsafe {
            (&raw mut (*place).state).write(LockState::new());
            UnsafeCell::raw_get(&raw const (*place).value)
        }
    }

    /// [`read`](Self::read) for a caller that keeps writers out by other means. A guard then only tells the
    /// collector of pointers, so contents that hold none need no guard.
    ///
    /// # Safety
    /// Every write of this lock happens before the call, or after it has returned.
    #[doc(hidden)]
    #[inline(always)]
    #[track_caller]
    pub unsafe fn __read_unwritten<M, R>(
        &self,
        scope: Scope<'gc, M>,
        look: impl FnOnce(&T) -> R,
    ) -> R {
        let _guard = (!T::is_pointer_free()).then(|| self.read(scope));
        // SAFETY: no writer has the value, and the collector only reads contents that hold no pointer.
        look(unsafe { &*self.value.get() })
    }

    /// Waits until nobody writes, and lends the value.
    ///
    /// # Panics
    /// If this thread is writing it.
    #[inline]
    #[track_caller]
    pub fn read<M>(&self, scope: Scope<'gc, M>) -> GcReadGuard<'_, 'gc, T> {
        self.take_to_read(scope, true).expect("it waited")
    }

    /// Lends the value, unless somebody is writing it.
    #[inline]
    pub fn try_read<M>(&self, scope: Scope<'gc, M>) -> Option<GcReadGuard<'_, 'gc, T>> {
        self.take_to_read(scope, false)
    }

    /// Waits until nobody else holds the lock, and lends the value mutably.
    ///
    /// # Panics
    /// If this thread holds it.
    #[inline]
    #[track_caller]
    pub fn write<M>(&self, scope: Scope<'gc, M>) -> GcWriteGuard<'_, 'gc, T> {
        self.take_to_write(scope, true).expect("it waited")
    }

    /// Lends the value mutably, unless somebody holds the lock.
    #[inline]
    pub fn try_write<M>(&self, scope: Scope<'gc, M>) -> Option<GcWriteGuard<'_, 'gc, T>> {
        self.take_to_write(scope, false)
    }

    /// The value of a lock that is not shared.
    pub fn get_mut(&mut self) -> &mut T {
        self.state.reset();
        self.value.get_mut()
    }

    /// The value, without the lock.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }

    #[inline(always)]
    #[track_caller]
    fn take_to_read<M>(&self, scope: Scope<'gc, M>, wait: bool) -> Option<GcReadGuard<'_, 'gc, T>> {
        // SAFETY: the brand says that the lock is of this scope, and the kind is its own.
        let holding = unsafe { Holding::read(self.state(), Self::KIND, scope.mutator(), wait) }?;
        Some(GcReadGuard { lock: self, frame: scope.frame(), holding, not_send: PhantomData })
    }

    #[inline(always)]
    #[track_caller]
    fn take_to_write<M>(
        &self,
        scope: Scope<'gc, M>,
        wait: bool,
    ) -> Option<GcWriteGuard<'_, 'gc, T>> {
        // SAFETY: the brand says that the lock is of this scope, and the kind is its own.
        let holding = unsafe { Holding::write(self.state(), Self::KIND, scope.mutator(), wait) }?;
        let frame = scope.frame();
        if !T::is_pointer_free() {
            frame.writers.update(|writers| writers + 1);
        }
        let mut guard =
            GcWriteGuard { lock: self, frame, holding, before: None, not_send: PhantomData };
        guard.before = guard.measure();
        Some(guard)
    }

    /// Code that knows no type finds the contents from this, by its address.
    #[inline(always)]
    fn state(&self) -> &LockState {
        ptr::from_ref(self).expose_provenance();
        &self.state
    }

    #[inline(always)]
    fn part(&self) -> Part {
        // SAFETY: the kind is this lock's, whose first field is its state.
        unsafe { Self::KIND.part(self.state()) }
    }

    /// # Safety
    /// A lock of this type lies at `address`, and no writer has its value.
    unsafe fn list(address: usize, _: usize, listing: &mut Listing) {
        // SAFETY: the lock lies there, and its value may be shared.
        unsafe { &*(*ptr::with_exposed_provenance::<Self>(address)).value.get() }
            .trace_pointers(listing.tracer());
    }
}

/// The value of a [`GcLock`], lent to read.
///
/// ```
/// chromagc::Heap::new().scope(|s| {
///     let lock = s.alloc(chromagc::GcLock::new(7));
///     let (first, second) = (lock.read(s), lock.read(s));
///     assert_eq!(*first + *second, 14);
///     assert!(lock.try_write(s).is_none());
/// });
/// ```
#[must_use = "the lock is released when this is dropped"]
pub struct GcReadGuard<'a, 'gc, T> {
    pub(super) lock: &'a GcLock<'gc, T>,
    pub(super) frame: &'gc Frame,
    pub(super) holding: Holding,
    not_send: PhantomData<*mut ()>,
}

impl<T> Deref for GcReadGuard<'_, '_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the guard is a reader, so there is no writer.
        unsafe { &*self.lock.value.get() }
    }
}

impl<T> Drop for GcReadGuard<'_, '_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the guard reads this lock, and is being dropped.
        unsafe { self.holding.end_read(&self.lock.state, self.frame) };
    }
}

/// The value of a [`GcLock`], lent to write.
///
/// ```
/// chromagc::Heap::new().scope(|s| {
///     let lock = s.alloc(chromagc::GcLock::new(7));
///     let mut guard = lock.write(s);
///     *guard += 1;
///     assert!(lock.try_read(s).is_none());
///     drop(guard);
///     assert_eq!(*lock.read(s), 8);
/// });
/// ```
#[must_use = "the lock is released when this is dropped"]
pub struct GcWriteGuard<'a, 'gc, T: Trace<'gc>> {
    pub(super) lock: &'a GcLock<'gc, T>,
    pub(super) frame: &'gc Frame,
    pub(super) holding: Holding,
    /// What the value owned when it was lent, if it can own anything.
    pub(super) before: Option<Measure>,
    pub(super) not_send: PhantomData<*mut ()>,
}

impl<'gc, T: Trace<'gc>> GcWriteGuard<'_, 'gc, T> {
    #[inline(always)]
    fn measure(&self) -> Option<Measure> {
        mem::needs_drop::<T>().then(|| Listing::measure_some::<T>(self))
    }

    /// Brings the lock's count up to date, as far as that takes constant time. The next scan of the lock
    /// makes it exact. Returns the change.
    #[inline(always)]
    fn recount(&self) -> isize {
        let (Some(after), Some(before)) = (self.measure(), self.before) else { return 0 };
        if after.is_partial {
            self.frame.mutator().note_unmeasured();
        }
        let counted = self.lock.state.counted();
        self.lock.state.recount(match after.skipped {
            0 => after.bytes,
            // Both leave out as many containers, which are most likely the same ones.
            skipped if skipped == before.skipped => {
                counted.saturating_sub(before.bytes).saturating_add(after.bytes)
            }
            _ => counted.max(after.bytes),
        })
    }
}

impl<'gc, T: Trace<'gc>> Deref for GcWriteGuard<'_, 'gc, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the guard is the writer.
        unsafe { &*self.lock.value.get() }
    }
}

impl<'gc, T: Trace<'gc>> DerefMut for GcWriteGuard<'_, 'gc, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard is the writer, so readers and the collector keep out. The contents
        // were prepared in this epoch, so their pointers may be moved.
        unsafe { &mut *self.lock.value.get() }
    }
}

impl<'gc, T: Trace<'gc>> Drop for GcWriteGuard<'_, 'gc, T> {
    #[inline(always)]
    fn drop(&mut self) {
        let (growth, kind) = (self.recount(), (!T::is_pointer_free()).then_some(GcLock::<T>::KIND));
        // SAFETY: the guard is the writer, and is being dropped.
        unsafe { self.holding.end_write(&self.lock.state, kind, self.frame, growth) };
    }
}

impl<'gc, T: Trace<'gc> + Default> Default for GcLock<'gc, T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<'gc, T: Trace<'gc>> From<T> for GcLock<'gc, T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: fmt::Debug> fmt::Debug for GcLock<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(_peek) = Peek::begin(&self.state) else { return f.write_str("GcLock(<locked>)") };
        // SAFETY: a peek keeps writers out.
        f.debug_tuple("GcLock").field(unsafe { &*self.value.get() }).finish()
    }
}

impl<T: fmt::Debug> fmt::Debug for GcReadGuard<'_, '_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<'gc, T: Trace<'gc> + fmt::Debug> fmt::Debug for GcWriteGuard<'_, 'gc, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: fmt::Display> fmt::Display for GcReadGuard<'_, '_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<'gc, T: Trace<'gc> + fmt::Display> fmt::Display for GcWriteGuard<'_, 'gc, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

// SAFETY: the contents are listed only under the lock's protocol, or while nothing shares the lock.
unsafe impl<'gc, T: Trace<'gc>> Trace<'gc> for GcLock<'gc, T> {
    #[inline]
    fn trace_pointers(&self, tracer: &mut Tracer<'gc>) {
        match tracer.listing().goal() {
            _ if T::is_inert() => tracer.passes_over::<T>(),
            Goal::Slots | Goal::NamedSlots => tracer.defer(self.part()),
            Goal::Bytes => {
                // SAFETY: this goal is only for a value that its allocator still owns.
                self.state.recount(tracer.measure_locked(unsafe { &*self.value.get() }));
            }
            Goal::SomeBytes => tracer.passes_over::<T>(),
        }
    }

    #[inline(always)]
    fn is_inert() -> bool {
        T::is_inert()
    }

    #[inline(always)]
    fn is_pointer_free() -> bool {
        T::is_pointer_free()
    }
}

// SAFETY: its own brand and those of `T` are replaced.
unsafe impl<T: SizedPointee> Rebrand for GcLock<'_, T> {
    type At<'gc> = GcLock<'gc, T::SizedAt<'gc>>;
}
