//! Waiting for memory before a scope starts, which a thread does by helping the collector.

use super::crew::{Crew, WAITING_SLICE};
use super::lane::Ticket;
use crate::policy::Kind;
use chromagc_core::internal::{Core, PAGE};
use chromagc_core::{Cause, EventKind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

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

pub(super) struct Stalls {
    crew: Arc<Crew>,
    falls_back: bool,
    /// Scopes entered in a row with less headroom than [`ROOMY`].
    full_entries: AtomicU64,
    /// What had been allocated when the last stall ended.
    tried_at: AtomicUsize,
    /// How many destructors had run when a thread last gave up waiting for them.
    gave_up_at: AtomicU64,
}

impl Stalls {
    pub fn new(crew: Arc<Crew>, falls_back: bool) -> Self {
        Self {
            crew,
            falls_back,
            full_entries: 0.into(),
            tried_at: 0.into(),
            gave_up_at: u64::MAX.into(),
        }
    }

    fn core(&self) -> &Core {
        &self.crew.runner().core
    }

    fn is_short(&self) -> bool {
        let runner = self.crew.runner();
        self.core().ledger().headroom() < runner.gauges.wanted_headroom(runner.is_busy())
    }

    fn destructors_lag(&self) -> bool {
        let (destructors, limit) = (&self.core().destructors, self.core().ledger().limit);
        let allowed = if self.is_short() { 0 } else { (limit / 8).min(MAX_BACKLOG) };
        destructors.backlog() > allowed
            && !destructors.is_calling()
            && self.gave_up_at.load(Relaxed) != destructors.finished()
    }

    fn overrun(&self) -> Option<Kind> {
        let gauges = &self.crew.runner().gauges;
        [Kind::Young, Kind::Old].into_iter().find(|&kind| gauges.pressure(kind) > OVERRUN)
    }

    pub fn is_needed(&self) -> bool {
        let demand = &self.core().ledger().demand;
        self.is_short()
            || demand.starved.load(Relaxed)
            || demand.requested.load(Relaxed)
            || self.overrun().is_some()
            || self.destructors_lag()
    }

    /// Makes room before a scope starts. Returns whether the heap is still full.
    pub fn stall(&self) -> bool {
        let (core, runner, ledger) = (self.core(), self.crew.runner(), self.core().ledger());
        let (since, span) = (Instant::now(), core.monitor.begin());
        let starved = ledger.demand.starved.swap(false, Relaxed);
        let requested = ledger.demand.requested.swap(false, Relaxed);
        // Objects can die with nothing allocated, so a full heap is tried ever more rarely, but
        // always before its last page is used up.
        let backs_off = ledger.headroom() < ROOMY
            && !(self.full_entries.fetch_add(1, Relaxed) + 1).is_power_of_two()
            && ledger.allocated() < self.tried_at.load(Relaxed) + PAGE / 2;
        if backs_off && !(starved || requested || runner.is_busy() || self.destructors_lag()) {
            return ledger.headroom() < PAGE;
        }
        self.await_destructors(|| self.destructors_lag());
        if starved || requested {
            let cause = if starved { Cause::Stall } else { Cause::Request };
            self.await_cycle(self.crew.scheduler.request(Kind::Full, cause), PATIENCE, || false);
            let destructors = &core.destructors;
            self.await_destructors(|| destructors.backlog() > 0 && !destructors.is_calling());
            self.full_entries.store(0, Relaxed);
        } else if self.is_short() {
            self.make_room();
        } else if let Some(kind) = self.overrun() {
            self.await_cycle(runner.lane(kind).last(), OVERRUN_PATIENCE, || {
                self.overrun().is_none()
            });
        }
        self.tried_at.store(ledger.allocated(), Relaxed);
        core.monitor.stats.stalled(since.elapsed());
        if let Some(span) = span {
            core.monitor.end(span, EventKind::Stall, "Allocation Stall", None);
        }
        if ledger.headroom() >= ROOMY {
            self.full_entries.store(0, Relaxed);
        }
        ledger.headroom() < PAGE
    }

    /// Tries ever more thorough ways to free memory.
    fn make_room(&self) {
        let (runner, scheduler) = (self.crew.runner(), &self.crew.scheduler);
        // A young cycle always frees eden's page, which would end this wait with no real gain.
        // Go on to a full collection unless at least two pages are free.
        let relieved = || !self.is_short() && self.core().ledger().headroom() >= ROOMY;
        let full = || {
            let lost_race = runner.old.is_busy();
            let cause = if lost_race { Cause::ConcurrentModeFailure } else { Cause::Stall };
            scheduler.request(Kind::Full, cause)
        };
        let steps: [(bool, &dyn Fn() -> _); 4] = [
            (true, &|| runner.young.last()),
            (self.core().ledger().is_generational(), &|| {
                scheduler.request(Kind::Young, Cause::Stall)
            }),
            (!self.falls_back, &|| runner.old.last()),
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
        let is_over = || ticket.is_done() || relieved();
        self.crew.help_until(None, || is_over() || self.crew.runner().is_held_up(patience));
        is_over()
    }

    fn await_destructors(&self, must_wait: impl Fn() -> bool) {
        let destructors = &self.core().destructors;
        let (mut finished, mut since) = (destructors.finished(), Instant::now());
        while must_wait() {
            destructors.help_or_wait(WAITING_SLICE);
            if destructors.finished() != finished {
                finished = destructors.finished();
                since = Instant::now();
            } else if since.elapsed() > DESTRUCTOR_PATIENCE {
                return self.gave_up_at.store(finished, Relaxed);
            }
        }
    }
}
