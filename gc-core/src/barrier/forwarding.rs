//! Where the objects of one old page have gone, kept outside the page so that it can be reused.
//!
//! An entry goes from empty to claimed to an address. Only the claimant reads the old copy, so a
//! page is free as soon as every entry has an address elsewhere, and readers need no count.

use super::Workspace;
use crate::Core;
use crate::memory::{Page, bitmap};
use crate::object::{HEADER, Object, prefetch};
use crate::primitive::AtomicUsize;
use crate::sync::Backoff;
use crossbeam_epoch::{self as epoch, Owned, Shared};
use std::array;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

const EMPTY: usize = 0;
const CLAIMED: usize = 1;

/// One entry for each live object, found by its rank among the page's marks.
pub struct Forwarding {
    start: usize,
    marks: [u64; bitmap::WORDS],
    /// How many marks come before each word of `marks`.
    ranks: [u16; bitmap::WORDS],
    entries: Box<[AtomicUsize]>,
}

/// The sole right to read an object's old copy, and the duty to give it a place.
pub struct Claim<'a>(&'a AtomicUsize);

impl Claim<'_> {
    #[inline]
    pub fn settle(self, place: Object) -> Object {
        self.0.store(place.address(), Release);
        place
    }
}

impl Forwarding {
    fn new(page: &Page) -> Self {
        let mut words = page.marks().words();
        let marks = array::from_fn(|_| words.next().unwrap_or(0));
        let mut count = 0;
        let ranks = marks.map(|word: u64| {
            count += word.count_ones() as u16;
            count - word.count_ones() as u16
        });
        let entries = (0..count).map(|_| AtomicUsize::new(EMPTY)).collect();
        Self { start: page.start(), marks, ranks, entries }
    }

    #[inline]
    fn entry(&self, object: Object) -> &AtomicUsize {
        let (word, bit) = bitmap::position(object.address());
        assert!(self.marks[word] >> bit & 1 != 0, "a live object was not marked");
        let before = (self.marks[word] & ((1 << bit) - 1)).count_ones();
        &self.entries[usize::from(self.ranks[word]) + before as usize]
    }

    /// The old places of the page's objects, in address order.
    pub fn objects(&self) -> impl Iterator<Item = Object> {
        bitmap::offsets(self.marks.iter().copied()).map(|offset| Object::at(self.start + offset))
    }

    /// The old and the new place of each object, once [`assign`](Self::assign) has been called.
    pub fn moves(&self) -> impl Iterator<Item = (Object, Object)> {
        self.objects().zip(self.entries.iter().map(|entry| Object::at(entry.load(Relaxed))))
    }

    /// The old place of the last object that starts at or before `address`.
    pub fn object_before(&self, address: usize) -> Option<Object> {
        let (last, bit) = bitmap::position(address);
        (0..=last).rev().find_map(|index| {
            let word =
                self.marks[index] & if index == last { u64::MAX >> (63 - bit) } else { u64::MAX };
            Some(Object::at(self.start + (index * 64 + word.checked_ilog2()? as usize) * HEADER))
        })
    }

    /// Starts to bring into the cache what it takes to find the object's entry.
    #[inline]
    pub fn prefetch_rank(&self, object: Object) {
        let (word, _) = bitmap::position(object.address());
        prefetch(std::ptr::from_ref(&self.marks[word]).addr());
        prefetch(std::ptr::from_ref(&self.ranks[word]).addr());
    }

    /// Starts to bring the object's entry into the cache.
    #[inline]
    pub fn prefetch_entry(&self, object: Object) {
        prefetch(std::ptr::from_ref(self.entry(object)).addr());
    }

    /// The object's new place, if it has one.
    #[inline]
    pub fn find(&self, object: Object) -> Option<Object> {
        Some(self.entry(object).load(Acquire)).filter(|&entry| entry > CLAIMED).map(Object::at)
    }

    /// The object's new place, or else the claim to decide it.
    #[inline]
    pub fn find_or_claim(&self, object: Object) -> Result<Object, Claim<'_>> {
        let entry = self.entry(object);
        let mut backoff = Backoff::default();
        loop {
            match entry.load(Acquire) {
                EMPTY if entry.compare_exchange(EMPTY, CLAIMED, Acquire, Relaxed).is_ok() => {
                    return Err(Claim(entry));
                }
                EMPTY | CLAIMED => backoff.wait(),
                address => return Ok(Object::at(address)),
            }
        }
    }

    /// Gives the objects their places, in address order, while no other thread uses the table.
    pub fn assign(&self, mut place: impl FnMut(Object) -> Object) {
        for (object, entry) in self.objects().zip(&self.entries) {
            entry.store(place(object).address(), Relaxed);
        }
    }
}

/// Pins this thread. A pin can run deferred functions, so the tables have a collector to themselves:
/// the default one would run the program's inside a barrier.
#[inline]
fn pin() -> epoch::Guard {
    static TABLES: LazyLock<epoch::Collector> = LazyLock::new(epoch::Collector::new);
    thread_local! {
        static HANDLE: epoch::LocalHandle = TABLES.register();
    }
    HANDLE.try_with(epoch::LocalHandle::pin).unwrap_or_else(|_| TABLES.register().pin())
}

impl Page {
    /// Makes a table for the page's marked objects.
    pub fn start_forwarding(&self) {
        let (table, pin) = (Owned::new(Forwarding::new(self)), pin());
        let before = self.forwarding.swap(table, AcqRel, &pin);
        assert!(before.is_null(), "a forwarding table outlived a marking");
    }

    /// Calls `read` with the page's table, if it has one.
    #[inline]
    pub fn with_forwarding<R>(&self, read: impl FnOnce(&Forwarding) -> R) -> Option<R> {
        // SAFETY: the pointer is only tested. Most pages have no table, and need no pin.
        if self.forwarding.load(Relaxed, unsafe { epoch::unprotected() }).is_null() {
            return None;
        }
        let pin = pin();
        // SAFETY: a table is destroyed only after every thread that was pinned has let go.
        unsafe { self.forwarding.load(Acquire, &pin).as_ref() }.map(read)
    }

    /// The page's table, if it has one, without the cost of a pin.
    ///
    /// # Safety
    /// The table is not retired while the reference is in use.
    #[inline]
    pub unsafe fn forwarding(&self) -> Option<&Forwarding> {
        // SAFETY: the caller's promise.
        unsafe { self.forwarding.load(Acquire, epoch::unprotected()).as_ref() }
    }

    /// Frees the page's table, once no thread is reading it.
    pub fn retire_forwarding(&self) {
        if self.with_forwarding(|_| ()).is_some() {
            let pin = pin();
            let table = self.forwarding.swap(Shared::null(), AcqRel, &pin);
            // SAFETY: the swap unlinked the table, so only threads that are pinned can hold it.
            unsafe { pin.defer_destroy(table) };
            // Tables are large, so they must not wait in this thread's bag until it fills.
            pin.flush();
        }
    }
}

impl Core {
    /// Where an old object is, given its address before the last relocation began. It is moved now
    /// if it has not been, and stays if no page is free: the program never waits for room.
    ///
    /// # Safety
    /// The object was live when that relocation began.
    #[inline]
    pub unsafe fn relocate(&self, object: Object, work: &mut Workspace) -> Object {
        let page = Page::of(object);
        let place = page.with_forwarding(|table| {
            table.find_or_claim(object).unwrap_or_else(|claim| {
                // SAFETY: the caller's promise, and the claim is ours.
                let copy = unsafe { self.copy_out(page, object, work) };
                claim.settle(copy.unwrap_or(object))
            })
        });
        place.unwrap_or(object)
    }

    /// Moves an old object to another page, unless its own is pinned or none has room.
    ///
    /// # Safety
    /// The object is in `page`, and the caller holds the claim to it.
    #[inline]
    pub unsafe fn copy_out(
        &self,
        page: &Page,
        object: Object,
        work: &mut Workspace,
    ) -> Option<Object> {
        if page.is_pinned() || self.config.stress > 0 && work.is_sabotaged() {
            return None;
        }
        // SAFETY: a page is not reused while an entry lacks an address, so the object is present.
        let layout = unsafe { object.layout() };
        let copy = work.old.allocate(&self.space, layout)?;
        // SAFETY: the claim keeps others from the object, and nobody knows of the copy.
        unsafe { object.move_to(copy, layout) };
        work.moved_bytes += layout.size();
        Some(copy)
    }
}
