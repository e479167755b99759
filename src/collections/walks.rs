//! Keeps iterators on course while their table changes.
//!
//! A walk goes up through the positions. A removal moves the last entry down into the gap, which the
//! walk may have passed. So each removal tells the open walks, and they go back for that entry.
//! Entries only ever move down, so one that has been visited never comes up again.
//!
//! ```text
//! 0             next              end          len
//! │ visited, or  │ yet to be       │ inserted   │
//! │ owed a visit │ visited         │ meanwhile  │
//! ```
//!
//! A walk's state is outside the heap, so that neither iterating nor removing needs room in it. The
//! table owns that state, and frees it after the next collection if the iterator was forgotten.

use crate::inner::{Gc, Scope, Trace};
use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{ptr, thread};

/// How far one walk has come. The table's lock orders all accesses: the walk holds it to read, and
/// a removal to write.
#[derive(Default)]
struct Progress {
    next: AtomicUsize,
    /// Every entry that was there when the walk began lies below this. The walk goes back for no
    /// other, or a loop that removes each entry and inserts it again would never end.
    end: AtomicUsize,
    /// The positions below `next` whose entries have not been visited.
    owed: Mutex<BTreeSet<usize>>,
    /// Saves taking the mutex at each step while nothing is removed.
    disturbed: AtomicBool,
}

impl Progress {
    fn owed(&self) -> MutexGuard<'_, BTreeSet<usize>> {
        self.owed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The position to visit now, if one is owed or `next` is below `limit`.
    #[inline]
    fn advance(&self, limit: usize) -> Option<usize> {
        if self.disturbed.load(Relaxed) {
            match self.owed().pop_first() {
                None => self.disturbed.store(false, Relaxed),
                owed => return owed,
            }
        }
        let position = Some(self.next.load(Relaxed)).filter(|&next| next < limit)?;
        self.next.store(position + 1, Relaxed);
        Some(position)
    }

    fn note_removal(&self, gap: usize, last: usize) {
        let (next, end, mut owed) = (self.next.load(Relaxed), self.end.load(Relaxed), self.owed());
        owed.remove(&gap);
        let unvisited = owed.remove(&last) || (next..end).contains(&last);
        if unvisited && gap < next {
            owed.insert(gap);
            self.disturbed.store(true, Relaxed);
        }
        self.end.store(end.min(last), Relaxed);
    }
}

#[derive(Default)]
struct List {
    /// When the walks began. None outlives its scope, so those of an earlier epoch were forgotten.
    epoch: u64,
    /// Each is in an `Arc` only to stay in place while its walk points to it.
    walks: Vec<Arc<Progress>>,
}

/// Stands for the list while a thread has taken it out. No box is at this address.
const TAKEN: *mut List = ptr::without_provenance_mut(1);

/// The open walks of one table: null if there are none, [`TAKEN`], or a box.
///
/// The last walk to end frees the box. A `Mutex<Vec<_>>` would give every map a destructor.
#[derive(Trace)]
#[trace(crate = crate)]
pub(super) struct Walks<'gc>(AtomicPtr<()>, PhantomData<Gc<'gc, ()>>);

impl<'gc> Walks<'gc> {
    pub(super) const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }

    /// Lends the list to one thread at a time. The table's lock would not do, since an iterator can
    /// be dropped while its own thread holds that. `change` must not panic.
    fn with_list(&self, scope: Scope<'gc>, change: impl FnOnce(&mut Vec<Arc<Progress>>)) {
        let taken = loop {
            match self.0.swap(TAKEN.cast(), Acquire).cast::<List>() {
                TAKEN => thread::yield_now(),
                list => break list,
            }
        };
        let mut list: Box<List> = if taken.is_null() {
            Box::default()
        } else {
            // SAFETY: it came from `Box::into_raw` below, and the swap gave it to this thread alone.
            unsafe { Box::from_raw(taken) }
        };
        if list.epoch != scope.__epoch() {
            *list = List { epoch: scope.__epoch(), walks: Vec::new() };
        }
        change(&mut list.walks);
        self.0.store(
            if list.walks.is_empty() { ptr::null_mut() } else { Box::into_raw(list).cast() },
            Release,
        );
    }

    /// The caller holds the table's lock to write, so no walk begins meanwhile.
    #[inline]
    fn tell(&self, scope: Scope<'gc>, news: impl Fn(&Progress)) {
        if !self.0.load(Relaxed).is_null() {
            self.with_list(scope, |list| list.iter().for_each(|progress| news(progress)));
        }
    }

    /// The entry at `gap` is gone, and the one at `last`, if that is another, has taken its place.
    #[inline]
    pub(super) fn note_removal(&self, scope: Scope<'gc>, gap: usize, last: usize) {
        self.tell(scope, |progress| progress.note_removal(gap, last));
    }

    pub(super) fn note_clearing(&self, scope: Scope<'gc>) {
        self.tell(scope, |progress| {
            progress.owed().clear();
            progress.end.store(0, Relaxed);
        });
    }
}

/// Whether a walk goes on into the entries that are appended after it has begun.
#[derive(Clone, Copy)]
pub(super) enum Appended {
    Visit,
    Skip,
}

/// Gives the position of each entry that stays in a table, once.
pub(super) struct Walk<'a, 'gc> {
    walks: &'a Walks<'gc>,
    scope: Scope<'gc>,
    appended: Appended,
    /// In the list from the first step on.
    progress: Option<*const Progress>,
}

impl<'a, 'gc> Walk<'a, 'gc> {
    pub(super) fn new(walks: &'a Walks<'gc>, scope: Scope<'gc>, appended: Appended) -> Self {
        Self { walks, scope, appended, progress: None }
    }

    /// The caller holds the lock of the table, which has `len` entries, until it has read the entry.
    #[inline]
    pub(super) fn step(&mut self, len: usize) -> Option<usize> {
        if len == 0 {
            return None;
        }
        let progress = *self.progress.get_or_insert_with(|| {
            let progress = Arc::new(Progress { end: len.into(), ..Progress::default() });
            let place = Arc::as_ptr(&progress);
            self.walks.with_list(self.scope, |list| list.push(progress));
            place
        });
        // SAFETY: the list keeps it until this walk is dropped or the epoch ends. The walk holds a
        // scope, and by the brand the list is used only with scopes of that heap, so of that epoch.
        let progress = unsafe { &*progress };
        progress.advance(match self.appended {
            Appended::Visit => len,
            Appended::Skip => progress.end.load(Relaxed),
        })
    }
}

impl Drop for Walk<'_, '_> {
    fn drop(&mut self) {
        let Some(progress) = self.progress else { return };
        self.walks.with_list(self.scope, |list| {
            if let Some(place) = list.iter().rposition(|other| Arc::as_ptr(other) == progress) {
                list.swap_remove(place);
            }
        });
    }
}
