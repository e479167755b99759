//! Dead values, moved out of their pages to wait for their destructors.
//!
//! A value takes as much room in its grave as it did in its page, so burial does not grow the heap.

use super::page::{Flag, Page};
use crate::base::callback::contain;
use crate::object::{Address, HEADER, Object, Shape, TypeInfo, Unit};
use std::ops::Range;
use std::{alloc, ptr};

/// A grave takes no more values once it has this many, or this many bytes. A thread takes a grave at
/// a time.
const CAPACITY: usize = 256;
const FULL: usize = 64 << 10;
/// What the next values own is fetched this many words ahead of their destructors.
const LOOKAHEAD: usize = 64;

/// Some dead values, whose destructors one thread will run.
#[derive(Default)]
pub(crate) struct Grave {
    /// For each value: the address of its `TypeInfo`, its metadata unless it is sized, and itself.
    words: Vec<Unit>,
    /// Where the next value starts, and how many are left.
    next: usize,
    left: usize,
    /// The words before this one have had their targets fetched.
    fetched: usize,
    /// The share of each value in what the dead were thought to own.
    pub(crate) owned_each: usize,
}

impl Grave {
    /// The bytes of the grave itself.
    pub(crate) fn size(&self) -> usize {
        self.words.len() * HEADER
    }

    /// The bytes that are free once it is empty.
    pub(crate) fn backlog(&self) -> usize {
        self.size() + self.left * self.owned_each
    }

    /// # Safety
    /// The object is dead, has a destructor, and is never used in its page again.
    unsafe fn add(&mut self, object: Object<'_>, info: &'static TypeInfo) {
        // SAFETY: the object is present, and `info` describes it.
        let (metadata, layout) =
            unsafe { (object.address().read_metadata(info), object.address().layout_as(info)) };
        self.words.reserve(layout.size() / HEADER);
        self.words.push(Unit::new(ptr::from_ref(info).expose_provenance()));
        self.words.extend((info.shape != Shape::Sized).then_some(Unit::new(metadata)));
        let value =
            ptr::slice_from_raw_parts(object.address().value().cast(), layout.after() / HEADER - 1);
        // SAFETY: the value takes that many words of its page, and any bytes are a `Unit`.
        self.words.extend_from_slice(unsafe { &*value });
        self.left += 1;
    }

    /// Starts to fetch the blocks that the next destructors will free. After a collection they are cold, and an
    /// allocator touches each block that it takes back.
    pub(crate) fn look_ahead(&mut self) {
        let ahead = self.fetched.max(self.next)..self.words.len().min(self.next + LOOKAHEAD);
        self.fetched = ahead.end;
        self.words[ahead].iter().for_each(Unit::prefetch_target);
    }

    /// Runs the next destructor. Returns false if none was left.
    ///
    /// # Safety
    /// If the values are of a local heap, this is its thread.
    pub(crate) unsafe fn drop_next(&mut self) -> bool {
        let Some(left) = self.left.checked_sub(1) else { return false };
        // SAFETY: `add` wrote the address of a static `TypeInfo` here, and then the metadata if any.
        let (info, metadata) = unsafe {
            let info: &TypeInfo = &*ptr::with_exposed_provenance(self.words[self.next].number());
            (info, (info.shape != Shape::Sized).then(|| self.words[self.next + 1].number()))
        };
        let layout = info.layout(metadata.unwrap_or(0)).expect("the object was allocated");
        let value =
            self.words[self.next + 1 + layout.before() / HEADER..].as_mut_ptr().cast::<u8>();
        self.next += layout.size() / HEADER;
        self.left = left;
        let drop = info.drop.expect("only values with destructors are added");
        // SAFETY: `add` moved the value here, and this is its only use. It is dropped at its alignment.
        let drop_at = |place| contain(|| unsafe { drop(place, metadata.unwrap_or(0)) });
        if layout.align() == HEADER {
            drop_at(value);
            return true;
        }
        let room = alloc::Layout::from_size_align(layout.after(), layout.align())
            .expect("it was allocated");
        // SAFETY: the room is not empty, holds the value, and is freed with the layout that made it.
        unsafe {
            let place = ptr::NonNull::new(alloc::alloc(room))
                .unwrap_or_else(|| alloc::handle_alloc_error(room));
            place.as_ptr().copy_from_nonoverlapping(value, layout.after() - HEADER);
            drop_at(place.as_ptr());
            alloc::dealloc(place.as_ptr(), room);
        }
        true
    }
}

/// The graves that one sweep or one thread fills.
#[derive(Default)]
pub struct Graveyard(Vec<Grave>);

impl Graveyard {
    /// Takes the unmarked objects of `page` that need burial, but for those that were evacuated.
    ///
    /// # Safety
    /// Those objects are dead, and no collector thread will look at them again.
    pub unsafe fn bury_unmarked(&mut self, page: &Page) {
        // SAFETY: each object is dead or evacuated. Its bit was set, so this is its first burial, and clearing
        // the bit makes it the last.
        unsafe {
            page.unmarked_burials().for_each(|object| self.bury(object));
            if page.is(Flag::Burials) {
                page.burials().retain(page.marks());
            }
        }
    }

    /// Takes the objects in `range` that need burial, and that `is_dead` says are.
    ///
    /// # Safety
    /// The range is not empty, and is a large object or lies in one page. The dead in it are never looked
    /// at again, by any thread.
    #[inline]
    pub(crate) unsafe fn bury_in(
        &mut self,
        range: Range<usize>,
        is_dead: impl Fn(Address) -> bool,
    ) {
        // SAFETY: the range is in a heap. A dead object's bit is set until its one burial.
        unsafe {
            let page = Page::at(Address::new(range.start));
            if page.is(Flag::Burials) {
                for object in page.burials().set_in(range).filter(|&object| is_dead(object)) {
                    page.burials().clear(object);
                    self.bury(object);
                }
            }
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it has enough to be worth another thread's while.
    pub(crate) fn has_full_grave(&self) -> bool {
        self.0.len() > 1
    }

    /// The bytes of the graves themselves.
    pub(crate) fn size(&self) -> usize {
        self.0.iter().map(Grave::size).sum()
    }

    /// Runs all the destructors.
    ///
    /// # Safety
    /// If the values are of a local heap, this is its thread.
    pub(crate) unsafe fn drop_all(self) {
        // SAFETY: the values may be dropped on this thread.
        self.0.into_iter().for_each(|mut grave| while unsafe { grave.drop_next() } {});
    }

    /// # Safety
    /// The object is dead or evacuated, and this is the only call for it.
    unsafe fn bury(&mut self, object: Address) {
        // SAFETY: its page has not been reused.
        let header = unsafe { object.header() };
        if header.forwarded().is_some() {
            return;
        }
        // SAFETY: the object is still present, and dead.
        let present = unsafe { Object::at(object) };
        let info = present.info();
        if info.drop.is_some() {
            let has_room = |grave: &Grave| grave.left < CAPACITY && grave.size() < FULL;
            // One that follows a full one is likely to become as large.
            let room = self.0.last().map_or(0, |last| last.words.len().min(FULL / HEADER));
            if !self.0.last().is_some_and(has_room) {
                self.0.push(Grave { words: Vec::with_capacity(room), ..Grave::default() });
            }
            let grave = self.0.last_mut().expect("there is one with room");
            // SAFETY: the object is dead and has a destructor, and this is its one burial.
            unsafe { grave.add(present, info) };
        }
        // SAFETY: this is the object's one burial, and its header is not followed again.
        unsafe { super::identities::release(header) };
    }

    /// The graves, with `owned` bytes shared out among their values.
    pub(crate) fn close(mut self, owned: usize) -> Vec<Grave> {
        let each = owned / self.0.iter().map(|grave| grave.left).sum::<usize>().max(1);
        for grave in &mut self.0 {
            grave.owned_each = each;
            grave.words.shrink_to_fit();
        }
        self.0
    }
}
