//! What pacing goes by: the triggers, how far each running cycle has fallen behind, and how much
//! room a scope should find.

use crate::policy::{Kind, Triggers};
use chromagc_core::internal::{Core, PAGE};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// While a cycle runs, a thread looks in after allocating this much.
pub(super) const STEP: usize = 32 << 10;
/// A cycle may always take as long as the heap needs to grow this much.
const MIN_RUNWAY: usize = 16 << 20;

/// How far the heap may grow while a cycle runs.
#[derive(Default)]
struct Runway {
    start: AtomicUsize,
    length: AtomicUsize,
    /// What had been allocated at the start.
    allocated: AtomicUsize,
}

pub(super) struct Gauges {
    core: Arc<Core>,
    ask_plan: Box<dyn Fn() -> Triggers + Send + Sync>,
    /// Whether the collector can bring scattered survivors together, and so free their pages.
    compacts: bool,
    eden: AtomicUsize,
    old_at: AtomicUsize,
    young: Runway,
    old: Runway,
    /// The most headroom that cycles have left since the last full one, that one included.
    best_headroom: AtomicUsize,
    /// The headroom that the last cycle left outside holes.
    whole_headroom: AtomicUsize,
}

impl Gauges {
    pub fn new(
        core: Arc<Core>,
        compacts: bool,
        ask_plan: impl Fn() -> Triggers + Send + Sync + 'static,
    ) -> Self {
        let (triggers, limit) = (ask_plan(), core.ledger().limit);
        Self {
            core,
            ask_plan: Box::new(ask_plan),
            compacts,
            eden: triggers.eden.into(),
            old_at: triggers.old_at.into(),
            young: Runway::default(),
            old: Runway::default(),
            best_headroom: limit.into(),
            whole_headroom: limit.into(),
        }
    }

    pub fn triggers(&self) -> Triggers {
        Triggers { eden: self.eden.load(Relaxed), old_at: self.old_at.load(Relaxed) }
    }

    fn runway(&self, kind: Kind) -> &Runway {
        if kind == Kind::Young { &self.young } else { &self.old }
    }

    pub fn begin_cycle(&self, kind: Kind) {
        let (ledger, triggers, runway) = (self.core.ledger(), self.triggers(), self.runway(kind));
        let allowed = match kind {
            Kind::Young => triggers.eden.saturating_mul(4),
            Kind::Old | Kind::Full => ledger.old_footprint().min(triggers.old_at),
        };
        let room = ledger.headroom().saturating_sub(self.wanted_headroom(true));
        runway.allocated.store(ledger.allocated(), Relaxed);
        runway.start.store(ledger.footprint(), Relaxed);
        runway.length.store(allowed.max(MIN_RUNWAY).min(room).max(STEP), Relaxed);
    }

    pub fn end_cycle(&self, kind: Kind) {
        let (ledger, triggers, runway) = (self.core.ledger(), (self.ask_plan)(), self.runway(kind));
        self.eden.store(triggers.eden, Relaxed);
        self.old_at.store(triggers.old_at, Relaxed);
        runway.length.store(0, Relaxed);
        self.note_room(kind, ledger.allocated() - runway.allocated.load(Relaxed));
        self.core.dispatch();
        ledger.demand.pace_at.store(0, Relaxed);
    }

    /// At the end of a cycle, during which the program `allocated` some of the room that it made.
    fn note_room(&self, kind: Kind, allocated: usize) {
        let (ledger, backlog) = (self.core.ledger(), self.core.destructors.backlog());
        let headroom = ledger.headroom() + backlog + allocated;
        self.best_headroom.update(Relaxed, Relaxed, |best| {
            if kind == Kind::Full { headroom } else { best.max(headroom) }
        });
        self.whole_headroom
            .store((ledger.limit + backlog).saturating_sub(ledger.extent()), Relaxed);
        if kind != Kind::Young {
            // A size that even a full collection cannot make room for is soon forgotten.
            let decay =
                |bytes| bytes / 8 * if kind == Kind::Full && headroom < bytes { 4 } else { 7 };
            ledger.demand.largest_scope.update(Relaxed, Relaxed, decay);
        }
    }

    /// The part of its runway that a lane's cycle has used.
    pub fn pressure(&self, kind: Kind) -> f64 {
        let Runway { start, length, .. } = self.runway(kind);
        let grown = self.core.ledger().footprint().saturating_sub(start.load(Relaxed));
        match length.load(Relaxed) {
            0 => 0.0,
            length => grown as f64 / length as f64,
        }
    }

    /// What a scope should find free when it starts: nothing is collected while it is open. `busy`
    /// says whether a cycle is running.
    pub fn wanted_headroom(&self, busy: bool) -> usize {
        let ledger = self.core.ledger();
        let (limit, threads) = (ledger.limit, self.core.rendezvous.threads());
        let largest = ledger.demand.largest_scope.load(Relaxed).min(limit);
        let wanted = (largest + largest / 4).saturating_mul(threads).min(limit / 2) + limit / 16;
        let wanted = match busy {
            // One survivor keeps a whole page, so what is allocated while the cycle waits for a
            // late scope may never be given back. That gets a quarter of the room.
            true if !self.compacts => {
                wanted.max(limit.saturating_sub(self.old_at.load(Relaxed)) / 4 * 3)
            }
            // The cycle may free more, and may need the last pages itself.
            true => wanted,
            // When live data leaves less than that, collecting at every scope would not help.
            false => wanted.min((self.best_headroom.load(Relaxed) / 2).max(largest)).max(PAGE),
        };
        // Not everything fits in a hole, so room is wanted outside them too, if there can be any.
        let whole = self.whole_headroom.load(Relaxed);
        let attainable = if (whole / 2..=whole).contains(&largest) { largest } else { whole / 2 };
        wanted.max(ledger.scattered_headroom() + wanted.min(attainable))
    }
}
