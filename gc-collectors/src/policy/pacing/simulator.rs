//! A heap that is only figures, run by the real policy, so that minutes of a program take milliseconds.

use super::{
    Action, Asker, History, NextLook, Process, Rule, Snapshot, Traits, Visit, decide, judge,
};
use crate::policy::{Goals, Kind, Occupancy};
use chromagc_core::internal::{Admission, Appeal, Balance};
use chromagc_core::{Cause, Shortage};
use std::time::Duration;

pub const MIB: usize = 1 << 20;
/// What the program takes to allocate a mebibyte, and a collector to trace one.
const ALLOCATING: Duration = Duration::from_micros(500);
const TRACING: Duration = Duration::from_millis(2);
const WAITING: Duration = Duration::from_micros(200);

/// The collectors, as far as the policy can tell them apart.
#[derive(Clone, Copy, Debug)]
pub struct Design {
    pub generational: bool,
    /// Workers run its cycles. If not, it has no timer either.
    pub has_workers: bool,
}

impl Design {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..4).map(|bits| Self { generational: bits & 1 != 0, has_workers: bits & 2 != 0 })
    }
}

/// What one scope allocates.
#[derive(Clone, Copy, Default)]
pub struct Work {
    pub kept: usize,
    pub garbage: usize,
    /// What the garbage owns, unknown to the ledger.
    pub hidden: usize,
}

#[derive(Clone, Copy, Default)]
struct Garbage {
    counted: usize,
    hidden: usize,
}

struct Cycle {
    kind: Kind,
    cause: Cause,
    /// What it will free, and the work that is left, once it has begun.
    begun: Option<([Garbage; 2], Duration)>,
}

pub struct Simulator {
    design: Design,
    pub limit: usize,
    pub now: Duration,
    pub live: usize,
    /// Young garbage and old, whether or not a cycle has condemned it.
    garbage: [Garbage; 2],
    pub committed: usize,
    allocated: u64,
    eden: usize,
    unmeasured: u64,
    changes: u64,
    largest_scope: usize,
    starved: bool,
    lanes: [Vec<Cycle>; 2],
    goals: Goals,
    history: History,
    next: Option<NextLook>,
    timer: Option<Duration>,
    /// Each cycle that has been started.
    pub cycles: Vec<(Kind, Rule)>,
}

impl Simulator {
    pub fn new(design: Design, limit: usize) -> Self {
        Self {
            design,
            limit,
            now: Duration::ZERO,
            live: 0,
            garbage: Default::default(),
            committed: 0,
            allocated: 0,
            eden: 0,
            unmeasured: 0,
            changes: 0,
            largest_scope: 0,
            starved: false,
            lanes: Default::default(),
            goals: Self::goals(design, limit, Occupancy::default()),
            history: History::new(limit),
            next: None,
            timer: None,
            cycles: Vec::new(),
        }
    }

    fn goals(design: Design, limit: usize, last: Occupancy) -> Goals {
        let eden = if design.generational { (4 * MIB).min(limit / 8) } else { usize::MAX };
        Goals::new(eden, last.trigger(limit, last.goal(24 * MIB), limit / 4), last)
    }

    pub fn extent(&self) -> usize {
        self.live + self.garbage[0].counted + self.garbage[1].counted
    }

    pub fn hidden(&self) -> usize {
        self.garbage[0].hidden + self.garbage[1].hidden
    }

    pub fn markings(&self) -> usize {
        self.cycles.iter().filter(|&&(kind, _)| kind != Kind::Young).count()
    }

    fn balance(&self) -> Balance {
        let (limit, pages, committed) = (self.limit, self.extent(), self.committed);
        let old = pages - self.garbage[0].counted;
        Balance {
            limit,
            pages,
            committed,
            old,
            allocated: self.allocated,
            eden: self.eden,
            ..Balance::default()
        }
    }

    fn observe(&mut self, visit: Visit, marks: bool) -> Snapshot {
        let Design { generational, has_workers } = self.design;
        let mut heap = Snapshot {
            now: self.now,
            traits: Traits {
                frees: true,
                generational,
                compacts: true,
                marks_concurrently: true,
                falls_back: false,
                sizes_itself: true,
            },
            memory: self.balance(),
            young_busy: !self.lanes[0].is_empty(),
            old_busy: !self.lanes[1].is_empty(),
            has_workers,
            threads: 1,
            largest_scope: std::mem::take(&mut self.largest_scope),
            unmeasured: self.unmeasured,
            visit,
            ..Snapshot::default()
        };
        heap.changes = (marks || self.history.wants_changes(&heap)).then_some(self.changes);
        let process =
            Process { resident: Some(self.committed + self.hidden()), committed: self.committed };
        heap.process = self.history.wants_process(&heap).then_some(process);
        self.history.observe(&mut heap);
        heap
    }

    /// Gives the first cycle that waits so much time.
    fn collect_for(&mut self, time: Duration) {
        let Some(lane) = self.lanes.iter().position(|lane| !lane.is_empty()) else { return };
        let Cycle { kind, cause, begun } = self.lanes[lane][0];
        let (dead, work) = begun.unwrap_or_else(|| {
            let heap = self.observe(Visit::default(), kind != Kind::Young);
            self.history.begin_cycle(kind, &heap, &self.goals);
            self.eden = 0;
            match kind {
                Kind::Young => ([self.garbage[0], Garbage::default()], WAITING),
                _ => (self.garbage, WAITING + TRACING * (self.live / MIB) as u32),
            }
        });
        if work > time {
            return self.lanes[lane][0].begun = Some((dead, work - time));
        }
        for (garbage, dead) in self.garbage.iter_mut().zip(dead) {
            garbage.counted = garbage.counted.saturating_sub(dead.counted);
            garbage.hidden = garbage.hidden.saturating_sub(dead.hidden);
        }
        if kind != Kind::Young {
            let last =
                Occupancy { live: self.live, kept: self.live, footprint: self.balance().old };
            self.goals = Self::goals(self.design, self.limit, last);
        }
        self.committed = self.committed.min(self.limit.max(self.extent()));
        let heap = self.observe(Visit::default(), false);
        self.history.end_cycle(kind, cause, &heap, &self.goals);
        self.lanes[lane].remove(0);
        self.next = None;
    }

    fn pace(&mut self, asker: Asker) -> Admission {
        let starved = asker == Asker::Entering && std::mem::take(&mut self.starved);
        let mut visit = Visit::new(asker, false, starved, false);
        for _ in 0..1_000_000 {
            let heap = self.observe(visit, false);
            let decision = decide(&heap, &self.goals, &self.history);
            visit = self.history.note(decision, &heap);
            match decision.action {
                Action::Start(kind, cause) => {
                    self.cycles.push((kind, decision.rule));
                    self.lanes[usize::from(kind != Kind::Young)].push(Cycle {
                        kind,
                        cause,
                        begun: None,
                    });
                }
                Action::Assist(_, slice) => self.help(slice),
                Action::AwaitCycles | Action::AwaitDestructors => self.help(WAITING),
                Action::Trim(keep) => self.committed = self.committed.min(self.extent() + keep),
                Action::TrimAllocator | Action::GiveWay => {}
                Action::Run(next) => {
                    let due = next.timer.map(|delay| self.now + delay);
                    self.timer = if self.design.has_workers { self.timer.or(due) } else { due };
                    self.next = Some(next);
                    return next.admission;
                }
            }
        }
        panic!("the policy never lets the thread run");
    }

    fn help(&mut self, time: Duration) {
        self.now += time;
        self.collect_for(time);
    }

    /// Lets time pass with no scope open.
    pub fn rest(&mut self, time: Duration) {
        let end = self.now + time;
        while self.design.has_workers && self.now < end {
            self.help((end - self.now).min(Duration::from_millis(10)));
            if self.timer.take_if(|due| *due <= self.now).is_some() {
                self.pace(Asker::Onlooker);
            }
        }
        self.now = end.max(self.now);
    }

    /// Runs one scope. Returns the extent that it began with.
    pub fn scope(&mut self, work: Work) -> Result<usize, Shortage> {
        if self.starved || self.next.is_none_or(|next| next.admission != Admission::Go) {
            assert_ne!(self.pace(Asker::Entering), Admission::Unrepaid);
        }
        let (before, size) = (self.extent(), work.kept + work.garbage);
        if size > 0 && (self.history.is_full() || before + size > self.limit) {
            let appeal =
                Appeal { is_guest: false, size, fits_holes: false, in_scope: 0, live: self.live };
            let verdict = judge(&self.balance(), &appeal, &self.history);
            self.history.note_verdict(&appeal, &verdict);
            self.starved = true;
            if verdict.room < size {
                return Err(verdict.shortage);
            }
        }
        let garbage = &mut self.garbage[usize::from(!self.design.generational)];
        garbage.counted += work.garbage;
        garbage.hidden += work.hidden;
        self.unmeasured += u64::from(work.hidden > 0);
        self.live += work.kept;
        self.allocated += size as u64;
        self.eden += size;
        self.committed = self.committed.max(self.extent());
        self.largest_scope = self.largest_scope.max(size);
        self.rest(ALLOCATING.mul_f64((size + work.hidden) as f64 / MIB as f64));
        let is_due = |next: NextLook| {
            self.allocated >= next.allocated || work.hidden > 0 && self.now >= next.sample_at
        };
        let is_late = !self.design.has_workers && self.timer.is_some_and(|due| due <= self.now);
        if is_late || self.next.is_none_or(is_due) {
            self.pace(Asker::Leaving);
        }
        Ok(before)
    }

    /// Drops the root of so much live data.
    pub fn kill(&mut self, bytes: usize) {
        self.live -= bytes;
        self.garbage[1].counted += bytes;
        self.changes += 1;
    }

    /// Builds up live data in short scopes.
    pub fn fill(&mut self, bytes: usize) {
        for _ in 0..bytes / (MIB / 16) {
            self.scope(Work { kept: MIB / 16, ..Work::default() }).unwrap();
        }
    }
}
