//! The description of one page, kept outside it.

use super::bitmap::{self, Bitmap};
use super::page_table;
use crate::Core;
use crate::barrier::Forwarding;
use crate::object::Object;
use crossbeam_epoch::Atomic;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};

/// The size and alignment of a page. It is a multiple of every operating system's page size.
pub const PAGE: usize = 256 << 10;
/// A bigger object gets a run of pages to itself, and never moves.
pub const MAX_SMALL: usize = PAGE / 2;

/// The birth of a page that no old marking decides on: a young or a free one.
const NOT_OLD: u64 = u64::MAX;

const ANY_VIEW: u8 = u8::MAX;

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
    /// An ephemeron waits for some object in it to be marked.
    Keys = 16,
    /// It is old, and pointers into it are remembered so that it can be evacuated.
    Candidate = 32,
    /// It is old, and this pause evacuates it.
    Condemned = 64,
}

/// The bitmaps of one page.
#[repr(C)]
pub(super) struct Bitmaps {
    marks: Bitmap,
    burials: Bitmap,
}

/// A page's description. It lasts as long as its heap, though references to it claim `'static`:
/// only code that keeps the [`Core`] alive ever holds one.
pub struct Page {
    core: usize,
    start: usize,
    bitmaps: usize,
    /// The distance between the mappings of a multi-mapped page.
    view_stride: usize,
    pub(super) node: usize,
    /// The number of old markings that had started when the page became old.
    born: AtomicU64,
    flags: AtomicU8,
    pins: AtomicUsize,
    /// The view that its objects keep since one was pinned, or [`ANY_VIEW`].
    fixed_view: AtomicU8,
    pub(crate) forwarding: Atomic<Forwarding>,
    /// Its place in the list of the running marking or evacuation.
    index: AtomicUsize,
    /// How many pages its run has.
    pub(super) run: AtomicUsize,
    /// Bytes handed out of it. Written under the space's lock.
    pub(super) used: AtomicUsize,
    /// Bytes found live by the last marking.
    live: AtomicUsize,
}

impl Page {
    pub(super) fn new(
        core: usize,
        start: usize,
        bitmaps: usize,
        view_stride: usize,
        node: usize,
    ) -> Self {
        Self {
            core,
            start,
            bitmaps,
            view_stride,
            node,
            born: AtomicU64::new(NOT_OLD),
            flags: AtomicU8::new(0),
            pins: AtomicUsize::new(0),
            fixed_view: AtomicU8::new(ANY_VIEW),
            forwarding: Atomic::null(),
            index: AtomicUsize::new(0),
            run: AtomicUsize::new(1),
            used: AtomicUsize::new(0),
            live: AtomicUsize::new(0),
        }
    }

    /// The page of an object, or of the place where one was, in a heap that is still alive.
    #[inline(always)]
    pub fn of(object: Object) -> &'static Self {
        page_table::find(object.address()).expect("a managed pointer leads outside every heap")
    }

    /// The page that holds `address`, if it is in a heap. That heap must stay alive.
    #[inline]
    pub fn holding(address: usize) -> Option<&'static Self> {
        page_table::find(address)
    }

    #[inline]
    pub fn core(&self) -> &Core {
        // SAFETY: the core owns this description, and exposed its own address.
        unsafe { &*ptr::with_exposed_provenance(self.core) }
    }

    #[inline(always)]
    pub fn start(&self) -> usize {
        self.start
    }

    /// The bytes of the page's whole run.
    pub fn size(&self) -> usize {
        self.run.load(Relaxed) * PAGE
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    /// `address`, which is in any view of this page, in view number `view`.
    pub fn in_view(&self, address: usize, view: usize) -> usize {
        self.start + address % PAGE + view * self.view_stride
    }

    #[inline(always)]
    fn bitmaps(&self) -> &Bitmaps {
        // SAFETY: the chunk maps zeroed room for them, and lasts as long as this description.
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
    pub(crate) fn burials(&self) -> &Bitmap {
        &self.bitmaps().burials
    }

    #[inline]
    pub(crate) fn require_burial(&self, object: Object) {
        self.set(Flag::Burials);
        self.burials().set(object, false);
    }

    /// The marked objects, in address order.
    pub fn marked(&self) -> impl Iterator<Item = Object> {
        bitmap::offsets(self.marks().words()).map(|offset| Object::at(self.start + offset))
    }

    /// The unmarked objects that have a burial bit.
    pub(crate) fn unmarked_burials(&self) -> impl Iterator<Item = Object> {
        let words = self.burials().words().zip(self.marks().words());
        let words = words.take(if self.is(Flag::Burials) { bitmap::WORDS } else { 0 });
        let offsets = bitmap::offsets(words.map(|(burials, marks)| burials & !marks));
        offsets.map(|offset| Object::at(self.start + offset))
    }

    #[inline(always)]
    pub fn is(&self, flag: Flag) -> bool {
        self.flags.load(SeqCst) & flag as u8 != 0
    }

    #[inline]
    pub fn set(&self, flag: Flag) {
        if !self.is(flag) {
            self.flags.fetch_or(flag as u8, SeqCst);
        }
    }

    pub fn unset(&self, flag: Flag) {
        self.flags.fetch_and(!(flag as u8), SeqCst);
    }

    #[inline(always)]
    pub fn born(&self) -> u64 {
        self.born.load(Relaxed)
    }

    pub fn is_old(&self) -> bool {
        self.born() != NOT_OLD
    }

    pub(super) fn make_old(&self, mark_epoch: u64) {
        self.born.store(mark_epoch, Relaxed);
    }

    pub(super) fn reset(&self) {
        self.born.store(NOT_OLD, Relaxed);
        self.flags.store(0, Relaxed);
        self.fixed_view.store(ANY_VIEW, Relaxed);
        self.run.store(1, Relaxed);
        self.used.store(0, Relaxed);
    }

    /// Nothing moves out of or within a pinned page.
    #[inline(always)]
    pub fn is_pinned(&self) -> bool {
        self.pins.load(Acquire) != 0
    }

    /// The view that the page's objects have whatever the good color is, if there is one.
    pub(crate) fn fixed_view(&self) -> Option<usize> {
        Some(self.fixed_view.load(Relaxed)).filter(|&view| view != ANY_VIEW).map(usize::from)
    }

    /// Pins the object at this address. The page keeps that view until it is freed: a futex goes by
    /// address, so a `Mutex` must have the same one through its pin and through every pointer.
    pub fn pin(&self, object: Object) {
        self.fixed_view.store(((object.address() - self.start) / self.view_stride) as u8, Relaxed);
        self.pins.fetch_add(1, Relaxed);
        self.core().space.pins.fetch_add(1, Relaxed);
    }

    pub fn unpin(&self) {
        self.pins.fetch_sub(1, Release);
        self.core().space.pins.fetch_sub(1, Release);
    }

    /// Whether a collection may choose to move the page's objects.
    pub fn is_movable(&self) -> bool {
        !self.is(Flag::Large) && !self.is_pinned()
    }

    #[inline(always)]
    pub fn index(&self) -> usize {
        self.index.load(Relaxed)
    }

    pub fn set_index(&self, index: usize) {
        self.index.store(index, Relaxed);
    }

    pub fn live(&self) -> usize {
        self.live.load(Relaxed)
    }

    pub fn set_live(&self, bytes: usize) {
        self.live.store(bytes, Relaxed);
    }
}
