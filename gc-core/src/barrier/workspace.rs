//! What one thread needs to move objects and to report to the collector.

use crate::Core;
use crate::batch::{Batch, FULL};
use crate::color::{Word, YOUNG};
use crate::memory::{Allocator, Area, Page};
use crate::object::Object;
use crate::slot::Slot;
use crate::tracer::Part;
use std::mem;

/// A flip looks up each logged word, so a thread keeps few.
const LOG_FULL: usize = 128;
/// Under stress, one copy in this many fails.
const SABOTAGE_PERIOD: u32 = 13;

pub struct Workspace {
    pub old: Allocator,
    pub(crate) survivors: Allocator,
    /// The survivor space has refused this thread during this cycle.
    pub(crate) survivors_full: bool,
    /// Evacuated objects whose slots are yet to be updated.
    pub(crate) gray: Batch,
    /// Pointers to old objects that marking must keep. They may be stale.
    log: Vec<Word>,
    remembered: Batch,
    pub moved_bytes: usize,
    copies: u32,
}

impl Default for Workspace {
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

impl Workspace {
    /// Under stress: whether the next copy is to fail.
    #[cold]
    pub(super) fn is_sabotaged(&mut self) -> bool {
        self.copies = self.copies.wrapping_add(1);
        self.copies.is_multiple_of(SABOTAGE_PERIOD)
    }

    /// Has the next young cycle visit a slot, or an object, that is old and under no lock.
    #[inline]
    pub fn remember(&mut self, core: &Core, slot: Slot) {
        self.remembered.slots.push(slot);
        if self.remembered.slots.len() >= FULL {
            core.remembered.drain_from(&mut self.remembered);
        }
    }

    /// Has the next young cycle visit a lock that is old and under no other.
    pub fn remember_lock(&mut self, core: &Core, lock: Part) {
        self.remembered.parts.push(lock);
        if self.remembered.parts.len() >= FULL {
            core.remembered.drain_from(&mut self.remembered);
        }
    }

    /// Has the running old marking keep the target of `word`.
    #[inline]
    pub fn log(&mut self, core: &Core, word: Word) {
        if !word.is_null() && !word.has(YOUNG) {
            self.log.push(word);
            if self.log.len() >= LOG_FULL {
                self.flush_log(core);
            }
        }
    }

    /// Marks what is unmarked, and passes only that on. So an object is queued once, and an empty
    /// queue means that marking is done.
    fn flush_log(&mut self, core: &Core) {
        let (phase, mut log) = (core.phase(), mem::take(&mut self.log));
        log.iter().for_each(|word| Page::of(word.object()).marks().prefetch(word.object()));
        let entry = |object: Object| match phase.weak_blocked {
            // The marks decide which references are cleared, so they must not change meanwhile.
            true => Some(Slot::all_of(object)),
            false => Page::of(object)
                .marks()
                .set(object, false)
                .then(|| Slot::all_of(object).already_marked()),
        };
        let objects = log.drain(..).map(|word| core.heal(word, self).object());
        let slots = objects.filter(|&object| phase.is_unmarked(object)).filter_map(entry).collect();
        core.to_mark.drain_from(&mut Batch { slots, parts: Vec::new() });
        self.log = log;
    }

    /// Hands the collector all that this thread has for it.
    pub fn flush(&mut self, core: &Core) {
        if !self.log.is_empty() {
            self.flush_log(core);
        }
        core.gray.drain_from(&mut self.gray);
        core.remembered.drain_from(&mut self.remembered);
        core.stats.count_moved(mem::take(&mut self.moved_bytes));
    }

    /// Gives up the buffers that objects are copied to.
    pub fn retire(&mut self, core: &Core) {
        self.old.retire(&core.space);
        self.survivors.retire(&core.space);
        self.survivors_full = false;
    }
}
