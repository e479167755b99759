//! How a thread allocates, and takes back what did not outlive a scope.

use super::mutator::{Mutator, PACE};
use crate::color::Word;
use crate::memory::{Allocator, Area, Buffer, MAX_SMALL, Page};
use crate::object::{Layout, Object, prefetch};
use crate::out_of_memory::OutOfMemory;
use crate::slot::Slot;
use crate::type_info::{MAX_INLINE, TypeInfo};
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

/// Eden is larger than the nearest caches, so each allocation fetches the line this far ahead.
const PREFETCH_DISTANCE: usize = 512;
/// A thread reports owned bytes when it has this many.
const OWNED_BATCH: usize = 32 << 10;

#[repr(C)]
pub(super) struct Eden {
    /// Where the current buffer stood when the scope began, or when the buffer was taken.
    scope_start: usize,
    allocator: Allocator,
    /// The scope's parts of the buffers that it has filled.
    filled: Vec<Buffer>,
    /// Roughly what the scope has allocated, if that is more than a buffer.
    scope_bytes: usize,
    /// Bytes that new objects own, not yet reported.
    owned: isize,
}

impl Default for Eden {
    fn default() -> Self {
        Self {
            scope_start: 0,
            allocator: Allocator::new(Area::Eden),
            filled: Vec::new(),
            scope_bytes: 0,
            owned: 0,
        }
    }
}

impl Mutator {
    #[inline(always)]
    fn with_eden<R>(&self, use_it: impl FnOnce(&mut Eden) -> R) -> R {
        // SAFETY: the cell is the caller's, and none of the users below nest.
        use_it(unsafe { &mut *self.eden.get() })
    }

    /// A place for a simple object of `size` bytes, if the buffer has one.
    #[inline(always)]
    pub(crate) fn bump(&self, size: usize) -> Option<(Object, Word)> {
        self.with_eden(|eden| {
            let buffer = &mut eden.allocator.current;
            let object = Object::at(buffer.start);
            (buffer.start + size <= buffer.end).then(|| {
                buffer.start += size;
                prefetch(object.address() + PREFETCH_DISTANCE);
                (object, self.fresh_origin.get().plus(object.address()))
            })
        })
    }

    /// Whether `place` is among what the open scope has allocated in its current buffer.
    #[inline]
    pub(crate) fn has_just_allocated<T>(&self, place: &T) -> bool {
        let address = ptr::from_ref(place).addr();
        self.with_eden(|eden| (eden.scope_start..eden.allocator.current.start).contains(&address))
    }

    /// `reserve` after `bump` has failed, which is rare.
    #[cold]
    #[inline(never)]
    pub(crate) fn refill(&self, info: &TypeInfo) -> Result<Word, OutOfMemory> {
        self.reserve(info, 0)
    }

    /// A place for any object. The caller must give it a header and a value before the scope ends.
    #[inline(never)]
    pub(crate) fn reserve(&self, info: &TypeInfo, len: usize) -> Result<Word, OutOfMemory> {
        let core = self.core();
        let layout = info.layout(len).ok_or_else(|| self.out_of_memory(usize::MAX))?;
        let (phase, size) = (core.phase(), layout.padded_size());
        let old = phase.generational && size >= core.config.pretenure_size;
        let object = if size > MAX_SMALL {
            core.space.allocate_large(if old { Area::Old } else { Area::Eden }, layout)
        } else if old {
            core.space.count_allocation(size);
            self.with_workspace(|work| work.old.allocate(&core.space, layout))
        } else {
            self.allocate_small(layout)
        };
        let object = object.ok_or_else(|| self.out_of_memory(layout.size()))?;
        if size > MAX_INLINE {
            self.count_for_scope(size);
        }
        if info.drop.is_some() {
            self.note_escape();
            Page::of(object).require_burial(object);
        }
        if old {
            self.note_escape();
            self.with_workspace(|work| work.remember(core, Slot::all_of(object)));
        }
        Ok(if old || !phase.generational {
            phase.old_word(object)
        } else {
            phase.young_word(object)
        })
    }

    fn allocate_small(&self, layout: Layout) -> Option<Object> {
        let core = self.core();
        let (object, taken) = self.with_eden(|eden| {
            let end = eden.allocator.current.end;
            let object = eden.allocator.allocate(&core.space, layout);
            let buffer = &mut eden.allocator.current;
            if buffer.end == end {
                return (object, 0);
            }
            if !self.escaped.get() && eden.scope_start < end {
                eden.filled.push(eden.scope_start..end);
            }
            let mut start = object.map_or(buffer.start, |object| object.address() - layout.before);
            // The inlined path makes words straight from the buffer's addresses.
            let shift = core.phase().in_good_view(start) - start;
            (start, *buffer) = (start + shift, buffer.start + shift..buffer.end + shift);
            eden.scope_start = start;
            (object, buffer.end - start)
        });
        if taken > 0 {
            self.count_for_scope(taken);
        }
        object
    }

    fn count_for_scope(&self, bytes: usize) {
        self.with_eden(|eden| eden.scope_bytes += bytes);
        self.untidy.set(true);
        let core = self.core();
        if core.space.allocated() >= core.pace_at.load(Relaxed) {
            self.signal.fetch_or(PACE, Relaxed);
        }
    }

    #[cold]
    pub(crate) fn out_of_memory(&self, requested: usize) -> OutOfMemory {
        self.core().starved.store(true, Relaxed);
        self.core().rendezvous.signal_all();
        OutOfMemory::new(self.core(), requested, self.with_eden(|eden| eden.scope_bytes))
    }

    /// Counts the bytes that a new object owns, unless they pass the limit.
    #[inline]
    pub(crate) fn charge(&self, bytes: usize) -> Result<(), OutOfMemory> {
        if bytes > 0 && self.core().space.would_exceed(bytes) {
            return Err(self.out_of_memory(bytes));
        }
        self.note_growth(bytes.cast_signed(), false);
        Ok(())
    }

    /// Counts a change in the bytes that some object owns.
    #[inline]
    pub(crate) fn note_growth(&self, bytes: isize, old: bool) {
        if old {
            self.core().space.owned.adjust_old(bytes);
            self.report_growth(bytes);
        } else if self.with_eden(|eden| {
            eden.owned += bytes;
            eden.owned.unsigned_abs() >= OWNED_BATCH
        }) {
            self.report_growth(self.flush_owned());
        }
    }

    pub(super) fn flush_owned(&self) -> isize {
        let bytes = self.with_eden(|eden| mem::take(&mut eden.owned));
        self.core().space.owned.adjust_young(bytes);
        bytes
    }

    fn report_growth(&self, bytes: isize) {
        if let Ok(bytes) = usize::try_from(bytes) {
            self.core().space.count_allocation(bytes);
            self.count_for_scope(bytes);
        }
    }

    #[inline(always)]
    pub(super) fn begin_allocating(&self) {
        self.escaped.set(false);
        self.with_eden(|eden| eden.scope_start = eden.allocator.current.start);
    }

    /// Takes back the scope's part of the current buffer, if nothing can lead to it any more.
    #[inline(always)]
    pub(super) fn rewind(&self) -> bool {
        // Another thread can ask for an id through a lent pointer, and cannot tell this one.
        let dead = !self.escaped.get() && !self.core().identified.load(Relaxed);
        if dead {
            self.with_eden(|eden| eden.allocator.current.start = eden.scope_start);
        }
        dead
    }

    /// `rewind` for a scope that may have filled whole buffers.
    pub(super) fn rewind_all(&self) {
        let dead = self.rewind();
        self.with_eden(|Eden { allocator, filled, scope_bytes, .. }| {
            if dead && !filled.is_empty() {
                allocator.spare.push(allocator.current.clone());
                allocator.spare.extend(filled.drain(..).rev());
                allocator.current = allocator.spare.pop().unwrap_or_default();
            }
            filled.clear();
            let (bytes, largest) = (mem::take(scope_bytes), &self.core().largest_scope);
            if bytes > largest.load(Relaxed) {
                largest.fetch_max(bytes, Relaxed);
            }
        });
    }

    pub(super) fn retire_eden(&self) {
        self.with_eden(|eden| eden.allocator.retire(&self.core().space));
    }
}
