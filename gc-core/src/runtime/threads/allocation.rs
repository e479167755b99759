//! How a thread allocates, and takes back what did not outlive a scope.

use super::mutator::{HUNGRY, Mutator, PACE};
use super::shortage::Request;
use crate::base::prefetch;
use crate::memory::{Allocator, Area, Buffer, MAX_SMALL, Page};
use crate::object::{Address, Layout, MAX_INLINE, Measure, TypeInfo, Word, WorkItem};
use crate::runtime::out_of_memory::OutOfMemory;
use std::cell::Cell;
use std::mem;
use std::sync::atomic::Ordering::Relaxed;

/// Eden is larger than the nearest caches, so each allocation fetches the line this far ahead.
const PREFETCH_DISTANCE: usize = 512;
/// A thread reports owned bytes when it has this many.
const OWNED_BATCH: usize = 32 << 10;
/// Within a scope, it reports unmeasured objects when it has this many.
const UNMEASURED_BATCH: u64 = 16;

/// What allocation needs beyond the current buffer, which is in the mutator's own fields.
pub(super) struct Eden {
    allocator: Allocator,
    /// The scope's parts of the buffers that it has filled.
    filled: Vec<Buffer>,
    /// Roughly what the scope has allocated, if that is more than a buffer.
    pub(super) scope_bytes: usize,
    /// Bytes that new objects own, not yet reported.
    owned: isize,
    unmeasured: u64,
}

impl Default for Eden {
    fn default() -> Self {
        Self {
            allocator: Allocator::new(Area::Eden),
            filled: Vec::new(),
            scope_bytes: 0,
            owned: 0,
            unmeasured: 0,
        }
    }
}

impl Mutator {
    /// Where the scope's part of the current buffer starts.
    #[inline(always)]
    fn scope_start(&self) -> &Cell<usize> {
        // SAFETY: only this module sees the result.
        unsafe { &self.fresh()[0] }
    }

    /// Where the next object goes.
    #[inline(always)]
    fn top(&self) -> &Cell<usize> {
        // SAFETY: only this module sees the result.
        unsafe { &self.fresh()[1] }
    }

    /// Lends the allocator with the current buffer in it.
    fn with_allocator<R>(&self, use_it: impl FnOnce(&mut Allocator) -> R) -> R {
        let allocator = &mut self.eden.borrow_mut().allocator;
        // SAFETY: the buffer came from this allocator below, and the fields are not used meanwhile.
        unsafe { allocator.swap_current(self.top().get()..self.buffer_end.get()) };
        let result = use_it(allocator);
        // SAFETY: the new buffer is empty.
        let buffer = unsafe { allocator.swap_current(0..0) };
        self.top().set(buffer.start);
        self.buffer_end.set(buffer.end);
        result
    }

    /// A place for a simple object of `size` bytes, and a word for it, if the buffer has room.
    ///
    /// # Safety
    /// `size` is a multiple of 8, and at most `MAX_INLINE`.
    #[inline(always)]
    pub(crate) unsafe fn bump(&self, size: usize) -> Option<(Address, Word)> {
        let start = self.top().get();
        (start + size <= self.buffer_end.get()).then(|| {
            self.top().set(start + size);
            prefetch(start + PREFETCH_DISTANCE);
            (Address::new(start), self.fresh_origin.get().plus(start))
        })
    }

    /// [`reserve`](Self::reserve) after [`bump`](Self::bump) has failed, which is rare.
    ///
    /// # Safety
    /// The caller gives the place a header and a value of this type before the scope ends.
    #[cold]
    #[inline(never)]
    pub(crate) unsafe fn refill(&self, info: &TypeInfo) -> Result<Word, OutOfMemory> {
        // SAFETY: the caller fills the place.
        unsafe { self.reserve(info, 0) }
    }

    /// A word for a place for any object. It is good once the place is filled.
    ///
    /// # Safety
    /// The caller gives the place a header and a value of this type before the scope ends.
    #[inline(never)]
    pub(crate) unsafe fn reserve(&self, info: &TypeInfo, len: usize) -> Result<Word, OutOfMemory> {
        let heap = self.access();
        let Some(layout) = info.layout(len) else {
            return self.appeal(Request::Object(usize::MAX), || None);
        };
        let size = layout.padded_size();
        let (place, pretenured) = match self.find_place(layout) {
            Some(found) => found,
            None => self.appeal(Request::Object(layout.size()), || self.find_place(layout))?,
        };
        if size > MAX_INLINE {
            self.count_for_scope(size);
        }
        if info.drop.is_some() {
            self.note_escape();
            // SAFETY: the caller puts the object there, and an escape keeps the scope from rewinding.
            unsafe { Page::at(place).require_burial(place) };
        }
        if pretenured {
            self.note_escape();
            // SAFETY: the place is old, and holds an object by the time that a young cycle looks.
            self.with_workspace(|work| unsafe { work.remember(WorkItem::object(place)) });
        }
        // SAFETY: the place is in this heap.
        Ok(heap.phase().word_for_new(place, pretenured, || unsafe { Page::at(place) }))
    }

    /// A place for an object, and whether that is pretenured.
    #[inline]
    fn find_place(&self, layout: Layout) -> Option<(Address, bool)> {
        let (heap, size) = (self.access(), layout.padded_size());
        // A cycle in place rebuilds the remembered set from the old objects that it has marked.
        let may_pretenure = || !heap.phase().progress().is_in_place();
        let pretenured = size >= heap.config.pretenure_size && may_pretenure();
        // Garbage in front of an object that gets pinned leaves a gap that the next one may not fit in.
        let goes_aside = size > MAX_INLINE && self.is_crowded_by_pins();
        let (place, end) = layout.place(self.top().get());
        if !pretenured && !goes_aside && size <= MAX_SMALL && end <= self.buffer_end.get() {
            self.top().set(end);
            return Some((place, false));
        } else if !self.is_admitted() {
            return None;
        } else if size > MAX_SMALL {
            let area = if pretenured { Area::Old } else { Area::Eden };
            return Some((heap.space.allocate_large(area, layout)?, pretenured));
        }
        // Eden takes whole pages, and one pin makes a page old for good. So when pins have taken most of the
        // pages, new objects are made old at once, in the holes around them.
        let has_generations = heap.ledger().is_generational();
        if pretenured || has_generations && self.is_crowded_by_pins() && may_pretenure() {
            let place = self.with_workspace(|work| match goes_aside {
                true => work.allocate_old_aside(layout),
                false => work.allocate_old(layout),
            })?;
            heap.ledger().count_allocation(size);
            self.count_for_scope(if size > MAX_INLINE { 0 } else { size });
            return Some((place, true));
        }
        let place = match goes_aside {
            // SAFETY: the allocator serves this one heap.
            true => self.with_allocator(|it| unsafe { it.allocate_aside(&heap.space, layout) }),
            false => self.take_buffer_for(layout),
        };
        place.map(|place| (place, false))
    }

    /// Whether pages are pinned, and most of the room that is left is in holes.
    #[inline]
    fn is_crowded_by_pins(&self) -> bool {
        let heap = self.access();
        heap.space.has_pins() && {
            let balance = heap.ledger().balance();
            balance.whole_room() < balance.holes.min(balance.limit / 4)
        }
    }

    fn take_buffer_for(&self, layout: Layout) -> Option<Address> {
        let (heap, old_end) = (self.access(), self.buffer_end.get());
        // SAFETY: the allocator serves this one heap.
        let place = self.with_allocator(|it| unsafe { it.allocate(&heap.space, layout) });
        if self.buffer_end.get() == old_end {
            return place;
        }
        if !self.has_escaped() && self.scope_start().get() < old_end {
            self.eden.borrow_mut().filled.push(self.scope_start().get()..old_end);
        }
        let start = place.map_or(self.top().get(), |place| place.get() - layout.before());
        // The inlined path makes words straight from the buffer's addresses.
        // SAFETY: the buffer is in this heap.
        let page = || unsafe { Page::at(Address::new(start)) };
        let shift = heap.phase().in_good_view(start, page).wrapping_sub(start);
        self.scope_start().set(start);
        for bound in [self.scope_start(), self.top(), &self.buffer_end] {
            bound.update(|address| address.wrapping_add(shift));
        }
        self.count_for_scope(self.buffer_end.get() - self.scope_start().get());
        place
    }

    fn count_for_scope(&self, bytes: usize) {
        self.eden.borrow_mut().scope_bytes += bytes;
        self.make_untidy();
        let ledger = self.access().heap().ledger();
        if ledger.allocated() >= ledger.demand.pace_at.load(Relaxed) {
            self.signal(PACE | HUNGRY);
        }
    }

    /// Fails if `bytes` more outside the heap would pass the limit.
    #[inline]
    pub(crate) fn check_room(&self, bytes: usize) -> Result<(), OutOfMemory> {
        let fits = || self.access().ledger().has_room_for(bytes).then_some(());
        match bytes == 0 || self.is_admitted() && fits().is_some() {
            true => Ok(()),
            false => self.appeal(Request::Owned(bytes), fits),
        }
    }

    /// Counts what a new object owns, unless that passes the limit.
    #[inline]
    pub(crate) fn charge(&self, owned: Measure) -> Result<(), OutOfMemory> {
        self.check_room(owned.bytes)?;
        self.note_growth(owned.bytes.cast_signed(), false);
        if owned.is_partial {
            self.note_unmeasured();
        }
        Ok(())
    }

    /// Counts an object or a write that may own more than was measured.
    #[inline]
    pub(crate) fn note_unmeasured(&self) {
        self.make_untidy();
        let mut eden = self.eden.borrow_mut();
        eden.unmeasured += 1;
        if eden.unmeasured >= UNMEASURED_BATCH {
            drop(eden);
            self.report_unmeasured();
        }
    }

    /// Has the driver look at the memory of the process, unless it has just done so.
    pub(super) fn report_unmeasured(&self) {
        let count = mem::take(&mut self.eden.borrow_mut().unmeasured);
        if count > 0 {
            let demand = &self.access().heap().ledger().demand;
            demand.unmeasured.fetch_add(count, Relaxed);
            let now = self.rendezvous().monitor().uptime();
            if now.as_nanos() as u64 >= demand.sample_at.load(Relaxed) {
                self.signal(PACE);
            }
        }
    }

    /// Counts a change in the bytes that some object owns.
    #[inline]
    pub(crate) fn note_growth(&self, bytes: isize, old: bool) {
        if old {
            self.access().ledger().owned.adjust_old(bytes);
            return self.report_growth(bytes);
        }
        let mut eden = self.eden.borrow_mut();
        eden.owned = eden.owned.saturating_add(bytes);
        if eden.owned.unsigned_abs() >= OWNED_BATCH {
            drop(eden);
            self.report_growth(self.flush_owned());
        }
    }

    pub(super) fn flush_owned(&self) -> isize {
        let bytes = mem::take(&mut self.eden.borrow_mut().owned);
        self.access().ledger().owned.adjust_young(bytes);
        bytes
    }

    fn report_growth(&self, bytes: isize) {
        if let Ok(bytes) = usize::try_from(bytes) {
            self.access().ledger().count_allocation(bytes);
            self.access().space.fit_limit();
            self.count_for_scope(bytes);
        }
    }

    /// Takes back the scope's part of the current buffer, if nothing can lead to it any more.
    ///
    /// # Safety
    /// The thread's outermost scope of the heap is ending.
    #[inline(always)]
    pub(super) unsafe fn rewind(&self) -> bool {
        // Another thread can ask for an id or open a scope through a lent pointer, and cannot tell this one.
        let dead = !self.has_escaped() && !self.access().is_exposed_in(self.epoch());
        if dead {
            self.top().set(self.scope_start().get());
        }
        dead
    }

    /// [`rewind`](Self::rewind) for a scope that may have filled whole buffers.
    ///
    /// # Safety
    /// The thread's outermost scope of the heap is ending.
    pub(super) unsafe fn rewind_all(&self) {
        let mut filled = mem::take(&mut self.eden.borrow_mut().filled);
        // SAFETY: the scope is ending.
        if unsafe { self.rewind() } && !filled.is_empty() {
            // SAFETY: the buffers came from this allocator, and all that was put in them is dead.
            self.with_allocator(|allocator| unsafe {
                for buffer in filled.drain(..).rev() {
                    let later = allocator.swap_current(buffer);
                    allocator.adopt(later);
                }
            });
        }
        filled.clear();
        let eden = &mut *self.eden.borrow_mut();
        eden.filled = filled;
        let bytes = mem::take(&mut eden.scope_bytes);
        let largest = &self.access().heap().ledger().demand.largest_scope;
        if bytes > largest.load(Relaxed) {
            largest.fetch_max(bytes, Relaxed);
        }
    }

    /// Gives up the buffers for new objects and for copies.
    ///
    /// # Safety
    /// The thread has no scope open.
    pub(super) unsafe fn retire_buffers(&self) {
        self.with_workspace(|work| work.retire());
        // SAFETY: the allocator serves this one heap.
        self.with_allocator(|allocator| unsafe { allocator.retire(&self.access().space) });
    }
}
