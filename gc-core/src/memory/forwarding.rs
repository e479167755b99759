//! Where the objects of one old page have gone, kept outside the page so that it can be reused.
//!
//! An entry goes from empty to claimed to an address. Only the claimant reads the old copy, so a
//! page is free as soon as every entry has an address elsewhere, and readers need no count.

use super::bitmap;
use super::ledger::{Ledger, Table};
use super::page::Page;
use crate::base::primitive::AtomicUsize;
use crate::base::{Backoff, prefetch};
use crate::object::{Address, HEADER};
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
    /// Ends the claim, and lets every thread see the object's place.
    ///
    /// # Safety
    /// The object is present at `place`, and stays there until the next relocation.
    #[inline]
    pub unsafe fn publish(self, place: Address) -> Address {
        self.0.store(place.get(), Release);
        place
    }
}

impl Forwarding {
    fn size_for(objects: usize) -> usize {
        size_of::<Self>() + objects * size_of::<AtomicUsize>()
    }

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
    fn entry(&self, object: Address) -> &AtomicUsize {
        let (word, bit) = bitmap::position(object.get());
        assert!(self.marks[word] >> bit & 1 != 0, "a live object was not marked");
        let before = (self.marks[word] & ((1 << bit) - 1)).count_ones();
        &self.entries[usize::from(self.ranks[word]) + before as usize]
    }

    /// The old places of the page's objects, in address order.
    pub fn objects(&self) -> impl Iterator<Item = Address> {
        bitmap::offsets(self.marks.iter().copied()).map(|offset| Address::new(self.start + offset))
    }

    /// The old and the new place of each object, once [`assign`](Self::assign) has been called.
    pub fn moves(&self) -> impl Iterator<Item = (Address, Address)> {
        self.objects().zip(self.entries.iter().map(|entry| Address::new(entry.load(Relaxed))))
    }

    /// The old place of the last object that starts at or before `address`.
    pub fn object_before(&self, address: usize) -> Option<Address> {
        let (last, bit) = bitmap::position(address);
        (0..=last).rev().find_map(|index| {
            let word =
                self.marks[index] & if index == last { u64::MAX >> (63 - bit) } else { u64::MAX };
            Some(Address::new(self.start + (index * 64 + word.checked_ilog2()? as usize) * HEADER))
        })
    }

    /// Starts to bring into the cache what it takes to find the object's entry.
    #[inline]
    pub fn prefetch_rank(&self, object: Address) {
        let (word, _) = bitmap::position(object.get());
        prefetch(std::ptr::from_ref(&self.marks[word]).addr());
        prefetch(std::ptr::from_ref(&self.ranks[word]).addr());
    }

    /// Starts to bring the object's entry into the cache.
    #[inline]
    pub fn prefetch_entry(&self, object: Address) {
        prefetch(std::ptr::from_ref(self.entry(object)).addr());
    }

    /// The object's new place, if it has one.
    #[inline]
    pub fn find(&self, object: Address) -> Option<Address> {
        Some(self.entry(object).load(Acquire)).filter(|&entry| entry > CLAIMED).map(Address::new)
    }

    /// The object's new place, or else the claim to decide it.
    #[inline]
    pub fn find_or_claim(&self, object: Address) -> Result<Address, Claim<'_>> {
        let entry = self.entry(object);
        let mut backoff = Backoff::default();
        loop {
            match entry.load(Acquire) {
                EMPTY if entry.compare_exchange(EMPTY, CLAIMED, Acquire, Relaxed).is_ok() => {
                    return Err(Claim(entry));
                }
                EMPTY | CLAIMED => backoff.wait(),
                address => return Ok(Address::new(address)),
            }
        }
    }

    /// Gives the objects their places, in address order, while no other thread uses the table.
    ///
    /// # Safety
    /// The caller moves each object to its place before the program runs again.
    pub unsafe fn assign(&self, mut place: impl FnMut(Address) -> Address) {
        for (object, entry) in self.objects().zip(&self.entries) {
            entry.store(place(object).get(), Relaxed);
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
    /// The size of a table for the page's marked objects.
    pub fn forwarding_size(&self) -> usize {
        Forwarding::size_for(self.marks().words().map(|word| word.count_ones() as usize).sum())
    }

    /// Makes a table for the page's marked objects.
    ///
    /// # Safety
    /// The caller's collection has taken the page, and has marked all that lives in it. No word of
    /// an earlier relocation is left.
    pub unsafe fn start_forwarding(&self, ledger: &Ledger) {
        ledger.adjust_table(Table::Forwarding, self.forwarding_size().cast_signed());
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
        // SAFETY: only retiring frees a table, and the caller rules that out.
        unsafe { self.forwarding.load(Acquire, epoch::unprotected()).as_ref() }
    }

    /// Frees the page's table, once no thread is reading it. A heap that is being dropped needs no count.
    ///
    /// # Safety
    /// No reachable word needs the table, and no reference from [`forwarding`](Self::forwarding) is
    /// in use.
    pub unsafe fn retire_forwarding(&self, ledger: Option<&Ledger>) {
        if let Some(size) = self.with_forwarding(|table| Forwarding::size_for(table.entries.len()))
        {
            ledger.inspect(|ledger| ledger.adjust_table(Table::Forwarding, -size.cast_signed()));
            let pin = pin();
            let table = self.forwarding.swap(Shared::null(), AcqRel, &pin);
            // SAFETY: the swap unlinked the table, so only threads that are pinned can hold it.
            unsafe { pin.defer_destroy(table) };
            // Tables are large, so they must not wait in this thread's bag until it fills.
            pin.flush();
        }
    }
}
