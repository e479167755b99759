//! Deciding on weak and soft pointers, ephemerons, finalizers and phantoms, once marking has ended.
//!
//! 1. The references that still wait for their keys are cleared. Meanwhile the program's loads go by
//!    the marks.
//! 2. A flip ends that, so that no load which saw an old key can find it marked in step 3.
//! 3. Unmarked objects that have finalizers are marked, with all that they lead to. Steps 1 and 2
//!    are repeated for the references found there, and for interned strings, which waited for this.
//! 4. Those objects are delivered, and so are the phantoms of what is still unmarked.

use super::mark::Marker;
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
    // SAFETY: marking has ended and weak loads are blocked, and then that has been dealt with.
    unsafe {
        clear(&marker.waiting, cycle).await;
        if finalizing {
            finalize(marker, cycle).await;
        }
    }
    // SAFETY: all marking is over, and delivering a phantom gives the program no object.
    let phantoms =
        unsafe { ending(&cycle.core().heap, Strength::Phantom, |ended, _| deliver(ended)) };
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
            if reference.grip() == Grip::Interned && worker.access().phase().is_finalizing() {
                undecided.parts.push(part);
            } else {
                for slot in [reference.key(), reference.value()] {
                    // SAFETY: the program never stores to a reference, which is old and may be null.
                    unsafe { slot.store(Word::NULL.with_state(SlotState::WATCHED)) };
                }
            }
        }
        // SAFETY: they are parts of marked objects, which the marking for finalizers visits again.
        unsafe { worker.access().to_mark() }.drain_from(&mut undecided);
    });
    cycle.run(clearing).await;
    // SAFETY: the job has cleared every reference to an unmarked key but those interned strings.
    cycle.flip("Pause References", |world| unsafe { world.unblock_weak_loads() }).await;
}

/// # Safety
/// The marker's marking has ended with finalizers to decide on, and its references are cleared.
async unsafe fn finalize(marker: &Arc<Marker>, cycle: &mut Cycle<'_>) {
    let lists = Arc::new(Mutex::new(Vec::new()));
    let found = lists.clone();
    // All are chosen before any is marked, so those that lead to each other arrive together.
    let choose = move |ended: Vec<Watch>, access: Access| {
        let objects = ended.iter().map(|watch| WorkItem::object(watch.slot().load().address()));
        // SAFETY: the objects are old and not buried, and the marker runs next.
        unsafe { access.to_mark() }.push(Batch { items: objects.collect(), parts: Vec::new() });
        found.lock().push(ended);
    };
    // SAFETY: marking has ended, and the chosen watches are delivered below.
    let choosing = unsafe { ending(&cycle.core().heap, Strength::Final, choose) };
    cycle.run(choosing).await;
    loop {
        cycle.run(marker.clone()).await;
        // SAFETY: the marker has just run out of work.
        if cycle.flip("Pause Finalizers", |world| unsafe { world.try_end_finalizing() }).await {
            break;
        }
    }
    // SAFETY: the flip found no work left, and blocked weak loads.
    unsafe { clear(&marker.waiting, cycle) }.await;
    let lists = mem::take(&mut *lists.lock());
    // SAFETY: the chosen objects have been marked, with all that they lead to.
    cycle.run(consume(lists, |ended, _| unsafe { deliver(ended) })).await;
}

/// [`each`] by value, so that freeing the items is part of the shared work.
fn consume<T: Send + 'static>(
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
/// `end` gets is delivered by then.
unsafe fn ending(
    heap: &HeapState,
    strength: Strength,
    end: impl Fn(Vec<Watch>, Access) + Send + Sync + 'static,
) -> Arc<dyn Job> {
    // SAFETY: the job drops, puts back or hands on each of them.
    consume(unsafe { heap.watches.take(strength) }, move |mut watches, worker| {
        let access = worker.access();
        watches.retain(Watch::is_wanted);
        let has_ended = |watch: &mut Watch| {
            let word = watch.slot().load();
            // SAFETY: marking has healed every root, and has buried nothing yet.
            word.is_old() && access.phase().is_unmarked(unsafe { Object::at(word.address()) })
        };
        let ended: Vec<_> = watches.extract_if(.., has_ended).collect();
        // SAFETY: they came from this list, and their objects live.
        unsafe { access.watches.extend(strength, watches) };
        if !ended.is_empty() {
            end(ended, access);
        }
    })
}

/// # Safety
/// The objects of the final watches among these have been marked, with all that they lead to.
unsafe fn deliver(watches: Vec<Watch>) {
    // SAFETY: each object that goes back to the program is marked.
    watches.into_iter().for_each(|watch| unsafe { watch.deliver() });
}
