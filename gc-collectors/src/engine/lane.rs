//! A *lane*: a queue of cycles that run one after another. A heap has one for young cycles, and one
//! for the rest.

use super::job::{Joined, Task};
use crate::policy::Kind;
use chromagc_core::Cause;
use chromagc_core::internal::{Core, Instant, Mutex, Shift};
use std::collections::VecDeque;
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::task::{Context, Waker};

pub(super) type BoxedCycle = Pin<Box<dyn Future<Output = ()> + Send>>;

/// What a waiting cycle was asked for as, if others may share it.
type Request = Option<(Kind, Cause)>;

#[derive(Default)]
pub(super) struct Lane {
    waiting: Mutex<VecDeque<(Request, BoxedCycle)>>,
    /// Locked while it is polled.
    running: Mutex<Option<BoxedCycle>>,
    /// What the running cycle awaits, and whether it stops waiting if it is outrun.
    task: Mutex<Option<(Arc<Task>, bool)>>,
    /// Cycles are numbered from 1. Written under the lock of `waiting`.
    enqueued: AtomicU64,
    finished: AtomicU64,
    /// A thread has run out of memory while the running cycle was under way.
    is_outrun: AtomicBool,
    /// The heap has gone, and a new cycle would only keep the engine alive.
    abandoned: AtomicBool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Step {
    Idle,
    Blocked,
    Progress,
}

/// A cycle that has been asked for.
#[derive(Clone, Copy)]
pub(super) struct Ticket<'a>(&'a Lane, u64);

impl Ticket<'_> {
    pub(super) fn is_done(self) -> bool {
        self.0.finished() >= self.1
    }
}

impl Lane {
    /// The last cycle that has been asked for.
    pub(super) fn last(&self) -> Ticket<'_> {
        Ticket(self, self.enqueued())
    }

    pub(super) fn enqueued(&self) -> u64 {
        self.enqueued.load(SeqCst)
    }

    pub(super) fn finished(&self) -> u64 {
        self.finished.load(SeqCst)
    }

    pub(super) fn is_busy(&self) -> bool {
        self.finished() < self.enqueued()
    }

    /// A cycle for `request` that has not started yet.
    pub(super) fn enqueue(
        &self,
        request: Request,
        make: impl FnOnce() -> BoxedCycle,
    ) -> Ticket<'_> {
        let mut waiting = self.waiting.lock();
        if self.abandoned.load(SeqCst) {
            return Ticket(self, 0);
        }
        let number = match waiting
            .iter()
            .rev()
            .position(|(other, _)| request.is_some() && *other == request)
        {
            Some(from_end) => self.enqueued() - from_end as u64,
            None => {
                waiting.push_back((request, make()));
                self.enqueued.fetch_add(1, SeqCst) + 1
            }
        };
        Ticket(self, number)
    }

    /// Whether a part of an old cycle is waiting for its turn.
    pub(super) fn has_part_waiting(&self) -> bool {
        self.waiting.lock().iter().any(|(request, _)| request.is_none())
    }

    pub(super) fn set_task(&self, task: Option<(Arc<Task>, bool)>) {
        let _dropped_outside_the_lock = mem::replace(&mut *self.task.lock(), task);
    }

    /// Says that allocation has outrun the running cycle. With its task gone, the cycle is polled next, and finds out.
    pub(super) fn outrun(&self) {
        // Under the lock, or the flag could be cleared for the next cycle before this took that one's task.
        let mut task = self.task.lock();
        self.is_outrun.store(true, SeqCst);
        let _dropped_outside_the_lock = task.take_if(|&mut (_, is_cancelable)| is_cancelable);
        drop(task);
    }

    pub(super) fn is_outrun(&self) -> bool {
        self.is_outrun.load(SeqCst)
    }

    /// Works on the running cycle's task, or runs the cycle to its next `await`.
    ///
    /// # Safety
    /// The core and the shift are of the heap that the lane's cycles collect.
    pub(super) unsafe fn advance(&self, core: &Core, _: &Shift, deadline: Instant) -> Step {
        if !self.is_busy() {
            return Step::Idle;
        }
        let task = self.task.lock().clone();
        // SAFETY: the shift keeps flips out, and the thread does not claim to be alone.
        match task.map(|(task, _)| unsafe { task.join(core, Some(deadline), false) }) {
            Some(Joined::Worked) => return Step::Progress,
            Some(Joined::Waiting) => return Step::Blocked,
            Some(Joined::Done) | None => {}
        }
        let Some(mut running) = self.running.try_lock() else { return Step::Blocked };
        if running.is_none() {
            // A thread that is still short of memory says so again.
            self.is_outrun.store(false, SeqCst);
            *running = self.waiting.lock().pop_front().map(|(_, cycle)| cycle);
        }
        let Some(cycle) = &mut *running else { return Step::Idle };
        // Nothing needs waking: whoever ends a wait goes on to poll.
        if cycle.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready() {
            *running = None;
            self.finished.fetch_add(1, SeqCst);
            return Step::Progress;
        }
        if self.task.lock().is_some() { Step::Progress } else { Step::Blocked }
    }

    /// Drops every cycle.
    ///
    /// # Safety
    /// The heap is closed: a cycle that stops halfway leaves it unusable.
    pub(super) unsafe fn abandon(&self) {
        self.abandoned.store(true, SeqCst);
        self.set_task(None);
        self.running.lock().take();
        self.waiting.lock().clear();
    }
}
