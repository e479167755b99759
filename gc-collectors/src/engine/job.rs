//! Work that threads can share, and can put down at any time.

use chromagc_core::internal::{
    Access, Backoff, Core, HeapState, Instant, Mutex, Workspace, count_work,
};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub(crate) trait Job: Send + Sync {
    /// Whether there is work that no thread has taken.
    fn has_work(&self, heap: &HeapState) -> bool;

    /// Works until there is nothing to take, or the worker should stop. What it has taken and not
    /// done, it puts back.
    fn work(&self, worker: &mut Worker);
}

/// A thread that is doing a job, in a shift or in a pause.
pub(crate) struct Worker<'a> {
    pub core: &'a Core,
    pub work: Workspace<'a>,
    alone: bool,
    /// There is none in a pause.
    deadline: Option<Instant>,
}

impl<'a> Worker<'a> {
    #[inline(always)]
    pub fn access(&self) -> Access<'a> {
        self.work.access()
    }

    /// Whether no other thread is using the heap.
    #[inline(always)]
    pub fn is_alone(&self) -> bool {
        self.alone
    }

    /// Whether the program is stopped.
    #[inline(always)]
    pub fn in_pause(&self) -> bool {
        self.deadline.is_none()
    }

    #[inline]
    pub fn should_stop(&self) -> bool {
        self.deadline
            .is_some_and(|deadline| self.core.rendezvous.is_pending() || Instant::now() >= deadline)
    }
}

/// A job that is being done.
pub(super) struct Task {
    job: Arc<dyn Job>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    workers: usize,
    done: bool,
}

/// What came of joining a task.
#[derive(PartialEq, Eq)]
pub(super) enum Joined {
    Worked,
    /// Others have all the work, and may find more.
    Waiting,
    Done,
}

impl Task {
    pub(super) fn new(job: Arc<dyn Job>) -> Arc<Self> {
        Arc::new(Self { job, state: Mutex::default() })
    }

    pub(super) fn is_done(&self) -> bool {
        self.state.lock().done
    }

    /// Works on the task. Once it is done, this no longer looks at the heap.
    ///
    /// # Safety
    /// The task is of this core. While it is not done, the caller has a shift, or the task belongs to
    /// a pause, in which case there is no deadline. If `alone`, no other thread uses the heap.
    pub(super) unsafe fn join(
        &self,
        core: &Core,
        deadline: Option<Instant>,
        alone: bool,
    ) -> Joined {
        let mut state = self.state.lock();
        if state.done || !self.job.has_work(&core.heap) {
            state.done |= state.workers == 0;
            return if state.done { Joined::Done } else { Joined::Waiting };
        }
        state.workers += 1;
        drop(state);
        // SAFETY: the task is not done while this thread counts as a worker, so the caller's shift or
        // the task's pause keeps the phase as it is.
        let access = unsafe { Access::new(&core.heap) };
        access.with_workspace(|work| self.job.work(&mut Worker { core, work, alone, deadline }));
        self.state.lock().workers -= 1;
        Joined::Worked
    }

    /// In a pause: returns when the task is done.
    ///
    /// # Safety
    /// The task belongs to a pause of this core, which changes no phase until it is done. If `alone`,
    /// no other thread uses the heap.
    pub(super) unsafe fn finish(&self, core: &Core, alone: bool) {
        let mut backoff = Backoff::default();
        loop {
            // SAFETY: the task belongs to a pause of this core.
            match unsafe { self.join(core, None, alone) } {
                Joined::Worked => backoff = Backoff::default(),
                Joined::Waiting => backoff.wait(),
                Joined::Done => return,
            }
        }
    }
}

/// Hands out the numbers below a bound, each once.
pub(crate) struct Cursor {
    next: AtomicUsize,
    end: usize,
}

impl Cursor {
    pub fn new(end: usize) -> Self {
        Self { next: AtomicUsize::new(0), end }
    }

    pub fn has_more(&self) -> bool {
        self.next.load(Relaxed) < self.end
    }

    pub fn take(&self) -> Option<usize> {
        self.has_more().then(|| self.next.fetch_add(1, Relaxed)).filter(|&next| next < self.end)
    }
}

/// An item is mostly a page, which takes about this long.
const ITEM: Duration = Duration::from_micros(30);

struct Each<T, F> {
    items: Vec<T>,
    cursor: Cursor,
    visit: F,
}

/// The job of visiting each item, roughly in order.
pub(crate) fn each<T, F>(items: Vec<T>, visit: F) -> Arc<dyn Job>
where
    T: Send + Sync + 'static,
    F: Fn(&T, &mut Worker) + Send + Sync + 'static,
{
    Arc::new(Each { cursor: Cursor::new(items.len()), items, visit })
}

impl<T: Send + Sync, F: Fn(&T, &mut Worker) + Send + Sync> Job for Each<T, F> {
    fn has_work(&self, _: &HeapState) -> bool {
        self.cursor.has_more()
    }

    fn work(&self, worker: &mut Worker) {
        while let Some(index) = self.cursor.take() {
            (self.visit)(&self.items[index], worker);
            count_work(ITEM);
            if worker.should_stop() {
                return;
            }
        }
    }
}
