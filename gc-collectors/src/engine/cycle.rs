//! What the description of a cycle can await.

use super::job::{Job, Task};
use super::report::{ConcurrentPhase, Report};
use super::{Breakpoint, Cause, Engine};
use chromagc_core::EventKind;
use chromagc_core::internal::{Core, Mutex, World};
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Young,
    /// The collector's usual way to collect old objects.
    Old,
    /// Frees all that was unreachable when it began.
    Full,
}

/// One cycle's access to the engine. The same code can run beside the program or inside a pause.
pub(crate) struct Cycle<'w> {
    engine: Arc<Engine>,
    kind: Kind,
    pub cause: Cause,
    /// Set inside a pause.
    world: Option<World<'w>>,
    report: Report,
    /// What its jobs outside pauses are reported as.
    phase_name: &'static str,
    phase: Option<ConcurrentPhase>,
}

/// Where one piece of a cycle leaves its result for the rest.
struct Mailbox<R>(Arc<Mutex<Option<R>>>);

impl<R> Mailbox<R> {
    fn new() -> (Self, impl FnOnce(R)) {
        let shared = Arc::new(Mutex::new(None));
        (Self(shared.clone()), move |result| *shared.lock() = Some(result))
    }

    async fn receive(self) -> R {
        poll_fn(|_| self.0.lock().take().map_or(Poll::Pending, Poll::Ready)).await
    }
}

async fn until(mut condition: impl FnMut() -> bool) {
    poll_fn(|_| if condition() { Poll::Ready(()) } else { Poll::Pending }).await;
}

impl Cycle<'_> {
    pub(super) fn new(engine: Arc<Engine>, kind: Kind, cause: Cause, report: Report) -> Self {
        Self {
            engine,
            kind,
            cause,
            world: None,
            report,
            phase_name: "Concurrent Work",
            phase: None,
        }
    }

    fn part(&self, kind: Kind) -> Cycle<'static> {
        Cycle::new(self.engine.clone(), kind, self.cause, self.report.clone())
    }

    pub fn core(&self) -> &Core {
        &self.engine.core
    }

    /// How many threads share this cycle's jobs.
    pub fn threads(&self) -> usize {
        if self.world.is_some() { self.engine.crew.threads.in_pause } else { 1 }
    }

    /// Names the work that follows for listeners, unless it is inside a pause.
    pub fn phase(&mut self, name: &'static str) {
        if self.world.is_none() {
            (self.phase, self.phase_name) = (None, name);
            self.phase = self.report.begin_phase(&self.engine, name);
        }
    }

    /// Counts the bytes that a young collection has promoted, and those that it has left young.
    pub fn count_survivors(&self, promoted: usize, young: usize, failed: bool) {
        let core = self.core();
        if core.config.generational {
            core.stats.count_survivors(promoted, young);
        }
        if failed {
            core.report(EventKind::EvacuationFailure, "To-space exhausted", self.report.tag());
        }
    }

    /// Runs `change` while no scope is open.
    pub async fn flip<R, F>(&mut self, name: &'static str, change: F) -> R
    where
        R: Send + 'static,
        F: FnOnce(&mut World) -> R + Send + 'static,
    {
        if let Some(world) = &mut self.world {
            return change(world);
        }
        self.phase = None;
        let ((mailbox, send), tag) = (Mailbox::new(), self.report.begin_pause(name));
        self.core().rendezvous.request(name, move |world| {
            world.tag = tag;
            send(change(world));
        });
        mailbox.receive().await
    }

    /// Runs `body` while no scope is open. Its jobs run on the threads for pauses.
    pub async fn pause<R, F>(&mut self, name: &'static str, body: F) -> R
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
        self.flip(name, stopped).await
    }

    /// Returns when `job` has no work left.
    pub async fn run(&mut self, job: Arc<dyn Job>) {
        if !job.has_work(self.core()) {
            return;
        }
        let task = Task::new(job);
        if self.world.is_some() {
            return self.engine.finish_in_pause(&task);
        }
        if self.phase.is_none() {
            self.phase(self.phase_name);
        }
        let lane = self.engine.lane(self.kind);
        lane.set_task(Some(task.clone()));
        until(|| task.is_done()).await;
        lane.set_task(None);
    }

    /// Runs a part of an old cycle in the place of a young one, so that no other overlaps it.
    pub async fn as_young_cycle<R, F>(&mut self, part: impl FnOnce(Cycle<'static>) -> F) -> R
    where
        R: Send + 'static,
        F: Future<Output = R> + Send + 'static,
    {
        let (engine, (mailbox, send)) = (self.engine.clone(), Mailbox::new());
        let part = part(self.part(Kind::Young));
        self.phase = None;
        self.engine.young.enqueue(None, || {
            Box::pin(async move {
                engine.begin_runway(Kind::Young);
                send(part.await);
                engine.note_end(Kind::Young);
            })
        });
        mailbox.receive().await
    }

    /// Waits while a test holds cycles at this point. A pause is never held.
    pub async fn breakpoint(&mut self, point: Breakpoint) {
        if self.world.is_none() {
            let breakpoints = &self.engine.breakpoints;
            until(|| breakpoints.may_pass(point)).await;
        }
    }
}
