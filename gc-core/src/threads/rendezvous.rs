//! Getting every thread out of its scope, so that the phase can change.
//!
//! | Stage | Workers | Program threads | Next |
//! |---|---|---|---|
//! | Idle | work in shifts | run | Draining, on a request |
//! | Draining | end their shifts | run | Armed, when the last has |
//! | Armed | wait | wait at scope entry | Idle, when no scope is open and the thread that saw so has run the flips; Late, when the budget is spent |
//! | Late | wait | run | Armed, when the late scopes have ended |

use super::mutator::{Mutator, PACE, RENDEZVOUS};
use super::world::World;
use crate::Core;
use crate::pointers::MAX_HOLDERS;
use crate::primitive::{AtomicBool, AtomicUsize, spin_loop};
use crate::sync::{AbortOnPanic, Condvar, Mutex, MutexGuard};
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};
use std::{fmt, mem};

const FIRST_BUDGET: Duration = Duration::from_micros(500);
/// The longest budget in an empty heap. It doubles for each eighth of the limit that is in use.
const EMPTY_HEAP_BUDGET: Duration = Duration::from_millis(8);
/// Waking a thread takes about this long, so a shorter wait spins.
const SPIN: Duration = Duration::from_micros(50);
/// A thread that leaves its scope can miss the signal, so sleepers look again this often.
const POLL: Duration = Duration::from_millis(1);
/// A scope is reported as late when it has been awaited this long.
const REPORTED_FROM: Duration = Duration::from_millis(10);

type Flip = (&'static str, Box<dyn FnOnce(&mut World) + Send>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Idle,
    Draining,
    /// The budget runs from when the first program thread waits.
    Armed {
        deadline: Option<Instant>,
    },
    Late,
}

pub(super) struct Member {
    pub(super) mutator: Arc<Mutator>,
    thread: Thread,
    /// Its scope has outlasted a rendezvous.
    late: bool,
}

struct State {
    members: Vec<Member>,
    stage: Stage,
    flips: Vec<Flip>,
    requested: Instant,
    /// When the open scopes were signaled, and how long after that the next report is due.
    armed: (Instant, Duration),
    shifts: usize,
    budget: Duration,
    sleepers: usize,
}

pub struct Rendezvous {
    state: Mutex<State>,
    changed: Condvar,
    /// Some flip has been requested and has not run. Written under the lock.
    pending: AtomicBool,
    /// How many members there are. Written under the lock.
    threads: AtomicUsize,
}

/// The right to do collector work outside a scope. No flip happens while one exists.
pub struct Shift<'a>(&'a Rendezvous);

impl Drop for Shift<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.shifts -= 1;
        state.arm_if_drained();
    }
}

/// A scope that a flip has been waiting for.
#[derive(Clone, Debug)]
pub struct LateScope {
    pub thread: Thread,
    pub location: &'static Location<'static>,
    pub waited: Duration,
}

impl fmt::Display for LateScope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.thread.name() {
            Some(name) => write!(f, "thread {name:?}")?,
            None => write!(f, "{:?}", self.thread.id())?,
        }
        write!(f, " has stayed for {:.0?} in the scope opened at {}", self.waited, self.location)
    }
}

impl Member {
    fn is_active(&self) -> bool {
        self.mutator.active.load(SeqCst)
    }

    fn last_scope(&self, waited: Duration) -> Option<LateScope> {
        // SAFETY: only static locations are stored.
        let location = unsafe { self.mutator.location.load(Relaxed).as_ref() }?;
        Some(LateScope { thread: self.thread.clone(), location, waited })
    }

    fn release(&mut self) {
        self.late = false;
        self.mutator.signal.fetch_and(!RENDEZVOUS, SeqCst);
    }
}

impl State {
    fn arm_if_drained(&mut self) {
        if self.stage == Stage::Draining && self.shifts == 0 {
            self.arm();
        }
    }

    fn arm(&mut self) {
        self.stage = Stage::Armed { deadline: None };
        self.armed = (Instant::now(), REPORTED_FROM);
        for member in &self.members {
            member.mutator.signal.fetch_or(RENDEZVOUS, SeqCst);
        }
    }

    fn late_scope(&self) -> Option<LateScope> {
        let awaited =
            |member: &&Member| member.is_active() && (member.late || self.stage != Stage::Late);
        let member = self.members.iter().find(awaited).filter(|_| self.stage != Stage::Idle)?;
        member.last_scope(self.requested.elapsed())
    }

    /// Reports the scope that `leaving` has just ended, or else an open one, if it is late.
    fn report_late(&mut self, core: &Core, leaving: Option<&Mutator>) {
        if !core.events.are_heard() || matches!(self.stage, Stage::Idle | Stage::Draining) {
            return;
        }
        let (waited, due) = (self.armed.0.elapsed(), self.armed.1);
        let late = match leaving {
            Some(mutator) if waited >= REPORTED_FROM => {
                self.members[mutator.number() as usize - 1].last_scope(waited)
            }
            None if waited >= due => {
                self.armed.1 = waited * 10;
                self.late_scope().map(|late| LateScope { waited, ..late })
            }
            _ => None,
        };
        late.into_iter().for_each(|late| core.report_late(late));
    }
}

impl Rendezvous {
    pub(crate) fn new() -> Self {
        let state = State {
            members: Vec::new(),
            stage: Stage::Idle,
            flips: Vec::new(),
            requested: Instant::now(),
            armed: (Instant::now(), REPORTED_FROM),
            shifts: 0,
            budget: FIRST_BUDGET,
            sleepers: 0,
        };
        Self {
            state: Mutex::new(state),
            changed: Condvar::new(),
            pending: AtomicBool::new(false),
            threads: AtomicUsize::new(0),
        }
    }

    /// Gives the calling thread the mutator of one that has ended, or a new one.
    pub(super) fn adopt(&self, core: &Core) -> Arc<Mutator> {
        let (members, thread) = (&mut self.state.lock().members, thread::current());
        if let Some(member) =
            members.iter_mut().find(|member| !member.mutator.adopted.swap(true, Acquire))
        {
            member.thread = thread;
            return member.mutator.clone();
        }
        let number = members.len() as u64 + 1;
        assert!(number <= MAX_HOLDERS, "more than {MAX_HOLDERS} threads use one heap at once");
        let mutator = Arc::new(Mutator::new(core, number));
        members.push(Member { mutator: mutator.clone(), thread, late: false });
        self.threads.store(members.len(), Relaxed);
        mutator
    }

    /// The most threads that have used the heap at once.
    pub fn threads(&self) -> usize {
        self.threads.load(Relaxed)
    }

    /// Has `flip` run when no scope is open and no shift goes on.
    pub fn request(&self, name: &'static str, flip: impl FnOnce(&mut World) + Send + 'static) {
        let mut state = self.state.lock();
        state.flips.push((name, Box::new(flip)));
        self.pending.store(true, Relaxed);
        if state.stage == Stage::Idle {
            (state.stage, state.requested) = (Stage::Draining, Instant::now());
            state.arm_if_drained();
        }
    }

    /// Whether a flip is waiting, so that shifts should end.
    #[inline]
    pub fn is_pending(&self) -> bool {
        self.pending.load(SeqCst)
    }

    /// Starts a shift, unless a flip is waiting.
    pub fn begin_shift(&self) -> Option<Shift<'_>> {
        if self.is_pending() {
            return None;
        }
        let mut state = self.state.lock();
        (state.stage == Stage::Idle).then(|| {
            state.shifts += 1;
            Shift(self)
        })
    }

    /// Has every thread call the driver at its next scope boundary.
    pub fn signal_all(&self) {
        for member in &self.state.lock().members {
            member.mutator.signal.fetch_or(PACE, Relaxed);
        }
    }

    /// Whether some open scope seems to have a guard of the lock at this address.
    pub(crate) fn has_guard_of(&self, lock: usize) -> bool {
        self.state.lock().members.iter().any(|member| member.mutator.guards.lists(lock))
    }

    /// The scope that the waiting flip is held up by, if there is one.
    pub fn late_scope(&self) -> Option<LateScope> {
        self.state.lock().late_scope()
    }

    /// The same, if a rendezvous has given up on it.
    pub(crate) fn overdue_scope(&self) -> Option<LateScope> {
        let state = self.state.lock();
        state.late_scope().filter(|_| state.stage == Stage::Late)
    }

    /// Drops the waiting flips, once the shifts have ended. Returns false if a scope is still open,
    /// which only a leaked coroutine can bring about.
    pub(crate) fn close(&self) -> bool {
        let mut state = self.state.lock();
        while state.shifts > 0 {
            state = self.changed.wait(state, POLL / 10);
        }
        state.stage = Stage::Late;
        self.pending.store(true, Relaxed);
        let (flips, quiet) =
            (mem::take(&mut state.flips), !state.members.iter().any(Member::is_active));
        drop((state, flips));
        quiet
    }

    /// Runs the waiting flips, if no scope is open.
    fn try_flip(&self, core: &Core, state: &mut State) -> bool {
        if state.flips.is_empty() {
            return false;
        }
        if state.stage == Stage::Late
            && !state.members.iter().any(|member| member.late && member.is_active())
        {
            state.arm();
        }
        if !matches!(state.stage, Stage::Armed { .. })
            || state.members.iter().any(Member::is_active)
        {
            state.report_late(core, None);
            return false;
        }
        let _abort = AbortOnPanic::arm();
        for (name, flip) in state.flips.drain(..) {
            World::run(core, &state.members, name, flip);
        }
        state.members.iter_mut().for_each(Member::release);
        (state.stage, state.budget) = (Stage::Idle, (state.budget * 7 / 8).max(FIRST_BUDGET));
        // A worker that leaves either sees this, or is seen to have left by this thread.
        self.pending.store(false, SeqCst);
        self.wake(state);
        true
    }

    fn wake(&self, state: &State) {
        if state.sleepers > 0 {
            self.changed.notify_all();
        }
    }

    /// Lets the waiting threads go on, and leaves the next attempt to the late ones.
    fn give_up(&self, core: &Core, state: &mut State) {
        for member in &mut state.members {
            member.late = member.is_active();
            if !member.late {
                member.release();
            }
        }
        let eighths = core.space.footprint() / (core.space.limit / 8);
        (state.stage, state.budget) =
            (Stage::Late, (state.budget * 2).min(EMPTY_HEAP_BUDGET * (1 << eighths.min(7))));
        self.wake(state);
    }

    /// Answers a mutator's signal from outside its scope. If it will `wait`, this returns only when
    /// it may enter one. Returns whether it ran the flips itself.
    pub(super) fn attend(&self, core: &Core, mutator: &Mutator, wait: bool) -> bool {
        let since = Instant::now();
        let mut state = self.lock_soon(since);
        if !wait {
            state.report_late(core, Some(mutator));
        }
        loop {
            if self.try_flip(core, &mut state) {
                return true;
            }
            let (budget, now) = (state.budget, Instant::now());
            let Stage::Armed { deadline } = &mut state.stage else {
                state.members[mutator.number() as usize - 1].release();
                return false;
            };
            if !wait {
                return false;
            }
            match deadline.get_or_insert(now + budget).checked_duration_since(now) {
                Some(left) => state = self.pause(state, since, left),
                None => self.give_up(core, &mut state),
            }
        }
    }

    /// Runs the waiting flips, or waits about `limit` for another thread to. Returns whether none
    /// is left. The caller has no scope of this heap open, and no shift.
    pub fn await_flips(&self, core: &Core, limit: Duration) -> bool {
        let since = Instant::now();
        let mut state = self.lock_soon(since);
        while !self.try_flip(core, &mut state) && state.stage != Stage::Idle {
            let Some(left) = limit.checked_sub(since.elapsed()) else { return false };
            state = self.pause(state, since, left);
        }
        true
    }

    /// Waits for a change, for at most `left`.
    fn pause<'a>(
        &'a self,
        mut state: MutexGuard<'a, State>,
        since: Instant,
        left: Duration,
    ) -> MutexGuard<'a, State> {
        if since.elapsed() < SPIN {
            drop(state);
            let until = Instant::now() + (SPIN / 5).min(left);
            while self.is_pending() && Instant::now() < until {
                spin_loop();
            }
            return self.lock_soon(since);
        }
        state.sleepers += 1;
        state = self.changed.wait(state, left.min(POLL));
        state.sleepers -= 1;
        state
    }

    /// Locks without sleeping, if the holder is running a short flip.
    fn lock_soon(&self, since: Instant) -> MutexGuard<'_, State> {
        loop {
            match self.state.try_lock() {
                Some(state) => return state,
                None if since.elapsed() < SPIN => spin_loop(),
                None => return self.state.lock(),
            }
        }
    }
}
