//! The description of one page, kept outside it.

use super::bitmap::{self, Bitmap};
use super::forwarding::Forwarding;
use super::page_table;
use super::views::PageViews;
use crate::object::{Address, Object};
use crossbeam_epoch::Atomic;
use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};
use std::{iter, mem, ptr};

/// The size and alignment of a page. It is a multiple of every operating system's page size.
pub const PAGE: usize = 256 << 10;
/// A bigger object gets a run of pages to itself, and never moves.
pub const MAX_SMALL: usize = PAGE / 2;

const FETCHED_AHEAD: usize = 24;

/// In the birth of a page: it is young.
const YOUNG: u64 = 1 << 63;
/// The birth of a free page, which no marking decides on.
const UNBORN: u64 = u64::MAX;

/// A yes-or-no fact about a page. All are cleared when the page is freed.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Flag {
    InUse = 1,
    /// It starts the run of one large object.
    Large = 2,
    /// Some burial bit may be set.
    Burials = 4,
    /// It is condemned, but some object has stayed in it.
    Stayers = 8,
    /// A reference or a finalization queue waits for some object in it to be marked.
    Keys = 16,
    /// It is old, and pointers into it are remembered so that it can be evacuated.
    Candidate = 32,
    /// It is old, and the running evacuation empties it.
    Condemned = 64,
}

/// The bitmaps of one page.
#[repr(C)]
pub(super) struct Bitmaps {
    marks: Bitmap,
    burials: Bitmap,
}

/// A page's description, which lasts as long as its heap. The collectors hold it as `'static`, so
/// every function that gives out such a reference is `unsafe`.
pub struct Page {
    /// The exposed address of its heap's state. This layer only stores it.
    pub(super) owner: usize,
    start: usize,
    bitmaps: usize,
    pub(super) views: PageViews,
    pub(super) node: usize,
    /// The number of the last marking that had started when the page came into use, became old or was
    /// given back by a collection.
    born: AtomicU64,
    flags: AtomicU8,
    pub(super) pins: AtomicUsize,
    pub(super) forwarding: Atomic<Forwarding>,
    /// Its place in the list of the running marking or evacuation.
    index: AtomicUsize,
    /// How many pages its run has.
    pub(super) run: AtomicUsize,
    /// The bytes at the end of its run that it has given back. Written under the space's lock.
    pub(super) shed: AtomicUsize,
    /// Bytes handed out of it. Written under the space's lock.
    pub(super) used: AtomicUsize,
    /// Bytes found live by the last marking.
    live: AtomicUsize,
    /// When guests were last lent one of its objects. This layer only stores it.
    pub(crate) lent: [AtomicU64; 2],
}

impl Page {
    /// # Safety
    /// `bitmaps` is the exposed address of zeroed room for [`Bitmaps`], which outlasts the result.
    pub(super) unsafe fn new(
        owner: usize,
        start: usize,
        bitmaps: usize,
        views: PageViews,
        node: usize,
    ) -> Self {
        Self {
            owner,
            start,
            bitmaps,
            views,
            node,
            born: AtomicU64::new(UNBORN),
            flags: AtomicU8::new(0),
            pins: AtomicUsize::new(0),
            forwarding: Atomic::null(),
            index: AtomicUsize::new(0),
            run: AtomicUsize::new(1),
            shed: AtomicUsize::new(0),
            used: AtomicUsize::new(0),
            live: AtomicUsize::new(0),
            lent: Default::default(),
        }
    }

    #[inline(always)]
    pub fn of(object: Object<'_>) -> &Self {
        // SAFETY: a present object's heap is alive for as long as the result borrows.
        unsafe { Self::at(object.address()) }
    }

    /// The page of a place where an object is, was or will be.
    ///
    /// # Safety
    /// The place is in a heap that is alive for `'a`.
    #[inline(always)]
    pub unsafe fn at<'a>(place: Address) -> &'a Self {
        // SAFETY: the one heap that holds the place is alive for `'a`.
        unsafe { Self::holding(place.get()) }.expect("a managed pointer leads outside every heap")
    }

    /// The page that holds `address`, if it is in a heap.
    ///
    /// # Safety
    /// Any heap that holds the address is alive for `'a`.
    #[inline(always)]
    pub unsafe fn holding<'a>(address: usize) -> Option<&'a Self> {
        // SAFETY: a heap keeps its descriptions until it is dropped.
        unsafe { page_table::find(address).as_ref() }
    }

    #[inline(always)]
    pub(crate) fn owner(&self) -> usize {
        self.owner
    }

    #[inline(always)]
    pub fn start(&self) -> usize {
        self.start
    }

    /// The addresses of the page's whole run.
    pub(super) fn span(&self) -> Range<usize> {
        self.start..self.start + self.run.load(Relaxed) * PAGE
    }

    /// The bytes of that which count: all but a tail that it has shed.
    pub fn size(&self) -> usize {
        self.span().len() - self.shed.load(Relaxed)
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    #[inline(always)]
    fn bitmaps(&self) -> &Bitmaps {
        // SAFETY: `new`'s caller gave zeroed room for them that outlasts this description.
        unsafe { &*ptr::with_exposed_provenance(self.bitmaps) }
    }

    /// The objects found live. It is empty between collections, except where holes are yet to be
    /// listed.
    #[inline(always)]
    pub fn marks(&self) -> &Bitmap {
        &self.bitmaps().marks
    }

    /// The objects that have a destructor or an identity.
    #[inline(always)]
    pub(super) fn burials(&self) -> &Bitmap {
        &self.bitmaps().burials
    }

    /// Has the object buried when it dies.
    ///
    /// # Safety
    /// An object of this page lies at the address, or will before its frame ends. If it is private, its
    /// scope looks for burials as it ends.
    #[inline]
    pub(crate) unsafe fn require_burial(&self, object: Address) {
        // SAFETY: the flag only says that a bit may be set. The bit names an object, and is set
        // atomically.
        unsafe {
            self.set(Flag::Burials);
            self.burials().set(object, false);
        }
    }

    /// The marked objects, in address order.
    pub fn marked(&self) -> impl Iterator<Item = Address> {
        bitmap::offsets(self.marks().words()).map(|offset| Address::new(self.start + offset))
    }

    /// The same, for a caller that reads each of them: their headers are fetched some way ahead.
    pub fn marked_and_fetched(&self) -> impl Iterator<Item = Address> {
        let mut ahead = self.marked().map(Address::prefetch);
        ahead.by_ref().take(FETCHED_AHEAD).for_each(drop);
        self.marked().inspect(move |_| _ = ahead.next())
    }

    /// The room between its marked objects, some of which may be empty.
    ///
    /// # Safety
    /// Those objects are present while the result is in use.
    pub(super) unsafe fn holes(&self) -> impl Iterator<Item = Range<usize>> {
        let objects = self.marked_and_fetched().map(|address| {
            // SAFETY: the object is marked.
            let layout = unsafe { Object::at(self.in_fixed_view(address)) }.layout();
            address.get() - layout.before()..address.get() + layout.after()
        });
        let (mut start, end) = (self.start, self.start + self.size());
        objects
            .chain(iter::once(end..end))
            .map(move |it| mem::replace(&mut start, it.end)..it.start)
    }

    /// The unmarked objects that have a burial bit.
    pub fn unmarked_burials(&self) -> impl Iterator<Item = Address> {
        let words = self.burials().words().zip(self.marks().words());
        let words = words.take(if self.is(Flag::Burials) { bitmap::WORDS } else { 0 });
        let offsets = bitmap::offsets(words.map(|(burials, marks)| burials & !marks));
        offsets.map(|offset| Address::new(self.start + offset))
    }

    #[inline(always)]
    pub fn is(&self, flag: Flag) -> bool {
        self.flags.load(SeqCst) & flag as u8 != 0
    }

    /// # Safety
    /// What the flag says is true of the page: barriers and sweeps act on it.
    #[inline]
    pub unsafe fn set(&self, flag: Flag) {
        if !self.is(flag) {
            self.flags.fetch_or(flag as u8, SeqCst);
        }
    }

    /// # Safety
    /// What the flag says has ceased to be true of the page.
    pub unsafe fn unset(&self, flag: Flag) {
        self.flags.fetch_and(!(flag as u8), SeqCst);
    }

    /// Whether the page was there when marking number `marking` began, and was old unless that takes
    /// `young_too`. If not, that marking takes all of its objects for live.
    #[inline(always)]
    pub(crate) fn predates(&self, marking: u64, young_too: bool) -> bool {
        self.born.load(Relaxed) & if young_too { !YOUNG } else { u64::MAX } < marking
    }

    pub fn is_old(&self) -> bool {
        self.born.load(Relaxed) < YOUNG
    }

    /// # Safety
    /// The caller has the space's lock, and `markings` have begun so far. Every word that leads into the
    /// page will be `old`, or none.
    pub(super) unsafe fn set_birth(&self, markings: u64, old: bool) {
        self.born.store(markings | if old { 0 } else { YOUNG }, Relaxed);
    }

    /// # Safety
    /// The page is being freed.
    pub(super) unsafe fn reset(&self) {
        self.born.store(UNBORN, Relaxed);
        self.flags.store(0, Relaxed);
        self.views.reset();
        self.run.store(1, Relaxed);
        self.shed.store(0, Relaxed);
        self.used.store(0, Relaxed);
    }

    /// Nothing moves out of or within a pinned page.
    #[inline(always)]
    pub fn is_pinned(&self) -> bool {
        self.pins.load(Acquire) != 0
    }

    /// Whether a collection may choose to move the page's objects.
    pub fn is_movable(&self) -> bool {
        !self.is(Flag::Large) && !self.is_pinned()
    }

    #[inline(always)]
    pub fn index(&self) -> usize {
        self.index.load(Relaxed)
    }

    /// # Safety
    /// The caller's collection has taken the page, and no job that goes by the old index runs.
    pub unsafe fn set_index(&self, index: usize) {
        self.index.store(index, Relaxed);
    }

    pub fn live(&self) -> usize {
        self.live.load(Relaxed)
    }

    /// # Safety
    /// The caller's collection has taken the page, and 0 means that nothing in it is to be kept:
    /// a sweep frees such a page.
    pub unsafe fn set_live(&self, bytes: usize) {
        self.live.store(bytes, Relaxed);
    }
}

/// The burial bits of a thread's last new objects. They are set a word at a time, since that takes an atomic
/// operation.
#[derive(Default)]
pub(crate) struct NewBurials(Cell<(usize, u64)>);

impl NewBurials {
    /// [`Page::require_burial`], which takes effect at the next [`flush`](Self::flush).
    ///
    /// # Safety
    /// As for that, and it is flushed before anything looks for the object's burial.
    #[inline]
    pub(crate) unsafe fn add(&self, object: Address) {
        let span = object.get() / bitmap::SPAN * bitmap::SPAN;
        if span != self.0.get().0 {
            self.flush();
        }
        self.0.set((span, self.0.get().1 | 1 << bitmap::position(object.get()).1));
    }

    #[inline]
    pub(crate) fn flush(&self) {
        if let (span, bits @ 1..) = self.0.take() {
            // SAFETY: `add` was told that these objects are there, and so is their heap.
            unsafe {
                let page = Page::at(Address::new(span));
                page.set(Flag::Burials);
                page.burials().set_word(Address::new(span), bits);
            }
        }
    }
}

/// Moves an old object, with its duty to be buried. Returns its size.
///
/// # Safety
/// No other thread touches the object or `to`, which is a place of the same heap with room for it
/// that overlaps it only from below. The old place is never used as an object again.
#[inline]
pub unsafe fn move_object(object: Object<'_>, to: Address) -> usize {
    let (header, layout, from) = (object.header(), object.layout(), object.address());
    let needs_burial = header.needs_burial(object.info());
    // SAFETY: this thread has both places to itself, and the burial bit follows the object.
    unsafe {
        from.copy_to(to, layout, header);
        if needs_burial {
            Page::at(from).burials().clear(from);
            Page::at(to).require_burial(to);
        }
    }
    layout.size()
}
