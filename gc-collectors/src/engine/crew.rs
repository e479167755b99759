//! The threads that run a heap's cycles: the pool's workers, and any thread that waits for one.

use super::runner::{Lanes, Outcome, Runner};
use super::scheduler::Scheduler;
use chromagc_core::internal::Backoff;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

/// A worker looks for more urgent work this often.
const SLICE: Duration = Duration::from_micros(500);
/// After this long it lets other heaps have a turn.
const TURN: Duration = Duration::from_millis(20);
/// It waits this long for a flip. Whoever runs the flip later calls it back.
const FLIP_WAIT: Duration = Duration::from_millis(1);
/// A waiting thread looks this often whether it still has to.
pub(super) const WAITING_SLICE: Duration = Duration::from_micros(200);
/// The least free memory that is kept touched, since the first touch of a huge page can take milliseconds.
const WARM: usize = 6 << 20;
/// A smaller heap has no huge pages.
const WARMED_FROM: usize = 2 << 20;

pub(super) struct Crew {
    pub scheduler: Scheduler,
    /// Workers that are serving the heap, or have been asked to.
    serving: AtomicUsize,
    /// The heap is being dropped.
    dismissed: AtomicBool,
}

impl Crew {
    pub fn new(scheduler: Scheduler) -> Arc<Self> {
        Arc::new(Self {
            scheduler,
            serving: AtomicUsize::new(0),
            dismissed: AtomicBool::new(false),
        })
    }

    pub fn runner(&self) -> &Runner {
        &self.scheduler.runner
    }

    pub fn dismiss(&self) {
        self.dismissed.store(true, Relaxed);
    }

    pub fn is_dismissed(&self) -> bool {
        self.dismissed.load(Relaxed)
    }

    pub fn is_serving(&self) -> bool {
        self.serving.load(Relaxed) > 0
    }

    fn needs_warming(&self) -> bool {
        let ledger = self.runner().core.ledger();
        ledger.warm() < (ledger.committed() / 32).clamp(WARM, 8 * WARM)
            && (WARMED_FROM..ledger.limit.saturating_sub(WARM)).contains(&ledger.committed())
    }

    /// Sees that workers come, if there is work for them.
    pub fn call(self: &Arc<Self>) {
        if self.runner().is_busy() {
            self.call_workers(usize::MAX);
        }
    }

    /// The same, for a program that is allocating, and so will need fresh pages.
    pub fn call_to_keep_up(self: &Arc<Self>) {
        self.call();
        if self.needs_warming() {
            self.call_workers(1);
        }
    }

    fn call_workers(self: &Arc<Self>, wanted: usize) {
        let team = &self.runner().team;
        let one_more = |count| (count < wanted.min(team.in_background)).then_some(count + 1);
        while !self.is_dismissed() && self.serving.try_update(SeqCst, SeqCst, one_more).is_ok() {
            let this = self.clone();
            if !team.submit(Duration::ZERO, move || this.serve()) {
                self.serving.fetch_sub(1, SeqCst);
                return;
            }
        }
    }

    fn serve(self: &Arc<Self>) {
        let (runner, end) = (self.runner(), Instant::now() + TURN);
        let mut backoff = Backoff::default();
        while !self.is_dismissed() && Instant::now() < end {
            let warmed = self.needs_warming() && runner.core.heap.space.warm_up();
            match runner.work(Lanes::YoungFirst, Instant::now() + SLICE, FLIP_WAIT) {
                Outcome::OutOfTime => backoff = Backoff::default(),
                Outcome::Blocked if !runner.breakpoints.hold_a_cycle() => backoff.wait(),
                _ if warmed => {}
                Outcome::Idle | Outcome::Flip | Outcome::Blocked => break,
            }
        }
        self.serving.fetch_sub(1, SeqCst);
        // Whoever made more work meanwhile may have counted on this worker.
        if !runner.core.rendezvous.is_pending() && !runner.breakpoints.hold_a_cycle() {
            self.call();
        }
    }

    /// Has this thread help the running cycles until `done`. Returns false if the deadline came first.
    pub fn help_until(
        self: &Arc<Self>,
        deadline: Option<Instant>,
        mut done: impl FnMut() -> bool,
    ) -> bool {
        let (runner, mut backoff) = (self.runner(), Backoff::default());
        let in_time = loop {
            let now = Instant::now();
            if done() {
                break true;
            } else if deadline.is_some_and(|deadline| now >= deadline) {
                break false;
            }
            match runner.work(Lanes::YoungFirst, now + WAITING_SLICE, WAITING_SLICE) {
                Outcome::OutOfTime => backoff = Backoff::default(),
                Outcome::Idle | Outcome::Blocked => backoff.wait(),
                Outcome::Flip => {
                    // A late scope is reported while it is still open.
                    runner.core.monitor.events.attend(deadline);
                    backoff.wait();
                }
            }
        };
        self.call();
        in_time
    }
}
