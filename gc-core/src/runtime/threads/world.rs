//! What a flip may do, while no scope is open and no worker runs.

use super::mutator::{Mutator, Seat};
use crate::barrier::{Access, HeapState};
use crate::base::Instant;
use crate::memory::Page;
use crate::phase::{Evacuation, Marking, Phase, Queue, RootBlock, Tenuring};
use crate::runtime::events::Tag;
use crate::runtime::monitor::Monitor;
use std::sync::Arc;

/// Sole access to a heap. Its methods are the only way to make words stale.
pub struct World<'a> {
    heap: &'a HeapState,
    seats: &'a [Arc<Seat>],
    /// The cycle that this pause is reported as a part of.
    pub tag: Tag,
}

/// The young generation as it stood at the start of a young cycle, and all that leads into it.
pub struct Condemned {
    pub pages: Vec<&'static Page>,
    pub remembered: Queue,
    /// The root blocks that may lead to young objects.
    pub roots: Vec<RootBlock>,
    /// What its objects were thought to own.
    pub owned: usize,
}

impl<'a> World<'a> {
    /// # Safety
    /// `seats` are all of the heap's. Until this returns, none is active, no shift goes on, and no
    /// other flip runs.
    pub(super) unsafe fn run(
        heap: &'a HeapState,
        monitor: &Monitor,
        seats: &'a [Arc<Seat>],
        name: &'static str,
        flip: impl FnOnce(&mut World<'_>),
    ) {
        let since = Instant::now();
        let mut world = Self { heap, seats, tag: None };
        // A worker's shift or another flip follows, so nothing may stay in a thread's buffers.
        world.mutators().for_each(Mutator::flush);
        world.access().each_spare_workspace(|mut work| work.flush());
        let span = monitor.begin();
        flip(&mut world);
        // SAFETY: no scope is open.
        world.mutators().for_each(|mutator| unsafe { mutator.learn_phase() });
        let time = since.elapsed();
        monitor.stats.flipped(time);
        if let Some(span) = span {
            monitor.end_pause(span, name, world.tag, since, time);
        }
    }

    pub fn access(&self) -> Access<'_> {
        // SAFETY: this is the one flip, and changing the phase takes `&mut self`.
        unsafe { Access::new(self.heap) }
    }

    pub fn reborrow(&mut self) -> World<'_> {
        World { ..*self }
    }

    fn mutators(&self) -> impl Iterator<Item = &Mutator> {
        // SAFETY: this thread runs a flip, and changing the phase takes `&mut self`.
        self.seats.iter().map(|seat| unsafe { seat.mutator() })
    }

    /// # Safety
    /// The collector's work so far allows the change that the caller makes.
    unsafe fn phase(&mut self) -> &mut Phase {
        // SAFETY: no scope or shift has an `Access`, and those from `access` borrow `self`.
        unsafe { self.heap.phase_mut() }
    }

    /// Makes every thread take new buffers.
    fn retire_buffers(&mut self) {
        // SAFETY: no scope is open.
        self.mutators().for_each(|mutator| unsafe { mutator.retire_buffers() });
        self.access().each_spare_workspace(|mut work| work.retire());
    }

    /// Starts a new era. Locks are prepared again before they are written, and those whose guards
    /// were forgotten are free.
    pub(super) fn begin_era(&mut self) {
        // SAFETY: with no scope open no lock has a live guard.
        unsafe {
            self.phase().begin_era();
            self.heap.crowds.clear();
        }
    }

    /// What every step of a collection that changes the good color or the barrier begins with.
    fn begin_phase(&mut self) {
        // A buffer's addresses are in the view of one color, and in pages that may be taken now.
        self.retire_buffers();
        self.begin_era();
        if let Some(code) = self.heap.claim_code().map(|code| code.colors()) {
            // SAFETY: until now the heap's words have had every code bit, so each is found bad and gets
            // the new code.
            unsafe { self.phase() }.adopt_code(code);
        }
    }

    /// One that copies every object to an old page.
    fn evacuation_to_old(&self) -> Evacuation {
        let (sabotage, minds_pins) = (self.heap.config.stress > 0, self.heap.space.pins() > 0);
        Evacuation { sabotage, minds_pins, ..Evacuation::default() }
    }

    /// Starts a young cycle: every word that leads to a young object goes stale.
    ///
    /// # Safety
    /// No young cycle is running. The caller evacuates all that the result leads to before it calls
    /// [`try_end_young`](Access::try_end_young), within this flip unless the heap heals and every
    /// survivor is promoted. The pages are not used after the heap is dropped.
    pub unsafe fn begin_young(&mut self, tenuring: Tenuring) -> Condemned {
        self.begin_phase();
        let (tenuring_threshold, survivor_room) = match tenuring {
            Tenuring::ByAge { threshold, room } => (threshold, room),
            Tenuring::All | Tenuring::InPlace => (0, 0),
        };
        let heap = self.heap;
        let in_place = tenuring == Tenuring::InPlace;
        let evacuation = Evacuation { tenuring_threshold, in_place, ..self.evacuation_to_old() };
        // SAFETY: the buffers are retired, and the caller's young cycle takes over the pages, the
        // remembered set and the recent roots.
        unsafe {
            self.phase().begin_young(evacuation);
            Condemned {
                pages: heap.space.take_young(survivor_room),
                remembered: self.access().remembered().take(),
                roots: heap.roots.take_recent(),
                owned: heap.ledger().owned.condemn_young(),
            }
        }
    }

    /// Takes the old pages for a marking, or for an evacuation of them all. Pages that become old
    /// later are not subject to it. With [`Marking::Off`], it must be done within this flip.
    ///
    /// # Safety
    /// No earlier collection still has old pages. The pages are not used after the heap is dropped.
    /// `OnLoad` is only for a heap that heals and has one generation. With `Snapshot`, a young cycle
    /// that begins in this flip logs the old objects that young ones lead to.
    pub unsafe fn begin_marking(&mut self, barrier: Marking) -> Vec<&'static Page> {
        self.begin_phase();
        // SAFETY: no other marking runs, and the buffers are retired.
        unsafe {
            let number = self.phase().begin_marking(barrier);
            self.heap.space.take_old(number)
        }
    }

    /// Makes every old word stale, so that objects can leave the pages that have forwarding tables.
    ///
    /// # Safety
    /// The heap heals. A marking has just healed every word, and has concluded. If the heap has two
    /// generations, a young cycle that begins in this flip uses up the remembered set.
    pub unsafe fn begin_relocation(&mut self) {
        self.begin_phase();
        // SAFETY: no reachable word has the color that becomes good, so every old one is looked up.
        unsafe { self.phase() }.begin_relocation();
    }

    /// Makes every word stale, so that objects can leave the condemned pages through their headers. Takes the
    /// *fresh* pages, which have come into use since the marking began.
    ///
    /// # Safety
    /// The heap heals, and has one generation and one view. A marking has just healed every word and has concluded,
    /// and has its pages still. The caller evacuates the marked objects of those that it condemns in this flip, and
    /// keeps all pages until [`try_end_updating`](Access::try_end_updating) succeeds.
    pub unsafe fn begin_old_evacuation(&mut self) -> Vec<&'static Page> {
        self.begin_phase();
        let evacuation = self.evacuation_to_old();
        // SAFETY: no reachable word has the color that becomes good, and the buffers are retired.
        unsafe {
            self.phase().begin_old_evacuation(evacuation);
            self.heap.space.take_old(self.access().phase().next_marking() - 1)
        }
    }

    /// Has stores remember pointers into candidate pages, as they do young ones, or ends that.
    ///
    /// # Safety
    /// It is ended only when no candidate page will be evacuated.
    pub unsafe fn remember_candidates(&mut self, on: bool) {
        // SAFETY: remembering more is harmless, and the caller needs no more when it ends this.
        unsafe { self.phase() }.remember_candidates(on);
    }
}
