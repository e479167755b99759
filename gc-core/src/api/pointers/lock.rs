//! Interior mutability for any traced value.

use super::lock_wait::{Peek, Read, take_to_read, take_to_write};
use crate::api::scope::Scope;
use crate::barrier::{Frame, GuardKey, break_seal};
use crate::object::{
    Brand, Goal, Listing, Measure, Part, PartKind, Rebrand, SizedPointee, Trace, Tracer,
};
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
    state: LockState,
    value: UnsafeCell<T>,
    brand: Brand<'gc, ()>,
}

// SAFETY: the state lends the value to one writer or to readers, as `RwLock` does.
unsafe impl<T: Send + Sync> Sync for GcLock<'_, T> {}
impl<T> RefUnwindSafe for GcLock<'_, T> {}

impl<'gc, T: Trace<'gc>> GcLock<'gc, T> {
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

    /// Waits until nobody writes, and lends the value.
    ///
    /// # Panics
    /// If this thread is writing it.
    #[inline]
    #[track_caller]
    pub fn read<M>(&self, scope: Scope<'gc, M>) -> GcReadGuard<'_, 'gc, T> {
        let mutator = scope.mutator();
        // SAFETY: the brand says that the lock is of this scope, and `reading` gets what was taken.
        unsafe {
            let read = match self.state.try_read(mutator.epoch(), false, false) {
                Ok(taken) => Read { watched: taken.is_watched(), in_crowd: false },
                Err(_) => take_to_read(&self.state, mutator, true).expect("it waited"),
            };
            self.reading(scope.frame(), read)
        }
    }

    /// Lends the value, unless somebody is writing it.
    pub fn try_read<M>(&self, scope: Scope<'gc, M>) -> Option<GcReadGuard<'_, 'gc, T>> {
        let mutator = scope.mutator();
        // SAFETY: the brand says that the lock is of this scope, and `reading` gets what was taken.
        unsafe {
            take_to_read(&self.state, mutator, false).map(|it| self.reading(scope.frame(), it))
        }
    }

    /// Waits until nobody else holds the lock, and lends the value mutably.
    ///
    /// # Panics
    /// If this thread holds it.
    #[inline]
    #[track_caller]
    pub fn write<M>(&self, scope: Scope<'gc, M>) -> GcWriteGuard<'_, 'gc, T> {
        let mutator = scope.mutator();
        // SAFETY: the brand says that the lock is of this scope, and one of the two calls takes it.
        unsafe {
            if self.state.write_at_once(mutator.epoch(), mutator.number()) {
                break_seal(&self.state, || mutator.number());
            } else {
                take_to_write(&self.state, self.part(), mutator, true);
            }
            self.writing(scope.frame())
        }
    }

    /// Lends the value mutably, unless somebody holds the lock.
    pub fn try_write<M>(&self, scope: Scope<'gc, M>) -> Option<GcWriteGuard<'_, 'gc, T>> {
        let mutator = scope.mutator();
        // SAFETY: the brand says that the lock is of this scope, and it is lent only if it was taken.
        unsafe {
            take_to_write(&self.state, self.part(), mutator, false)
                .then(|| self.writing(scope.frame()))
        }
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

    /// # Safety
    /// This thread has just taken the lock to read, as `read` says.
    #[inline(always)]
    unsafe fn reading(&self, frame: &'gc Frame, read: Read) -> GcReadGuard<'_, 'gc, T> {
        let key = self.hold(frame);
        // SAFETY: the lock has just been taken, and the new guard reads it.
        unsafe {
            if read.watched {
                frame.thread().guards.watch(key, self.part());
            }
            if !T::is_inert() {
                break_seal(&self.state, || frame.thread().number());
            }
        }
        let (in_crowd, has_pointers) = (read.in_crowd, !T::is_inert());
        GcReadGuard { lock: self, frame, key, in_crowd, has_pointers, not_send: PhantomData }
    }

    /// # Safety
    /// This thread has just taken the lock to write, and has broken its seal. Its contents are prepared.
    #[inline(always)]
    unsafe fn writing(&self, frame: &'gc Frame) -> GcWriteGuard<'_, 'gc, T> {
        let key = self.hold(frame);
        let mut guard =
            GcWriteGuard { lock: self, frame, key, before: None, not_send: PhantomData };
        guard.before = guard.measure();
        guard
    }

    #[inline(always)]
    fn hold(&self, frame: &Frame) -> GuardKey {
        if !T::is_inert() {
            frame.guards.update(|guards| guards + 1);
        }
        frame.thread().hold(&self.state, size_of::<Self>())
    }

    #[inline(always)]
    fn part(&self) -> Part {
        // SAFETY: `list` takes the address of such a lock, whose first field is its state.
        unsafe { Part::new(PartKind::Lock, self, 0, Self::list) }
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
    lock: &'a GcLock<'gc, T>,
    frame: &'gc Frame,
    key: GuardKey,
    in_crowd: bool,
    /// Its frame counts it.
    has_pointers: bool,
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
        if self.has_pointers {
            self.frame.guards.update(|guards| guards - 1);
        }
        // SAFETY: the guard is being dropped, and gives up its read where that is counted.
        unsafe {
            self.frame.thread().guards.remove_reader(self.key);
            match self.in_crowd {
                true => self.frame.thread().access().crowds.leave(&self.lock.state),
                false => self.lock.state.end_read(),
            }
        }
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
    lock: &'a GcLock<'gc, T>,
    frame: &'gc Frame,
    key: GuardKey,
    /// What the value owned when it was lent, if it can own anything.
    before: Option<Measure>,
    not_send: PhantomData<*mut ()>,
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
        let growth = self.recount();
        // SAFETY: the guard is the writer, and is being dropped.
        let old = unsafe {
            self.frame.thread().guards.remove(self.key);
            if !T::is_inert() {
                self.frame.guards.update(|guards| guards - 1);
                if growth != 0 || !self.frame.is_quiet_at(self.lock.state.address()) {
                    self.frame.note_write(self.lock.part(), growth);
                }
            }
            self.lock.state.end_write()
        };
        if growth != 0 {
            self.frame.mutator().note_growth(growth, old);
        }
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
}

// SAFETY: its own brand and those of `T` are replaced.
unsafe impl<T: SizedPointee> Rebrand for GcLock<'_, T> {
    type At<'gc> = GcLock<'gc, T::SizedAt<'gc>>;
}
