//! Running destructors, outside pauses, the collector's locks and its workers.
//!
//! A heap that may start threads has one for this, so a destructor can take a mutex that the
//! program holds around its scopes. Otherwise the program's threads run them between scopes.

use crate::Core;
use crate::grave::{Grave, Graveyard};
use crate::sync::{Condvar, Mutex};
use std::cell::Cell;
use std::collections::{BTreeSet, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};
use std::{mem, thread};

/// The thread ends after this long without work.
pub(crate) const LINGER: Duration = Duration::from_secs(1);
/// A destructor may recurse as deeply as the code that built its value on the main thread.
const STACK: usize = 8 << 20;

thread_local! {
    static IN_DESTRUCTOR: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is running a destructor, and so must not wait for destructors.
pub fn in_destructor() -> bool {
    IN_DESTRUCTOR.get()
}

/// Runs user code that must not wait for destructors or listeners. It must not unwind.
pub(crate) fn as_destructor(user_code: impl FnOnce()) {
    let nested = IN_DESTRUCTOR.replace(true);
    user_code();
    IN_DESTRUCTOR.set(nested);
}

/// Runs user code whose panic, which the hook has reported, must not stop the rest.
pub(crate) fn contain(user_code: impl FnOnce()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(user_code)) {
        // Dropping a payload can panic too.
        mem::forget(catch_unwind(AssertUnwindSafe(|| drop(payload))));
    }
}

#[derive(Default)]
struct State {
    queue: VecDeque<Grave>,
    /// How many graves have been taken from the queue, which numbers them.
    taken: u64,
    running: BTreeSet<u64>,
    has_thread: bool,
    closed: bool,
}

#[derive(Default)]
pub struct Destructors {
    state: Mutex<State>,
    changed: Condvar,
    /// Graves wait for the program's threads. Written under the lock.
    needs_program: AtomicBool,
    backlog: AtomicUsize,
    finished: AtomicU64,
}

impl Destructors {
    /// The bytes that are waiting for destructors.
    pub fn backlog(&self) -> usize {
        self.backlog.load(Relaxed)
    }

    /// How many destructors have run.
    pub fn finished(&self) -> u64 {
        self.finished.load(Relaxed)
    }

    /// Queues the dead of a collection, and takes over `owned` bytes of the count for them. It may
    /// be called in a flip, so it takes no part in a rendezvous: the driver calls `dispatch` later.
    pub fn submit(&self, core: &Core, dead: Graveyard, owned: usize) {
        let graves = dead.close(owned);
        let bytes: usize = graves.iter().map(|grave| grave.bytes).sum();
        core.space.owned.adjust_dead(bytes.wrapping_sub(owned).cast_signed());
        if !graves.is_empty() {
            self.backlog.fetch_add(bytes, Relaxed);
            self.state.lock().queue.extend(graves);
        }
    }

    /// Sees that some thread will run what is queued.
    pub fn dispatch(&self, core: &Core) {
        let mut state = self.state.lock();
        if state.queue.is_empty() || state.closed {
            return;
        }
        if !state.has_thread && core.config.destructor_thread {
            let core = core.this.upgrade().expect("the caller has the core");
            let thread = thread::Builder::new().name("chromagc-drop".into()).stack_size(STACK);
            let serve = move || {
                crate::host::use_all_cores();
                core.destructors.serve(&core)
            };
            state.has_thread = thread.spawn(serve).is_ok();
        }
        if state.has_thread {
            self.changed.notify_all();
        } else if !self.needs_program.swap(true, Relaxed) {
            drop(state);
            core.rendezvous.signal_all();
        }
    }

    fn serve(&self, core: &Core) {
        loop {
            while self.run_one(core) {}
            let (mut state, since) = (self.state.lock(), Instant::now());
            while state.queue.is_empty() {
                if state.closed || since.elapsed() >= LINGER {
                    state.has_thread = false;
                    return;
                }
                state = self.changed.wait(state, LINGER);
            }
        }
    }

    /// Empties one grave, if there is one.
    fn run_one(&self, core: &Core) -> bool {
        let mut state = self.state.lock();
        let Some(grave) = state.queue.pop_front() else {
            self.needs_program.store(false, Relaxed);
            return false;
        };
        let (number, bytes) = (state.taken, grave.bytes);
        state.taken += 1;
        state.running.insert(number);
        drop(state);
        as_destructor(|| grave.empty(|| _ = self.finished.fetch_add(1, Relaxed)));
        core.space.owned.adjust_dead(-bytes.cast_signed());
        self.backlog.fetch_sub(bytes, Relaxed);
        self.state.lock().running.remove(&number);
        self.changed.notify_all();
        true
    }

    fn is_for_this_thread(&self) -> bool {
        self.needs_program.load(Relaxed) && !in_destructor()
    }

    /// Does a share of the work that waits for the program. Returns whether some is left.
    pub(crate) fn run_some(&self, core: &Core) -> bool {
        self.is_for_this_thread() && {
            // A share that follows the queue's length keeps up with any rate of death.
            let share = self.state.lock().queue.len() / 4 + 4;
            (0..share).all(|_| self.run_one(core))
        }
    }

    /// From a program thread: runs a grave, or waits at most `limit` for another thread to.
    pub fn help_or_wait(&self, core: &Core, limit: Duration) {
        if !(self.is_for_this_thread() && self.run_one(core)) {
            drop(self.changed.wait(self.state.lock(), limit));
        }
    }

    /// From a program thread: returns true once all that is queued now has run, or at once from a
    /// destructor. Returns false at the deadline.
    pub fn finish(&self, core: &Core, deadline: Option<Instant>) -> bool {
        self.dispatch(core);
        let state = self.state.lock();
        let end = state.taken + state.queue.len() as u64;
        drop(state);
        let done = |state: &State| {
            state.taken >= end && state.running.first().is_none_or(|&first| first >= end)
        };
        while !in_destructor() && !done(&self.state.lock()) {
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return false;
            }
            self.help_or_wait(core, Duration::from_millis(1));
        }
        true
    }

    /// Runs all that is left, on the thread that dropped the heap.
    pub(crate) fn close(&self, core: &Core) {
        self.state.lock().closed = true;
        self.changed.notify_all();
        while self.run_one(core) {}
        self.finish(core, None);
    }
}
