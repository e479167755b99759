//! Getting every thread out of its scope, so that the phase can change.
//!
//! | Stage | Workers | Program threads | Next |
//! |---|---|---|---|
//! | Idle | work in shifts | run | Draining, on a request |
//! | Draining | end their shifts | run | Armed, when the last has |
//! | Armed | wait | wait at scope entry | Idle, when no scope is open and the thread that saw so has run the flips; Late, when the budget is spent |
//! | Late | wait | run | Armed, when the late scopes have ended |
//!
//! A flip that was only [offered](Offer) is withdrawn when it has been late too often, which leads back to Idle.

mod members;

use super::grace::Graces;
use super::late_scope::LateScope;
use super::mutator::{RENDEZVOUS, Seat};
use super::shortage::Survey;
use super::world::World;
use crate::barrier::{Access, HeapState};
use crate::base::primitive::{AtomicBool, AtomicUsize, spin_loop};
use crate::base::{AbortOnPanic, Condvar, Instant, Mutex, MutexGuard};
use crate::phase::Epoch;
use crate::runtime::destructors::Destructors;
use crate::runtime::monitor::Monitor;
use members::Member;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

const FIRST_BUDGET: Duration = Duration::from_micros(500);
/// The longest budget in an empty heap. It doubles for each eighth of the limit that is in use.
const EMPTY_HEAP_BUDGET: Duration = Duration::from_millis(8);
/// The longest of all, since a scope may be waiting for a thread that the budget keeps out.
const LONGEST_BUDGET: Duration = Duration::from_secs(10);
/// Waking a thread takes about this long, so a shorter wait spins.
const SPIN: Duration = Duration::from_micros(50);
/// A thread that leaves its scope can miss the signal, so sleepers look again this often.
const POLL: Duration = Duration::from_millis(1);
/// A scope is reported as late when it has been awaited this long.
const REPORTED_FROM: Duration = Duration::from_millis(10);

/// The terms of a flip that its cycle can do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Offer {
    /// How long threads wait for it in one attempt.
    pub budget: Duration,
    pub attempts: u32,
}

struct Flip {
    name: &'static str,
    run: Box<dyn FnOnce(&mut World) + Send>,
    offer: Option<Offer>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Idle,
    Draining,
    /// The budget runs from when the first program thread waits.
    Armed {
        deadline: Option<Instant>,
    },
    Late,
    /// The heap's objects have been buried, so no flip runs again.
    Closed,
}

struct State {
    members: Vec<Member>,
    /// The members' seats, as a flip is given them.
    seats: Vec<Arc<Seat>>,
    stage: Stage,
    flips: Vec<Flip>,
    /// A thread cannot go on until the waiting flips have run.
    is_awaited: bool,
    /// When the open scopes were signaled, and how long after that the next report is due.
    armed: (Instant, Duration),
    shifts: usize,
    budget: Duration,
    sleepers: usize,
    changes: u64,
}

pub struct Rendezvous {
    /// A copy of the heap's, which saves entering a scope a load.
    heap_number: u64,
    heap: Arc<HeapState>,
    monitor: Arc<Monitor>,
    destructors: Destructors,
    /// The last era in which a guard was forgotten.
    forgotten_in: AtomicU64,
    /// Locked by the one thread that surveys the heap.
    pub(super) last_survey: Mutex<Option<Survey>>,
    pub(super) graces: Graces,
    state: Mutex<State>,
    changed: Condvar,
    /// Some flip has been requested and has not run. Written under the lock.
    pending: AtomicBool,
    /// How many seats had a thread at the last flip or adoption. Written under the lock.
    threads: AtomicUsize,
}

/// The right to do collector work outside a scope. No flip happens while one exists.
pub struct Shift<'a>(&'a Rendezvous);

impl Shift<'_> {
    pub fn access(&self) -> Access<'_> {
        // SAFETY: a rendezvous is armed only when no shift exists.
        unsafe { Access::new(&self.0.heap) }
    }
}

impl Drop for Shift<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.shifts -= 1;
        state.arm_if_drained();
    }
}

impl State {
    fn has_needed_flip(&self) -> bool {
        self.flips.iter().any(|flip| flip.offer.is_none())
    }

    /// How long threads wait in this attempt.
    fn patience(&self) -> Duration {
        let budget = |flip: &Flip| flip.offer.map_or(self.budget, |offer| offer.budget);
        self.flips.iter().map(budget).max().unwrap_or_default()
    }

    fn arm_if_drained(&mut self) {
        if self.stage == Stage::Draining && self.shifts == 0 {
            self.arm();
        }
    }

    fn arm(&mut self) {
        self.stage = Stage::Armed { deadline: None };
        self.armed = (Instant::now(), REPORTED_FROM);
        for member in &self.members {
            member.seat.flags().signal.fetch_or(RENDEZVOUS, SeqCst);
        }
    }

    fn late_scope(&self) -> Option<LateScope> {
        let awaited =
            |member: &&Member| member.is_active() && (member.late || self.stage != Stage::Late);
        let member = self
            .members
            .iter()
            .find(awaited)
            .filter(|_| !matches!(self.stage, Stage::Idle | Stage::Draining))?;
        // No scope begins while the rendezvous is armed, so this one is at least as old as that.
        member.last_scope(self.armed.0.elapsed())
    }

    /// Reports the scope that `leaving` has just ended, or else an open one, if it is late.
    fn report_late(&mut self, monitor: &Monitor, leaving: Option<&Seat>) {
        if !monitor.events.are_heard() || matches!(self.stage, Stage::Idle | Stage::Draining) {
            return;
        }
        let (waited, due) = (self.armed.0.elapsed(), self.armed.1);
        let late = match leaving {
            Some(seat) if waited >= REPORTED_FROM => self.members[seat.index()].last_scope(waited),
            None if waited >= due => {
                self.armed.1 = waited * 10;
                self.late_scope()
            }
            _ => None,
        };
        if let Some(LateScope { thread, location, waited }) = late {
            monitor.report_late_scope(thread, location, waited);
        }
    }
}

impl Rendezvous {
    /// # Safety
    /// The heap has no other rendezvous.
    pub(crate) unsafe fn new(
        heap: Arc<HeapState>,
        monitor: Arc<Monitor>,
        destructors: Destructors,
    ) -> Self {
        let state = State {
            members: Vec::new(),
            seats: Vec::new(),
            stage: Stage::Idle,
            flips: Vec::new(),
            is_awaited: false,
            armed: (Instant::now(), REPORTED_FROM),
            shifts: 0,
            budget: FIRST_BUDGET,
            sleepers: 0,
            changes: 0,
        };
        Self {
            heap_number: heap.number,
            heap,
            monitor,
            destructors,
            forgotten_in: AtomicU64::new(0),
            last_survey: Mutex::default(),
            graces: Graces::default(),
            state: Mutex::new(state),
            changed: Condvar::new(),
            pending: AtomicBool::new(false),
            threads: AtomicUsize::new(0),
        }
    }

    #[inline(always)]
    pub(super) fn heap_number(&self) -> u64 {
        self.heap_number
    }

    pub(crate) fn monitor(&self) -> &Monitor {
        &self.monitor
    }

    pub(super) fn destructors(&self) -> &Destructors {
        &self.destructors
    }

    pub(super) fn is_overdrawn(&self) -> bool {
        let balance = self.heap.ledger().balance();
        !balance.refusing && balance.extent() > balance.limit
    }

    /// Has `flip` run when no scope is open and no shift goes on.
    pub fn request(&self, name: &'static str, flip: impl FnOnce(&mut World) + Send + 'static) {
        self.offer(name, None, flip);
    }

    /// The same, but if there is an `offer` and no rendezvous is to be had on its terms, `flip` is dropped.
    pub fn offer(
        &self,
        name: &'static str,
        offer: Option<Offer>,
        flip: impl FnOnce(&mut World) + Send + 'static,
    ) {
        #[cfg(loom)]
        if offer.is_some() && crate::base::primitive::model::refuses_offers() {
            return;
        }
        let mut state = self.state.lock();
        state.flips.push(Flip { name, run: Box::new(flip), offer });
        self.pending.store(true, Relaxed);
        if state.stage == Stage::Idle {
            state.stage = Stage::Draining;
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

    /// Asks for the flip that frees the locks whose guards a scope of this era has forgotten.
    pub(super) fn release_locks(&self, era: Epoch) {
        self.forgotten_in.store(era.0, Relaxed);
        self.request("Release Locks", |world| world.begin_era());
    }

    pub(crate) fn was_guard_forgotten_in(&self, era: Epoch) -> bool {
        self.forgotten_in.load(Relaxed) == era.0
    }

    /// The scope that the waiting flip is held up by, if there is one.
    pub fn late_scope(&self) -> Option<LateScope> {
        self.state.lock().late_scope()
    }

    /// Whether only offered flips are waiting, for scopes that have outlasted an attempt.
    pub fn is_offer_late(&self) -> bool {
        self.is_pending() && {
            let state = self.state.lock();
            state.stage == Stage::Late && !state.has_needed_flip()
        }
    }

    /// Drops the waiting flips, once the shifts have ended. Returns false if a scope is still open,
    /// which only a leaked coroutine can bring about.
    pub(crate) fn close(&self) -> bool {
        let mut state = self.state.lock();
        while state.shifts > 0 {
            state = self.changed.wait(&self.state, state, POLL / 10);
        }
        state.stage = Stage::Closed;
        self.heap.end_solo();
        self.pending.store(true, Relaxed);
        let flips = mem::take(&mut state.flips);
        let quiet = !state.members.iter().any(Member::is_active);
        // SAFETY: no scope is open, and no scope, shift or flip follows.
        state
            .seats
            .iter()
            .filter(|_| quiet)
            .for_each(|seat| unsafe { seat.mutator() }.queue_unburied());
        // What a flip has captured may take locks as it is dropped.
        drop(state);
        drop(flips);
        quiet
    }

    /// Runs the waiting flips, if no scope is open.
    fn try_flip(&self, state: &mut State) -> bool {
        if state.flips.is_empty() {
            return false;
        }
        if state.stage == Stage::Late
            && !state.members.iter().any(|member| member.late && member.is_active())
        {
            // Scopes that overlap for longer than the budget would put the flip off for ever. So once a thread
            // needs it, the others wait for twice as long as those scopes have just taken to end.
            if mem::take(&mut state.is_awaited) {
                state.budget = state.budget.max(2 * state.armed.0.elapsed()).min(LONGEST_BUDGET);
            }
            state.arm();
        }
        if !matches!(state.stage, Stage::Armed { .. })
            || state.members.iter().any(Member::is_active)
        {
            state.report_late(&self.monitor, None);
            return false;
        }
        let _abort = AbortOnPanic::arm();
        for Flip { name, run, .. } in state.flips.drain(..) {
            // SAFETY: the rendezvous is armed, so no shift goes on or can begin. No member is active,
            // and each has been signaled, so it waits for the lock that this thread holds.
            unsafe { World::run(&self.heap, &self.monitor, &state.seats, name, run) };
        }
        state.budget = (state.budget * 7 / 8).clamp(FIRST_BUDGET, self.usual_limit());
        self.disarm(state);
        true
    }

    fn disarm(&self, state: &mut State) {
        state.members.iter_mut().for_each(Member::release);
        self.count_threads(state);
        state.stage = Stage::Idle;
        state.is_awaited = false;
        // A worker that leaves either sees this, or is seen to have left by this thread.
        self.pending.store(false, SeqCst);
        self.wake(state);
    }

    fn wake(&self, state: &State) {
        if state.sleepers > 0 {
            self.changed.notify_all();
        }
    }

    /// The longest budget while no thread needs the flip.
    fn usual_limit(&self) -> Duration {
        let eighths = self.heap.ledger().balance().footprint() / (self.heap.ledger().limit / 8);
        EMPTY_HEAP_BUDGET * (1 << eighths.min(7))
    }

    /// Says that the caller cannot go on until the waiting flips have run.
    pub fn insist(&self) {
        let state = &mut *self.state.lock();
        state.is_awaited = state.has_needed_flip();
    }

    /// Lets the waiting threads go on, and leaves the next attempt to the late ones. Returns whether
    /// none follows, since every flip has been withdrawn.
    fn give_up(&self, state: &mut State) -> bool {
        state.flips.retain_mut(|flip| {
            flip.offer.as_mut().is_none_or(|offer| {
                offer.attempts = offer.attempts.saturating_sub(1);
                offer.attempts > 0
            })
        });
        if state.flips.is_empty() {
            self.disarm(state);
            return true;
        }
        for member in &mut state.members {
            member.late = member.is_active();
            if !member.late {
                member.release();
            }
        }
        state.stage = Stage::Late;
        if state.has_needed_flip() {
            state.budget = (state.budget * 2).min(self.usual_limit());
        }
        self.wake(state);
        false
    }

    /// Lets an active seat pass its signal, since another thread's open scope keeps every flip out. Once this
    /// has had the lock, nobody who saw the seat idle is still looking for an open scope.
    pub(super) fn admit_guest(&self, seat: &Seat) {
        let state = &mut *self.state.lock();
        if state.stage == Stage::Idle {
            state.members[seat.index()].release();
        }
    }

    /// Answers a mutator's signal from outside its scope. If it will `wait`, this returns only when
    /// it may enter one. Returns whether it ran the flips itself, or withdrew them.
    pub(super) fn attend(&self, seat: &Seat, wait: bool) -> bool {
        let since = Instant::now();
        let mut state = self.lock_soon(since);
        if !wait {
            state.report_late(&self.monitor, Some(seat));
        }
        loop {
            if self.try_flip(&mut state) {
                return true;
            }
            let (budget, now) = (state.patience(), Instant::now());
            let Stage::Armed { deadline } = &mut state.stage else {
                state.members[seat.index()].release();
                return false;
            };
            if !wait {
                return false;
            }
            match deadline.get_or_insert(now + budget).checked_duration_since(now) {
                Some(left) => state = self.pause(state, since, left),
                None if self.give_up(&mut state) => return true,
                None => {}
            }
        }
    }

    /// Runs the waiting flips, or waits about `limit` for another thread to. Returns whether none
    /// is left. The caller has no scope of this heap open, and no shift.
    pub fn await_flips(&self, limit: Duration) -> bool {
        let since = Instant::now();
        let mut state = self.lock_soon(since);
        while !self.try_flip(&mut state) && state.stage != Stage::Idle {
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
        state = self.changed.wait(&self.state, state, left.min(POLL));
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
