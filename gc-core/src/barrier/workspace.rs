//! What one thread needs to move objects and to report to the collector.

use super::access::Access;
use crate::base::count_work;
use crate::memory::{Allocator, Area, Bitmap, Page};
use crate::object::{Address, Layout, Object, Part, Word, WorkItem};
use crate::phase::{Batch, FULL, Marking, Progress};
use std::ops::Range;
use std::time::Duration;
use std::{iter, mem};

/// A flip or a grace looks up each logged word, so a thread keeps few.
const LOG_FULL: usize = 128;
/// Under stress, one copy in this many fails.
const SABOTAGE_PERIOD: u32 = 13;

/// One thread's promotion buffers (PLABs), and what it has not yet handed to the heap's queues.
pub(crate) struct Buffers {
    pub(super) old: Allocator,
    pub(super) survivors: Allocator,
    /// The survivor space has refused this thread during this cycle.
    pub(super) survivors_full: bool,
    /// Evacuated objects whose slots are yet to be updated.
    pub(super) gray: Batch,
    /// The SATB log: pointers to objects that marking must keep. They may be stale.
    log: Vec<Word>,
    remembered: Batch,
    pub(super) moved_bytes: usize,
    copies: u32,
}

impl Default for Buffers {
    fn default() -> Self {
        Self {
            old: Allocator::new(Area::Old),
            survivors: Allocator::new(Area::Survivor),
            survivors_full: false,
            gray: Batch::default(),
            log: Vec::new(),
            remembered: Batch::default(),
            moved_bytes: 0,
            copies: 0,
        }
    }
}

impl Buffers {
    /// Under stress: whether the next copy is to fail.
    #[cold]
    pub(super) fn is_sabotaged(&mut self) -> bool {
        self.copies = self.copies.wrapping_add(1);
        self.copies.is_multiple_of(SABOTAGE_PERIOD)
    }
}

/// Marks an object, and returns the work of tracing it unless it was marked already.
///
/// # Safety
/// The running marking traces the object's page, and gets the result.
unsafe fn mark(object: Object) -> Option<WorkItem> {
    // SAFETY: the object is present, and the marker traces it.
    unsafe { Page::of(object).marks().set(object.address(), false) }
        .then(|| WorkItem::marked_object(object.address()))
}

/// Access to a heap, with one thread's buffers for it.
pub struct Workspace<'a> {
    pub(super) access: Access<'a>,
    pub(super) buffers: &'a mut Buffers,
}

impl<'a> Workspace<'a> {
    /// # Safety
    /// The buffers serve no other heap, and each flip of this one finds them.
    #[inline(always)]
    pub(super) unsafe fn new(access: Access<'a>, buffers: &'a mut Buffers) -> Self {
        Self { access, buffers }
    }

    #[inline(always)]
    pub fn access(&self) -> Access<'a> {
        self.access
    }

    #[inline(always)]
    pub(super) fn reborrow(&mut self) -> Workspace<'_> {
        Workspace { access: self.access, buffers: self.buffers }
    }

    /// Room in an old page that is not among the tiny objects.
    pub(crate) fn allocate_old_aside(&mut self, layout: Layout) -> Option<Address> {
        // SAFETY: the buffers serve only this heap.
        unsafe { self.buffers.old.allocate_aside(&self.access.space, layout) }
    }

    /// Room for a small object in an old page.
    #[inline(always)]
    pub(crate) fn allocate_old(&mut self, layout: Layout) -> Option<Address> {
        // SAFETY: the buffers serve only this heap.
        unsafe { self.buffers.old.allocate(&self.access.space, layout) }
    }

    /// Has the next copies go to `room`, which the space already counts as used.
    ///
    /// # Safety
    /// It lies in one old page of this heap that no collection has taken, and nothing else uses it.
    pub unsafe fn adopt(&mut self, room: Range<usize>) {
        // SAFETY: the room is old, as the allocator's area is, and is unused.
        unsafe { self.buffers.old.adopt(room) };
    }

    #[inline(always)]
    pub fn count_moved(&mut self, bytes: usize) {
        self.buffers.moved_bytes += bytes;
        // About four bytes are copied in a nanosecond.
        count_work(Duration::from_nanos(bytes as u64 / 4));
    }

    /// Has the next young cycle visit a slot or an object.
    ///
    /// # Safety
    /// It is in an old object of this heap, and under no lock.
    #[inline]
    pub unsafe fn remember(&mut self, item: WorkItem) {
        self.buffers.remembered.items.push(item);
        if self.buffers.remembered.items.len() >= FULL {
            self.access.remembered.drain_from(&mut self.buffers.remembered);
        }
    }

    /// Has the next young cycle visit a lock.
    ///
    /// # Safety
    /// It is in an old object of this heap, and under no other lock.
    pub unsafe fn remember_lock(&mut self, lock: Part) {
        self.buffers.remembered.parts.push(lock);
        if self.buffers.remembered.parts.len() >= FULL {
            self.access.remembered.drain_from(&mut self.buffers.remembered);
        }
    }

    /// Has the running marking, if there is one, keep the target of `word`.
    ///
    /// # Safety
    /// The word was read from a reachable slot of this heap, in the scope or the shift that is open.
    /// Its target is not private.
    #[inline]
    pub unsafe fn log(&mut self, word: Word) {
        let progress = self.access.phase().progress();
        if progress.marking() == Marking::Off || !word.has(progress.followed()) {
            return;
        } else if progress.is_closing() {
            // SAFETY: the word is from a reachable slot, and is not null.
            return unsafe { self.log_under_gate(word, Progress::is_closing) };
        }
        self.buffers.log.push(word);
        if self.buffers.log.len() >= LOG_FULL {
            self.flush_log();
        }
    }

    /// Hands the marker the target of `word` at once, unless its marking has ceased to be `open`.
    ///
    /// # Safety
    /// As for [`log`](Self::log), and the word is not null.
    #[inline(never)]
    pub(super) unsafe fn log_under_gate(&mut self, word: Word, open: fn(Progress) -> bool) {
        // SAFETY: the word is from a reachable slot.
        let (phase, object) = (self.access.phase(), unsafe { self.heal(word) }.object());
        if !phase.subject().is_unmarked(object) {
            return;
        }
        let _gate = phase.gate.lock();
        let item = match phase.progress() {
            progress if !open(progress) => None,
            // The marks decide which references are cleared, so they must not change meanwhile.
            progress if progress.is_weak_blocked() => Some(WorkItem::object(object.address())),
            // SAFETY: the item goes to the marker, which cannot end while the gate is held.
            _ => unsafe { mark(object) },
        };
        if let Some(item) = item {
            self.access.to_mark.drain_from(&mut Batch { items: vec![item], parts: Vec::new() });
        }
    }

    /// Marks what is unmarked, and passes only that on. So an object is queued once, and an empty
    /// queue means that marking is done.
    fn flush_log(&mut self) {
        let (subject, mut log) = (self.access.phase().subject(), mem::take(&mut self.buffers.log));
        for address in log.iter().map(|word| word.address()) {
            // SAFETY: logged words lead into this heap.
            unsafe { Page::at(address) }.marks().prefetch(address);
        }
        // SAFETY: `log` took only words of reachable slots, and every flip empties the log.
        let objects = log.drain(..).map(|word| unsafe { self.heal(word) }.object());
        let mut unmarked = objects.filter(|&object| subject.is_unmarked(object)).peekable();
        let mut items = Vec::new();
        // Neighbors are often logged together, as a vector's elements are, and take one atomic operation.
        while let Some(first) = unmarked.next() {
            let is_near = |next: &Object| Bitmap::share_word(first.address(), next.address());
            let near = iter::once(first).chain(iter::from_fn(|| unmarked.next_if(is_near)));
            // SAFETY: the items go to the marker, which does not end before a grace has emptied the log.
            let marked = unsafe {
                Page::of(first).marks().set_all(first.address(), near.map(Object::address))
            };
            items.extend(marked.map(WorkItem::marked_object));
        }
        drop(unmarked);
        self.access.to_mark.drain_from(&mut Batch { items, parts: Vec::new() });
        self.buffers.log = log;
    }

    /// Moves the objects that this thread's healing has made gray to its own stack.
    ///
    /// # Safety
    /// The caller works for the running evacuation, and visits them or puts them in its queue.
    pub unsafe fn take_gray(&mut self, stack: &mut Vec<WorkItem>) {
        stack.append(&mut self.buffers.gray.items);
    }

    /// Hands the running evacuation the objects that this thread has made gray.
    pub(crate) fn flush_gray(&mut self) {
        self.access.gray.drain_from(&mut self.buffers.gray);
    }

    /// Hands the collector all that this thread has for it.
    pub(crate) fn flush(&mut self) {
        if !self.buffers.log.is_empty() {
            self.flush_log();
        }
        self.flush_gray();
        self.access.remembered.drain_from(&mut self.buffers.remembered);
        self.access.ledger().count_moved(mem::take(&mut self.buffers.moved_bytes));
    }

    /// Gives up the buffers that objects are copied to.
    pub(crate) fn retire(&mut self) {
        let Buffers { old, survivors, survivors_full, .. } = &mut *self.buffers;
        // SAFETY: the buffers serve only this heap.
        [old, survivors].into_iter().for_each(|it| unsafe { it.retire(&self.access.space) });
        *survivors_full = false;
    }
}
