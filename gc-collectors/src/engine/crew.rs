//! What one heap has the pool's threads do.

use super::job::Task;
use super::{Cause, Engine, Kind, Outcome, Threads, pool};
use chromagc_core::internal::{AbortOnPanic, Backoff};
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
/// A heap that has allocated nothing for this long is idle.
const IDLE: Duration = Duration::from_secs(2);
/// The least free memory that is kept touched, since the first touch of a huge page can take milliseconds.
const WARM: usize = 6 << 20;
/// A smaller heap has no huge pages.
const WARMED_FROM: usize = 2 << 20;

pub(super) struct Crew {
    pub(super) threads: Threads,
    /// Workers that are serving the heap, or have been asked to.
    serving: AtomicUsize,
    /// The system has refused a thread, so the program does the work.
    refused: AtomicBool,
    /// A timer is set to look for idleness.
    watching: AtomicBool,
    pub(super) dismissed: AtomicBool,
}

impl Crew {
    pub(super) fn new(threads: Threads) -> Self {
        let no = || AtomicBool::new(false);
        Self {
            threads,
            serving: AtomicUsize::new(0),
            refused: no(),
            watching: no(),
            dismissed: no(),
        }
    }

    /// Whether workers run cycles beside the program.
    pub(super) fn exists(&self) -> bool {
        self.threads.in_background > 0 && !self.refused.load(Relaxed)
    }

    fn submit(&self, delay: Duration, errand: impl FnOnce() + Send + 'static) -> bool {
        let accepted =
            pool::submit(delay, self.threads.in_pause + self.threads.in_background, errand);
        self.refused.store(!accepted, Relaxed);
        accepted
    }
}

impl Engine {
    pub(super) fn finish_in_pause(&self, task: &Arc<Task>) {
        let helps = |_: &usize| {
            let (task, core) = (task.clone(), self.core.clone());
            self.crew.submit(Duration::ZERO, move || {
                let _abort = AbortOnPanic::arm();
                task.finish(&core, false);
            })
        };
        let helpers = (1..self.crew.threads.in_pause).take_while(helps).count();
        task.finish(&self.core, helpers == 0);
    }

    fn needs_warming(&self) -> bool {
        let space = &self.core.space;
        space.warm() < (space.committed() / 32).clamp(WARM, 8 * WARM)
            && (WARMED_FROM..space.limit.saturating_sub(WARM)).contains(&space.committed())
    }

    /// Sees that workers come, if there is work for them.
    pub(super) fn call_crew(&self) {
        if self.is_busy() {
            self.call_workers(self.crew.threads.in_background);
        }
    }

    /// The same, for a program that is allocating.
    pub(super) fn call_crew_to_keep_up(&self) {
        self.call_crew();
        if self.needs_warming() {
            self.call_workers(1);
        }
        if self.young.finished() + self.old.finished() > 0 || self.crew.serving.load(Relaxed) > 0 {
            self.watch_for_idleness();
        }
    }

    fn call_workers(&self, wanted: usize) {
        let Crew { serving, dismissed, threads, .. } = &self.crew;
        let one_more = |count| (count < wanted.min(threads.in_background)).then_some(count + 1);
        while !dismissed.load(Relaxed) && serving.try_update(SeqCst, SeqCst, one_more).is_ok() {
            let engine = self.shared();
            if !self.crew.submit(Duration::ZERO, move || engine.serve()) {
                serving.fetch_sub(1, SeqCst);
                return;
            }
        }
    }

    fn serve(&self) {
        let (end, mut backoff) = (Instant::now() + TURN, Backoff::default());
        while !self.crew.dismissed.load(Relaxed) && Instant::now() < end {
            let warmed = self.needs_warming() && self.core.space.warm_up();
            match self.work(&[&self.young, &self.old], Instant::now() + SLICE, FLIP_WAIT) {
                Outcome::OutOfTime => backoff = Backoff::default(),
                Outcome::Blocked if !self.breakpoints.hold_a_cycle() => backoff.wait(),
                _ if warmed => {}
                Outcome::Idle | Outcome::Flip | Outcome::Blocked => break,
            }
        }
        self.crew.serving.fetch_sub(1, SeqCst);
        // Whoever made more work meanwhile may have counted on this worker.
        if !self.core.rendezvous.is_pending() && !self.breakpoints.hold_a_cycle() {
            self.call_crew();
        }
    }

    fn watch_for_idleness(&self) {
        if self.crew.exists()
            && !self.crew.watching.load(Relaxed)
            && !self.crew.watching.swap(true, Relaxed)
        {
            self.look_again(self.core.space.allocated(), false);
        }
    }

    /// An idle heap is collected once, if that needs no pause, and then gives its free pages back.
    fn look_again(&self, allocated: usize, collected: bool) {
        let this = self.this.clone();
        self.crew.submit(IDLE, move || {
            let Some(engine) = this.upgrade().filter(|engine| !engine.crew.dismissed.load(Relaxed))
            else {
                return;
            };
            let now = engine.core.space.allocated();
            if now != allocated || engine.is_busy() {
                engine.look_again(now, collected && now == allocated);
            } else if !collected && engine.core.config.heals {
                engine.request(Kind::Full, Cause::Idle);
                engine.look_again(now, true);
            } else {
                engine.core.trim();
                engine.crew.watching.store(false, Relaxed);
            }
            engine.call_crew();
        });
    }
}
