//! Collecting for the sake of memory that objects own, and that nothing can measure.
//!
//! While the program makes *unmeasured* objects, the policy watches the process's *foreign* memory: the
//! part of its resident set that no ledger explains. If that grows, they may be to blame. When they are
//! not, the cost is one cycle for each allowance of growth, in proportion to what the cycle marks.

use super::room;
use super::rules::{Action, Rule};
use super::runway::OVERRUN_PATIENCE;
use super::snapshot::{Facts, Process, Snapshot};
use crate::policy::Kind;
use chromagc_core::Cause;
use std::time::Duration;

/// A sample takes some microseconds, and a thread can touch only a few megabytes in this time.
const SAMPLE_PERIOD: Duration = Duration::from_millis(2);
/// Foreign memory may grow this much between young cycles, and as much as is live between old ones.
const ALLOWANCE: usize = 16 << 20;
/// With this many allowances used up, threads wait for the cycle and its destructors.
const OVERRUN: usize = 3;
/// Where the system tells nothing, each unmeasured object is taken to own this much.
const GUESS: u64 = 4 << 10;
/// A quota lasts this long, since the program may go on to objects that own less.
const QUOTA_LIFE: Duration = Duration::from_secs(30);
/// Cycles for a quota take at most one part in this many of the time.
const QUOTA_DUTY: u32 = 10;

/// The resident set, and the foreign part of it. That can be negative, since not all that is committed
/// has been touched.
type Level = [i64; 2];

/// Growth above the lowest level since it was reset.
#[derive(Clone, Copy, Debug, Default)]
struct Gauge {
    lowest: Option<Level>,
    growth: usize,
}

impl Gauge {
    fn observe(&mut self, [resident, foreign]: Level) {
        let lowest = self.lowest.get_or_insert([resident, foreign]);
        *lowest = [lowest[0].min(resident), lowest[1].min(foreign)];
        // Memory that the allocator keeps after a destructor has freed it turns foreign, but is no growth.
        let growth = (resident - lowest[0]).min(foreign - lowest[1]);
        self.growth = growth.try_into().unwrap_or(usize::MAX);
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Watching,
    Collecting(Kind),
    /// Once the cycle's destructors have run, the allocator is trimmed and the gauges start afresh.
    Settling(Kind),
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Foreign {
    stage: Stage,
    /// Since the last cycle that this module knows of, and since the last old one.
    young: Gauge,
    old: Gauge,
    /// Never reset, so it also has the garbage that was made during a cycle, and has outlived that.
    total: Gauge,
    /// When the last sample was taken, and the count of unmeasured objects then.
    sampled: Option<(Duration, u64)>,
    /// Their count when one of these rules last started a cycle, when that was, and how long it took.
    collected: u64,
    collected_at: Duration,
    cost: Duration,
    /// How many of them it took, the last time, to use up an allowance.
    took: Option<u64>,
    /// A cycle is due after so many, until this time.
    quota: Option<(u64, Duration)>,
    /// Foreign memory has grown beside them at some time, so they may hold some.
    pub has_grown: bool,
}

impl Foreign {
    pub fn next_sample(&self) -> Duration {
        self.sampled.map_or(Duration::ZERO, |(at, _)| at + SAMPLE_PERIOD)
    }

    pub fn wants_sample(&self, heap: &Snapshot) -> bool {
        heap.now >= self.next_sample()
            && heap.unmeasured > self.sampled.map_or(0, |(_, count)| count)
    }

    pub fn observe(&mut self, heap: &Snapshot) {
        let Some(Process { resident, committed }) = heap.process else { return };
        let known = committed as i64 + heap.memory.outside() as i64;
        let guess = || known + heap.unmeasured.saturating_mul(GUESS).min(u64::MAX / 4) as i64;
        let resident = resident.map_or_else(guess, |bytes| bytes as i64);
        for gauge in [&mut self.young, &mut self.old, &mut self.total] {
            gauge.observe([resident, resident - known]);
        }
        self.sampled = Some((heap.now, heap.unmeasured));
        self.has_grown |= self.old.growth >= ALLOWANCE / 16;
    }

    /// One of this module's rules has started a cycle.
    pub fn start(&mut self, rule: Rule, kind: Kind, heap: &Snapshot) {
        let made = heap.unmeasured - self.collected;
        if rule == Rule::UNMEASURED_GROWTH {
            // An allocator that cannot be trimmed hides garbage in what the last cycle freed, so each
            // round would be longer than the one before. The length of the earlier one then holds.
            let shorter = self.took.filter(|&took| took > 0 && made >= took + took / 2);
            self.quota = shorter.map(|took| (took, heap.now + QUOTA_LIFE));
            self.took = shorter.or(Some(made));
        }
        (self.stage, self.collected, self.collected_at) =
            (Stage::Collecting(kind), heap.unmeasured, heap.now);
    }

    /// `is_upkeep` says that the cycle's purpose was to give memory back.
    pub fn end_cycle(&mut self, kind: Kind, is_upkeep: bool, heap: &Snapshot) {
        if matches!(self.stage, Stage::Collecting(awaited) if (awaited == Kind::Young) == (kind == Kind::Young))
        {
            (self.stage, self.cost) =
                (Stage::Settling(kind), heap.now.saturating_sub(self.collected_at));
        } else if is_upkeep && self.has_grown && self.stage == Stage::Watching {
            self.stage = Stage::Settling(kind);
        }
    }

    pub fn has_settled(&self, heap: &Snapshot) -> bool {
        matches!(self.stage, Stage::Settling(_)) && heap.memory.backlog == 0
    }

    pub fn is_watching(&self) -> bool {
        self.stage == Stage::Watching
    }

    /// The allocator is being trimmed.
    pub fn reset(&mut self) {
        if let Stage::Settling(kind) = self.stage {
            (self.stage, self.young) = (Stage::Watching, Gauge::default());
            if kind != Kind::Young {
                self.old = Gauge::default();
            }
        }
    }
}

/// How much of their allowances the young gauge and the old one have used, in whole allowances.
fn used(Facts { heap, goals, history }: Facts) -> [usize; 2] {
    let (foreign, most) = (&history.foreign, heap.memory.limit / 8);
    let young = ALLOWANCE.min(most);
    // The old gauge also sees the garbage that the next young cycle will free.
    let (young_used, slack) = match heap.traits.generational {
        true => (foreign.young.growth / young, young),
        false => (0, 0),
    };
    [
        young_used,
        foreign.old.growth.saturating_sub(slack) / goals.last.live.max(ALLOWANCE).min(most),
    ]
}

fn start(Facts { heap, history, .. }: Facts, kind: Kind) -> Option<Action> {
    let may_start = history.foreign.is_watching() && !heap.is_running(kind);
    may_start.then_some(Action::Start(kind, Cause::Allocation))
}

pub(super) fn growth(facts: Facts) -> Option<Action> {
    let [young, old] = used(facts);
    let as_old = (old > 0).then(|| start(facts, Kind::Old)).flatten();
    as_old.or_else(|| (young > 0).then(|| start(facts, Kind::Young))?)
}

pub(super) fn count(facts @ Facts { heap, history, .. }: Facts) -> Option<Action> {
    let Foreign { quota, collected, collected_at, cost, .. } = history.foreign;
    let (quota, _) = quota.filter(|&(_, until)| heap.now < until)?;
    let is_due =
        heap.unmeasured - collected >= quota && heap.now >= collected_at + cost * QUOTA_DUTY;
    is_due.then(|| start(facts, if heap.traits.generational { Kind::Young } else { Kind::Old }))?
}

pub(super) fn overrun(facts @ Facts { heap, history, .. }: Facts) -> Option<Action> {
    let ([young, old], memory) = (used(facts), &heap.memory);
    let is_tight = memory.extent() + history.foreign.old.growth > memory.limit + memory.limit / 8
        || history.foreign.total.growth > memory.limit / 2;
    if young.max(old) < if is_tight { 1 } else { OVERRUN } {
        return None;
    }
    match history.foreign.stage {
        Stage::Settling(_) => room::await_destructors(facts),
        // It may be another rule's cycle that keeps this module's from starting.
        _ => (heap.is_busy() && heap.held_up <= OVERRUN_PATIENCE).then_some(Action::AwaitCycles),
    }
}
