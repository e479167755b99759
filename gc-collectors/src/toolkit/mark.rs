//! The job of finding the live old objects, and in a cycle in place the young ones too. On its way it heals every word that the last relocation
//! left stale.

use super::owned_queues::OwnedQueues;
use super::stack::{self, STRIDE};
use super::waiting::Waiting;
use crate::engine::{Cursor, Job, Worker};
use chromagc_core::internal::*;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Objects wait in a queue of this length for their memory to arrive in the cache.
const PREFETCHED: usize = 16;
/// References on a stack that has more parts than this do not wait for its slots to run out.
const MANY_PARTS: usize = 1024;

pub(super) struct Marker {
    pub(super) pages: Vec<&'static Page>,
    /// What the objects in those pages were thought to own.
    pub(super) owned: usize,
    pub(super) waiting: Waiting,
    pub(super) queues: OwnedQueues,
    roots: Cursor,
    /// Live bytes by page index. Each thread at work has one of these.
    tallies: Mutex<Vec<Vec<usize>>>,
    found_owned: AtomicUsize,
}

impl Marker {
    /// # Safety
    /// A marking has just begun with these pages, and the heap has so many root blocks. The job is run
    /// only for that marking, once each page has its place in the list as its index.
    pub(super) unsafe fn new(
        pages: Vec<&'static Page>,
        owned: usize,
        root_blocks: usize,
        clears_soft: bool,
    ) -> Arc<Self> {
        Arc::new(Self {
            waiting: Waiting::new(pages.len(), clears_soft),
            queues: OwnedQueues::default(),
            pages,
            owned,
            roots: Cursor::new(root_blocks),
            tallies: Mutex::default(),
            found_owned: AtomicUsize::new(0),
        })
    }

    /// What the marked objects own.
    pub(super) fn found_owned(&self) -> usize {
        self.found_owned.load(Relaxed)
    }

    /// The bytes of the marked objects in each page.
    pub(super) fn live_bytes(&self) -> Vec<usize> {
        let tallies = self.tallies.lock();
        (0..self.pages.len()).map(|index| tallies.iter().map(|tally| tally[index]).sum()).collect()
    }
}

impl Job for Marker {
    fn has_work(&self, heap: &HeapState) -> bool {
        heap.has_marking_work() || self.roots.has_more()
    }

    fn work(&self, worker: &mut Worker) {
        let (access, mut locks) = (worker.access(), LockScan::recounting());
        // SAFETY: this is the running marking, and what is not done is put back below.
        let queue = unsafe { access.to_mark() };
        let tally = self.tallies.lock().pop();
        let mut session = Session {
            marker: self,
            subject: access.phase().subject(),
            queue,
            bad: access.phase().bad(),
            tint: access.phase().tint(),
            worker,
            stack: Listing::default(),
            prefetched: [None; PREFETCHED],
            next: 0,
            tally: tally.unwrap_or_else(|| vec![0; self.pages.len()]),
        };
        // The first piece of work is done however late it is, or steps with a tiny budget would do none.
        let mut is_first = true;
        while session.drain(&mut locks)
            && (mem::take(&mut is_first) || !session.worker.should_stop())
        {
            if let Some(number) = self.roots.take() {
                for (slot, weak) in access.roots.block(number).slots() {
                    // SAFETY: the slot is a root.
                    unsafe { if weak { session.visit_weak(slot) } else { session.visit(slot) } }
                }
            } else if !stack::refill(&mut session.stack, queue) {
                break;
            }
        }
        let waiting = session.prefetched.iter().flatten();
        session.stack.items.extend(waiting.map(|(object, _)| WorkItem::object(object.address())));
        stack::put_back(&mut session.stack, queue);
        let add = |found| Some(sum_owned(found, session.stack.owned));
        _ = self.found_owned.fetch_update(Relaxed, Relaxed, add);
        self.tallies.lock().push(session.tally);
    }
}

/// One thread's spell of work. Its stack has only objects of the subject that are not buried, and their
/// slots and parts that are under no lock. None of them moves or dies while marking runs.
struct Session<'a, 'w> {
    marker: &'a Marker,
    subject: Subject,
    queue: &'w Queue,
    bad: Colors,
    /// The color that visited words get besides the good one.
    tint: Colors,
    worker: &'a mut Worker<'w>,
    stack: Listing,
    prefetched: [Option<(Object<'w>, &'w Page)>; PREFETCHED],
    next: usize,
    tally: Vec<usize>,
}

impl<'w> Session<'_, 'w> {
    /// Returns whether nothing is left. If something is, it is time to stop.
    fn drain(&mut self, locks: &mut LockScan) -> bool {
        loop {
            for _ in 0..STRIDE {
                if let Some(item) = self.stack.items.pop() {
                    // SAFETY: what the stack holds is in place, and a slot on it is under no lock.
                    unsafe {
                        match item.visit() {
                            Visit::Slot(slot) | Visit::YoungSlot(slot) => self.visit(slot.open()),
                            Visit::Object(object) => self.reach(Object::at(object)),
                            Visit::MarkedObject(object) => self.list_logged(Object::at(object)),
                        }
                    }
                } else if let Some(part) = self.stack.parts.pop() {
                    // SAFETY: the part is from the stack.
                    if !unsafe { self.visit_part(part, locks) } {
                        break;
                    }
                } else if !self.mark_oldest() {
                    return true;
                }
            }
            self.thin_out_references(locks);
            if self.worker.should_stop() {
                return false;
            }
            if !self.worker.is_alone() {
                stack::offer(&mut self.stack, self.queue);
            }
        }
    }

    /// A part is as large as a reference. In a tree the slots run out only at the end, so without this
    /// the stack would come to hold a part for every reference in it.
    #[inline]
    fn thin_out_references(&mut self, locks: &mut LockScan) {
        for _ in 0..self.stack.parts.len().saturating_sub(MANY_PARTS).min(STRIDE) {
            let is_reference = |part: &mut Part| part.kind == PartKind::Reference;
            let Some(part) = self.stack.parts.pop_if(is_reference) else { return };
            // SAFETY: the part is from the stack.
            unsafe { self.visit_part(part, locks) };
        }
    }

    /// Returns whether the stride goes on.
    ///
    /// # Safety
    /// The part is in a marked object, and under no lock.
    unsafe fn visit_part(&mut self, part: Part, locks: &mut LockScan) -> bool {
        match part.kind {
            // SAFETY: the part is in place, and with no lock around it nobody has it as `&mut`.
            PartKind::Plain => unsafe { part.list(&mut self.stack) },
            PartKind::Lock => {
                let access = self.worker.access();
                let visit = |slot: OpenSlot| {
                    // SAFETY: the slot is in a marked object.
                    unsafe { self.visit(slot) };
                    false
                };
                // SAFETY: the lock is in place and outermost, and the worker's access keeps flips out.
                let scanned = unsafe { locks.run(part, access, false, visit) };
                self.stack.owned = self.stack.owned.saturating_add(scanned.owned);
                return stack::goes_on_after(&scanned);
            }
            // SAFETY: the reference is a marked object, so it is in place and its slots are reachable.
            // Whoever has the first of a chain has the rest.
            PartKind::Reference => unsafe {
                let reference = Reference::of(part);
                self.stack.parts.extend(reference.unlink());
                let key = self.heal(reference.key());
                if self.marker.waiting.keeps(part, key, self.worker.access()) {
                    self.visit(reference.key());
                    self.visit(reference.value());
                }
            },
        }
        false
    }

    /// A spared object may be dead, and lead to ones that are swept. A finalizer must not get it so.
    ///
    /// # Safety
    /// The slot is a root.
    unsafe fn visit_weak(&mut self, slot: OpenSlot) {
        // SAFETY: the slot is a root, so its target is of this heap.
        unsafe {
            if let Some(object) = self.heal(slot).filter(|&it| !self.subject.sweeps(Page::of(it))) {
                self.reach(object);
            }
        }
    }

    /// Heals a slot, and returns its target if marking follows it.
    ///
    /// # Safety
    /// The slot is a root, or is in a marked object.
    #[inline(always)]
    unsafe fn heal(&mut self, slot: OpenSlot) -> Option<Object<'w>> {
        let word = slot.load();
        if !self.subject.follows(word) {
            return None;
        }
        if !word.has(self.bad) && self.tint.is_empty() {
            // SAFETY: the word is reachable and good.
            return Some(unsafe { Object::at(word.address()) });
        }
        // SAFETY: the word is reachable. Its healed form leads to the same object, and a tint only
        // sends a load down the slow path.
        unsafe {
            let healed = self.worker.work.heal(word);
            slot.replace(word, healed.word().with(self.tint).with_state(word.state()));
            Some(healed.object())
        }
    }

    /// # Safety
    /// The slot is a root, or is in a marked object.
    #[inline(always)]
    unsafe fn visit(&mut self, slot: OpenSlot) {
        // SAFETY: the slot is reachable, so its target is an object of this heap.
        unsafe {
            if let Some(object) = self.heal(slot) {
                self.reach(object);
            }
        }
    }

    /// # Safety
    /// The object is of this heap, and of a generation that is marked.
    #[inline(always)]
    unsafe fn reach(&mut self, object: Object<'w>) {
        let page = Page::of(object);
        if self.subject.traces(page) {
            object.address().prefetch();
            page.marks().prefetch(object.address());
            let oldest = self.prefetched[self.next % PREFETCHED].replace((object, page));
            self.next += 1;
            if let Some((object, page)) = oldest {
                // SAFETY: only this function fills the queue, with objects and their own pages.
                unsafe { self.mark(object, page) };
            }
        }
    }

    /// Returns whether any object was waiting.
    fn mark_oldest(&mut self) -> bool {
        let oldest = (0..PREFETCHED)
            .find_map(|skip| self.prefetched[(self.next + skip) % PREFETCHED].take());
        // SAFETY: `reach` queues only objects that this marking decides on, with their own pages.
        oldest.map(|(object, page)| unsafe { self.mark(object, page) }).is_some()
    }

    /// # Safety
    /// The object is in `page`, which is one of this marking's.
    #[inline(always)]
    unsafe fn mark(&mut self, object: Object, page: &Page) {
        // SAFETY: the object is in the page, and the one thread that sets its mark lists it.
        unsafe {
            if page.marks().set(object.address(), self.worker.is_alone()) {
                self.list(object, page);
            }
        }
    }

    /// # Safety
    /// A thread that logged the object has set its mark, and has queued it this once.
    #[inline(never)]
    unsafe fn list_logged(&mut self, object: Object) {
        if let Some(ahead) = self.stack.items.iter().nth_back(PREFETCHED / 2) {
            prefetch(ahead.address());
        }
        // SAFETY: the object has just been marked.
        unsafe { self.list(object, Page::of(object)) };
    }

    /// # Safety
    /// The object is in `page`, and its mark has just been set for this marking.
    #[inline(always)]
    unsafe fn list(&mut self, object: Object, page: &Page) {
        self.tally[page.index()] += object.list(&mut self.stack);
        if page.is(Flag::Keys) {
            // SAFETY: all that was waiting for the object goes on this marking's stack.
            unsafe {
                self.stack.parts.extend(self.marker.waiting.wake(object));
                self.marker.queues.wake(object, &mut self.stack.items);
            }
        }
    }
}
