//! Deciding on weak and soft pointers, ephemerons, finalizers and phantoms, once marking has ended.
//!
//! 1. The references that still wait for their keys are cleared. Meanwhile the program's loads go by
//!    the marks.
//! 2. That ends after a grace, so that no load which saw an old key can find it marked in step 3.
//! 3. Unmarked objects that have finalizers are marked, with all that they lead to. Steps 1 and 2
//!    are repeated for the references found there, and for interned strings, which waited for this.
//!    An object whose queue has an unmarked owner is marked only if that owner comes to be.
//! 4. Those objects are delivered, and so are the phantoms of what is still unmarked.

use super::mark::Marker;
use super::owned_queues;
use super::waiting::Waiting;
use crate::engine::{Cycle, Job, Worker, each};
use chromagc_core::internal::*;
use std::mem;
use std::sync::Arc;

/// # Safety
/// The marker's marking has just ended with weak loads blocked, and `finalizing` is what its phase
/// says. The cycle is of its heap.
pub(super) async unsafe fn process(marker: &Arc<Marker>, finalizing: bool, cycle: &mut Cycle<'_>) {
    cycle.stage("Concurrent Process Non-Strong References");
    // SAFETY: marking has ended and weak loads are blocked. They are unblocked only once every reference to
    // an unmarked key has been cleared.
    unsafe {
        clear(&marker.waiting, cycle).await;
        if finalizing {
            finalize(marker, cycle).await;
        }
        owned_queues::resume(marker, cycle).await;
    }
    // SAFETY: all marking is over, and delivering a phantom gives the program no object.
    let phantoms = unsafe {
        ending(&cycle.core().heap, Strength::Phantom, |mut ended, _| {
            ended.drain().for_each(|watch| watch.deliver())
        })
    };
    cycle.run(phantoms).await;
}

/// Clears the references that are still waiting, and then lets loads go by that.
///
/// # Safety
/// The marking that set them aside has no work left, and weak loads are blocked.
async unsafe fn clear(waiting: &Waiting, cycle: &mut Cycle<'_>) {
    // SAFETY: the job below clears each, or queues it for the marking.
    let clearing = consume(unsafe { waiting.take() }, |keys, worker| {
        let mut undecided = Batch::default();
        // SAFETY: nothing old has moved or died since marking, and the loop takes them all.
        for part in unsafe { keys.into_references() } {
            // SAFETY: marking found the reference, and nothing old has moved or died since.
            let reference = unsafe { Reference::of(part) };
            if reference.grip() == Grip::Interned
                && worker.access().phase().progress().is_finalizing()
            {
                undecided.parts.push(part);
            } else {
                for slot in [reference.key(), reference.value()] {
                    // SAFETY: the program never stores to a reference, which may be null.
                    unsafe { slot.store(Word::NULL.with_state(SlotState::WATCHED)) };
                }
            }
        }
        // SAFETY: they are parts of marked objects, which the marking for finalizers visits again.
        unsafe { worker.access().to_mark() }.drain_from(&mut undecided);
    });
    cycle.run(clearing).await;
    cycle.grace().await;
    // SAFETY: the job has cleared every reference to a doomed key but those interned strings.
    cycle.with_access(|heap| unsafe { heap.unblock_weak_loads() });
}

/// # Safety
/// The marker's marking has ended with finalizers to decide on, and its references are cleared.
async unsafe fn finalize(marker: &Arc<Marker>, cycle: &mut Cycle<'_>) {
    let lists = Arc::new(Mutex::new(Vec::new()));
    let (found, this) = (lists.clone(), marker.clone());
    // All are chosen before any is marked, so those that lead to each other arrive together.
    let choose = move |ended: WatchList, access: Access| {
        let items = this.queues.admit(&ended);
        // SAFETY: the objects are doomed and not buried, and the marker runs next.
        unsafe { access.to_mark() }.push(Batch { items, parts: Vec::new() });
        found.lock().push(ended);
    };
    // SAFETY: marking has ended, and the chosen watches are delivered or dropped below.
    let choosing = unsafe { ending(&cycle.core().heap, Strength::Final, choose) };
    cycle.run(choosing).await;
    loop {
        cycle.run(marker.clone()).await;
        // SAFETY: the marker has just run out of work.
        if cycle.with_access(|heap| unsafe { heap.try_end_finalizing() }) {
            break;
        }
    }
    // SAFETY: no work is left, and weak loads are blocked.
    unsafe { clear(&marker.waiting, cycle) }.await;
    let lists = mem::take(&mut *lists.lock());
    let deliver = consume(lists, |mut ended, worker| {
        let phase = worker.access().phase();
        // The object of a watch is still unmarked if its queue has died.
        // SAFETY: marking is over, so an object that is marked has all that it leads to marked.
        ended.drain().for_each(|watch| unsafe {
            if !is_dead(watch.slot(), phase) {
                watch.deliver();
            }
        });
    });
    cycle.run(deliver).await;
}

/// Whether the marking has not reached the object of a root.
///
/// # Safety
/// The slot is a root of the heap whose phase this is. A marking has ended, and has buried nothing.
pub(super) unsafe fn is_dead(slot: OpenSlot, phase: &Phase) -> bool {
    let word = slot.load();
    // SAFETY: marking has healed every root, and the object is still present.
    phase.subject().follows(word)
        && phase.subject().is_doomed(unsafe { Object::at(word.address()) })
}

/// [`each`] by value, so that freeing the items is part of the shared work.
pub(super) fn consume<T: Send + 'static>(
    items: impl IntoIterator<Item = T>,
    visit: impl Fn(T, &mut Worker) + Send + Sync + 'static,
) -> Arc<dyn Job> {
    each(items.into_iter().map(|item| Mutex::new(Some(item))).collect(), move |item, worker| {
        visit(item.lock().take().expect("each item is visited once"), worker)
    })
}

/// The job of passing `end` the watches whose objects are unmarked. The others are put back.
///
/// # Safety
/// A marking of this heap has ended. The job is run before its dead are buried, and each watch that
/// `end` gets is delivered or dropped by then.
unsafe fn ending(
    heap: &HeapState,
    strength: Strength,
    end: impl Fn(WatchList, Access) + Send + Sync + 'static,
) -> Arc<dyn Job> {
    // SAFETY: the job drops, puts back or hands on each of them.
    consume(unsafe { heap.watches.take(strength) }, move |mut watches, worker| {
        let access = worker.access();
        // SAFETY: the list is from this heap's watches of this strength, and their slots are its roots.
        unsafe {
            access.watches.sift(strength, &mut watches, |it| is_dead(it.slot(), access.phase()))
        };
        if !watches.is_empty() {
            end(watches, access);
        }
    })
}
