//! Multi-mapping, as in the first ZGC: one memory file is mapped once for each old color, and a word
//! leads into the *view* that its color names. Other code only asks this file where an address is
//! in some view.
//!
//! A chunk's views lie one after another. The first is Remapped's, and is the one that page
//! descriptions, bitmaps and forwarding tables speak of.

use super::page::{PAGE, Page};
use crate::base::os;
use crate::object::{Address, Colors, Layout, Object};
use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

/// How often a heap is mapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Views {
    One,
    /// Only for a heap with one generation, and only on Linux.
    OneForEachColor,
}

impl Views {
    pub(super) fn count(self) -> usize {
        match self {
            Self::One => 1,
            Self::OneForEachColor => 3,
        }
    }

    /// Whether an object can have this layout in every view. They are only whole pages apart.
    pub(super) fn admit(self, layout: Layout) -> bool {
        self == Self::One || layout.align() <= PAGE
    }

    /// Makes [`count`](Self::count) ranges of `len` bytes, from `start` on, show the same memory.
    ///
    /// # Safety
    /// The ranges are inside a mapping, and not in use.
    pub(super) unsafe fn map(self, start: usize, len: usize) -> io::Result<()> {
        match self {
            Self::One => Ok(()),
            // SAFETY: `alias` asks the same of the ranges as this function does.
            Self::OneForEachColor => unsafe { os::alias(start, len, self.count()) },
        }
    }

    /// Gives the system the memory behind a range of the first view. Unless it `stays_usable`, it must be
    /// committed again.
    ///
    /// # Safety
    /// The range is inside a chunk, and nothing uses its contents through any view.
    pub(super) unsafe fn give_back(self, range: Range<usize>, stays_usable: bool) {
        let Some(range) = os::whole_pages(range) else { return };
        // SAFETY: chunks are mappings, and the contents are unused.
        unsafe {
            match self {
                Self::OneForEachColor => os::punch_hole(range),
                Self::One if stays_usable => os::discard(range),
                Self::One => os::decommit(range),
            }
        }
    }

    /// Where a word of the old `color` finds the byte at `address`, which is in any view of `page`.
    #[inline]
    pub(crate) fn locate<'a>(
        self,
        address: usize,
        color: Colors,
        page: impl FnOnce() -> &'a Page,
    ) -> usize {
        if self == Self::One {
            return address;
        }
        let page = page();
        let number = match (page.views.fixed.load(Relaxed), color) {
            (BY_COLOR, Colors::MARKED0) => 1,
            (BY_COLOR, Colors::MARKED1) => 2,
            (BY_COLOR, _) => 0,
            (fixed, _) => usize::from(fixed),
        };
        page.in_first_view(address) + number * page.views.stride
    }
}

const BY_COLOR: u8 = u8::MAX;

/// What a page's description says of its views.
pub(super) struct PageViews {
    /// The distance between two of them.
    stride: usize,
    /// The number of the view that its objects have whatever their color, or [`BY_COLOR`].
    fixed: AtomicU8,
}

impl PageViews {
    pub(super) fn new(stride: usize) -> Self {
        Self { stride, fixed: AtomicU8::new(BY_COLOR) }
    }

    pub(super) fn reset(&self) {
        self.fixed.store(BY_COLOR, Relaxed);
    }
}

impl Page {
    fn in_first_view(&self, address: usize) -> usize {
        self.start() + address % PAGE
    }

    /// One address for an object of this page, whichever view it was reached through.
    pub fn canonical(&self, object: Address) -> Address {
        Address::new(self.in_first_view(object.get()))
    }

    /// Where the program sees an object of this page while Remapped is the good color. A header must be
    /// read there, since release and acquire are defined only on one address.
    pub(super) fn in_fixed_view(&self, object: Address) -> Address {
        Address::new(Views::OneForEachColor.locate(object.get(), Colors::REMAPPED, || self))
    }

    /// Has an object's page keep the view that the object is in until it is freed. A futex goes by address, so
    /// a pinned `Mutex` must have the same one through its pin and through every later pointer.
    pub(super) fn fix_view(object: Object<'_>) {
        let page = Self::of(object);
        let number = (object.address().get() - page.start()) / page.views.stride;
        page.views.fixed.store(number as u8, Relaxed);
    }
}
