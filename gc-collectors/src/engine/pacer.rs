//! Carrying out what the policy decides, for the program's threads and for the heap's timer.

use super::crew::{Crew, WAITING_SLICE};
use super::runner::Outcome;
use crate::policy::{Action, Asker, Decision, Lanes, NextLook, Snapshot, Visit};
use chromagc_core::EventKind;
use chromagc_core::internal::{Admission, Backoff, Instant, trim_allocator};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

/// The timer of a heap with no workers runs its cycles for this long at a time.
const TIMER_TURN: Duration = Duration::from_millis(20);

pub(super) struct Pacer {
    crew: Arc<Crew>,
    /// The heap may use the pool's threads. If not, the program's threads watch the clock.
    has_timer: bool,
    timer_is_set: AtomicBool,
}

impl Pacer {
    pub fn new(crew: Arc<Crew>, has_timer: bool) -> Arc<Self> {
        Arc::new(Self { crew, has_timer, timer_is_set: AtomicBool::new(false) })
    }

    /// Does as the policy says, until that is to run on.
    pub fn pace(self: &Arc<Self>, asker: Asker, is_hungry: bool) -> Admission {
        let runner = self.crew.runner();
        let (core, demand) = (&runner.core, &runner.core.ledger().demand);
        // Only a thread that may wait can answer these.
        let take = |flag: &AtomicBool| {
            asker == Asker::Entering && flag.load(Relaxed) && flag.swap(false, Relaxed)
        };
        let mut visit = Visit::new(
            asker,
            core.destructors.is_calling(),
            take(&demand.starved),
            take(&demand.requested),
        );
        visit.may_give_way = is_hungry;
        let (mut stall, mut backoff) = (None, Backoff::default());
        let next = loop {
            let action;
            (action, visit) = self.ask(visit);
            if action.stalls() {
                stall.get_or_insert_with(|| (Instant::now(), core.monitor.begin()));
            }
            match action {
                // A closed heap takes no more cycles, so the policy would ask for ever.
                Action::Start(..) if self.crew.is_dismissed() => return Admission::Go,
                Action::Start(..) => {}
                Action::Assist(lanes, slice) => self.assist(lanes, slice),
                Action::AwaitCycles => {
                    self.crew.wait_in_turn(|| self.crew.help(&mut backoff, None))
                }
                Action::GiveWay => visit.may_give_way = self.crew.give_way(),
                Action::AwaitDestructors => {
                    self.crew.wait_in_turn(|| core.destructors.help_or_wait(WAITING_SLICE))
                }
                Action::Trim(keep) => core.heap.trim(keep),
                Action::TrimAllocator => trim_allocator(),
                Action::Run(next) => break next,
            }
        };
        if let Some((since, span)) = stall {
            core.monitor.stats.stalled(since.elapsed());
            if let Some(span) = span {
                core.monitor.end(span, EventKind::Stall, "Allocation Stall", None);
            }
        }
        self.plan(next);
        let is_called = demand.starved.load(Relaxed) || demand.requested.load(Relaxed);
        if is_called && next.admission == Admission::Go {
            Admission::CallAgain
        } else {
            next.admission
        }
    }

    /// Gets one decision, and enqueues the cycle if that is to start one.
    fn ask(&self, visit: Visit) -> (Action, Visit) {
        let runner = self.crew.runner();
        let held_up =
            if visit.asker == Asker::Entering { runner.held_up() } else { Duration::ZERO };
        let awaits_scope = runner.grace_wait().is_some() || runner.core.rendezvous.is_offer_late();
        let lanes = || Snapshot {
            young_busy: runner.young.is_busy(),
            old_busy: runner.old.is_busy(),
            has_workers: runner.team.has_workers(),
            held_up,
            awaits_scope,
            visit,
            ..Snapshot::default()
        };
        let enqueue = |Decision { rule, action }| {
            if let Action::Start(kind, cause) = action {
                self.crew.scheduler.request(kind, cause, rule);
            }
        };
        let (decision, heap) = runner.governor.decide(&runner.core, lanes, enqueue);
        if decision.action == Action::AwaitCycles && decision.rule.is_for_shortage() {
            runner.old.outrun();
        }
        (decision.action, heap.visit)
    }

    fn assist(&self, lanes: Lanes, slice: Duration) {
        // In simulated time a slice outlasts a cycle, so a model could not say who takes which step.
        if cfg!(loom) {
            return;
        }
        let runner = self.crew.runner();
        let stats = &runner.core.monitor.stats;
        let (since, flips) = (Instant::now(), stats.flip_time());
        runner.work(lanes, since + slice, Duration::ZERO);
        stats.assisted(since.elapsed().saturating_sub(stats.flip_time() - flips));
    }

    fn plan(self: &Arc<Self>, next: NextLook) {
        let core = &self.crew.runner().core;
        let demand = &core.ledger().demand;
        demand.pace_at.store(next.allocated, Relaxed);
        demand.sample_at.store(next.sample_at.as_nanos() as u64, Relaxed);
        self.crew.call_to_keep_up(next.warm);
        let wake_at = next
            .timer
            .filter(|&delay| !self.set_timer(delay))
            .map(|delay| core.monitor.uptime() + delay);
        demand.wake_at.store(wake_at.map_or(0, |at| at.as_nanos() as u64), Relaxed);
    }

    /// Returns false if no thread will keep the time.
    fn set_timer(self: &Arc<Self>, delay: Duration) -> bool {
        if !self.has_timer
            || self.timer_is_set.load(Relaxed)
            || self.timer_is_set.swap(true, SeqCst)
        {
            return self.has_timer;
        }
        let this = Arc::downgrade(self);
        let ring = move || this.upgrade().into_iter().for_each(|this| this.ring());
        let is_set = self.crew.runner().team.submit(delay, ring);
        is_set || {
            self.timer_is_set.store(false, SeqCst);
            false
        }
    }

    fn ring(self: &Arc<Self>) {
        let runner = self.crew.runner();
        self.timer_is_set.store(false, SeqCst);
        if self.crew.is_dismissed() {
            return;
        }
        self.pace(Asker::Onlooker, false);
        // If a scope holds up a flip, its thread takes the cycle on from there.
        if !runner.team.has_workers()
            && runner.is_busy()
            && runner.work(Lanes::YoungFirst, Instant::now() + TIMER_TURN, Duration::ZERO)
                == Outcome::Idle
        {
            self.pace(Asker::Onlooker, false);
        }
    }
}
