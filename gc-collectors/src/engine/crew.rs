//! The threads that run a heap's cycles: the pool's workers, and any thread that waits for one.

use super::runner::{Outcome, Runner};
use super::scheduler::Scheduler;
use crate::policy::Lanes;
use chromagc_core::internal::{Backoff, Instant, cores};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::Duration;

/// A worker looks for more urgent work this often.
const SLICE: Duration = Duration::from_micros(500);
/// After this long it lets other heaps have a turn.
const TURN: Duration = Duration::from_millis(20);
/// It waits this long for a flip or a grace. The thread that was awaited calls it back.
const FLIP_WAIT: Duration = Duration::from_millis(1);
/// A waiting thread looks this often whether it still has to.
pub(super) const WAITING_SLICE: Duration = Duration::from_micros(200);
/// A stalled thread that has no core to help on sleeps this long for each that has stalled before it.
const QUEUEING: Duration = Duration::from_micros(50);
/// A yield that lasts this long has let another thread do some work.
const TAKEN_AFTER: Duration = Duration::from_micros(100);

pub(super) struct Crew {
    pub scheduler: Scheduler,
    /// Workers that are serving the heap, or have been asked to.
    serving: AtomicUsize,
    /// Program threads that are stalled.
    stalled: AtomicUsize,
    /// The free memory that workers keep touched.
    warm: AtomicUsize,
    /// The heap is being dropped.
    dismissed: AtomicBool,
}

impl Crew {
    pub fn new(scheduler: Scheduler) -> Arc<Self> {
        Arc::new(Self {
            scheduler,
            serving: AtomicUsize::new(0),
            stalled: AtomicUsize::new(0),
            warm: AtomicUsize::new(0),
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

    fn needs_warming(&self) -> bool {
        let (wanted, ledger) = (self.warm.load(Relaxed), self.runner().core.ledger());
        wanted > 0 && {
            let memory = ledger.balance();
            memory.warm() < wanted && memory.committed + memory.outside() + wanted < memory.limit
        }
    }

    /// Sees that workers come, if there is work for them.
    pub fn call(self: &Arc<Self>) {
        // A worker could get no further than the scope that a grace awaits, whose thread calls as it leaves.
        if self.runner().is_busy() && self.runner().grace_wait().is_none() {
            self.call_workers(usize::MAX);
        }
    }

    /// The same, and sees that they keep `warm` bytes of free pages touched.
    pub fn call_to_keep_up(self: &Arc<Self>, warm: usize) {
        self.warm.store(warm, Relaxed);
        self.call();
        if self.needs_warming() {
            self.call_workers(1);
        }
    }

    fn call_workers(self: &Arc<Self>, wanted: usize) {
        let team = &self.runner().team;
        let one_more = |count| (count < wanted.min(team.in_background)).then_some(count + 1);
        while !self.is_dismissed() && self.serving.fetch_update(SeqCst, SeqCst, one_more).is_ok() {
            let this = self.clone();
            if !team.submit(Duration::ZERO, move || this.serve()) {
                self.serving.fetch_sub(1, SeqCst);
                return;
            }
        }
    }

    fn serve(self: &Arc<Self>) {
        let (runner, end) = (self.runner(), Instant::now() + TURN);
        let (mut backoff, mut has_work) = (Backoff::default(), false);
        while !self.is_dismissed() && Instant::now() < end {
            let warmed = self.needs_warming() && runner.core.heap.space.warm_up();
            let outcome = runner.work(Lanes::YoungFirst, Instant::now() + SLICE, FLIP_WAIT);
            has_work = outcome == Outcome::OutOfTime;
            match outcome {
                Outcome::OutOfTime => backoff = Backoff::default(),
                Outcome::Blocked if !self.is_held_for_long() => backoff.wait(),
                _ if warmed => {}
                Outcome::Idle | Outcome::Flip | Outcome::Blocked => break,
            }
        }
        self.serving.fetch_sub(1, SeqCst);
        // Whoever made more work meanwhile may have counted on this worker.
        if runner.is_busy()
            && !runner.core.rendezvous.is_pending()
            && (has_work || !self.is_held_for_long())
        {
            self.call_workers(usize::MAX);
        }
    }

    fn is_held_for_long(&self) -> bool {
        let runner = self.runner();
        runner.breakpoints.hold_a_cycle() || runner.grace_wait() >= Some(FLIP_WAIT)
    }

    /// Has this thread help the running cycles for a moment. Listeners are served until `deadline`.
    pub fn help(&self, backoff: &mut Backoff, deadline: Option<Instant>) {
        let runner = self.runner();
        match runner.work(Lanes::YoungFirst, Instant::now() + WAITING_SLICE, WAITING_SLICE) {
            Outcome::OutOfTime => *backoff = Backoff::default(),
            Outcome::Idle => backoff.wait(),
            Outcome::Blocked if runner.grace_wait().is_none() => backoff.wait(),
            Outcome::Flip | Outcome::Blocked => {
                runner.core.rendezvous.insist();
                // A late scope is reported while it is still open.
                runner.core.monitor.events.attend(deadline);
                backoff.wait();
            }
        }
    }

    /// Helps until `done`. Returns false if the deadline came first.
    pub fn help_until(
        self: &Arc<Self>,
        deadline: Option<Instant>,
        mut done: impl FnMut() -> bool,
    ) -> bool {
        let mut backoff = Backoff::default();
        let in_time = loop {
            if done() {
                break true;
            } else if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                break false;
            }
            self.help(&mut backoff, deadline);
        };
        self.call();
        in_time
    }

    /// Offers this thread's core to the threads that a cycle waits for. Returns whether it was taken, while
    /// other threads of the program were busy too.
    /// A scope that sleeps takes none, and then waiting for it would gain nothing.
    pub fn give_way(&self) -> bool {
        let mut was_taken = true;
        self.wait_in_turn(|| {
            let ledger = self.runner().core.ledger();
            let (since, allocated) = (Instant::now(), ledger.allocated());
            thread::yield_now();
            // A worker that happens to share the core would take it for a whole cycle.
            let has_rivals = ledger.allocated() != allocated || self.stalled.load(Relaxed) > 1;
            was_taken = has_rivals && since.elapsed() >= TAKEN_AFTER;
        });
        was_taken
    }

    /// One moment of a stall. A thousand threads that all polled would leave no core to the scopes and
    /// the destructors that they wait for, so only a few `help`, and the others sleep.
    pub fn wait_in_turn(&self, help: impl FnOnce()) {
        match self.stalled.fetch_add(1, Relaxed) {
            ahead if ahead < cores() => help(),
            ahead => thread::sleep(QUEUEING * ahead as u32),
        }
        self.stalled.fetch_sub(1, Relaxed);
    }
}
