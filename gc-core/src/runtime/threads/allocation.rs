//! How a thread allocates.

use super::mutator::{HUNGRY, Mutator, PACE};
use super::shortage::Request;
use crate::barrier::Frame;
use crate::base::prefetch;
use crate::memory::{Allocator, Area, Buffer, MAX_SMALL, MAX_TINY, PAGE, Page, Spares};
use crate::object::{Address, Layout, Measure, TypeInfo, Word, WorkItem};
use crate::runtime::out_of_memory::OutOfMemory;
use std::mem;
use std::sync::atomic::Ordering::Relaxed;

/// Eden is larger than the nearest caches, so each allocation fetches the line this far ahead.
const PREFETCH_DISTANCE: usize = 512;
/// A thread reports owned bytes when it has this many.
const OWNED_BATCH: usize = 32 << 10;
/// Within a scope, it reports unmeasured objects when it has this many.
const UNMEASURED_BATCH: u64 = 16;

/// The pressure of each, so that a frame is collected after a few dozen.
const UNMEASURED_WEIGHT: usize = 1 << 10;
/// A scope is reported as long when it holds this much, or a quarter of the limit. It is again at each fourfold.
const LONG_SCOPE: usize = 64 << 20;

/// What allocation needs beyond the current buffer, which is in the innermost frame.
pub(super) struct Eden {
    allocator: Allocator,
    pub(super) spares: Spares,
    /// Roughly what the scope has allocated and not freed, if that is more than a buffer.
    pub(super) scope_bytes: usize,
    /// How often the scope has been reported as long.
    pub(super) reports: u32,
    unmeasured: u64,
}

impl Default for Eden {
    fn default() -> Self {
        Self {
            allocator: Allocator::new(Area::Eden),
            spares: Spares::default(),
            scope_bytes: 0,
            reports: 0,
            unmeasured: 0,
        }
    }
}

impl Eden {
    /// Keeps memory that the scope no longer uses, for its next objects.
    pub(super) fn spare(&mut self, buffer: Buffer) {
        self.scope_bytes = self.scope_bytes.saturating_sub(buffer.len());
        self.spares.insert(buffer);
    }
}

/// Where a new object has been put.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Placed {
    InBuffer,
    /// In eden, but outside the current buffer.
    Apart,
    Pretenured,
}

impl Frame {
    /// A place for a small object of `size` bytes, and a word for it, if the buffer has room.
    ///
    /// # Safety
    /// `size` is a multiple of 8, and at most `MAX_INLINE`.
    #[inline(always)]
    pub(crate) unsafe fn reserve_simple(&self, size: usize) -> Option<(Address, Word)> {
        // SAFETY: `bump` asks the same of the size.
        let (start, word) = unsafe { self.bump(size) }?;
        prefetch(start + PREFETCH_DISTANCE);
        Some((Address::new(start), word))
    }

    /// Has the object at `place` buried when it dies.
    ///
    /// # Safety
    /// This is the innermost frame, and the caller puts an object there before it ends.
    #[inline]
    pub(crate) unsafe fn note_destructor(&self, place: Address) {
        self.make_untidy();
        self.thread().make_untidy();
        // SAFETY: an untidy frame or scope flushes them before it looks for burials, or ends.
        unsafe { self.mutator().new_burials.add(place) };
    }

    /// [`reserve`](Self::reserve) after [`reserve_simple`](Self::reserve_simple) has failed, which is rare.
    ///
    /// # Safety
    /// The caller gives the place a header and a value of this type before the frame ends.
    #[cold]
    #[inline(never)]
    pub(crate) unsafe fn refill(&self, info: &TypeInfo) -> Result<Word, OutOfMemory> {
        // SAFETY: the caller fills the place.
        unsafe { self.reserve(info, 0, false) }
    }

    /// A word for a place for any object. It is good once the place is filled. An object that `is_shared` from
    /// the start is one that no frame frees.
    ///
    /// # Safety
    /// The caller gives the place a header and a value of this type before the frame ends. If it is shared,
    /// that holds no pointer.
    #[inline(never)]
    pub(crate) unsafe fn reserve(
        &self,
        info: &TypeInfo,
        len: usize,
        is_shared: bool,
    ) -> Result<Word, OutOfMemory> {
        let (mutator, heap) = (self.mutator(), self.thread().access());
        let Some(layout) = info.layout(len) else {
            return mutator.appeal(Request::Object(usize::MAX), || None);
        };
        let find = || mutator.find_place(layout, is_shared);
        let (place, placed) = match find() {
            Some(found) => found,
            None => mutator.appeal(Request::Object(layout.size()), find)?,
        };
        // SAFETY: the place is in this heap.
        let page = || unsafe { Page::at(place) };
        if info.drop.is_some() {
            // SAFETY: the caller puts the object there.
            unsafe { mutator.innermost().note_destructor(place) };
        }
        let word = heap.phase().word_for_new(place, placed == Placed::Pretenured, page);
        if placed != Placed::InBuffer {
            mutator.count_for_scope(layout.padded_size());
        }
        if placed == Placed::Pretenured {
            // It is shared, and so must be all that it is about to point to.
            mutator.share_all();
            // SAFETY: the place is old, and holds an object by the time that a young cycle looks.
            mutator.with_workspace(|work| unsafe { work.remember(WorkItem::object(place)) });
        } else if placed == Placed::Apart && !is_shared {
            mutator.add_to_trail(word.address(), layout);
        }
        self.touch();
        Ok(word)
    }
}

impl Mutator {
    #[inline]
    fn find_place(&self, layout: Layout, is_shared: bool) -> Option<(Address, Placed)> {
        let (heap, size) = (self.access(), layout.padded_size());
        // A cycle in place rebuilds the remembered set from the old objects that it has marked.
        let may_pretenure = || !heap.phase().progress().is_in_place();
        // An inner frame can free only what is young.
        let pretenured = size >= heap.config.pretenure_size
            && may_pretenure()
            && self.innermost().is_outermost();
        let goes_aside = is_shared || heap.space.keeps_apart(size);
        if !pretenured
            && !goes_aside
            && size <= MAX_SMALL
            && let Some(place) = self.bump(layout)
        {
            return Some((place, Placed::InBuffer));
        } else if !self.is_admitted() {
            return None;
        } else if size > MAX_SMALL {
            let (area, placed) = if pretenured {
                (Area::Old, Placed::Pretenured)
            } else {
                (Area::Eden, Placed::Apart)
            };
            return Some((heap.space.allocate_large(area, layout)?, placed));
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
            return Some((place, Placed::Pretenured));
        }
        if !goes_aside && let Some(buffer) = self.next_buffer(size) {
            // SAFETY: the buffer has just been taken for new objects.
            unsafe { self.go_on_in(buffer) };
            return self.bump(layout).map(|place| (place, Placed::InBuffer));
        }
        // SAFETY: the allocator serves this one heap.
        let place = unsafe { self.eden.borrow_mut().allocator.allocate_aside(&heap.space, layout) };
        place.map(|place| (place, Placed::Apart))
    }

    #[inline]
    fn bump(&self, layout: Layout) -> Option<Address> {
        let free = self.buffer();
        let (place, end) = layout.place(free.start);
        (end <= free.end).then(|| {
            // SAFETY: it is the rest of the current buffer.
            unsafe { self.set_buffer(end..free.end) };
            place
        })
    }

    /// Whether pages are pinned, and most of the room that is left is in holes.
    #[inline]
    fn is_crowded_by_pins(&self) -> bool {
        let heap = self.access();
        heap.space.pins() > 0 && {
            let balance = heap.ledger().balance();
            balance.whole_room() < balance.holes.min(balance.limit / 4)
        }
    }

    /// A buffer with room for `size` bytes, unless the object had better go aside.
    fn next_buffer(&self, size: usize) -> Option<Buffer> {
        let (space, eden) = (&self.access().heap().space, &mut *self.eden.borrow_mut());
        eden.spares.take(size).or_else(|| match size {
            // SAFETY: the allocator serves this one heap.
            ..=MAX_TINY => unsafe { eden.allocator.next_buffer(space, size) },
            _ if self.innermost().is_outermost() => None,
            // An object that grows on each turn of a loop would otherwise never fit in what the last has left.
            _ => {
                space.take_buffer(Area::Eden, size.next_multiple_of(1 << (size.ilog2() - 3)), None)
            }
        })
    }

    /// Makes `buffer` the current one.
    ///
    /// # Safety
    /// It lies in one page, is for new objects, and nothing else uses it.
    unsafe fn go_on_in(&self, buffer: Buffer) {
        // The inlined path makes words straight from the buffer's addresses.
        // SAFETY: the buffer is in this heap.
        let start = self
            .access()
            .phase()
            .in_good_view(buffer.start, || unsafe { Page::at(Address::new(buffer.start)) });
        let (buffer, rest) = (start..start + buffer.len(), self.buffer());
        self.count_for_scope(buffer.len());
        // SAFETY: nothing else uses the buffer, and the trail gets what has been filled of the last one.
        unsafe {
            if start == rest.end && !start.is_multiple_of(PAGE) {
                return self.set_buffer(rest.start..buffer.end);
            }
            if self.is_tracking() || rest.len() > MAX_TINY {
                self.eden.borrow_mut().spare(rest);
            }
            self.switch_buffer(buffer, start, self.extend_trail());
        }
    }

    /// Puts what has been filled of the current buffer on the trail, and returns the position after it.
    ///
    /// # Safety
    /// The caller switches buffers next.
    unsafe fn extend_trail(&self) -> usize {
        let (filled, now) = (self.filled(), self.now().position);
        match self.is_tracking() {
            true => self.trail.borrow_mut().push(filled.clone(), now - filled.len(), false),
            false => 0,
        }
    }

    /// Makes a new object that lies outside the current buffer a private one.
    fn add_to_trail(&self, object: Address, layout: Layout) {
        if self.is_tracking() {
            let (is_large, rest) = (layout.padded_size() > MAX_SMALL, self.buffer());
            // Only the header of a large object is sure to be in the first page of its run.
            let range = object.get() - if is_large { 0 } else { layout.before() }
                ..object.get() + layout.after();
            self.add_pressure(if is_large { range.len() } else { 0 });
            // SAFETY: the rest of the buffer follows the object on the trail.
            unsafe {
                let position = self.extend_trail();
                let position = self.trail.borrow_mut().push(range, position, is_large);
                self.switch_buffer(rest.clone(), rest.start, position);
            }
        }
    }

    fn count_for_scope(&self, bytes: usize) {
        self.make_untidy();
        let (ledger, mut eden) = (self.access().heap().ledger(), self.eden.borrow_mut());
        eden.scope_bytes = eden.scope_bytes.saturating_add(bytes);
        let held = eden.scope_bytes;
        if held >> (2 * eden.reports) >= LONG_SCOPE.min(ledger.limit / 4) {
            eden.reports += 1;
            drop(eden);
            self.rendezvous().monitor().report_long_scope(self.location(), held);
        }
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
        // As with a buffer, the limit is minded only from one batch to the next.
        match self.owned.get().saturating_add_unsigned(owned.bytes) {
            batch if batch < OWNED_BATCH.cast_signed() => self.owned.set(batch),
            _ => self.charge_batch(owned.bytes)?,
        }
        self.count_owned(self.innermost(), owned.bytes.cast_signed());
        if owned.is_partial {
            self.note_unmeasured();
        }
        Ok(())
    }

    #[inline(never)]
    fn charge_batch(&self, bytes: usize) -> Result<(), OutOfMemory> {
        self.check_room(bytes).map(|()| self.note_growth(bytes.cast_signed(), false))
    }

    /// Counts an object or a write that may own more than was measured.
    #[inline]
    pub(crate) fn note_unmeasured(&self) {
        self.make_untidy();
        self.add_pressure(UNMEASURED_WEIGHT);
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
        self.owned.update(|owned| owned.saturating_add(bytes));
        if self.owned.get().unsigned_abs() >= OWNED_BATCH {
            self.report_growth(self.flush_owned());
        }
    }

    pub(super) fn flush_owned(&self) -> isize {
        let bytes = self.owned.take();
        self.access().ledger().owned.adjust_young(bytes);
        bytes
    }

    fn report_growth(&self, bytes: isize) {
        if let Ok(bytes) = usize::try_from(bytes) {
            self.access().ledger().count_allocation(bytes);
            self.access().space.fit_limit();
            self.count_for_scope(bytes);
        } else {
            let eden = &mut *self.eden.borrow_mut();
            eden.scope_bytes = eden.scope_bytes.saturating_add_signed(bytes);
        }
    }

    /// Gives up the buffers for new objects and for copies.
    ///
    /// # Safety
    /// The thread has no scope open.
    pub(super) unsafe fn retire_buffers(&self) {
        self.with_workspace(|work| work.retire());
        let (space, eden) = (&self.access().heap().space, &mut *self.eden.borrow_mut());
        eden.spares = Spares::default();
        // SAFETY: the allocator and the buffer serve this one heap, and with no scope the trail is empty.
        unsafe {
            eden.allocator.retire(space);
            space.give_back(Area::Eden, self.buffer());
            self.switch_buffer(0..0, 0, 0);
        }
    }
}
