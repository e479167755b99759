//! The places below a floor that may lead above it: the remembered set of a thread's frames.
//!
//! Only a place that takes a token to read can be listed, since no barrier sees who reads any other. That
//! is a lock, or a collection's link to one of its pieces. A store to any other place raises floors.

use super::frame::{Frame, Mode};
use super::solo::LockKind;
use super::thread::ThreadBarriers;
use crate::base::host::is_on_stack;
use crate::base::primitive::AtomicU64;
use crate::memory::Page;
use crate::object::{Listing, Part, PartKind, Slot, Word, WorkItem};
use crate::phase::LockState;
use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

/// The pressure of one entry, and about what visiting it costs in bytes traced.
pub(super) const ENTRY_WEIGHT: usize = 64;
/// The contents of a lock are searched for private objects only if they take and own no more than this.
const MOST_SEARCHED: usize = 4 << 10;
const RECENT: usize = 32;
/// The list has room for this many entries at least, and keeps it between scopes.
const ROOM: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) place: Part,
    /// None if it is in a shared object. It is then a lock, and sealed.
    pub(super) position: Option<usize>,
    /// A frame's entries are those from its floor's serial on, so a parent inherits them for free.
    pub(super) serial: u64,
}

impl Entry {
    /// # Safety
    /// The entry is still listed.
    pub(super) unsafe fn lock<'a>(self) -> Option<&'a LockState> {
        // SAFETY: an entry goes before its object moves or is freed, and before the scope ends.
        (self.place.kind == PartKind::Lock).then(|| unsafe { LockState::of(self.place) })
    }
}

#[derive(Default)]
pub(super) struct Listed {
    /// In the order of their serials.
    pub(super) entries: RefCell<Vec<Entry>>,
    /// The addresses of some listed locks, each with the serial and the position of an entry for it.
    recent: [Cell<(usize, u64, Option<usize>)>; RECENT],
}

impl Listed {
    #[inline(always)]
    fn recent(&self, address: usize) -> &Cell<(usize, u64, Option<usize>)> {
        &self.recent[((address / 8) ^ (address / 8 / RECENT)) % RECENT]
    }

    /// Comes with each entry that is dropped, or given an earlier serial.
    pub(super) fn forget_recent(&self, entry: &Entry) {
        self.recent(entry.place.address).take();
    }

    fn push(&self, entry: Entry) {
        let entries = &mut *self.entries.borrow_mut();
        // A frame that is never collected may write the same places for ever. The last entry of each serves all.
        if entries.len() == entries.capacity() {
            entries.sort_unstable_by_key(|entry| (entry.place.address, Reverse(entry.serial)));
            entries.dedup_by_key(|entry| entry.place.address);
            entries.sort_unstable_by_key(|entry| entry.serial);
            entries.reserve(entries.len().max(ROOM));
        }
        self.recent(entry.place.address).set((entry.place.address, entry.serial, entry.position));
        entries.push(entry);
    }
}

fn is_in_heap(address: usize) -> bool {
    // SAFETY: the result is not followed.
    unsafe { Page::holding(address) }.is_some()
}

/// What a place is to the innermost frame.
enum Site {
    /// That frame frees it, or it is on the stack, where only its own scope's code can reach it.
    Own,
    /// In an object of an outer frame, at this position.
    Outer(usize),
    /// In a shared object, or in memory that any object may own.
    Shared,
}

impl Frame {
    /// Whether a store at `address` leaves every floor as it is.
    #[inline(always)]
    pub(crate) fn is_quiet_at(&self, address: usize) -> bool {
        self.mode.get() == Mode::Stored || self.owns(address)
    }

    /// Comes before a store to a `Link`, unless that is [quiet](Self::is_quiet_at).
    #[inline(never)]
    pub(super) extern "C" fn note_link(&self, address: usize, target: Word) {
        self.touch();
        let thread = self.thread();
        match (thread.site_of_store(address), thread.target_of(target)) {
            (Site::Outer(place), Some(target)) if place < target => {
                thread.raise_between(place, target)
            }
            (Site::Shared, Some(_)) => thread.share_all(),
            _ => {}
        }
    }

    /// Lists a link to a piece, if that spares raising a floor. Returns whether it did.
    ///
    /// # Safety
    /// The link is of this frame's scope. It is loaded only just after a token has been [touched](Self::touch).
    pub(super) unsafe fn list_link(&self, link: &AtomicU64) -> bool {
        /// # Safety
        /// A link lies at `address`.
        unsafe fn list(address: usize, _: usize, listing: &mut Listing) {
            // SAFETY: it lies there, and is an atomic.
            let link = unsafe { &*ptr::with_exposed_provenance(address) };
            listing.items.push(WorkItem::slot(Slot::mutable(link)));
        }

        self.touch();
        let address = ptr::from_ref(link).addr();
        let Site::Outer(position) = self.thread().site_of(address) else { return false };
        !self.may_be_under_lock(address) && {
            // SAFETY: `list` takes the address of a link.
            self.thread()
                .list(unsafe { Part::new(PartKind::Plain, link, 0, list) }, Some(position));
            true
        }
    }

    /// What lies under a lock can be moved or dropped by that lock's next writer, so it cannot be listed.
    fn may_be_under_lock(&self, address: usize) -> bool {
        self.thread().guards.may_surround(address)
    }

    /// Whether the innermost frame is known to have listed the lock at `address`, and sealed it if need be.
    #[inline(always)]
    pub(crate) fn has_listed(&self, address: usize) -> bool {
        let (listed, serial, _) = self.thread().listed.recent(address).get();
        listed == address && serial >= self.thread().innermost().floor().serial
    }

    /// Comes as a write ends, unless that is quiet or listed. Noting it as it began would miss a floor that has
    /// risen since.
    ///
    /// # Safety
    /// The lock is of this frame's scope, and of this kind. This thread is still its writer, and has given up the
    /// guard.
    #[inline(never)]
    pub(crate) unsafe fn note_write(&self, state: &LockState, kind: &LockKind) {
        // SAFETY: the lock is of this kind.
        let (thread, lock) = (self.thread(), unsafe { kind.part(state) });
        // SAFETY: this thread is the writer, and lends the contents no more.
        let search = || unsafe { thread.leads_to_private(lock) };
        // A guard's drop must not unwind, so a `Trace` impl that panics here only makes the write count as harmful.
        let is_harmless = || {
            kind.size + state.counted() <= MOST_SEARCHED
                && !catch_unwind(AssertUnwindSafe(search)).unwrap_or(true)
        };
        let (listed, _, position) = thread.listed.recent(lock.address).get();
        let position = match listed == lock.address {
            true => position,
            false => match thread.site_of_store(lock.address) {
                Site::Own => return,
                Site::Shared if !thread.is_tracking() => return,
                // A seal would have threads that only share numbers expose each other.
                Site::Shared if !thread.is_solo() && is_harmless() => return,
                Site::Shared
                    if is_in_heap(lock.address) && !self.may_be_under_lock(lock.address) =>
                {
                    None
                }
                Site::Outer(position) if !self.may_be_under_lock(lock.address) => Some(position),
                _ if is_harmless() => return,
                _ => return thread.share_all(),
            },
        };
        if position.is_none() {
            // SAFETY: this thread writes the lock, which is in an object and under no other. It is listed.
            unsafe { state.set_seal(thread.number()) };
        }
        thread.list(lock, position);
    }

    /// Counts a change in what the lock at `address` owns, for the frame that would free that.
    pub(crate) fn note_lock_growth(&self, address: usize, bytes: isize) {
        let thread = self.thread();
        match thread.site_of(address) {
            Site::Own => thread.count_owned(thread.innermost(), bytes),
            Site::Outer(position) => thread.count_owned(thread.frame_at(position), bytes),
            // Something may have died, as it does by a store.
            Site::Shared if is_in_heap(address) => _ = (bytes < 0).then(|| thread.note_store()),
            Site::Shared if thread.innermost().is_outermost() => thread.note_store(),
            // The owner is not known. If it is an outer object, the frame's next collection undoes the change until
            // the collector scans the lock. That is better than a count that only ever rises.
            Site::Shared => thread.count_owned(thread.innermost(), bytes),
        }
    }

    /// Comes when a slice has been filled. Its items entered with no barrier, and may be later than it.
    #[inline]
    pub(crate) fn note_filled(&self, slice: usize) {
        let thread = self.thread();
        if !self.owns(slice) && thread.is_tracking() {
            match thread.site_of(slice) {
                Site::Own => {}
                Site::Outer(position) => thread.raise_between(position, thread.now().position),
                Site::Shared => thread.share_all(),
            }
        }
    }

    /// Whether `address` is in an object that outlasts every frame, while there are inner ones.
    #[inline]
    pub(crate) fn is_lasting(&self, address: usize) -> bool {
        let thread = self.thread();
        !thread.innermost().is_outermost()
            && thread.position_of(address).is_none()
            && is_in_heap(address)
    }
}

impl ThreadBarriers {
    #[inline]
    fn site_of(&self, address: usize) -> Site {
        let frame = self.innermost();
        match self.position_of(address) {
            Some(position) if !frame.is_outermost() && position < frame.floor().position => {
                Site::Outer(position)
            }
            None if frame.is_outermost() || !is_on_stack(address) => Site::Shared,
            _ => Site::Own,
        }
    }

    #[inline]
    fn site_of_store(&self, address: usize) -> Site {
        let site = self.site_of(address);
        if let Site::Shared = site {
            self.note_store();
        }
        site
    }

    /// # Safety
    /// This thread writes the lock, and has not lent its contents.
    unsafe fn leads_to_private(&self, lock: Part) -> bool {
        let listing = &mut *self.listing();
        listing.parts.push(lock);
        // SAFETY: the write lock keeps everyone out of these parts, inner locks included.
        unsafe {
            while let Some(part) = listing.parts.pop() {
                part.list(listing);
            }
            listing.items.iter().any(|item| self.target_of(item.as_slot().open().load()).is_some())
        }
    }

    /// Counts a change in what the objects of `frame` own.
    #[inline]
    pub(crate) fn count_owned(&self, frame: &Frame, bytes: isize) {
        if bytes != 0 && self.is_tracking() {
            self.make_untidy();
            frame.add_owned(bytes);
            self.add_pressure(bytes.max(0).cast_unsigned());
        }
    }

    fn list(&self, place: Part, position: Option<usize>) {
        let serial = self.frames.serial.replace(self.frames.serial.get() + 1);
        self.listed.push(Entry { place, position, serial });
        self.add_pressure(ENTRY_WEIGHT);
    }

    /// # Safety
    /// The thread will neither move nor free anything that a listed place leads to.
    pub(crate) unsafe fn forget_listed(&self) {
        let entries = &mut *self.listed.entries.borrow_mut();
        entries.iter().for_each(|entry| self.listed.forget_recent(entry));
        for entry in entries.drain(..).filter(|entry| entry.position.is_none()) {
            // SAFETY: a shared lock stays in place until the scope has ended, and its contents stay too.
            unsafe { LockState::of(entry.place).unseal(self.number()) };
        }
        entries.shrink_to(ROOM);
    }
}
