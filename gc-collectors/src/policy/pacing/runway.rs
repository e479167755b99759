//! Having the program help a cycle that falls behind.

use super::history::Running;
use super::room;
use super::rules::{Action, Lanes, ramp};
use super::snapshot::{Facts, Snapshot};
use super::upkeep::TICK;
use crate::policy::Kind;
use std::mem;
use std::time::Duration;

/// While a cycle needs help, a thread looks in after allocating this much.
const STEP: usize = 32 << 10;
/// A cycle may take as long as the heap needs to grow this much, unless the heap is new and small.
const MIN_RUNWAY: usize = 16 << 20;
/// A young cycle that finds little alive ends within this time, which is less than waking a worker
/// for it would cost.
const FIRST_SLICE: Duration = Duration::from_micros(30);
const MOST_OWED: usize = 8 * STEP;
/// The help that a step owes when the runway is used up.
const FULL_ASSIST: Duration = Duration::from_micros(120);
/// With no workers, a cycle also gets this part of the time that passes, so that it ends however little is
/// allocated. It gets more if the program is at rest, and none if the program calls `step`.
const TIME_SHARE: u32 = 16;
const RESTING_SHARE: u32 = 4;
const LONGEST_SLICE: Duration = Duration::from_millis(50);
/// A cycle that has used this much of its runway is waited for, so that the heap stays in proportion
/// to its live set even if the worker is not scheduled.
const OVERRUN: f64 = 1.5;
/// Memory is not short then, so that wait ends when a scope is this late. It lasts longer as the heap grows on,
/// since the scope may only be waiting for a core that these threads keep busy.
pub(super) const OVERRUN_PATIENCE: Duration = Duration::from_millis(10);

/// How far the heap may grow while a cycle runs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Runway {
    start: u64,
    length: usize,
    /// The growth while the cycle waited for scopes, which no help would have saved.
    excused: usize,
    /// The level at the last look.
    seen: u64,
    /// It goes by allocation, and not by the footprint. A cycle in place withdraws the gaps of the pages that it takes,
    /// so there the footprint jumps with no growth. With one generation, the next cycle starts with all that is
    /// allocated during this one, so the sweep must not lengthen the runway.
    counts_allocation: bool,
}

impl Runway {
    pub fn new(kind: Kind, facts @ Facts { heap, goals, .. }: Facts) -> Self {
        let for_finalizers = goals.last.kept.saturating_sub(goals.last.live);
        let earned = if goals.overlapping { usize::MAX } else { ramp(heap, goals) };
        let counts_allocation = goals.overlapping || !heap.traits.generational;
        let allowed = match kind {
            Kind::Young if goals.overlapping => MIN_RUNWAY,
            Kind::Young => goals.eden.saturating_mul(4),
            // What only finalizers keep earns none, or each slow cycle would make the next one's longer.
            Kind::Old | Kind::Full => {
                let size = heap
                    .memory
                    .old
                    .min(goals.old_at)
                    .saturating_sub(for_finalizers.saturating_mul(2));
                // With no young cycles beside it, all that is allocated is growth.
                if goals.overlapping { size.saturating_mul(2) } else { size }
            }
        };
        let room = room::spare(facts).max(0).cast_unsigned().min(earned);
        let (start, length) =
            (Self::level(counts_allocation, heap), allowed.max(MIN_RUNWAY).min(room).max(STEP));
        Self { start, length, excused: 0, seen: start, counts_allocation }
    }

    fn level(counts_allocation: bool, heap: &Snapshot) -> u64 {
        if counts_allocation { heap.memory.allocated } else { heap.memory.footprint() as u64 }
    }

    pub fn observe(&mut self, heap: &Snapshot, is_excused: bool) {
        let before = mem::replace(&mut self.seen, Self::level(self.counts_allocation, heap));
        if is_excused {
            self.excused = self.excused.saturating_add(rise(before, self.seen));
        }
    }

    /// What is allocated during graces has to be traced and swept too.
    fn allowed(&self) -> usize {
        self.length.saturating_add(self.excused)
    }

    fn used(&self, heap: &Snapshot) -> usize {
        rise(self.start, Self::level(self.counts_allocation, heap)).saturating_sub(self.excused)
    }
}

fn rise(from: u64, to: u64) -> usize {
    to.saturating_sub(from).try_into().unwrap_or(usize::MAX)
}

/// How much may be allocated before a running cycle needs anything of the program's threads.
pub(super) fn distance(Facts { heap, history, .. }: Facts) -> usize {
    let of = |kind| match history.running(kind) {
        Some(_) if history.cores.are_short(heap) || !heap.has_workers => STEP,
        Some(_) if heap.awaits_scope => usize::MAX,
        Some(Running { runway, .. }) => {
            (runway.allowed() / 2).saturating_sub(runway.used(heap)).max(STEP)
        }
        None if heap.is_running(kind) => STEP,
        None => usize::MAX,
    };
    of(Kind::Young).min(of(Kind::Old))
}

/// The parts of their runways that the young cycle and the old one have used.
fn pressures(Facts { heap, history, .. }: Facts) -> [f64; 2] {
    [Kind::Young, Kind::Old].map(|kind| {
        history.running(kind).map_or(0.0, |Running { runway, .. }| {
            runway.used(heap) as f64 / runway.allowed() as f64
        })
    })
}

/// The work that allocation owes. Workers are left the first half of each runway.
pub(super) fn assist(facts @ Facts { heap, history, .. }: Facts) -> Option<Action> {
    let (allocated, elapsed) = heap.visit.owing.filter(|_| heap.is_busy())?;
    // A thread that has come from afar owes nothing for the way.
    let allocated = if heap.has_workers { allocated.min(MOST_OWED) } else { allocated };
    let [young, old] = pressures(facts);
    let pressure = young.max(old);
    let owed = if heap.has_workers { 2.0 * pressure - 1.0 } else { pressure.max(0.25) };
    let mut slice = FULL_ASSIST.mul_f64(owed.clamp(0.0, 2.0) * allocated as f64 / STEP as f64);
    if !heap.has_workers && history.stepped_at.is_none_or(|at| heap.now >= at + TICK) {
        let share = if history.activity.is_hungry() { TIME_SHARE } else { RESTING_SHARE };
        slice += (elapsed / share).min(LONGEST_SLICE);
    }
    // A cycle has no runway until it has begun, and its worker may be a long time coming.
    let waits = |kind| heap.is_running(kind) && history.running(kind).is_none();
    let lanes = match slice.is_zero() && heap.has_workers {
        true if allocated > 0 && waits(Kind::Old) => Lanes::Old,
        true if waits(Kind::Young) => Lanes::Young,
        true => return None,
        false if old > young => Lanes::OldFirst,
        false => Lanes::YoungFirst,
    };
    Some(Action::Assist(lanes, slice.max(FIRST_SLICE)))
}

pub(super) fn overrun(facts @ Facts { heap, .. }: Facts) -> Option<Action> {
    let [young, old] = pressures(facts);
    let excess = young.max(old) / OVERRUN;
    let patience = OVERRUN_PATIENCE.mul_f64((excess * excess).min(100.0));
    (excess > 1.0 && !heap.awaits_scope && heap.held_up <= patience).then_some(Action::AwaitCycles)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::{Goals, History, Occupancy};
    use chromagc_core::internal::Balance;

    #[test]
    fn a_sweep_lengthens_the_runway_only_if_there_are_generations() {
        const MIB: usize = 1 << 20;
        let used_after_sweep = |generational| {
            let mut heap = Snapshot::default();
            heap.traits.generational = generational;
            heap.memory = Balance { limit: 1024 * MIB, pages: 48 * MIB, ..Balance::default() };
            let goals = &Goals::old_only(32 * MIB, Occupancy::default());
            let facts = Facts { heap: &heap, goals, history: &History::new(1024 * MIB) };
            let runway = Runway::new(Kind::Old, facts);
            heap.memory.allocated += 20 * MIB as u64;
            runway.used(&heap)
        };
        assert_eq!([true, false].map(used_after_sweep), [0, 20 * MIB]);
    }
}
