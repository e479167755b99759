//! A queue of calls into the program, which must not run in a pause, under a collector's lock or on
//! a worker. Destructors have one, and listeners another.
//!
//! A heap that may start threads has one for each queue, so a callback can take a mutex that the
//! program holds around its scopes. Otherwise the program's threads deliver between scopes.

use crate::base::callback::{self, Wait};
use crate::base::{Condvar, Instant, Mutex, has_passed, host};
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

/// A queue's thread ends after this long without work.
const LINGER: Duration = Duration::from_secs(1);
/// A destructor may recurse as deeply as the code that built its value on the main thread.
const STACK: usize = 8 << 20;
/// A thread that has not begun to run after this long is taken to be held up by the one that waits for it.
const LONGEST_START: Duration = Duration::from_secs(1);
/// A thread that waits for another's delivery looks this often whether it can help.
const POLL: Duration = Duration::from_millis(1);

/// What a [`Delivery`] hands its items to.
pub(super) trait Recipient: Send + Sync + 'static {
    type Item: Send;
    /// The name of the queue's own thread.
    const THREAD: &'static str;
    /// Whether an item must wait until the one before it is done.
    const IN_ORDER: bool;

    /// Makes the item's calls, and contains their panics. Returns what is left at the deadline.
    fn receive(&self, item: Self::Item, deadline: Option<Instant>) -> Option<Self::Item>;
}

struct State<I> {
    /// Items with their numbers, which rise.
    queue: VecDeque<(u64, I)>,
    next_number: u64,
    /// The numbers of the items that threads have taken and not finished.
    running: Vec<u64>,
    has_thread: bool,
    /// When that thread was asked for, until it runs.
    starting_since: Option<Instant>,
    closed: bool,
}

impl<I> State<I> {
    fn is_done_before(&self, end: u64) -> bool {
        let unfinished = self.queue.front().map(|(number, _)| number).into_iter();
        unfinished.chain(&self.running).all(|&number| number >= end)
    }
}

pub(super) struct Delivery<R: Recipient> {
    pub(super) recipient: R,
    /// The number of the heap.
    heap: u64,
    may_start_thread: bool,
    state: Mutex<State<R::Item>>,
    changed: Condvar,
    /// Items wait, and the queue's own thread has not been told of them. Written under the lock.
    unattended: AtomicBool,
}

impl<R: Recipient> Delivery<R> {
    pub(super) fn new(recipient: R, heap: u64, may_start_thread: bool) -> Arc<Self> {
        let state = Mutex::new(State {
            queue: VecDeque::new(),
            next_number: 0,
            running: Vec::new(),
            has_thread: false,
            starting_since: None,
            closed: false,
        });
        let (changed, unattended) = Default::default();
        Arc::new(Self { recipient, heap, may_start_thread, state, changed, unattended })
    }

    /// How many items no thread has taken.
    pub(super) fn len(&self) -> usize {
        self.state.lock().queue.len()
    }

    /// Only queues the item, so it may be called in a flip and under any lock.
    pub(super) fn push(&self, item: R::Item) {
        let state = &mut *self.state.lock();
        if !state.closed {
            state.queue.push_back((state.next_number, item));
            state.next_number += 1;
            self.unattended.store(true, Relaxed);
        }
    }

    /// Whether this thread is in one of the heap's callbacks, and so must not wait for them.
    pub(super) fn is_calling(&self) -> bool {
        callback::is_inside(self.heap)
    }

    /// Calls the queue's own thread to what is queued. Returns whether there is no such thread, so
    /// that the items wait for the program's.
    #[inline]
    pub(super) fn needs_program(self: &Arc<Self>) -> bool {
        self.unattended.load(Relaxed) && !self.call_thread()
    }

    fn call_thread(self: &Arc<Self>) -> bool {
        let mut state = self.state.lock();
        if !state.has_thread && self.may_start_thread && !state.closed {
            let this = self.clone();
            let thread = thread::Builder::new().name(R::THREAD.into()).stack_size(STACK);
            state.has_thread = thread.spawn(move || this.serve()).is_ok();
            state.starting_since = state.has_thread.then(Instant::now);
        }
        if state.has_thread {
            self.unattended.store(false, Relaxed);
            self.changed.notify_all();
        }
        state.has_thread
    }

    fn serve(&self) {
        host::use_all_cores();
        self.state.lock().starting_since = None;
        loop {
            while self.deliver_one(None) {}
            let (mut state, since) = (self.state.lock(), Instant::now());
            while !Self::can_take(&state) {
                if state.queue.is_empty() && (state.closed || since.elapsed() >= LINGER) {
                    state.has_thread = false;
                    return;
                }
                state = self.changed.wait(&self.state, state, LINGER);
            }
        }
    }

    fn can_take(state: &State<R::Item>) -> bool {
        !state.queue.is_empty() && (!R::IN_ORDER || state.running.is_empty())
    }

    /// Returns false if there was nothing to take.
    fn deliver_one(&self, deadline: Option<Instant>) -> bool {
        let mut state = self.state.lock();
        let taken = Self::can_take(&state).then(|| state.queue.pop_front());
        let Some((number, item)) = taken.flatten() else { return false };
        state.running.push(number);
        drop(state);
        let rest = callback::run(self.heap, || self.recipient.receive(item, deadline));
        let state = &mut *self.state.lock();
        state.running.retain(|&other| other != number);
        if let Some(rest) = rest {
            let place = state.queue.partition_point(|&(other, _)| other < number);
            state.queue.insert(place, (number, rest));
        }
        self.unattended.store(!state.queue.is_empty() && !state.has_thread, Relaxed);
        self.changed.notify_all();
        true
    }

    /// From a program thread between scopes: has the queue's own thread deliver, or else delivers
    /// `share(len)` items itself. Returns whether some still wait for the program.
    #[inline]
    pub(super) fn attend(
        self: &Arc<Self>,
        share: impl FnOnce(usize) -> usize,
        deadline: Option<Instant>,
    ) -> bool {
        self.needs_program() && {
            let share = |len| if self.is_calling() { 0 } else { share(len) };
            _ = (0..share(self.len())).all(|_| !has_passed(deadline) && self.deliver_one(deadline));
            self.unattended.load(Relaxed)
        }
    }

    /// Windows starts no thread while one runs the destructors of its thread-locals, which may be the one that waits.
    fn cannot_start(&self) -> bool {
        cfg!(windows)
            && self.state.lock().starting_since.is_some_and(|it| it.elapsed() >= LONGEST_START)
    }

    /// From a program thread: delivers one item, or waits at most `limit` for another thread to.
    pub(super) fn help_or_wait(self: &Arc<Self>, limit: Duration, deadline: Option<Instant>) {
        if !((self.needs_program() || self.cannot_start())
            && !self.is_calling()
            && self.deliver_one(deadline))
        {
            drop(self.changed.wait(&self.state, self.state.lock(), limit));
        }
    }

    /// From a program thread: returns true once all that is queued now has been delivered, or at
    /// once if that would be a deadlock. Returns false at the deadline.
    pub(super) fn finish(self: &Arc<Self>, deadline: Option<Instant>) -> bool {
        let end = self.state.lock().next_number;
        let Some(_wait) = Wait::begin(self.heap) else { return true };
        while !self.state.lock().is_done_before(end) {
            if has_passed(deadline) {
                return false;
            }
            self.help_or_wait(POLL, deadline);
        }
        true
    }

    /// Takes no more items, and delivers all that are left, on the thread that dropped the heap.
    /// If that thread cannot wait for a delivery, the one that is making it goes on to the end.
    pub(super) fn close(self: &Arc<Self>) {
        self.state.lock().closed = true;
        self.changed.notify_all();
        while self.deliver_one(None) {}
        self.finish(None);
    }
}
