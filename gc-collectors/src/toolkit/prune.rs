//! Dropping the remembered slots of dead old objects, so that they promote nothing.
//!
//! A young cycle takes every old object to be alive. In a linked queue, the node that was last when it was
//! promoted leads to every node after it, so all of those survive, and the last of them starts it anew. That
//! is *nepotism*. If little is alive, a short trace from the roots tells which old objects are.
//!
//! Pruning leaves dangling words in dead objects. So it drops the entries of all the dead or of none: then
//! no dead object is ever traced again, by this cycle or by a later marking.

use chromagc_core::internal::*;
use rustc_hash::FxHashSet;

/// What a complete trace has found.
#[derive(Default)]
struct Living {
    /// The extents of the old objects, in order.
    objects: Vec<(usize, usize)>,
    /// Their slots and locks, for those that lie in memory which they own.
    places: FxHashSet<usize>,
}

impl Living {
    /// Weak pointers count as strong, since the program can still follow them. Gives up after about `budget`
    /// objects and slots.
    fn trace(world: &World, mut budget: usize) -> Option<Self> {
        let (access, mut living) = (world.access(), Self::default());
        let (mut walker, mut found, mut pending) =
            (Walker::default(), ObjectSet::default(), Vec::new());
        let mut follow = |slot: OpenSlot, pending: &mut Vec<Address>| {
            let word = slot.load();
            // SAFETY: this is a flip, and the word is from a root or a reachable object.
            let target = (!word.is_null()).then(|| unsafe { present_place(word, access.phase()) });
            pending.extend(target.filter(|&target| found.insert(target)));
        };
        for number in 0..access.roots.block_count() {
            for (slot, _) in access.roots.block(number).slots() {
                budget = budget.checked_sub(1)?;
                follow(slot, &mut pending);
            }
        }
        while let Some(address) = pending.pop() {
            // SAFETY: the object is reachable, and nothing moves in this flip before the trace has ended.
            let object = unsafe { Object::at(address) };
            let (is_old, size) = (Page::of(object).is_old(), object.layout().after());
            budget = budget.checked_sub(1 + size / 64)?;
            living.objects.extend(is_old.then_some((address.get(), address.get() + size)));
            let visit = |slot: OpenSlot, site| {
                let place =
                    if let Site::Lock(lock) = site { lock.address } else { slot.slot().address() };
                if budget > 0 {
                    budget -= 1;
                    if is_old && place.wrapping_sub(address.get()) >= size {
                        living.places.insert(place);
                    }
                    follow(slot, &mut pending);
                }
            };
            // SAFETY: the object is of the flip's heap. The epoch is new, so no lock has a writer.
            unsafe { walker.walk(object, access, visit) };
        }
        living.objects.sort_unstable();
        (budget > 0).then_some(living)
    }

    /// Whether the owner of a remembered place is alive, if that can be told.
    fn has(&self, place: usize) -> Option<bool> {
        let after = self.objects.partition_point(|&(start, _)| start <= place);
        if after > 0 && place < self.objects[after - 1].1 || self.places.contains(&place) {
            return Some(true);
        }
        // A live lock with no slots has gone unseen, and outside the heap nothing leads to its owner.
        // SAFETY: if the place is in any heap, it is in the flip's.
        unsafe { Page::holding(place) }.map(|_| false)
    }
}

/// Returns false if it had to give up.
///
/// # Safety
/// A young cycle has just begun with `remembered` in this flip, and has done nothing else. The heap has one
/// view, and no old cycle is under way.
pub(super) unsafe fn prune(world: &World, remembered: &Queue, budget: usize) -> bool {
    let mut entries = 0;
    remembered.for_each(|batch| entries += batch.len());
    let living = budget.checked_sub(entries).and_then(|budget| Living::trace(world, budget));
    let Some(living) = living else { return false };
    let mut is_known = true;
    remembered.for_each(|batch| {
        let slots = batch.items.iter().map(|item| item.address());
        is_known &= slots
            .chain(batch.parts.iter().map(|lock| lock.address))
            .all(|place| living.has(place).is_some());
    });
    if is_known {
        let batches = remembered.take();
        while let Some(mut batch) = batches.pop() {
            batch.items.retain(|item| living.has(item.address()) == Some(true));
            batch.parts.retain(|lock| living.has(lock.address) == Some(true));
            remembered.push(batch);
        }
    }
    is_known
}
