//! What the description of a cycle can await.

use super::breakpoints::Breakpoint;
use super::job::{Job, Task};
use super::report::{Report, Stage};
use super::runner::Runner;
use crate::policy::{Kind, Rule, Survival};
use chromagc_core::internal::{Access, Core, Ledger, Mutex, Offer, World};
use chromagc_core::{Cause, EventKind};
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

/// One cycle's access to the engine. The same code can run beside the program or inside a pause.
pub(crate) struct Cycle<'w> {
    runner: Arc<Runner>,
    kind: Kind,
    pub cause: Cause,
    pub rule: Rule,
    /// Set inside a pause.
    world: Option<World<'w>>,
    /// How many threads share its jobs in a pause.
    pause_threads: usize,
    report: Report,
    /// What its jobs outside pauses are reported as.
    stage_name: &'static str,
    stage: Option<Stage>,
    /// The task that it has stopped waiting for. That happens only once.
    canceled: Option<Arc<Task>>,
}

/// Where one piece of a cycle leaves its result for the rest.
struct Mailbox<R>(Arc<Mutex<Option<R>>>);

impl<R> Mailbox<R> {
    fn new() -> (Self, impl FnOnce(R)) {
        let shared = Arc::new(Mutex::new(None));
        (Self(shared.clone()), move |result| *shared.lock() = Some(result))
    }

    /// There is no result if the sender is dropped unused.
    async fn try_receive(self) -> Option<R> {
        until(|| Arc::strong_count(&self.0) == 1).await;
        self.0.lock().take()
    }

    async fn receive(self) -> R {
        self.try_receive().await.expect("only an offered flip is dropped while its cycle goes on")
    }
}

async fn until(mut condition: impl FnMut() -> bool) {
    poll_fn(|_| if condition() { Poll::Ready(()) } else { Poll::Pending }).await;
}

impl<'w> Cycle<'w> {
    pub(super) fn new(
        runner: Arc<Runner>,
        kind: Kind,
        (cause, rule): (Cause, Rule),
        report: Report,
    ) -> Self {
        Self {
            pause_threads: runner.team.in_pause,
            runner,
            kind,
            cause,
            rule,
            world: None,
            report,
            stage_name: "Concurrent Work",
            stage: None,
            canceled: None,
        }
    }

    fn part(&self, kind: Kind) -> Cycle<'static> {
        Cycle::new(self.runner.clone(), kind, (self.cause, self.rule), self.report.clone())
    }

    pub fn core(&self) -> &Core {
        &self.runner.core
    }

    pub fn ledger(&self) -> &Ledger {
        self.core().ledger()
    }

    /// # Panics
    /// Outside a pause.
    pub fn world(&mut self) -> &mut World<'w> {
        self.world.as_mut().expect("this step is only for a pause")
    }

    /// How many threads share this cycle's jobs.
    pub fn threads(&self) -> usize {
        if self.world.is_some() { self.pause_threads } else { 1 }
    }

    /// Leaves the rest of this pause to the paused thread.
    pub fn work_alone(&mut self) {
        self.pause_threads = 1;
    }

    /// Names the work that follows for listeners, unless it is inside a pause.
    pub fn stage(&mut self, name: &'static str) {
        if self.world.is_none() {
            // The last stage must be reported before this one is announced.
            self.stage = None;
            self.stage_name = name;
            self.stage = self.report.begin_stage(&self.runner.core, &self.runner.reports, name);
        }
    }

    /// How far this young cycle may trace to find dead old objects, if it should. It may not while an old
    /// cycle is under way, and none gets to its first flip before this young one has ended.
    pub fn prune_budget(&self) -> Option<usize> {
        let budget = self.runner.governor.nepotism.lock().budget(self.world.is_some());
        budget.filter(|_| !self.runner.old.is_busy())
    }

    /// Tells the policy how a young cycle went, and whether it had a [budget](Self::prune_budget).
    pub fn note_survival(&self, survival: &Survival, tried_pruning: bool) {
        self.runner.governor.end_young(survival, tried_pruning);
    }

    /// Counts the bytes that a young collection has promoted, and those that it has left young.
    pub fn count_survivors(&self, promoted: usize, young: usize, failed: bool) {
        let monitor = &self.core().monitor;
        if self.ledger().is_generational() {
            monitor.stats.count_survivors(promoted, young);
        }
        if failed {
            monitor.report(EventKind::EvacuationFailure, "To-space exhausted", self.report.tag());
        }
    }

    /// Runs `change` while no scope is open.
    pub async fn flip<R, F>(&mut self, name: &'static str, change: F) -> R
    where
        R: Send + 'static,
        F: FnOnce(&mut World) -> R + Send + 'static,
    {
        self.offer(name, None, change).await.expect("a flip with no terms is never withdrawn")
    }

    /// The same, unless there is an `offer` and overlapping scopes leave no rendezvous on its terms.
    pub async fn offer<R, F>(
        &mut self,
        name: &'static str,
        offer: Option<Offer>,
        change: F,
    ) -> Option<R>
    where
        R: Send + 'static,
        F: FnOnce(&mut World) -> R + Send + 'static,
    {
        if let Some(world) = &mut self.world {
            return Some(change(world));
        }
        let offer = offer.filter(|_| !self.runner.breakpoints.need_moving());
        if offer.is_some() && self.rule == Rule::STRESS && self.runner.feigns_overlap() {
            return None;
        }
        self.stage = None;
        let (mailbox, send) = Mailbox::new();
        let tag = self.report.tag();
        self.core().rendezvous.offer(name, offer, move |world| {
            world.tag = tag;
            send(change(world));
        });
        mailbox.try_receive().await
    }

    /// Lends the heap for a step that takes no flip.
    pub fn with_access<R>(&self, step: impl FnOnce(Access<'_>) -> R) -> R {
        // SAFETY: a cycle is polled only in a shift or in its own pause, and `step` cannot await.
        step(unsafe { Access::new(&self.core().heap) })
    }

    /// Returns when every scope that is open now has ended, and every thread has caught up.
    pub async fn grace(&mut self) {
        if self.world.is_none() {
            let rendezvous = &self.runner.core.rendezvous;
            let mut grace = rendezvous.begin_grace();
            // SAFETY: the grace is this heap's, and a cycle is polled only in a shift.
            until(|| unsafe { rendezvous.poll_grace(&mut grace) }).await;
        }
    }

    /// Runs `body` while no scope is open. Its jobs run on the threads for pauses.
    pub async fn pause<R, F>(&mut self, name: &'static str, body: F) -> R
    where
        R: Send + 'static,
        F: AsyncFnOnce(&mut Cycle<'_>) -> R + Send + 'static,
    {
        self.offer_pause(name, None, body).await.expect("a pause with no terms is never withdrawn")
    }

    /// The same, unless there is an `offer` and overlapping scopes leave no rendezvous on its terms.
    pub async fn offer_pause<R, F>(
        &mut self,
        name: &'static str,
        offer: Option<Offer>,
        body: F,
    ) -> Option<R>
    where
        R: Send + 'static,
        F: AsyncFnOnce(&mut Cycle<'_>) -> R + Send + 'static,
    {
        let inner = self.part(self.kind);
        let stopped = move |world: &mut World| {
            let mut cycle = Cycle { world: Some(world.reborrow()), ..inner };
            match pin!(body(&mut cycle)).poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(result) => result,
                Poll::Pending => unreachable!("nothing waits inside a pause"),
            }
        };
        self.offer(name, offer, stopped).await
    }

    /// A [`pause`](Self::pause) that collects the whole heap.
    pub async fn full_pause<R, F>(&mut self, body: F) -> R
    where
        R: Send + 'static,
        F: AsyncFnOnce(&mut Cycle<'_>) -> R + Send + 'static,
    {
        self.report.note_full_pause();
        self.pause("Pause Full", body).await
    }

    /// Returns when `job` has no work left.
    pub async fn run(&mut self, job: Arc<dyn Job>) {
        self.run_task(job, false).await;
    }

    /// The same, but outside a pause it returns false if allocation has outrun the cycle. Threads may then still be at
    /// the job, so the caller goes on with a pause, in which it runs the job again, or else with
    /// [`resume`](Self::resume).
    pub async fn try_run(&mut self, job: Arc<dyn Job>) -> bool {
        self.run_task(job, self.canceled.is_none()).await
    }

    /// Ends the job that [`try_run`](Self::try_run) has given up on. No later one is given up on.
    pub async fn resume(&mut self) {
        if let Some(task) = self.canceled.clone() {
            self.await_task(task, false).await;
        }
    }

    async fn run_task(&mut self, job: Arc<dyn Job>, is_cancelable: bool) -> bool {
        if !job.has_work(&self.core().heap) {
            return true;
        }
        let task = Task::new(job);
        if let Some(world) = &mut self.world {
            let Runner { core, team, .. } = &*self.runner;
            // SAFETY: `pause` took the world from a flip of this runner's core.
            unsafe { team.finish_in_pause(core, world, &task, self.pause_threads) };
            return true;
        }
        self.await_task(task, is_cancelable).await
    }

    async fn await_task(&mut self, task: Arc<Task>, is_cancelable: bool) -> bool {
        if self.stage.is_none() {
            self.stage(self.stage_name);
        }
        let lane = self.runner.lane(self.kind);
        lane.set_task(Some((task.clone(), is_cancelable)));
        until(|| task.is_done() || is_cancelable && lane.is_outrun()).await;
        lane.set_task(None);
        task.is_done() || {
            self.canceled = Some(task);
            false
        }
    }

    /// Runs a part of an old cycle in the place of a young one, so that no other overlaps it.
    pub async fn as_young_cycle<R, F>(&mut self, part: impl FnOnce(Cycle<'static>) -> F) -> R
    where
        R: Send + 'static,
        F: Future<Output = R> + Send + 'static,
    {
        let (runner, cause) = (self.runner.clone(), self.cause);
        let (mailbox, send) = Mailbox::new();
        let part = part(self.part(Kind::Young));
        self.stage = None;
        self.runner.young.enqueue(None, || {
            Box::pin(async move {
                runner.governor.begin_cycle(&runner.core, Kind::Young);
                send(part.await);
                runner.governor.end_cycle(&runner.core, Kind::Young, cause);
            })
        });
        mailbox.receive().await
    }

    /// Waits while a test holds cycles at this point. A pause is never held.
    pub async fn breakpoint(&mut self, point: Breakpoint) {
        if self.world.is_none() {
            let breakpoints = &self.runner.breakpoints;
            until(|| breakpoints.may_pass(point)).await;
        }
    }
}
