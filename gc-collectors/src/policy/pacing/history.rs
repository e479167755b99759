//! What the policy remembers. Each method is a pure step from one history to the next.

use super::cores::Cores;
use super::foreign::Foreign;
use super::judge::Waste;
use super::room::Attained;
use super::rules::{Action, Decision, Rule};
use super::runway::Runway;
use super::snapshot::{Asker, Facts, Snapshot, Visit};
use super::upkeep::{Activity, TICK};
use crate::policy::{Goals, Kind};
use chromagc_core::Cause;
use chromagc_core::internal::{Appeal, Balance, Verdict};
use std::mem;
use std::time::Duration;

/// A cycle that has begun and not ended.
#[derive(Clone, Copy, Debug)]
pub(super) struct Running {
    pub runway: Runway,
    stamp: u64,
    began: Duration,
    /// The heap at that time.
    memory: Balance,
    changes: u64,
    unmeasured: u64,
}

/// The last cycle that collected old objects.
#[derive(Clone, Copy, Debug)]
pub(super) struct LastMarking {
    pub kind: Kind,
    pub began: Duration,
    pub took: Duration,
    /// The counts when it began.
    changes: u64,
    pub unmeasured: u64,
    /// What was allocated while it ran.
    pub allocated: usize,
    /// The old generation and its holes when it ended.
    pub old: usize,
    pub holes: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct History {
    /// Rises whenever a cycle begins or ends, so that a visit can tell which it has seen through.
    stamp: u64,
    running: [Option<Running>; 2],
    /// The stamps at which the last finished cycles of these kinds began, or ended.
    pub(super) young_began: u64,
    pub(super) full_began: u64,
    pub(super) old_ended: u64,
    /// A rule has asked for a full cycle, and none has ended since.
    pub(super) full_is_coming: bool,
    pub(super) young_ended_at: Duration,
    pub(super) allocated_at_full: u64,
    pub(super) marking: LastMarking,
    /// The last known count of changes, and when it is to be found out again.
    changes: u64,
    changes_due: Duration,
    /// What had been allocated when a program thread last looked in, and when that was.
    paced: (u64, Duration),
    /// When an onlooker last did, who then works on the cycles.
    pub(super) stepped_at: Option<Duration>,
    /// When the backlog was last seen empty or new, or a destructor was seen to have returned.
    pub(super) destructors_moved: Duration,
    destructors_seen: (u64, usize),
    pub(super) may_trim_at: Duration,
    pub(super) cores: Cores,
    pub(super) attained: Attained,
    pub(super) waste: Waste,
    pub(super) foreign: Foreign,
    pub(super) activity: Activity,
}

impl History {
    pub fn new(limit: usize) -> Self {
        let never = Duration::ZERO;
        Self {
            stamp: 1,
            running: [None; 2],
            young_began: 0,
            full_began: 0,
            old_ended: 0,
            full_is_coming: false,
            young_ended_at: never,
            allocated_at_full: 0,
            marking: LastMarking {
                kind: Kind::Full,
                began: never,
                took: never,
                changes: 0,
                unmeasured: 0,
                allocated: 0,
                old: 0,
                holes: 0,
            },
            changes: 0,
            changes_due: TICK,
            paced: (0, never),
            stepped_at: None,
            destructors_moved: never,
            destructors_seen: (0, 0),
            may_trim_at: never,
            cores: Cores::default(),
            attained: Attained::new(limit),
            waste: Waste::default(),
            foreign: Foreign::default(),
            activity: Activity::default(),
        }
    }

    /// Whether the heap is full of live data, so that the program is to get no more.
    pub fn is_full(&self) -> bool {
        self.attained.is_full
    }

    pub fn wants_changes(&self, heap: &Snapshot) -> bool {
        heap.now >= self.changes_due || heap.visit.starved && heap.visit.since == 0
    }

    pub fn wants_process(&self, heap: &Snapshot) -> bool {
        self.foreign.wants_sample(heap)
    }

    /// Whether the process has grown beside objects whose memory cannot be measured.
    pub fn has_seen_foreign_growth(&self) -> bool {
        self.foreign.has_grown
    }

    pub(super) fn running(&self, kind: Kind) -> Option<&Running> {
        self.running[usize::from(kind != Kind::Young)].as_ref()
    }

    pub(super) fn has_changed_since_marking(&self) -> bool {
        self.changes != self.marking.changes
    }

    /// Takes in a snapshot, before anything is decided on it. The first of a visit opens that visit.
    pub fn observe(&mut self, heap: &mut Snapshot) {
        if let Some(changes) = heap.changes {
            (self.changes, self.changes_due) = (changes, heap.now + TICK / 2);
        }
        if heap.destructors_run != self.destructors_seen.0 || self.destructors_seen.1 == 0 {
            self.destructors_moved = heap.now;
        }
        self.destructors_seen = (heap.destructors_run, heap.memory.backlog);
        self.attained.largest_scope = self.attained.largest_scope.max(heap.largest_scope);
        let is_excused = heap.awaits_scope && !self.cores.are_short(heap);
        self.running.iter_mut().flatten().for_each(|cycle| cycle.runway.observe(heap, is_excused));
        self.foreign.observe(heap);
        self.activity.observe(heap);
        if heap.visit.since == 0 && heap.visit.asker != Asker::Nobody {
            heap.visit.since = self.stamp;
            heap.visit.owing = self.arrive(heap);
        }
    }

    /// The allocation and the time that the asker has to help for.
    fn arrive(&mut self, heap: &Snapshot) -> Option<(usize, Duration)> {
        if heap.visit.asker == Asker::Onlooker {
            self.stepped_at = Some(heap.now);
            return None;
        }
        let (allocated, at) = mem::replace(&mut self.paced, (heap.memory.allocated, heap.now));
        let owing = (heap.memory.allocated_since(allocated), heap.now.saturating_sub(at));
        // What came before a cycle was due owes it nothing.
        Some(if heap.is_busy() { owing } else { (0, Duration::ZERO) })
    }

    /// Notes that a decision is being carried out. Returns the visit as it goes on.
    pub fn note(&mut self, Decision { rule, action }: Decision, heap: &Snapshot) -> Visit {
        let mut visit = heap.visit;
        visit.stalled |= action.stalls();
        match action {
            Action::Start(kind, _) => {
                self.full_is_coming |= kind == Kind::Full;
                if matches!(rule, Rule::UNMEASURED_GROWTH | Rule::UNMEASURED_COUNT) {
                    self.foreign.start(rule, kind, heap);
                }
            }
            Action::Assist(..) => visit.owing = None,
            // Not all that is free can be given back, and one thread's trying is enough.
            Action::Trim(_) => self.may_trim_at = heap.now + TICK / 2,
            Action::TrimAllocator => {
                self.foreign.reset();
                self.activity.allocator_trimmed();
            }
            Action::GiveWay => {
                self.cores.note_giving_way(heap);
                visit.ways_given += 1;
            }
            Action::Run(_) => self.cores.note_running(heap),
            Action::AwaitCycles | Action::AwaitDestructors => {}
        }
        visit
    }

    pub fn note_verdict(&mut self, appeal: &Appeal, verdict: &Verdict) {
        if verdict.room >= appeal.size {
            self.attained.is_full = false;
            self.waste.grant(appeal);
        }
    }

    pub fn begin_cycle(&mut self, kind: Kind, heap: &Snapshot, goals: &Goals) {
        self.stamp += 1;
        self.running[usize::from(kind != Kind::Young)] = Some(Running {
            runway: Runway::new(kind, Facts { heap, goals, history: self }),
            stamp: self.stamp,
            began: heap.now,
            memory: heap.memory,
            changes: self.changes,
            unmeasured: heap.unmeasured,
        });
    }

    /// `goals` are the new ones.
    pub fn end_cycle(&mut self, kind: Kind, cause: Cause, heap: &Snapshot, goals: &Goals) {
        let Some(cycle) = self.running[usize::from(kind != Kind::Young)].take() else { return };
        self.stamp += 1;
        let allocated = heap.memory.allocated_since(cycle.memory.allocated);
        // What the cycle would have left if the program had stood still, and destructors took no time.
        let left = Balance {
            pages: (heap.memory.pages + heap.memory.owned)
                .saturating_sub(heap.memory.backlog + allocated),
            owned: 0,
            ..heap.memory
        };
        self.attained.end_cycle(kind, cycle.memory.extent(), &left);
        let is_upkeep = matches!(cause, Cause::Idle | Cause::Request);
        self.foreign.end_cycle(kind, is_upkeep, heap);
        // Every kind of cycle collects the young generation.
        self.young_ended_at = heap.now;
        if is_upkeep && kind != Kind::Young {
            self.activity.forget_peaks();
        }
        if kind == Kind::Young {
            self.young_began = cycle.stamp;
            return;
        }
        self.old_ended = self.stamp;
        self.marking = LastMarking {
            kind,
            began: cycle.began,
            took: heap.now.saturating_sub(cycle.began),
            changes: cycle.changes,
            unmeasured: cycle.unmeasured,
            allocated,
            old: heap.memory.old,
            holes: heap.memory.holes,
        };
        if kind == Kind::Full {
            (self.full_began, self.full_is_coming) = (cycle.stamp, false);
            self.allocated_at_full = cycle.memory.allocated;
            self.waste.end_full(&left, goals, self.attained.is_full);
        }
    }
}
