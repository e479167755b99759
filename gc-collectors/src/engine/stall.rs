//! Waiting for the collector, which a thread does by helping it.

use super::{Cause, Engine, Kind, Outcome, Ticket};
use chromagc_core::EventKind;
use chromagc_core::internal::{Backoff, Span, in_destructor};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// A waiting thread looks this often whether it still has to.
const SLICE: Duration = Duration::from_micros(200);
/// A stall ends when a scope is this late, since that scope may be waiting for this very thread.
const PATIENCE: Duration = Duration::from_secs(1);
/// A wait for destructors ends when none has returned for this long, for the same reason.
const DESTRUCTOR_PATIENCE: Duration = Duration::from_millis(100);
/// The most memory that may wait for destructors.
const MAX_BACKLOG: usize = 32 << 20;

impl Engine {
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
                    self.core.events.attend(&self.core);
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
        // When live data leaves less than that, collecting at every scope would not help.
        wanted.min((self.pacing.best_headroom.load(Relaxed) / 2).max(largest))
    }

    fn is_short(&self) -> bool {
        self.core.space.headroom() < self.wanted_headroom()
    }

    fn destructors_lag(&self) -> bool {
        let destructors = &self.core.destructors;
        let allowed =
            if self.is_short() { 0 } else { (self.core.space.limit / 8).min(MAX_BACKLOG) };
        destructors.backlog() > allowed
            && !in_destructor()
            && self.pacing.gave_up_at.load(Relaxed) != destructors.finished()
    }

    pub(super) fn must_stall(&self) -> bool {
        self.is_short()
            || self.core.starved.load(Relaxed)
            || self.pacing.demanded.load(Relaxed)
            || self.destructors_lag()
    }

    /// Before a scope starts: tries ever more thorough ways to make room for it.
    pub(super) fn stall(&self) {
        let (core, since, span) = (&*self.core, Instant::now(), Span::begin(&self.core));
        let (starved, demanded) =
            (core.starved.swap(false, Relaxed), self.pacing.demanded.swap(false, Relaxed));
        self.await_destructors(|| self.destructors_lag());
        let relieved = || !self.is_short();
        if starved || demanded {
            self.await_cycle(
                self.request(Kind::Full, if starved { Cause::Stall } else { Cause::Request }),
                || false,
            );
            self.await_destructors(|| core.destructors.backlog() > 0 && !in_destructor());
        } else {
            let running = |lane| Ticket(lane, lane.enqueued());
            let full = || match self.old.is_busy() {
                true => self.request(Kind::Full, Cause::LostRace),
                false => self.request(Kind::Full, Cause::Stall),
            };
            let steps: [(bool, &dyn Fn() -> _); 4] = [
                (true, &|| running(&self.young)),
                (core.config.generational, &|| self.request(Kind::Young, Cause::Stall)),
                (core.config.heals, &|| running(&self.old)),
                (true, &full),
            ];
            for (_, step) in steps.into_iter().filter(|&(applies, _)| applies) {
                if relieved() || !self.await_cycle(step(), relieved) {
                    break;
                }
                self.await_destructors(|| self.destructors_lag());
            }
        }
        core.stats.stalled(since.elapsed());
        if let Some(span) = span {
            span.end(core, EventKind::Stall, "Allocation Stall", None);
        }
    }

    /// Returns false if the cycle is held up by something that waiting may never end.
    fn await_cycle(&self, ticket: Ticket, relieved: impl Fn() -> bool) -> bool {
        let stuck = || {
            let late = self.core.rendezvous.late_scope();
            self.breakpoints.hold_a_cycle() || late.is_some_and(|late| late.waited > PATIENCE)
        };
        self.wait_until(None, || ticket.is_done() || relieved() || stuck());
        ticket.is_done() || relieved()
    }

    fn await_destructors(&self, must_wait: impl Fn() -> bool) {
        let (core, destructors) = (&*self.core, &self.core.destructors);
        let (mut finished, mut since) = (destructors.finished(), Instant::now());
        while must_wait() {
            destructors.dispatch(core);
            destructors.help_or_wait(core, SLICE);
            if destructors.finished() != finished {
                (finished, since) = (destructors.finished(), Instant::now());
            } else if since.elapsed() > DESTRUCTOR_PATIENCE {
                return self.pacing.gave_up_at.store(finished, Relaxed);
            }
        }
    }
}
