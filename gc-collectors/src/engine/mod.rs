//! When cycles run, and on which threads.
//!
//! A cycle is an `async fn` that awaits flips and jobs. Any thread can take it a step further: a
//! worker, a thread that allocates, or one that waits in `collect`. So one description of a cycle
//! serves with workers and without, and nobody ever waits for a thread that has not been scheduled
//! to start it.

mod breakpoints;
mod crew;
mod cycle;
mod handle;
mod job;
mod lane;
mod pacing;
mod pool;
mod report;
mod resource;
mod stall;
mod stress;

pub use breakpoints::{Breakpoint, Hold};
pub(crate) use chromagc_core::Cause;
pub(crate) use cycle::{Cycle, Kind};
pub use handle::Handle;
pub(crate) use job::{Cursor, Job, Worker, each};
pub use resource::{Charge, Resource};

use breakpoints::Breakpoints;
use chromagc_core::internal::{AbortOnPanic, Config, Core};
use crew::Crew;
use lane::{BoxedCycle, Lane, Step};
use pacing::Pacing;
use report::{History, Report};
use stall::Shortage;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

/// When the next cycles are due.
#[derive(Clone, Copy)]
pub(crate) struct Triggers {
    /// A young cycle starts when this much has been allocated since the last.
    pub eden: usize,
    /// An old cycle starts when the old generation is this big.
    pub old_at: usize,
}

impl Triggers {
    pub fn old_only(old_at: usize) -> Self {
        Self { eden: usize::MAX, old_at }
    }
}

/// A collector: its cycles, and its policy.
pub(crate) trait Plan: Send + Sync + 'static {
    /// Whether it can bring scattered survivors together, and so free their pages.
    const COMPACTS: bool = true;
    /// Whether it answers a shortage during an old cycle with a full pause, which frees more.
    const FALLS_BACK: bool = false;

    /// Asked at the start, and after each cycle.
    fn triggers(&self) -> Triggers;

    /// One young cycle and one of another kind may run at the same time.
    fn run(
        self: Arc<Self>,
        kind: Kind,
        cycle: Cycle<'static>,
    ) -> impl Future<Output = ()> + Send + 'static;
}

/// [`Plan`] as a trait object.
trait AnyPlan: Send + Sync {
    fn triggers(&self) -> Triggers;
    fn start(self: Arc<Self>, kind: Kind, cycle: Cycle<'static>) -> BoxedCycle;
}

impl<P: Plan> AnyPlan for P {
    fn triggers(&self) -> Triggers {
        Plan::triggers(self)
    }

    fn start(self: Arc<Self>, kind: Kind, cycle: Cycle<'static>) -> BoxedCycle {
        Box::pin(self.run(kind, cycle))
    }
}

/// How many threads a collector uses.
#[derive(Clone, Copy)]
pub(crate) struct Threads {
    /// In a pause, the paused one included.
    pub in_pause: usize,
    /// Beside the program.
    pub in_background: usize,
}

pub(crate) struct Engine {
    core: Arc<Core>,
    plan: Arc<dyn AnyPlan>,
    /// [`Plan::COMPACTS`].
    compacts: bool,
    /// [`Plan::FALLS_BACK`].
    falls_back: bool,
    young: Lane,
    old: Lane,
    pacing: Pacing,
    shortage: Shortage,
    stress_turns: AtomicU32,
    crew: Crew,
    breakpoints: Breakpoints,
    history: History,
    this: Weak<Self>,
}

/// Why [`Engine::work`] returned.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    /// No cycle is running.
    Idle,
    OutOfTime,
    /// A flip waits for some scope or shift to end.
    Flip,
    /// Other threads have all the work, or a breakpoint holds it.
    Blocked,
}

/// A cycle that has been asked for.
#[derive(Clone, Copy)]
struct Ticket<'a>(&'a Lane, u64);

impl Ticket<'_> {
    fn is_done(self) -> bool {
        self.0.finished() >= self.1
    }
}

impl Engine {
    pub(crate) fn new<P: Plan>(config: Config, threads: Threads, plan: P) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            pacing: Pacing::new(plan.triggers()),
            shortage: Shortage::new(config.max_heap),
            stress_turns: 0.into(),
            core: Core::new(config),
            plan: Arc::new(plan),
            compacts: P::COMPACTS,
            falls_back: P::FALLS_BACK,
            young: Lane::default(),
            old: Lane::default(),
            crew: Crew::new(threads),
            breakpoints: Breakpoints::default(),
            history: History::default(),
            this: this.clone(),
        })
    }

    fn shared(&self) -> Arc<Self> {
        self.this.upgrade().expect("the caller has the engine")
    }

    fn lane(&self, kind: Kind) -> &Lane {
        if kind == Kind::Young { &self.young } else { &self.old }
    }

    fn is_busy(&self) -> bool {
        self.young.is_busy() || self.old.is_busy()
    }

    /// Whether a cycle waits at a breakpoint, or has waited longer than `patience` for a scope.
    fn is_held_up(&self, patience: Duration) -> bool {
        let late = self.core.rendezvous.late_scope();
        self.breakpoints.hold_a_cycle() || late.is_some_and(|late| late.waited > patience)
    }

    /// Asks for a cycle that starts after this call.
    fn request(&self, kind: Kind, cause: Cause) -> Ticket<'_> {
        let lane = self.lane(kind);
        Ticket(lane, lane.enqueue(Some((kind, cause)), || self.start(kind, cause)))
    }

    /// Asks for a cycle, unless one like it is running. Returns whether it did.
    fn request_if_idle(&self, kind: Kind, cause: Cause) -> bool {
        self.lane(kind).enqueue_if_idle((kind, cause), || self.start(kind, cause))
    }

    fn start(&self, kind: Kind, cause: Cause) -> BoxedCycle {
        let report = Report::new(&self.core);
        let cycle = Cycle::new(self.shared(), kind, cause, report.clone());
        let cycle = self.plan.clone().start(kind, cycle);
        let engine = self.shared();
        Box::pin(async move {
            engine.begin_runway(kind);
            report.cover(&engine, kind, cause, cycle).await;
            engine.note_end(kind);
        })
    }

    /// Runs the cycles of `lanes`, the first for preference, until about `deadline`. The caller has
    /// no scope of this heap open.
    fn work(&self, lanes: &[&Lane], deadline: Instant, flip_wait: Duration) -> Outcome {
        let (core, _abort) = (&*self.core, AbortOnPanic::arm());
        let mut out_of_time = false;
        loop {
            if core.rendezvous.is_pending() {
                if !core.rendezvous.await_flips(core, flip_wait) {
                    return Outcome::Flip;
                }
            } else if out_of_time {
                return Outcome::OutOfTime;
            }
            let Some(shift) = core.rendezvous.begin_shift() else { continue };
            let (mut step, young_cycles) = (Step::Idle, self.young.enqueued());
            for lane in lanes {
                step = step.max(lane.advance(core, deadline));
                if step == Step::Progress {
                    break;
                }
            }
            drop(shift);
            match step {
                _ if !self.is_busy() => return Outcome::Idle,
                Step::Progress => {}
                // The old cycle has asked for a flip, or for a young cycle, which can start at once.
                _ if core.rendezvous.is_pending() || self.young.enqueued() != young_cycles => {}
                Step::Idle | Step::Blocked => return Outcome::Blocked,
            }
            if out_of_time {
                return Outcome::OutOfTime;
            }
            out_of_time = Instant::now() >= deadline;
        }
    }
}
