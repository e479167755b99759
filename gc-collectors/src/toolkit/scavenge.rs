//! Evacuating what is reachable in condemned pages, in one depth-first pass.
//!
//! Beside the program this is Baker's algorithm: the load barrier evacuates whatever the program
//! reaches first, so the program holds only new places. Each slot of an old survivor is left
//! watched, or else remembered.

use super::regions::Regions;
use super::relocate::follow;
use super::stack::{self, STRIDE};
use crate::engine::{Cursor, Job, Worker};
use chromagc_core::internal::*;
use std::mem;
use std::sync::Arc;

/// Remembered slots are prefetched this far ahead, and their targets half as far.
const LOOKAHEAD: usize = 16;

/// What a young cycle does besides evacuating young objects.
#[derive(Default)]
pub(crate) struct Extras {
    /// An old marking starts with this cycle, and young objects are among its roots.
    pub starts_marking: bool,
    /// A relocation starts with this cycle, so remembered slots may have to move.
    pub starts_relocation: bool,
    /// Old pages that are flagged as condemned, and are evacuated too.
    pub old_pages: Vec<&'static Page>,
    /// Pointers into these are filed.
    pub regions: Option<Arc<Regions>>,
    /// Old survivors are listed in [`Survivors::promoted`].
    pub lists_promoted: bool,
}

#[derive(Default)]
pub(crate) struct Survivors {
    /// Bytes by their new age. Those at 0 are old.
    pub by_age: [usize; MAX_AGE as usize + 1],
    /// What the old survivors own, and what the young ones do.
    pub(super) owned: [usize; 2],
    pub promoted: Vec<Object>,
    /// Remembered slots and locks that were visited.
    pub remembered: usize,
    /// The bytes in use in the condemned pages.
    pub condemned: usize,
    /// Some objects had to stay where they were.
    pub failed: bool,
}

impl Survivors {
    pub fn bytes(&self) -> usize {
        self.by_age.iter().sum()
    }

    fn absorb(&mut self, mut other: Self) {
        self.by_age.iter_mut().zip(other.by_age).for_each(|(sum, bytes)| *sum += bytes);
        self.owned.iter_mut().zip(other.owned).for_each(|(sum, bytes)| *sum += bytes);
        self.promoted.append(&mut other.promoted);
        self.remembered += other.remembered;
    }
}

pub(crate) struct Scavenger {
    pub(super) condemned: Condemned,
    pub(super) extras: Extras,
    recent_roots: Cursor,
    /// Any root may lead into an old page.
    all_roots: Cursor,
    pub(super) survivors: Mutex<Survivors>,
}

impl Scavenger {
    /// Condemns the young pages. At most `survivor_room` bytes of their objects stay young.
    pub fn begin(
        world: &mut World,
        evacuation: Evacuation,
        survivor_room: usize,
        extras: Extras,
    ) -> Arc<Self> {
        let condemned = world.condemn_young(evacuation, survivor_room);
        extras.old_pages.iter().for_each(|page| page.set(Flag::Condemned));
        let all_roots =
            if extras.old_pages.is_empty() { 0 } else { world.core.roots.block_count() };
        let (recent_roots, all_roots) =
            (Cursor::new(condemned.roots.len()), Cursor::new(all_roots));
        Arc::new(Self { condemned, extras, recent_roots, all_roots, survivors: Mutex::default() })
    }

    /// More slots and locks that may lead into the condemned pages.
    pub fn remember(&self, batch: Batch) {
        self.condemned.remembered.push(batch);
    }
}

impl Job for Scavenger {
    fn has_work(&self, core: &Core) -> bool {
        !core.gray.is_empty()
            || !self.condemned.remembered.is_empty()
            || self.recent_roots.has_more()
            || self.all_roots.has_more()
    }

    fn work(&self, worker: &mut Worker) {
        let (core, mut locks) = (worker.core, LockScan::default());
        let phase = core.phase();
        let mut session = Session {
            extras: &self.extras,
            unusual: self.extras.starts_marking
                || !self.extras.old_pages.is_empty()
                || self.extras.regions.is_some(),
            phase,
            how: phase.evacuation,
            stale: phase.stale_young,
            exclusive: worker.in_pause(),
            worker,
            stack: Listing::default(),
            survivors: Survivors::default(),
        };
        while session.drain(&mut locks) && !session.worker.should_stop() {
            if let Some(index) = self.recent_roots.take() {
                core.roots.begin_scan(self.condemned.roots[index]);
                session.visit_roots(self.condemned.roots[index]);
            } else if let Some(number) = self.all_roots.take() {
                session.visit_roots(core.roots.block(number));
            } else if stack::refill(&mut session.stack, &core.gray) {
            } else if let Some(batch) = self.condemned.remembered.pop() {
                session.visit_remembered(batch, &mut locks);
            } else {
                break;
            }
        }
        stack::put_back(&mut session.stack, &core.gray);
        self.survivors.lock().absorb(session.survivors);
    }
}

/// What holds a slot.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Root,
    /// A young object, or any if the heap has one generation.
    Young,
    /// An old object, and the state that its links take unless they lead to young objects.
    Old(u64),
}

/// One thread's spell of work.
struct Session<'a, 'w> {
    extras: &'a Extras,
    /// Words that lead to old objects matter.
    unusual: bool,
    phase: &'a Phase,
    how: Evacuation,
    stale: u64,
    /// The program is stopped, and threads that visit the same slot write the same word.
    exclusive: bool,
    worker: &'a mut Worker<'w>,
    stack: Listing,
    survivors: Survivors,
}

impl Session<'_, '_> {
    /// Returns whether the stack is empty. If not, it is time to stop.
    fn drain(&mut self, locks: &mut LockScan) -> bool {
        loop {
            for _ in 0..STRIDE {
                if let Some(slot) = self.stack.slots.pop() {
                    self.visit_slot(slot);
                } else if let Some(part) = self.stack.parts.pop() {
                    self.visit_part(part, locks);
                    break;
                } else {
                    return true;
                }
            }
            if self.worker.should_stop() {
                return false;
            }
            if !self.worker.alone {
                stack::offer(&mut self.stack, &self.worker.core.gray);
            }
        }
    }

    fn visit_roots(&mut self, block: RootBlock) {
        if block
            .slots()
            .fold(false, |young, (slot, _)| self.update(slot, Owner::Root).has(YOUNG) | young)
        {
            self.worker.core.roots.make_recent(block);
        }
    }

    fn visit_remembered(&mut self, Batch { mut slots, mut parts }: Batch, locks: &mut LockScan) {
        self.survivors.remembered += slots.len() + parts.len();
        if self.extras.starts_relocation || !self.extras.old_pages.is_empty() {
            slots.retain_mut(|slot| {
                self.follow(slot.address()).map(|to| *slot = slot.moved_to(to)).is_some()
            });
            parts
                .retain_mut(|part| self.follow(part.address).map(|to| part.address = to).is_some());
        }
        slots.iter().take(LOOKAHEAD).for_each(|slot| prefetch(slot.address()));
        for (index, &slot) in slots.iter().enumerate() {
            if let Some(far) = slots.get(index + LOOKAHEAD) {
                prefetch(far.address());
            }
            if let Some(near) =
                slots.get(index + LOOKAHEAD / 2).filter(|near| near.as_object().is_none())
            {
                // SAFETY: a remembered slot is under no lock, and its owner has not been buried.
                unsafe { near.open() }.load().object().prefetch();
            }
            self.visit_slot(slot);
        }
        self.worker.core.remembered.recycle(slots);
        for lock in parts {
            // What it owns has been counted as it changed.
            self.visit_lock(lock, locks);
        }
    }

    /// Where a remembered place is now. There is none if its owner is dead, or if this cycle
    /// evacuates its owner, and so visits it anyway.
    fn follow(&mut self, address: usize) -> Option<usize> {
        match Page::holding(address) {
            Some(page) if page.is(Flag::Condemned) => None,
            Some(page) if self.extras.starts_relocation => follow(page, address, self.worker),
            _ => Some(address),
        }
    }

    #[inline(always)]
    fn visit_slot(&mut self, slot: Slot) {
        if let Some(object) = slot.as_object() {
            return self.list_old(object);
        }
        // SAFETY: listed and remembered slots are under no lock. Their owners are in their new
        // places, or are old, and are neither moved nor buried before this cycle has ended.
        let open = unsafe { slot.open() };
        if slot.has_young_owner() {
            self.update(open, Owner::Young);
            return;
        }
        let word = self.update(open, Owner::Old(WATCHED));
        if word.has(YOUNG) {
            self.worker.work.remember(self.worker.core, slot);
        } else if let Some(regions) = &self.extras.regions {
            regions.file_slot(word, slot);
        }
    }

    fn visit_part(&mut self, part: Part, locks: &mut LockScan) {
        if part.kind == PartKind::Lock {
            self.survivors.owned[usize::from(part.young_owner)] += self.visit_lock(part, locks);
        } else {
            // SAFETY: as in `visit_slot`.
            self.push(part.young_owner, |stack| unsafe { part.list(stack) });
        }
    }

    /// Returns the bytes that the contents own.
    fn visit_lock(&mut self, lock: Part, locks: &mut LockScan) -> usize {
        let owner = if lock.young_owner { Owner::Young } else { Owner::Old(LockScan::LINK_STATE) };
        let epoch = self.phase.epoch;
        let visit = |slot: OpenSlot| {
            let word = self.update(slot, owner);
            if let Some(regions) = self.extras.regions.as_ref().filter(|_| !lock.young_owner) {
                regions.file_lock(word, lock);
            }
            word.has(YOUNG)
        };
        // SAFETY: as in `visit_slot`, and the worker's shift or pause keeps flips out.
        let scanned = unsafe { locks.run(lock, epoch, !lock.young_owner, visit) };
        if scanned.remember {
            self.worker.work.remember_lock(self.worker.core, lock);
        }
        scanned.owned
    }

    /// Evacuates the slot's target if it is condemned, and returns what the slot then holds.
    #[inline(always)]
    fn update(&mut self, slot: OpenSlot, owner: Owner) -> Word {
        loop {
            let word = slot.load();
            let mut new = word;
            if word.has(self.stale) {
                new = self.evacuate(word.object());
            } else if self.unusual && !word.has(YOUNG) && !word.is_null() {
                new = self.meet_old(word, owner);
            }
            if slot.slot.is_mutable() {
                new = new.with_state(match owner {
                    Owner::Old(state) if !new.has(YOUNG) => state,
                    _ => 0,
                });
            }
            if new == word {
                return new;
            } else if self.exclusive {
                slot.store(new);
                return new;
            } else if slot.replace(word, new) {
                return new;
            }
        }
    }

    #[inline(never)]
    fn meet_old(&mut self, word: Word, owner: Owner) -> Word {
        // Marking visits the roots itself, and knows which are weak.
        if self.extras.starts_marking && owner != Owner::Root {
            self.worker.work.log(self.worker.core, word);
        }
        let condemned =
            !self.extras.old_pages.is_empty() && Page::of(word.object()).is(Flag::Condemned);
        if condemned { self.evacuate(word.object()) } else { word }
    }

    #[inline(always)]
    fn evacuate(&mut self, object: Object) -> Word {
        let Worker { core, work, alone, .. } = self.worker;
        // SAFETY: the page is condemned, and the word was in a root, a survivor or an old object.
        // Even a dead one of those leads only to what was reachable since the last young cycle.
        let moved = unsafe { core.evacuate(object, self.how, work, *alone) };
        if moved.first {
            self.list(moved.object, moved.age);
        }
        if moved.age == 0 {
            self.phase.old_word(moved.object)
        } else {
            self.phase.young_word(moved.object)
        }
    }

    #[inline(never)]
    fn list_old(&mut self, object: Object) {
        self.list(object, 0);
    }

    #[inline(always)]
    fn list(&mut self, object: Object, age: u8) {
        // SAFETY: the object is in the place that it keeps until this cycle has ended.
        let size =
            self.push(age != 0 || !self.phase.generational, |stack| unsafe { object.list(stack) });
        self.survivors.by_age[usize::from(age & MAX_AGE)] += size;
        // One that was allocated old before marking began is for marking to decide on.
        if self.extras.lists_promoted
            && age == 0
            && Page::of(object).born() >= self.phase.mark_epoch
        {
            self.survivors.promoted.push(object);
        }
    }

    /// Lets `list` add to the stack, so that the first slot comes off first.
    #[inline(always)]
    fn push<R>(&mut self, young: bool, list: impl FnOnce(&mut Listing) -> R) -> R {
        let stack = &mut self.stack;
        let (slots, parts) = (stack.slots.len(), stack.parts.len());
        let result = list(stack);
        let tag = |slot: Slot| if young { slot.in_young_owner() } else { slot };
        let prefetch = |slot: Slot| {
            // SAFETY: the slot has just been listed, and is under no lock.
            let word = unsafe { slot.open() }.load();
            if word.has(self.stale) {
                word.object().prefetch();
            }
        };
        // The first is visited at once, and the others after all that it leads to.
        match &mut stack.slots[slots..] {
            [] => {}
            [only] => *only = tag(*only),
            [first, second] => {
                prefetch(*second);
                (*first, *second) = (tag(*second), tag(*first));
            }
            slots => {
                slots[1..].iter().take(LOOKAHEAD).copied().for_each(prefetch);
                slots.reverse();
                slots.iter_mut().for_each(|slot| *slot = tag(*slot));
            }
        }
        if young && stack.parts.len() > parts {
            stack.parts[parts..].iter_mut().for_each(|part| part.young_owner = true);
        }
        if stack.owned != 0 {
            self.survivors.owned[usize::from(young)] += mem::take(&mut stack.owned);
        }
        result
    }
}
