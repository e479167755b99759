//! What the description of a cycle can await.

use super::job::{Job, Task};
use super::{Breakpoint, Engine};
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// A trigger was reached.
    Allocation,
    /// A thread is waiting for memory.
    Stall,
    /// Memory ran out before a concurrent cycle had ended.
    LostRace,
    /// The program asked, or is short of something that dead objects hold.
    Request,
    Idle,
    /// Stress, or a breakpoint.
    Test,
}

impl Cause {
    pub fn is_shortage(self) -> bool {
        matches!(self, Self::Stall | Self::LostRace)
    }
}

/// One cycle's access to the engine. The same code can run beside the program or inside a pause.
pub(crate) struct Cycle<'w> {
    engine: Arc<Engine>,
    kind: Kind,
    pub cause: Cause,
    /// Set inside a pause.
    world: Option<World<'w>>,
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
    pub(super) fn new(engine: Arc<Engine>, kind: Kind, cause: Cause) -> Self {
        Self { engine, kind, cause, world: None }
    }

    pub fn core(&self) -> &Core {
        &self.engine.core
    }

    /// How many threads share this cycle's jobs.
    pub fn threads(&self) -> usize {
        if self.world.is_some() { self.engine.crew.threads.in_pause } else { 1 }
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
        let (mailbox, send) = Mailbox::new();
        self.core().rendezvous.request(name, move |world| send(change(world)));
        mailbox.receive().await
    }

    /// Runs `body` while no scope is open. Its jobs run on the threads for pauses.
    pub async fn pause<R, F>(&mut self, name: &'static str, body: F) -> R
    where
        R: Send + 'static,
        F: AsyncFnOnce(&mut Cycle<'_>) -> R + Send + 'static,
    {
        let (engine, kind, cause) = (self.engine.clone(), self.kind, self.cause);
        let stopped = move |world: &mut World| {
            let mut cycle = Cycle { engine, kind, cause, world: Some(world.reborrow()) };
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
        let part = part(Cycle::new(engine.clone(), Kind::Young, self.cause));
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
