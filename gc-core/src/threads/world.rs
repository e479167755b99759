//! What a flip may do, while no scope is open and no worker runs.

use super::rendezvous::Member;
use crate::Core;
use crate::barrier::Workspace;
use crate::batch::Queue;
use crate::color::YOUNG;
use crate::events::{Span, Tag};
use crate::memory::Page;
use crate::phase::{Evacuation, Phase};
use crate::pointers::RootBlock;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::time::Instant;

/// Sole access to a heap.
pub struct World<'a> {
    pub core: &'a Core,
    members: &'a [Member],
    /// The cycle that this pause is reported as a part of.
    pub tag: Tag,
}

/// The young generation as it stood at the start of a young cycle, and all that leads into it.
pub struct Condemned {
    pub pages: Vec<&'static Page>,
    pub remembered: Queue,
    pub roots: Vec<RootBlock>,
    /// What its objects were thought to own.
    pub owned: usize,
}

impl<'a> World<'a> {
    pub(super) fn run(
        core: &'a Core,
        members: &'a [Member],
        name: &'static str,
        flip: impl FnOnce(&mut Self),
    ) {
        let since = Instant::now();
        let mut world = Self { core, members, tag: None };
        // A worker's shift or another flip follows, so nothing may stay in a thread's buffers.
        world.each_workspace(|work| work.flush(core));
        members.iter().for_each(|member| _ = member.mutator.flush_owned());
        let span = Span::begin(core);
        flip(&mut world);
        members.iter().for_each(|member| member.mutator.learn(core.phase()));
        core.identified.store(false, Relaxed);
        let time = since.elapsed();
        core.stats.flipped(time);
        if let Some(span) = span {
            span.end_pause(core, name, world.tag, (since, time));
        }
    }

    fn each_workspace(&self, mut visit: impl FnMut(&mut Workspace)) {
        self.members.iter().for_each(|member| member.mutator.with_workspace(&mut visit));
        visit(&mut self.core.guest_workspace.lock());
        self.core.idle_workspaces.lock().iter_mut().for_each(visit);
    }

    pub fn reborrow(&mut self) -> World<'_> {
        World { ..*self }
    }

    /// The caller must not hold a reference from [`Core::phase`] across this call.
    pub fn change_phase(&mut self, change: impl FnOnce(&mut Phase)) {
        // SAFETY: the phase is read only in scopes and shifts, and by this thread.
        change(unsafe { &mut *self.core.phase.get() });
    }

    /// Makes every thread take new buffers.
    pub fn retire_buffers(&mut self) {
        self.members.iter().for_each(|member| member.mutator.retire_eden());
        self.each_workspace(|work| work.retire(self.core));
    }

    /// Starts a new epoch, in which locks are prepared again before they are written.
    pub fn begin_epoch(&mut self) {
        let code = self.core.take_code(true);
        self.change_phase(|phase| {
            phase.epoch += 1;
            phase.code = code.unwrap_or(phase.code);
        });
    }

    /// Starts a young cycle: every word that leads to a young object goes stale.
    pub fn condemn_young(&mut self, evacuation: Evacuation, survivor_room: usize) -> Condemned {
        self.retire_buffers();
        self.begin_epoch();
        let (sabotage, minds_pins) =
            (self.core.config.stress > 0, self.core.space.pins.load(Acquire) > 0);
        self.change_phase(|phase| {
            (phase.stale_young, phase.young) = (phase.young, phase.young ^ YOUNG);
            phase.evacuation = Evacuation { sabotage, minds_pins, ..evacuation };
        });
        let Core { space, roots, remembered, .. } = self.core;
        Condemned {
            pages: space.take_young(survivor_room),
            remembered: remembered.take(),
            roots: roots.take_recent(),
            owned: space.owned.condemn_young(),
        }
    }

    /// Takes the old pages for a marking or an evacuation. Later ones are not subject to it.
    pub fn take_old(&mut self) -> Vec<&'static Page> {
        self.retire_buffers();
        self.change_phase(|phase| phase.mark_epoch += 1);
        self.core.space.take_old(self.core.phase().mark_epoch)
    }
}
