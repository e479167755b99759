//! The locks that one thread holds guards of.
//!
//! The table answers four questions: whether a thread is about to wait for itself, whether a lock that is held
//! still has a guard anywhere, which locks a store under a lock must remember, and whether a place is under one.

use super::solo::Soloist;
use crate::base::Mutex;
use crate::object::Part;
use std::cell::{Cell, RefCell, UnsafeCell};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// A table keeps this many entries between scopes.
const KEPT: usize = 64;
const SEARCHED: usize = 1 << 14;
const UNWATCHED: usize = usize::MAX;

struct Entry {
    /// The address of a lock. In a free entry, the index of the next free one, made odd.
    lock: AtomicUsize,
    /// Its place in `watched`. Only the owning thread uses this.
    watched_at: AtomicUsize,
    /// The size of the lock, with its contents. Only the owning thread uses this.
    size: AtomicUsize,
}

fn link(next: usize) -> usize {
    next << 1 | 1
}

/// Names a guard's entry.
#[derive(Clone, Copy)]
pub(crate) struct GuardKey(pub(crate) usize);

/// It is not `Sync`, but [`lists`](Self::lists) may be called from any thread.
pub(crate) struct Guards {
    /// It has the first few guards that the thread takes during a solo.
    pub(crate) solo: Soloist,
    /// The owner reads the vector freely, and changes it only under `resizing`.
    entries: UnsafeCell<Vec<Entry>>,
    resizing: Mutex<()>,
    first_free: Cell<usize>,
    count: Cell<usize>,
    /// Locks that are being read, were watched when they were taken, and are not remembered yet.
    watched: RefCell<Vec<(Part, GuardKey)>>,
}

impl Guards {
    pub(super) fn new(solo: Soloist) -> Self {
        let (entries, resizing, first_free, count, watched) = Default::default();
        Self { solo, entries, resizing, first_free, count, watched }
    }

    #[inline(always)]
    fn entries(&self) -> &[Entry] {
        // SAFETY: only the owner changes the vector, in `resize`, and holds no borrow across that.
        // Other threads come here under `resizing`.
        unsafe { &*self.entries.get() }
    }

    /// # Safety
    /// No borrow of the entries exists on this thread.
    unsafe fn resize(&self, len: usize) {
        let _resizing = self.resizing.lock();
        // SAFETY: the lock keeps other threads out, and the owner has no borrow of the entries.
        let entries = unsafe { &mut *self.entries.get() };
        entries.truncate(len);
        let free = |index| Entry {
            lock: link(index + 1).into(),
            watched_at: UNWATCHED.into(),
            size: 0.into(),
        };
        entries.extend((entries.len()..len).map(free));
        entries.shrink_to_fit();
    }

    #[inline(always)]
    fn with_watched<R>(&self, use_it: impl FnOnce(&mut Vec<(Part, GuardKey)>) -> R) -> R {
        use_it(&mut self.watched.borrow_mut())
    }

    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.count.get() == 0 && !self.solo.has_guards()
    }

    /// Notes a new guard. `grown` is called if the table must be [tidied](Self::tidy).
    #[inline(always)]
    pub(super) fn insert(&self, lock: usize, size: usize, grown: impl FnOnce()) -> GuardKey {
        let index = self.first_free.get();
        if index == self.entries().len() {
            // SAFETY: no method calls this one while it borrows the entries.
            unsafe { self.resize((2 * index).max(4)) };
            grown();
        }
        let entry = &self.entries()[index];
        self.first_free.set(entry.lock.load(Relaxed) >> 1);
        entry.lock.store(lock, Relaxed);
        entry.size.store(size, Relaxed);
        self.count.update(|count| count + 1);
        GuardKey(index)
    }

    /// # Safety
    /// The guard reads `lock`, which was watched when it was taken.
    #[inline(always)]
    pub(crate) unsafe fn watch(&self, key: GuardKey, lock: Part) {
        self.with_watched(|watched| {
            self.entries()[key.0].watched_at.store(watched.len(), Relaxed);
            watched.push((lock, key));
        });
    }

    /// # Safety
    /// The guard is being dropped.
    #[inline(always)]
    pub(crate) unsafe fn remove(&self, key: GuardKey) {
        let entries = self.entries();
        let place = entries[key.0].watched_at.load(Relaxed);
        if place != UNWATCHED {
            entries[key.0].watched_at.store(UNWATCHED, Relaxed);
            self.with_watched(|watched| {
                watched.swap_remove(place);
                if let Some((_, moved)) = watched.get(place) {
                    entries[moved.0].watched_at.store(place, Relaxed);
                }
            });
        }
        entries[key.0].lock.store(link(self.first_free.replace(key.0)), Relaxed);
        self.count.update(|count| count - 1);
    }

    /// Whether the owner has a guard of `lock`. To any other thread this is only a hint.
    pub(crate) fn lists(&self, lock: usize) -> bool {
        let _resizing = self.resizing.lock();
        self.solo.lists(lock) || self.entries().iter().any(|entry| entry.lock.load(Relaxed) == lock)
    }

    /// Whether `address` may lie among the contents of a lock that has a guard. With very many guards it says
    /// yes, so that the question takes constant time.
    pub(super) fn may_surround(&self, address: usize) -> bool {
        let surrounds = |entry: &Entry| {
            let lock = entry.lock.load(Relaxed);
            lock & 1 == 0 && (lock + 1..lock + entry.size.load(Relaxed)).contains(&address)
        };
        let entries = if self.count.get() == 0 { &[] } else { self.entries() };
        self.solo.surrounds(address) || entries.len() > SEARCHED || entries.iter().any(surrounds)
    }

    /// Takes one of the locks that are being read, and may have to be remembered.
    ///
    /// # Safety
    /// The caller remembers it, if it is still watched.
    pub(super) unsafe fn pop_watched(&self) -> Option<Part> {
        let Some((lock, key)) = self.with_watched(Vec::pop) else { return self.solo.pop_watched() };
        self.entries()[key.0].watched_at.store(UNWATCHED, Relaxed);
        Some(lock)
    }

    /// At the end of a scope: shrinks the table, and empties it. Returns whether any guard was
    /// left, which must have been forgotten.
    ///
    /// # Safety
    /// The scope is ending, so no guard is used again.
    pub(crate) unsafe fn tidy(&self) -> bool {
        let forgotten = !self.is_empty();
        self.count.set(0);
        // SAFETY: the scope is ending.
        unsafe { self.solo.drop_guards() };
        if forgotten || self.entries().len() > KEPT {
            // SAFETY: no method calls this one while it borrows the entries.
            unsafe { self.resize(0) };
            self.first_free.set(0);
            self.with_watched(|watched| *watched = Vec::new());
        }
        forgotten
    }
}
