//! The job of updating references: healing every word, once the objects of a collection set have their places.
//!
//! It is a pass over the roots and the marked objects in address order, and no trace. Only fresh objects are found by
//! following words, here or in the load barrier, which makes them gray.

use super::stack::{self, STRIDE};
use crate::engine::{Cursor, Job, Worker};
use chromagc_core::internal::*;
use std::sync::Arc;

/// Objects are fetched this many places before their turn.
const LOOKAHEAD: usize = 8;

pub(super) struct Updater {
    pages: Vec<&'static Page>,
    next_page: Cursor,
    roots: Cursor,
}

impl Updater {
    /// # Safety
    /// An evacuation of old pages has given every object a place, in a heap with so many root blocks. These are all
    /// the pages that have marked objects, and keep their marks. The job is run only for that evacuation.
    pub(super) unsafe fn new(pages: Vec<&'static Page>, root_blocks: usize) -> Arc<Self> {
        Arc::new(Self {
            next_page: Cursor::new(pages.len()),
            pages,
            roots: Cursor::new(root_blocks),
        })
    }
}

/// A thread's stack has only objects in their final places, and their slots and parts that are under no lock.
impl Job for Updater {
    fn has_work(&self, heap: &HeapState) -> bool {
        heap.has_gray_objects() || self.roots.has_more() || self.next_page.has_more()
    }

    fn work(&self, worker: &mut Worker) {
        let (access, mut stack, mut locks) =
            (worker.access(), Listing::default(), LockScan::default());
        let bad = access.phase().bad();
        // The slots of one stride. They wait to its end, so that the cache misses on their targets' headers overlap.
        let mut fetching = Vec::with_capacity(STRIDE);
        // SAFETY: this is the running evacuation, and what is not done is put back below. What the stack holds stays in
        // place, and every slot is a root or is in an object that marking has kept, as is all that it leads to.
        unsafe {
            let queue = access.gray();
            loop {
                for _ in 0..STRIDE {
                    let Some(item) = stack.items.pop() else { break };
                    match item.visit() {
                        Visit::Slot(slot) | Visit::YoungSlot(slot) => {
                            let word = slot.open().load();
                            if word.has(bad) {
                                word.address().prefetch();
                                fetching.push(slot);
                            }
                        }
                        Visit::Object(object) | Visit::MarkedObject(object) => {
                            stack
                                .items
                                .iter()
                                .nth_back(LOOKAHEAD)
                                .inspect(|it| prefetch(it.address()));
                            Object::at(object).list(&mut stack);
                        }
                    }
                }
                fetching.drain(..).for_each(|slot| update(slot.open(), bad, worker));
                worker.work.take_gray(&mut stack.items);
                if let Some(part) = stack.parts.pop_if(|_| stack.items.is_empty()) {
                    let mut visit = |slot: OpenSlot| {
                        update(slot, bad, worker);
                        false
                    };
                    match part.kind {
                        // One that is being written is skipped, since its writer has healed the contents.
                        PartKind::Lock => {
                            let (mut next, mut left) = (Some(part), STRIDE);
                            while let Some(lock) = next {
                                left -= 1;
                                let scanned = locks.run(lock, access, false, &mut visit);
                                let goes_on = stack::goes_on_after(&scanned) && left > 0;
                                next =
                                    stack.parts.pop_if(|it| goes_on && it.kind == PartKind::Lock);
                            }
                        }
                        PartKind::Plain | PartKind::Reference => part.list(&mut stack),
                    }
                } else if !stack.items.is_empty() {
                } else if stack::refill(&mut stack, queue) {
                    // Some of it is done however late it is, or steps with a tiny budget would do none.
                    continue;
                } else if let Some(number) = self.roots.take() {
                    access
                        .roots
                        .block(number)
                        .slots()
                        .for_each(|(slot, _)| update(slot, bad, worker));
                } else if let Some(index) = self.next_page.take() {
                    stack.items.extend(places_of(self.pages[index]).map(WorkItem::object));
                    stack.items.reverse();
                } else {
                    break;
                }
                if worker.should_stop() {
                    break;
                }
            }
            stack::put_back(&mut stack, queue);
        }
    }
}

/// Where the marked objects of a page are now.
///
/// # Safety
/// If the page is condemned, each of them has been evacuated or has stayed.
unsafe fn places_of(page: &Page) -> impl Iterator<Item = Address> {
    let is_condemned = page.is(Flag::Condemned);
    page.marked().map(move |object| {
        // SAFETY: a condemned page is kept until the updating has ended.
        let moved = is_condemned.then(|| unsafe { object.header() }.forwarded());
        moved.flatten().map_or(object, |(place, _)| place)
    })
}

/// # Safety
/// The slot is a root, or is in an object that marking has kept. `bad` is of this phase.
#[inline(always)]
unsafe fn update(slot: OpenSlot, bad: Colors, worker: &mut Worker) {
    let word = slot.load();
    if word.has(bad) {
        // SAFETY: the word has just been read from the slot. If the program replaces it meanwhile, it stores a good one.
        unsafe { slot.heal(word, worker.work.heal(word)) };
    }
}
