//! The list of rules, and those that start cycles as the program allocates.

use super::history::History;
use super::snapshot::{Asker, Facts, Snapshot};
use super::{cores, foreign, room, runway, upkeep};
use crate::policy::{Goals, Kind, Occupancy};
use chromagc_core::Cause;
use chromagc_core::internal::Admission;
use std::time::Duration;

/// A thread looks in after allocating this much at the latest.
const STRIDE: usize = 1 << 20;
/// A new heap's eden is this big, so that a program can have many small heaps.
const FIRST_EDEN: usize = 2 << 20;
/// The same for a heap of one generation.
const FIRST_SIZE: usize = 6 << 20;
/// The most that is allocated during such a heap's first concurrent cycles, with their overrun.
const FIRST_FLOATING: usize = 2 * FIRST_EDEN;
/// Eden grows to its goal as the heap proves busy: it is at most this part of all that was allocated.
const RAMP: usize = 8;
/// Or as it proves not to be small: eden may be this many times the old generation.
const EDEN_PER_OLD: usize = 4;

/// The name of a rule, as the log and `Event::rule` show it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rule(pub &'static str);

impl Rule {
    /// Not the policy's: a call of `collect`.
    pub const COLLECT: Self = Self("collect");
    /// Nor these: the `stress` option, and `hold_at`.
    pub const STRESS: Self = Self("stress");
    pub const BREAKPOINT: Self = Self("breakpoint");
    /// The policy's, when the room that there was has not served.
    pub const FAILED_ALLOCATION: Self = Self("failed-allocation");
    const SHORT_OF_ROOM: Self = Self("short-of-room");
    pub const OVER_LIMIT: Self = Self("over-limit");
    pub(super) const UNMEASURED_GROWTH: Self = Self("unmeasured-growth");
    pub(super) const UNMEASURED_COUNT: Self = Self("unmeasured-count");

    /// Whether the cycle is for memory that dead objects own, and that no ledger shows.
    pub fn is_for_shortage(self) -> bool {
        [Self::FAILED_ALLOCATION, Self::OVER_LIMIT, Self::SHORT_OF_ROOM].contains(&self)
    }

    pub fn is_for_unmeasured(self) -> bool {
        self == Self::UNMEASURED_GROWTH || self == Self::UNMEASURED_COUNT
    }
}

/// Which lanes a thread works on, in the order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lanes {
    Young,
    Old,
    YoungFirst,
    OldFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Start(Kind, Cause),
    /// Work on the running cycles for this long.
    Assist(Lanes, Duration),
    /// Stall for a moment, and help the running cycles meanwhile.
    AwaitCycles,
    /// Let other threads have this one's core, if any wants it.
    GiveWay,
    /// Stall for a moment, and help to run destructors if this thread may.
    AwaitDestructors,
    /// Give the system the free pages beyond this many bytes.
    Trim(usize),
    /// Have the global allocator give back what destructors have freed.
    TrimAllocator,
    Run(NextLook),
}

impl Action {
    /// Whether the thread's scope is waiting for it.
    pub fn stalls(self) -> bool {
        match self {
            Self::Start(_, cause) => !matches!(cause, Cause::Allocation | Cause::Idle),
            other => matches!(other, Self::AwaitCycles | Self::AwaitDestructors),
        }
    }
}

/// When the policy must be asked again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NextLook {
    pub admission: Admission,
    /// When this much has been allocated in all.
    pub allocated: u64,
    /// From this time on, when something unmeasured has been made.
    pub sample_at: Duration,
    /// After this long in any case, unless the heap is too small to have anything to give back.
    pub timer: Option<Duration>,
    /// The free memory that workers should keep touched meanwhile.
    pub warm: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Decision {
    pub rule: Rule,
    pub action: Action,
}

type Test = fn(Facts) -> Option<Action>;

/// The rules that need no waiting, most urgent first.
const STEPS: [(Rule, Test); 11] = [
    (Rule("old-trigger"), old_trigger),
    (Rule("eden-full"), eden_full),
    (Rule::UNMEASURED_GROWTH, foreign::growth),
    (Rule::UNMEASURED_COUNT, foreign::count),
    (Rule("settled"), upkeep::settled),
    (Rule("periodic"), upkeep::periodic),
    (Rule("sparse"), upkeep::sparse),
    (Rule("stale-eden"), upkeep::stale_eden),
    (Rule("assist"), runway::assist),
    (Rule("trim"), upkeep::trim),
    (Rule("trim-allocator"), upkeep::trim_allocator),
];

/// The rules that have a thread wait before it enters a scope.
const STALLS: [(Rule, Test); 8] = [
    (Rule::FAILED_ALLOCATION, room::failed_allocation),
    (Rule("resource"), room::resource),
    (Rule::OVER_LIMIT, room::over_limit),
    (Rule::SHORT_OF_ROOM, room::short_of_room),
    (Rule("destructors-lag"), room::destructors_lag),
    (Rule("unmeasured-overrun"), foreign::overrun),
    (Rule("overrun"), runway::overrun),
    (Rule("give-way"), cores::give_way),
];

/// What the asking thread is to do next.
pub(crate) fn decide(heap: &Snapshot, goals: &Goals, history: &History) -> Decision {
    let (facts, visit) = (Facts { heap, goals, history }, heap.visit);
    let first = |rules: &[(Rule, Test)]| {
        let mut rules = rules.iter().filter(|_| heap.traits.frees);
        rules.find_map(|&(rule, test)| Some(Decision { rule, action: test(facts)? }))
    };
    // A thread that waits for one cycle starts no lesser one, which would only get in its way.
    let is_waiting = visit.stalled || visit.starved || visit.requested;
    if let Some(step) = if is_waiting { None } else { first(&STEPS) } {
        return step;
    }
    let admission = match first(&STALLS) {
        Some(stall) if visit.asker == Asker::Entering => return stall,
        Some(_) => Admission::CallAgain,
        None if !room::is_over_limit(facts) => Admission::Go,
        // A destructor has to go on, since that is what repays.
        None if visit.asker == Asker::Entering && !visit.in_callback => Admission::Unrepaid,
        None => Admission::CallAgain,
    };
    Decision { rule: Rule("run"), action: Action::Run(next_look(facts, admission)) }
}

/// How big the heap has proved to be.
fn lasting(heap: &Snapshot, goals: &Goals) -> usize {
    let Occupancy { kept, footprint, .. } = goals.last;
    if heap.traits.generational {
        heap.memory.old
    } else if heap.traits.marks_concurrently {
        // A cycle leaves floating garbage. If that counted, one slow cycle would make a small heap grow.
        footprint.saturating_sub(FIRST_FLOATING).max(kept.min(footprint))
    } else {
        footprint
    }
}

/// The most garbage that a heap has earned room for, by being busy or big.
pub(super) fn ramp(heap: &Snapshot, goals: &Goals) -> usize {
    let for_size = lasting(heap, goals).saturating_mul(EDEN_PER_OLD);
    let earned = (heap.memory.allocated_since(0) / RAMP).max(for_size);
    if heap.traits.sizes_itself { earned.max(FIRST_EDEN) } else { usize::MAX }
}

/// How much is allocated between young cycles.
pub(crate) fn eden_size(heap: &Snapshot, goals: &Goals) -> usize {
    if heap.traits.generational { goals.eden.min(ramp(heap, goals)) } else { goals.eden }
}

/// The size at which the old generation is collected.
fn old_size(Facts { heap, goals, .. }: Facts) -> usize {
    // A concurrent cycle starts early enough for its runway.
    let first = FIRST_SIZE - if heap.traits.marks_concurrently { FIRST_EDEN } else { 0 };
    let ramp = (heap.memory.allocated_since(0) / RAMP)
        .max(lasting(heap, goals))
        .saturating_mul(2)
        .max(first)
        .max(goals.last.footprint.saturating_add(STRIDE / 2));
    match !heap.traits.generational && heap.traits.sizes_itself && heap.traits.frees {
        true => goals.old_at.min(ramp),
        false => goals.old_at,
    }
}

fn old_trigger(facts @ Facts { heap, .. }: Facts) -> Option<Action> {
    let is_due = !heap.old_busy && heap.memory.old >= old_size(facts);
    is_due.then_some(Action::Start(Kind::Old, Cause::Allocation))
}

fn eden_full(Facts { heap, goals, .. }: Facts) -> Option<Action> {
    let is_due = !heap.young_busy && heap.memory.eden >= eden_size(heap, goals);
    is_due.then_some(Action::Start(Kind::Young, Cause::Allocation))
}

fn next_look(facts @ Facts { heap, goals, history }: Facts, admission: Admission) -> NextLook {
    // The end of a cycle has threads look in, so a trigger does not matter before that.
    let until = |kind, bytes| if heap.is_running(kind) { usize::MAX } else { bytes };
    let distance = [
        STRIDE,
        runway::distance(facts),
        until(Kind::Young, eden_size(heap, goals).saturating_sub(heap.memory.eden)),
        until(Kind::Old, old_size(facts).saturating_sub(heap.memory.old)),
        room::spare(facts).max(0).cast_unsigned(),
    ];
    NextLook {
        admission,
        allocated: heap.memory.allocated + distance.into_iter().min().unwrap_or(0) as u64,
        sample_at: history.foreign.next_sample(),
        timer: upkeep::timer(facts),
        warm: upkeep::warm_reserve(facts),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floating_garbage_earns_a_small_heap_no_room() {
        const MIB: usize = 1 << 20;
        let mut heap = Snapshot::default();
        (heap.traits.frees, heap.traits.sizes_itself) = (true, true);
        (heap.traits.generational, heap.traits.marks_concurrently) = (false, true);
        let sizes = |kept| {
            let last = Occupancy { live: kept, kept, footprint: 3 * MIB };
            let (goals, history) = (&Goals::old_only(24 * MIB, last), &History::new(1024 * MIB));
            (old_size(Facts { heap: &heap, goals, history }), ramp(&heap, goals))
        };
        assert_eq!(sizes(0), (4 * MIB, 2 * MIB));
        assert_eq!(sizes(3 * MIB), (6 * MIB, 12 * MIB));
    }
}
