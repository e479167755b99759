//! Waiting for the collector, which a thread does by helping it.

use super::{Cause, Engine, Kind, Outcome, Ticket};
use chromagc_core::EventKind;
use chromagc_core::internal::{Backoff, PAGE, Span};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

/// A waiting thread looks this often whether it still has to.
const SLICE: Duration = Duration::from_micros(200);
/// A stall ends when a scope is this late, since that scope may be waiting for this very thread.
const PATIENCE: Duration = Duration::from_secs(1);
/// A wait for destructors ends when none has returned for this long, for the same reason.
const DESTRUCTOR_PATIENCE: Duration = Duration::from_millis(100);
/// The most memory that may wait for destructors.
const MAX_BACKLOG: usize = 32 << 20;
/// With less headroom than this after a collection, taking one buffer can call for the next.
const ROOMY: usize = 2 * PAGE;

/// A cycle that has used this much of its runway is waited for, so that the heap stays in proportion
/// to its live set even if the worker is not scheduled.
const OVERRUN: f64 = 1.5;
/// Memory is not short then, so that wait ends when a scope is this late.
const OVERRUN_PATIENCE: Duration = Duration::from_millis(10);

/// What earlier waits have shown.
pub(super) struct Shortage {
    /// The most headroom that cycles have left since the last full one, that one included.
    best_headroom: AtomicUsize,
    /// The headroom that the last cycle left outside holes.
    whole_headroom: AtomicUsize,
    /// Scopes entered in a row with less headroom than [`ROOMY`].
    full_entries: AtomicU64,
    /// What had been allocated when the last stall ended.
    tried_at: AtomicUsize,
    /// How many destructors had run when a thread last gave up waiting for them.
    gave_up_at: AtomicU64,
    /// The next scope is to start with a full collection.
    pub(super) demanded: AtomicBool,
}

impl Shortage {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            best_headroom: limit.into(),
            whole_headroom: limit.into(),
            full_entries: 0.into(),
            tried_at: 0.into(),
            gave_up_at: u64::MAX.into(),
            demanded: false.into(),
        }
    }
}

impl Engine {
    /// At the end of a cycle, during which the program `allocated` some of the room that it made.
    pub(super) fn note_room(&self, kind: Kind, allocated: usize) {
        let (core, best) = (&self.core, &self.shortage.best_headroom);
        let headroom = core.space.headroom() + core.destructors.backlog() + allocated;
        best.update(Relaxed, Relaxed, |best| {
            if kind == Kind::Full { headroom } else { best.max(headroom) }
        });
        let whole =
            (core.space.limit + core.destructors.backlog()).saturating_sub(core.space.extent());
        self.shortage.whole_headroom.store(whole, Relaxed);
        if kind != Kind::Young {
            // A size that even a full collection cannot make room for is soon forgotten.
            let decay =
                |bytes| bytes / 8 * if kind == Kind::Full && headroom < bytes { 4 } else { 7 };
            core.largest_scope.update(Relaxed, Relaxed, decay);
        }
    }

    /// Helps the running cycles until `done`. Returns false if the deadline came first.
    pub(super) fn wait_until(
        &self,
        deadline: Option<Instant>,
        mut done: impl FnMut() -> bool,
    ) -> bool {
        let mut backoff = Backoff::default();
        let in_time = loop {
            let now = Instant::now();
            if done() {
                break true;
            } else if deadline.is_some_and(|deadline| now >= deadline) {
                break false;
            }
            match self.work(&[&self.young, &self.old], now + SLICE, SLICE) {
                Outcome::OutOfTime => backoff = Backoff::default(),
                Outcome::Idle | Outcome::Blocked => backoff.wait(),
                Outcome::Flip => {
                    // A late scope is reported while it is still open.
                    self.core.events.attend(deadline);
                    backoff.wait();
                }
            }
        };
        self.call_crew();
        in_time
    }

    /// What a scope should find free when it starts: nothing is collected while it is open.
    pub(super) fn wanted_headroom(&self) -> usize {
        let (core, limit) = (&self.core, self.core.space.limit);
        let largest = core.largest_scope.load(Relaxed).min(limit);
        let wanted = ((largest + largest / 4).saturating_mul(core.rendezvous.threads()))
            .min(limit / 2)
            + limit / 16;
        let Shortage { best_headroom, whole_headroom, .. } = &self.shortage;
        let wanted = match self.is_busy() {
            // One survivor keeps a whole page, so what is allocated while the cycle waits for a
            // late scope may never be given back. That gets a quarter of the room.
            true if !self.compacts => {
                wanted.max(limit.saturating_sub(self.pacing.old_at.load(Relaxed)) / 4 * 3)
            }
            // The cycle may free more, and may need the last pages itself.
            true => wanted,
            // When live data leaves less than that, collecting at every scope would not help.
            false => wanted.min((best_headroom.load(Relaxed) / 2).max(largest)).max(PAGE),
        };
        // Not everything fits in a hole, so room is wanted outside them too, if there can be any.
        let whole = whole_headroom.load(Relaxed);
        let attainable = if (whole / 2..=whole).contains(&largest) { largest } else { whole / 2 };
        wanted.max(core.space.scattered_headroom() + wanted.min(attainable))
    }

    fn is_short(&self) -> bool {
        self.core.space.headroom() < self.wanted_headroom()
    }

    fn destructors_lag(&self) -> bool {
        let destructors = &self.core.destructors;
        let allowed =
            if self.is_short() { 0 } else { (self.core.space.limit / 8).min(MAX_BACKLOG) };
        destructors.backlog() > allowed
            && !destructors.is_calling()
            && self.shortage.gave_up_at.load(Relaxed) != destructors.finished()
    }

    fn overrun(&self) -> Option<Kind> {
        [Kind::Young, Kind::Old].into_iter().find(|&kind| self.pressure(kind) > OVERRUN)
    }

    pub(super) fn must_stall(&self) -> bool {
        self.is_short()
            || self.core.starved.load(Relaxed)
            || self.shortage.demanded.load(Relaxed)
            || self.overrun().is_some()
            || self.destructors_lag()
    }

    /// Makes room before a scope starts. Returns whether the heap is still full.
    pub(super) fn stall(&self) -> bool {
        let (core, since, entries) = (&*self.core, Instant::now(), &self.shortage.full_entries);
        let (span, starved) = (Span::begin(core), core.starved.swap(false, Relaxed));
        let demanded = self.shortage.demanded.swap(false, Relaxed);
        // Objects can die with nothing allocated, so a full heap is tried ever more rarely, but
        // always before its last page is used up.
        let backs_off = core.space.headroom() < ROOMY
            && !(entries.fetch_add(1, Relaxed) + 1).is_power_of_two()
            && core.space.allocated() < self.shortage.tried_at.load(Relaxed) + PAGE / 2;
        if backs_off && !(starved || demanded || self.is_busy() || self.destructors_lag()) {
            return core.space.headroom() < PAGE;
        }
        self.await_destructors(|| self.destructors_lag());
        if starved || demanded {
            let cause = if starved { Cause::Stall } else { Cause::Request };
            self.await_cycle(self.request(Kind::Full, cause), PATIENCE, || false);
            self.await_destructors(|| {
                core.destructors.backlog() > 0 && !core.destructors.is_calling()
            });
            entries.store(0, Relaxed);
        } else if self.is_short() {
            self.make_room();
        } else if let Some(lane) = self.overrun().map(|kind| self.lane(kind)) {
            self.await_cycle(Ticket(lane, lane.enqueued()), OVERRUN_PATIENCE, || {
                self.overrun().is_none()
            });
        }
        self.shortage.tried_at.store(core.space.allocated(), Relaxed);
        core.stats.stalled(since.elapsed());
        if let Some(span) = span {
            span.end(core, EventKind::Stall, "Allocation Stall", None);
        }
        if core.space.headroom() >= ROOMY {
            entries.store(0, Relaxed);
        }
        core.space.headroom() < PAGE
    }

    /// Tries ever more thorough ways to free memory.
    fn make_room(&self) {
        // A heap that stays full backs off, so it must not settle for its one young page.
        let relieved = || !self.is_short() && self.core.space.headroom() >= ROOMY;
        let running = |lane| Ticket(lane, lane.enqueued());
        let full = || {
            self.request(
                Kind::Full,
                if self.old.is_busy() { Cause::ConcurrentModeFailure } else { Cause::Stall },
            )
        };
        let steps: [(bool, &dyn Fn() -> _); 4] = [
            (true, &|| running(&self.young)),
            (self.core.config.generational, &|| self.request(Kind::Young, Cause::Stall)),
            (!self.falls_back, &|| running(&self.old)),
            (true, &full),
        ];
        for (_, step) in steps.into_iter().filter(|&(applies, _)| applies) {
            if relieved() || !self.await_cycle(step(), PATIENCE, relieved) {
                break;
            }
            self.await_destructors(|| self.destructors_lag());
        }
    }

    /// Returns false if the cycle is held up by something that waiting may never end.
    fn await_cycle(&self, ticket: Ticket, patience: Duration, relieved: impl Fn() -> bool) -> bool {
        self.wait_until(None, || ticket.is_done() || relieved() || self.is_held_up(patience));
        ticket.is_done() || relieved()
    }

    fn await_destructors(&self, must_wait: impl Fn() -> bool) {
        let destructors = &self.core.destructors;
        let (mut finished, mut since) = (destructors.finished(), Instant::now());
        while must_wait() {
            destructors.help_or_wait(SLICE);
            if destructors.finished() != finished {
                (finished, since) = (destructors.finished(), Instant::now());
            } else if since.elapsed() > DESTRUCTOR_PATIENCE {
                return self.shortage.gave_up_at.store(finished, Relaxed);
            }
        }
    }
}
