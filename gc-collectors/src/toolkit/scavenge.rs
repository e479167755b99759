//! The job of evacuating what is reachable in condemned pages, in one depth-first pass.
//!
//! Beside the program this is Baker's algorithm: the load barrier evacuates whatever the program
//! reaches first, so the program holds only new places. Each slot of an old survivor is left
//! watched, or else remembered.

use super::relocate::follow;
use super::stack::{self, STRIDE};
use crate::engine::{Cursor, Job, Worker};
use crate::policy::Survival;
use chromagc_core::internal::*;
use std::mem;
use std::sync::Arc;

/// Remembered slots are prefetched this far ahead, and their targets half as far.
const LOOKAHEAD: usize = 16;
/// Scanning no more elements than this is part of the fixed cost of a write.
const LONG: usize = 256;

/// What begins in the same flip as a young cycle.
pub(crate) enum Occasion {
    Alone,
    /// An old marking by snapshot. Young objects are among its roots, so their old targets are logged.
    MarkStart,
    /// A relocation, so remembered slots may have to move with their owners.
    RelocateStart,
    /// The evacuation of these old pages, which a collection has taken.
    OldPages(Vec<&'static Page>),
}

impl Occasion {
    pub(super) fn old_pages(&self) -> &[&'static Page] {
        if let Self::OldPages(pages) = self { pages } else { &[] }
    }
}

/// What a young cycle tells its collector about old objects.
pub(crate) enum Tracking {
    Nothing,
    /// Which it has promoted, in [`Survivors::promoted`].
    Promoted,
    /// Which of their slots it has updated.
    Pointers(Arc<dyn Filer>),
}

/// Keeps remembered sets of its own.
pub(crate) trait Filer: Send + Sync {
    /// # Safety
    /// The slot is in an old object and under no lock, and holds `word`, which is good or null.
    unsafe fn file_slot(&self, word: Word, slot: Slot);

    /// # Safety
    /// The lock is in an old object and under no other, and holds `word`, which is good or null.
    unsafe fn file_lock(&self, word: Word, lock: Part);
}

#[derive(Default)]
pub(crate) struct Survivors {
    pub counts: Survival,
    /// What the old survivors own, and what the young ones do.
    pub(super) owned: [usize; 2],
    pub promoted: Vec<Address>,
}

impl Survivors {
    fn absorb(&mut self, mut other: Self) {
        let by_age = self.counts.by_age.iter_mut().zip(other.counts.by_age);
        by_age
            .chain(self.owned.iter_mut().zip(other.owned))
            .for_each(|(sum, bytes)| *sum = sum_owned(*sum, bytes));
        self.promoted.append(&mut other.promoted);
        self.counts.remembered += other.counts.remembered;
        self.counts.rescanned += other.counts.rescanned;
    }
}

pub(super) struct Scavenger {
    pub(super) condemned: Condemned,
    pub(super) occasion: Occasion,
    pub(super) tracking: Tracking,
    recent_roots: Cursor,
    /// Any root may lead into an old page.
    all_roots: Cursor,
    pub(super) survivors: Mutex<Survivors>,
}

impl Scavenger {
    /// # Safety
    /// A young cycle has just begun with `condemned`, on this occasion, in a heap with so many root
    /// blocks. The job is run only for that cycle.
    pub(super) unsafe fn new(
        condemned: Condemned,
        occasion: Occasion,
        tracking: Tracking,
        root_blocks: usize,
    ) -> Arc<Self> {
        let recent_roots = Cursor::new(condemned.roots.len());
        let all_roots = Cursor::new(if occasion.old_pages().is_empty() { 0 } else { root_blocks });
        let survivors = Mutex::default();
        Arc::new(Self { condemned, occasion, tracking, recent_roots, all_roots, survivors })
    }
}

impl Job for Scavenger {
    fn has_work(&self, heap: &HeapState) -> bool {
        heap.has_gray_objects()
            || !self.condemned.remembered.is_empty()
            || self.recent_roots.has_more()
            || self.all_roots.has_more()
    }

    fn work(&self, worker: &mut Worker) {
        let (access, mut locks) = (worker.access(), LockScan::recounting());
        // SAFETY: this is the running young cycle, and what is not done is put back below.
        let (phase, queue) = (access.phase(), unsafe { access.gray() });
        let mut session = Session {
            occasion: &self.occasion,
            filer: if let Tracking::Pointers(filer) = &self.tracking {
                Some(&**filer)
            } else {
                None
            },
            lists_promoted: matches!(self.tracking, Tracking::Promoted),
            minds_old: matches!(self.occasion, Occasion::MarkStart | Occasion::OldPages(_)),
            phase,
            queue,
            how: phase.evacuation(),
            stale: phase.stale_young(),
            exclusive: worker.in_pause(),
            worker,
            stack: Listing::default(),
            survivors: Survivors::default(),
        };
        // The first piece of work is done however late it is, or steps with a tiny budget would do none.
        let mut is_first = true;
        while session.drain(&mut locks)
            && (mem::take(&mut is_first) || !session.worker.should_stop())
        {
            if let Some(index) = self.recent_roots.take() {
                // SAFETY: this cycle took the block as a recent one, and scans it next.
                unsafe { access.roots.begin_scan(&self.condemned.roots[index]) };
                // SAFETY: the block is of this heap.
                unsafe { session.visit_roots(&self.condemned.roots[index]) };
            } else if let Some(number) = self.all_roots.take() {
                // SAFETY: the block is of this heap.
                unsafe { session.visit_roots(&access.roots.block(number)) };
            } else if stack::refill(&mut session.stack, queue) {
            } else if let Some(batch) = self.condemned.remembered.pop() {
                // SAFETY: the batch is from the remembered set that this cycle began with.
                unsafe { session.visit_remembered(batch, &mut locks) };
            } else {
                break;
            }
        }
        stack::put_back(&mut session.stack, queue);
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
    Old(SlotState),
}

/// One thread's spell of work.
///
/// It visits only *fixed* objects: survivors in their new places, and old objects outside the
/// condemned pages. Those are neither moved nor buried before the cycle has ended. Its stack has such
/// objects, and their slots and parts that are under no lock.
struct Session<'a, 'w> {
    occasion: &'a Occasion,
    filer: Option<&'a dyn Filer>,
    lists_promoted: bool,
    /// Words that lead to old objects matter.
    minds_old: bool,
    phase: &'w Phase,
    queue: &'w Queue,
    how: Evacuation,
    stale: Colors,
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
                if let Some(item) = self.stack.items.pop() {
                    // SAFETY: the stack has only items of fixed objects.
                    unsafe { self.visit(item) };
                } else if let Some(part) = self.stack.parts.pop() {
                    // SAFETY: the stack has only parts of fixed objects, under no lock.
                    if !unsafe { self.visit_part(part, locks) } {
                        break;
                    }
                } else {
                    return true;
                }
            }
            if self.worker.should_stop() {
                return false;
            }
            if !self.worker.is_alone() {
                stack::offer(&mut self.stack, self.queue);
            }
        }
    }

    /// # Safety
    /// The block is of this heap.
    unsafe fn visit_roots(&mut self, block: &RootBlock) {
        let roots = &self.worker.access().heap().roots;
        // SAFETY: the slot is a root.
        let mut is_young = |slot| unsafe { self.update(slot, Owner::Root) }.is_young();
        if block.slots().fold(false, |young, (slot, _)| is_young(slot) | young) {
            // SAFETY: the block is of this heap.
            unsafe { roots.make_recent(block) };
        }
    }

    /// # Safety
    /// The batch was in the remembered set when this cycle began, or leads into its old pages.
    unsafe fn visit_remembered(&mut self, batch: Batch, locks: &mut LockScan) {
        let Batch { mut items, mut parts } = batch;
        self.survivors.counts.remembered += items.len() + parts.len();
        if matches!(self.occasion, Occasion::RelocateStart | Occasion::OldPages(_)) {
            // SAFETY: each address is a remembered one.
            let mut follow = |address| unsafe { self.follow(address) };
            items.retain_mut(|item| {
                follow(item.address()).map(|to| *item = item.moved_to(to)).is_some()
            });
            parts.retain_mut(|part| follow(part.address).map(|to| part.address = to).is_some());
        }
        items.iter().take(LOOKAHEAD).for_each(|item| prefetch(item.address()));
        for (index, &item) in items.iter().enumerate() {
            if let Some(far) = items.get(index + LOOKAHEAD) {
                prefetch(far.address());
            }
            if let Some(Visit::Slot(near)) = items.get(index + LOOKAHEAD / 2).map(|it| it.visit()) {
                // SAFETY: a remembered slot is under no lock, and its owner is fixed by now.
                unsafe { near.open() }.load().address().prefetch();
            }
            // SAFETY: a remembered item is under no lock, and its object is fixed by now.
            unsafe { self.visit(item) };
        }
        // SAFETY: this gives the set only an empty buffer.
        unsafe { self.worker.access().remembered() }.recycle(items);
        // These locks were old when the marking began, so it scans them itself.
        let minds_old = self.minds_old;
        self.minds_old &= !matches!(self.occasion, Occasion::MarkStart);
        for lock in parts {
            // SAFETY: a remembered lock is under no other, and its owner is fixed by now.
            let scanned = unsafe { self.visit_lock(lock, locks) };
            if scanned.elements > LONG {
                self.survivors.counts.rescanned += scanned.elements;
            }
            // Its writers have counted what they could measure in their time.
            self.worker.access().ledger().owned.adjust_old(scanned.uncounted);
        }
        self.minds_old = minds_old;
    }

    /// Where a remembered place is now. There is none if its owner is dead, or if this cycle
    /// evacuates its owner, and so visits it anyway.
    ///
    /// # Safety
    /// The place is in an old object of this heap, or in memory that one owns.
    unsafe fn follow(&mut self, address: usize) -> Option<usize> {
        // SAFETY: if the place is in any heap, it is in this one.
        match unsafe { Page::holding(address) } {
            Some(page) if page.is(Flag::Condemned) => None,
            Some(page) if matches!(self.occasion, Occasion::RelocateStart) => {
                // SAFETY: a relocation has just begun, and the page holds the address.
                unsafe { follow(page, address, self.worker) }
            }
            _ => Some(address),
        }
    }

    /// # Safety
    /// The item is a fixed object, or a slot of one that is under no lock.
    #[inline(always)]
    unsafe fn visit(&mut self, item: WorkItem) {
        // SAFETY: the object stays in place. A plain slot's owner is old, as the filer and the
        // remembered set require.
        unsafe {
            match item.visit() {
                Visit::Object(object) | Visit::MarkedObject(object) => {
                    self.list_old(Object::at(object))
                }
                Visit::YoungSlot(slot) => _ = self.update(slot.open(), Owner::Young),
                Visit::Slot(slot) => {
                    let word = self.update(slot.open(), Owner::Old(SlotState::WATCHED));
                    if word.is_young() {
                        self.worker.work.remember(item);
                    } else if let Some(filer) = self.filer {
                        filer.file_slot(word, slot);
                    }
                }
            }
        }
    }

    /// Returns whether the stride goes on.
    ///
    /// # Safety
    /// The part is in a fixed object, and under no lock.
    unsafe fn visit_part(&mut self, part: Part, locks: &mut LockScan) -> bool {
        // SAFETY: the part stays in place, and with no lock around it nobody has it as `&mut`.
        unsafe {
            if part.kind == PartKind::Lock {
                let scanned = self.visit_lock(part, locks);
                let sum = &mut self.survivors.owned[usize::from(part.in_young_object)];
                *sum = sum_owned(*sum, scanned.owned);
                stack::goes_on_after(&scanned)
            } else {
                self.push(part.in_young_object, |stack| part.list(stack));
                false
            }
        }
    }

    /// # Safety
    /// The lock is in a fixed object, and under no other.
    unsafe fn visit_lock(&mut self, lock: Part, locks: &mut LockScan) -> Scanned {
        let is_old = !lock.in_young_object;
        let owner = if is_old { Owner::Old(SlotState::WATCHED_UNDER_LOCK) } else { Owner::Young };
        let access = self.worker.access();
        // SAFETY: the slot is in a fixed object, and only an old lock is filed.
        let visit = |slot: OpenSlot| unsafe {
            let word = self.update(slot, owner);
            if let Some(filer) = self.filer.filter(|_| is_old) {
                filer.file_lock(word, lock);
            }
            word.is_young()
        };
        // SAFETY: the lock stays in place, and the worker's access keeps flips out. Only an old one is
        // watched, and it is remembered if the scan says so.
        unsafe {
            let scanned = locks.run(lock, access, is_old, visit);
            if scanned.remember {
                self.worker.work.remember_lock(lock);
            }
            scanned
        }
    }

    /// Evacuates the slot's target if it is condemned, and returns what the slot then holds.
    ///
    /// # Safety
    /// The slot is a root or is in a fixed object, as `owner` says. If the owner is old and the result
    /// is young, the caller remembers the slot or its lock.
    #[inline(always)]
    unsafe fn update(&mut self, slot: OpenSlot, owner: Owner) -> Word {
        loop {
            let word = slot.load();
            let mut new = word;
            if word.has(self.stale) {
                // SAFETY: the color says that the page is condemned. Even a dead old object leads only
                // to what was reachable since the last young cycle, which has not been buried.
                new = unsafe { self.evacuate(word.address()) };
            } else if self.minds_old && word.is_old() {
                // SAFETY: the word is old, and is from a root or a fixed object.
                new = unsafe { self.meet_old(word, owner) };
            }
            if slot.slot().is_mutable() {
                new = new.with_state(match owner {
                    Owner::Old(state) if !new.is_young() => state,
                    _ => SlotState::UNWATCHED,
                });
            }
            if new == word {
                return new;
            }
            // SAFETY: the new word leads to the same object, and the slot is watched or will be
            // remembered. A plain store is made only while the program is stopped.
            unsafe {
                if self.exclusive {
                    slot.store(new);
                    return new;
                } else if slot.replace(word, new) {
                    return new;
                }
            }
        }
    }

    /// # Safety
    /// The word is old, and is from a root or a fixed object.
    #[inline(never)]
    unsafe fn meet_old(&mut self, word: Word, owner: Owner) -> Word {
        // SAFETY: the word leads into this heap. It is logged only while marking runs, and its object
        // is evacuated only from a condemned page.
        unsafe {
            match self.occasion {
                // Marking visits the roots itself, and knows which are weak.
                Occasion::MarkStart if owner != Owner::Root => self.worker.work.log(word),
                Occasion::OldPages(_) if Page::at(word.address()).is(Flag::Condemned) => {
                    return self.evacuate(word.address());
                }
                _ => {}
            }
        }
        word
    }

    /// # Safety
    /// The object is in a condemned page, and has not been buried.
    #[inline(always)]
    unsafe fn evacuate(&mut self, from: Address) -> Word {
        let alone = self.worker.is_alone();
        // SAFETY: `how` is this cycle's, and a first visit is listed here. The new place is fixed, and
        // is old if the age is 0.
        unsafe {
            let moved = self.worker.work.evacuate(from, self.how, alone);
            if moved.first {
                self.list(moved.object, moved.age);
            }
            match moved.age {
                0 => self.phase.old_word(moved.object).word(),
                _ => self.phase.young_word(moved.object).word(),
            }
        }
    }

    /// # Safety
    /// The object is fixed, and old.
    #[inline(never)]
    unsafe fn list_old(&mut self, object: Object) {
        // SAFETY: the object is fixed, and 0 is the age of an old one.
        unsafe { self.list(object, 0) };
    }

    /// # Safety
    /// The object is fixed, and is old if and only if `age` is 0.
    #[inline(always)]
    unsafe fn list(&mut self, object: Object, age: u8) {
        let young = age != 0 || !self.phase.is_generational();
        // SAFETY: the object is fixed, and listing it gives only what is under no lock.
        let size = unsafe { self.push(young, |stack| object.list(stack)) };
        self.survivors.counts.by_age[usize::from(age & MAX_AGE)] += size;
        // One that was allocated old before marking began is for marking to decide on.
        if self.lists_promoted && age == 0 && !self.phase.subject().traces(Page::of(object)) {
            self.survivors.promoted.push(object.address());
        }
    }

    /// Lets `list` add to the stack, so that the first slot comes off first.
    ///
    /// # Safety
    /// `list` adds only slots and parts of a fixed object that are under no lock. `young` says whether
    /// that object needs no remembering.
    #[inline(always)]
    unsafe fn push<R>(&mut self, young: bool, list: impl FnOnce(&mut Listing) -> R) -> R {
        let stack = &mut self.stack;
        let (items, parts) = (stack.items.len(), stack.parts.len());
        let result = list(stack);
        let tag = |item: WorkItem| if young { item.in_young_object() } else { item };
        let prefetch = |item: WorkItem| {
            // SAFETY: the slot has just been listed, and is under no lock.
            let word = unsafe { item.as_slot().open() }.load();
            if word.has(self.stale) {
                word.address().prefetch();
            }
        };
        // The first is visited at once, and the others after all that it leads to.
        match &mut stack.items[items..] {
            [] => {}
            [only] => *only = tag(*only),
            [first, second] => {
                prefetch(*second);
                (*first, *second) = (tag(*second), tag(*first));
            }
            items => {
                items[1..].iter().take(LOOKAHEAD).copied().for_each(prefetch);
                items.reverse();
                items.iter_mut().for_each(|item| *item = tag(*item));
            }
        }
        if young && stack.parts.len() > parts {
            stack.parts[parts..].iter_mut().for_each(|part| part.in_young_object = true);
        }
        if stack.owned != 0 {
            let sum = &mut self.survivors.owned[usize::from(young)];
            *sum = sum_owned(*sum, mem::take(&mut stack.owned));
        }
        result
    }
}
