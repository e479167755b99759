//! Finding the live old objects.
//!
//! Beside the program, marking keeps what was reachable when it began. Pages that became old since
//! then are live as a whole. On its way it heals every word that the last relocation left stale.

use super::references::References;
use super::scavenge::{Extras, Scavenger, Survivors};
use super::sizing::Census;
use super::stack::{self, STRIDE};
use super::verify;
use super::young::PROMOTE_ALL;
use crate::engine::{Breakpoint, Cause, Cursor, Cycle, Job, Worker};
use chromagc_core::internal::*;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Objects wait in a queue of this length for their memory to arrive in the cache.
const PREFETCHED: usize = 16;

pub(crate) struct Marker {
    pages: Vec<&'static Page>,
    /// What the objects in those pages were thought to own.
    owned: usize,
    roots: Cursor,
    /// Live bytes by page index. Each thread at work has one of these.
    tallies: Mutex<Vec<Vec<usize>>>,
    found_owned: AtomicUsize,
    pub(super) references: References,
}

/// The pages that were marked. Each knows its live bytes. They must be swept.
pub(crate) struct Marked {
    pub pages: Vec<&'static Page>,
    /// The bytes of the marked objects, and those that they own.
    pub live: usize,
    pub(super) dead_owned: usize,
}

impl Marker {
    /// Takes the old pages. `last` is what the marking before found.
    pub fn begin(world: &mut World, barrier: Marking, cause: Cause, last: Census) -> Arc<Self> {
        let Core { space, roots, config, .. } = world.core;
        world.change_phase(|phase| phase.marking = barrier);
        let young_owned = if config.generational { 0 } else { space.owned.condemn_young() };
        let pages = world.take_old();
        let ran_out = matches!(cause, Cause::Stall | Cause::ConcurrentModeFailure);
        let clears_soft = ran_out || last.live > space.limit / 4 * 3;
        Arc::new(Self {
            references: References::new(pages.len(), clears_soft),
            pages,
            owned: space.owned.condemn_old() + young_owned,
            roots: Cursor::new(roots.block_count()),
            tallies: Mutex::default(),
            found_owned: AtomicUsize::new(0),
        })
    }

    /// Marks until it has run out of work once.
    pub async fn start(self: &Arc<Self>, cycle: &mut Cycle<'_>) {
        cycle.phase("Concurrent Mark");
        self.pages.iter().enumerate().for_each(|(index, page)| page.set_index(index));
        cycle.breakpoint(Breakpoint::MarkStarted).await;
        cycle.run(self.clone()).await;
        cycle.breakpoint(Breakpoint::MarkEnding).await;
    }

    /// Marks what the program has logged meanwhile, until a flip finds no more.
    pub async fn end(self: &Arc<Self>, cycle: &mut Cycle<'_>) {
        loop {
            cycle.run(self.clone()).await;
            if cycle.flip("Pause Mark End", try_to_end).await {
                return;
            }
        }
    }

    /// [`end`](Self::end) in a pause. It promotes every young survivor first, which leaves no
    /// remembered slot in an object that is about to be found dead.
    pub async fn remark(self: &Arc<Self>, pause: &mut Cycle<'_>, extras: Extras) -> Survivors {
        let young = pause.flip("", |world| Scavenger::begin(world, PROMOTE_ALL, 0, extras)).await;
        let survivors = young.finish(pause).await;
        self.end(pause).await;
        survivors
    }

    /// Decides on references and finalizers, and counts what lives.
    pub async fn conclude(self: Arc<Self>, cycle: &mut Cycle<'_>) -> Marked {
        cycle.breakpoint(Breakpoint::MarkEnded).await;
        self.process_references(cycle).await;
        let tallies = self.tallies.lock();
        let mut live = self.found_owned.load(Relaxed);
        let dead_owned = cycle.core().space.owned.settle(self.owned, [live, 0]);
        for (index, page) in self.pages.iter().enumerate() {
            page.set_live(tallies.iter().map(|tally| tally[index]).sum());
            page.unset(Flag::Keys);
            live += page.live();
        }
        Marked { pages: self.pages.clone(), live, dead_owned }
    }

    /// The whole of a marking that has begun.
    pub async fn finish(self: Arc<Self>, cycle: &mut Cycle<'_>) -> Marked {
        self.start(cycle).await;
        self.end(cycle).await;
        self.conclude(cycle).await
    }
}

fn try_to_end(world: &mut World) -> bool {
    let core = world.core;
    core.to_mark.is_empty() && {
        world.change_phase(|phase| {
            (phase.marking, phase.weak_blocked) = (Marking::Off, core.watches.are_needed());
            phase.finalizing = core.watches.seal();
        });
        verify::after_marking(core);
        true
    }
}

impl Job for Marker {
    fn has_work(&self, core: &Core) -> bool {
        !core.to_mark.is_empty() || self.roots.has_more()
    }

    fn work(&self, worker: &mut Worker) {
        let (core, mut locks) = (worker.core, LockScan::default());
        let tally = self.tallies.lock().pop();
        let mut session = Session {
            marker: self,
            phase: core.phase(),
            bad: if core.config.heals { core.phase().bad() } else { 0 },
            tint: if core.config.heals && core.phase().finalizing { FINALIZABLE } else { 0 },
            worker,
            stack: Listing::default(),
            prefetched: [None; PREFETCHED],
            next: 0,
            tally: tally.unwrap_or_else(|| vec![0; self.pages.len()]),
        };
        while session.drain(&mut locks) && !session.worker.should_stop() {
            if let Some(number) = self.roots.take() {
                for (slot, weak) in core.roots.block(number).slots() {
                    if weak { _ = session.heal(slot) } else { session.visit(slot) }
                }
            } else if !stack::refill(&mut session.stack, &core.to_mark) {
                break;
            }
        }
        session
            .stack
            .slots
            .extend(session.prefetched.iter().flatten().map(|&(object, _)| Slot::all_of(object)));
        stack::put_back(&mut session.stack, &core.to_mark);
        self.found_owned.fetch_add(session.stack.owned, Relaxed);
        self.tallies.lock().push(session.tally);
    }
}

/// One thread's spell of work.
struct Session<'a, 'w> {
    marker: &'a Marker,
    phase: &'a Phase,
    bad: u64,
    /// The color that visited words get besides the good one.
    tint: u64,
    worker: &'a mut Worker<'w>,
    stack: Listing,
    prefetched: [Option<(Object, &'static Page)>; PREFETCHED],
    next: usize,
    tally: Vec<usize>,
}

impl Session<'_, '_> {
    /// Returns whether nothing is left. If something is, it is time to stop.
    fn drain(&mut self, locks: &mut LockScan) -> bool {
        loop {
            for _ in 0..STRIDE {
                if let Some(slot) = self.stack.slots.pop() {
                    match slot.as_object() {
                        Some(object) if slot.is_already_marked() => self.list_logged(object),
                        Some(object) => self.reach(object),
                        // SAFETY: the slot is under no lock, and nothing old moves while marking.
                        None => self.visit(unsafe { slot.open() }),
                    }
                } else if let Some(part) = self.stack.parts.pop() {
                    self.visit_part(part, locks);
                    break;
                } else if !self.mark_oldest() {
                    return true;
                }
            }
            if self.worker.should_stop() {
                return false;
            }
            if !self.worker.alone {
                stack::offer(&mut self.stack, &self.worker.core.to_mark);
            }
        }
    }

    fn visit_part(&mut self, part: Part, locks: &mut LockScan) {
        match part.kind {
            // SAFETY: the part is under no lock, and nothing old moves while marking.
            PartKind::Plain => unsafe { part.list(&mut self.stack) },
            PartKind::Lock => {
                let epoch = self.phase.epoch;
                let visit = |slot: OpenSlot| {
                    self.visit(slot);
                    false
                };
                // SAFETY: as above, and the worker's shift or pause keeps flips out.
                let scanned = unsafe { locks.run(part, epoch, false, visit) };
                self.stack.owned += scanned.owned;
            }
            PartKind::Reference => {
                // SAFETY: as above.
                let reference = unsafe { Reference::of(part) };
                let key = self.heal(reference.key());
                if self.marker.references.keeps(part, reference, key, self.phase) {
                    self.visit(reference.key());
                    self.visit(reference.value());
                }
            }
        }
    }

    /// Heals a slot, and returns its target if that is old.
    #[inline(always)]
    fn heal(&mut self, slot: OpenSlot) -> Option<Object> {
        let word = slot.load();
        if word.is_null() || word.has(YOUNG) {
            return None;
        }
        if !word.has(self.bad) && self.tint == 0 {
            return Some(word.object());
        }
        let healed = self.worker.core.heal(word, self.worker.work);
        slot.heal(word, Word(healed.0 | self.tint));
        Some(healed.object())
    }

    #[inline(always)]
    fn visit(&mut self, slot: OpenSlot) {
        if let Some(object) = self.heal(slot) {
            self.reach(object);
        }
    }

    #[inline(always)]
    fn reach(&mut self, object: Object) {
        let page = Page::of(object);
        if page.born() < self.phase.mark_epoch {
            object.prefetch();
            page.marks().prefetch(object);
            let oldest = self.prefetched[self.next % PREFETCHED].replace((object, page));
            self.next += 1;
            if let Some((object, page)) = oldest {
                self.mark(object, page);
            }
        }
    }

    /// Returns whether any object was waiting.
    fn mark_oldest(&mut self) -> bool {
        let oldest = (0..PREFETCHED)
            .find_map(|skip| self.prefetched[(self.next + skip) % PREFETCHED].take());
        oldest.map(|(object, page)| self.mark(object, page)).is_some()
    }

    #[inline(always)]
    fn mark(&mut self, object: Object, page: &Page) {
        if page.marks().set(object, self.worker.alone) {
            self.list(object, page);
        }
    }

    #[inline(never)]
    fn list_logged(&mut self, object: Object) {
        let ahead = self.stack.slots.iter().nth_back(PREFETCHED / 2);
        ahead.and_then(|slot| slot.as_object()).inspect(|object| object.prefetch());
        self.list(object, Page::of(object));
    }

    /// Once for each object, after its mark has been set.
    #[inline(always)]
    fn list(&mut self, object: Object, page: &Page) {
        // SAFETY: the object was reachable when marking began, and nothing old moves or dies.
        self.tally[page.index()] += unsafe { object.list(&mut self.stack) };
        if page.is(Flag::Keys) {
            self.marker.references.wake(object, &mut self.stack.parts);
        }
    }
}
