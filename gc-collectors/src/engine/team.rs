//! One heap's share of the pool's threads.

use super::job::Task;
use super::pool;
use chromagc_core::internal::{AbortOnPanic, Core, World};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub(super) struct Team {
    /// The threads that work in a pause, the paused one included.
    pub in_pause: usize,
    /// Those that work beside the program.
    pub in_background: usize,
    /// The system has refused a thread, so the program does the work.
    refused: AtomicBool,
}

impl Team {
    pub fn new(in_pause: usize, in_background: usize) -> Self {
        Self { in_pause, in_background, refused: AtomicBool::new(false) }
    }

    /// Whether workers run cycles beside the program.
    pub fn has_workers(&self) -> bool {
        self.in_background > 0 && !self.refused.load(Relaxed)
    }

    /// Returns false if the pool has no thread for the errand.
    pub fn submit(&self, delay: Duration, errand: impl FnOnce() + Send + 'static) -> bool {
        let accepted = pool::submit(delay, self.in_pause + self.in_background, Box::new(errand));
        self.refused.store(!accepted, Relaxed);
        accepted
    }

    /// Does a task on so many of the threads of a pause.
    ///
    /// # Safety
    /// The flip is of this core.
    pub unsafe fn finish_in_pause(
        &self,
        core: &Arc<Core>,
        _: &mut World,
        task: &Arc<Task>,
        threads: usize,
    ) {
        let helps = |_: &usize| {
            let (task, core) = (task.clone(), core.clone());
            self.submit(Duration::ZERO, move || {
                let _abort = AbortOnPanic::arm();
                // SAFETY: the flip waits below until the task is done, and changes no phase meanwhile.
                unsafe { task.finish(&core, false) };
            })
        };
        let helpers = (1..threads).take_while(helps).count();
        // SAFETY: this is the flip, so only its helpers can be using the heap.
        unsafe { task.finish(core, helpers == 0) };
    }
}
