//! The rules one by one, and then the bounds of `docs/memory.md` over simulated programs.

use super::simulator::{Design, MIB, Simulator, Work};
use super::{Action, Asker, History, Rule, Snapshot, Traits, Visit, decide, judge};
use crate::policy::{Goals, Kind, Occupancy};
use chromagc_core::internal::{Admission, Appeal, Balance, PAGE};
use chromagc_core::{Cause, Shortage};
use std::time::Duration;

const LIMIT: usize = 64 * MIB;
const SECOND: Duration = Duration::from_secs(1);

/// One thread before a generational heap.
struct Case {
    heap: Snapshot,
    goals: Goals,
    history: History,
}

impl Case {
    fn new(asker: Asker, old: usize, eden: usize) -> Self {
        let traits =
            Traits { frees: true, generational: true, compacts: true, ..Traits::default() };
        let pages = old + eden;
        let memory = Balance {
            limit: LIMIT,
            pages,
            committed: pages,
            old,
            eden,
            allocated: pages as u64,
            ..Balance::default()
        };
        let visit = Visit::new(asker, false, false, false);
        let heap = Snapshot {
            traits,
            memory,
            has_workers: true,
            threads: 1,
            visit,
            ..Snapshot::default()
        };
        let goals = Goals::new(4 * MIB, usize::MAX, Occupancy::default());
        Self { heap, goals, history: History::new(LIMIT) }
    }

    fn ask(&mut self) -> (&'static str, Action) {
        self.history.observe(&mut self.heap);
        let decision = decide(&self.heap, &self.goals, &self.history);
        self.heap.visit = self.history.note(decision, &self.heap);
        (decision.rule.0, decision.action)
    }

    fn admission(&mut self) -> Admission {
        match self.ask() {
            (_, Action::Run(next)) => next.admission,
            other => panic!("{other:?}"),
        }
    }

    /// Runs a cycle that leaves so many bytes.
    fn collect(&mut self, kind: Kind, left: usize) {
        self.history.begin_cycle(kind, &self.heap, &self.goals);
        let memory = &mut self.heap.memory;
        (memory.pages, memory.committed, memory.old, memory.eden) = (left, left, left, 0);
        self.history.end_cycle(kind, Cause::Stall, &self.heap, &self.goals);
    }
}

#[test]
fn generations_are_collected_at_their_goals() {
    assert_eq!(Case::new(Asker::Leaving, 0, 4 * MIB - 1).admission(), Admission::Go);
    let young = ("eden-full", Action::Start(Kind::Young, Cause::Allocation));
    assert_eq!(Case::new(Asker::Leaving, 0, 4 * MIB).ask(), young);
    let mut case = Case::new(Asker::Leaving, 8 * MIB, 0);
    case.goals.old_at = 8 * MIB;
    assert_eq!(case.ask(), ("old-trigger", Action::Start(Kind::Old, Cause::Allocation)));
}

#[test]
fn a_stall_tries_a_young_cycle_and_then_one_full_one() {
    let mut case = Case::new(Asker::Entering, 60 * MIB, MIB);
    assert_eq!(case.ask(), ("short-of-room", Action::Start(Kind::Young, Cause::Stall)));
    case.collect(Kind::Young, 61 * MIB);
    assert_eq!(case.ask(), ("short-of-room", Action::Start(Kind::Full, Cause::Stall)));
    case.collect(Kind::Full, 61 * MIB);
    assert_eq!(case.admission(), Admission::Go);
    assert!(!case.history.is_full());
}

#[test]
fn a_thread_that_leaves_never_waits() {
    assert_eq!(Case::new(Asker::Leaving, 70 * MIB, 0).admission(), Admission::CallAgain);
}

#[test]
fn an_overdraft_is_awaited_longer_than_a_shortage_and_not_for_ever() {
    for (old, late, admission) in
        [(61, 2, Some(Admission::Go)), (70, 2, None), (70, 6, Some(Admission::Unrepaid))]
    {
        let mut case = Case::new(Asker::Entering, old * MIB, 0);
        (case.heap.held_up, case.heap.young_busy) = (late * SECOND, true);
        case.history.begin_cycle(Kind::Young, &case.heap, &case.goals);
        match admission {
            Some(admission) => assert_eq!(case.admission(), admission),
            None => assert_eq!(case.ask(), ("over-limit", Action::AwaitCycles)),
        }
    }
}

/// An old cycle of a large heap that has grown by 100 MiB since it began, with or without a grace pending.
fn outrun(awaits_scope: bool) -> Case {
    let mut case = Case::new(Asker::Entering, 8 * MIB, 0);
    (case.heap.memory.limit, case.history) = (1024 * MIB, History::new(1024 * MIB));
    (case.heap.old_busy, case.heap.awaits_scope) = (true, awaits_scope);
    case.history.begin_cycle(Kind::Old, &case.heap, &case.goals);
    case.heap.memory.pages += 100 * MIB;
    (case.heap.traits.sizes_itself, case.heap.visit.may_give_way) = (true, true);
    case
}

#[test]
fn growth_during_a_grace_holds_up_no_thread_that_has_a_core_to_spare() {
    let mut case = outrun(true);
    assert_eq!(case.ask(), ("give-way", Action::GiveWay));
    case.heap.visit.may_give_way = false;
    assert_eq!(case.admission(), Admission::Go);
    case.heap.awaits_scope = false;
    assert_eq!(case.admission(), Admission::Go);
    // With no grace to blame, the thread helps, and then waits.
    let mut case = outrun(false);
    assert_eq!(case.ask().0, "assist");
    assert_eq!(case.ask(), ("overrun", Action::AwaitCycles));
}

#[test]
fn destructors_are_awaited_while_they_return() {
    let mut case = Case::new(Asker::Entering, 0, 0);
    (case.heap.memory.owned, case.heap.memory.backlog) = (9 * MIB, 9 * MIB);
    for _ in 0..3 {
        assert_eq!(case.ask(), ("destructors-lag", Action::AwaitDestructors));
        case.heap.now += SECOND;
        case.heap.destructors_run += 1;
    }
    case.ask();
    case.heap.now += SECOND;
    assert_eq!(case.admission(), Admission::Go);
}

#[test]
fn a_full_heap_is_collected_again_only_after_a_change() {
    for (changes, collects) in [(0, false), (1, true)] {
        let mut case = Case::new(Asker::Entering, 63 * MIB, 0);
        case.collect(Kind::Full, 63 * MIB);
        assert!(case.history.is_full());
        (case.heap.visit.starved, case.heap.changes) = (true, Some(changes));
        assert_eq!(
            case.ask() == ("failed-allocation", Action::Start(Kind::Full, Cause::Stall)),
            collects
        );
    }
}

#[test]
fn an_overdraft_is_the_garbage_outside_the_scope() {
    let memory = Balance { limit: LIMIT, pages: LIMIT, ..Balance::default() };
    let hear = |live, in_scope, size| {
        let appeal = Appeal {
            is_guest: false,
            size: size * MIB,
            fits_holes: false,
            in_scope: in_scope * MIB,
            live: live * MIB,
        };
        let verdict = judge(&memory, &appeal, &History::new(LIMIT));
        (verdict.overdraft / MIB, verdict.room >= appeal.size, verdict.shortage)
    };
    assert_eq!(hear(16, 0, 24), (48, true, Shortage::LongScope));
    assert_eq!(hear(16, 60, 24), (4, false, Shortage::LongScope));
    assert_eq!(hear(50, 0, 24), (14, false, Shortage::LiveData));
    assert_eq!(hear(63, 0, 1), (0, false, Shortage::LiveData));
}

#[test]
fn scopes_start_under_the_limit_and_fail_only_if_live_data_does_not_fit() {
    for (seed, design) in (0..25).flat_map(|seed| Design::all().map(move |design| (seed, design))) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut heap = Simulator::new(design, random.usize(16..256) * MIB);
        let limit = heap.limit;
        for _ in 0..3000 {
            let size =
                if random.u8(..100) == 0 { random.usize(..limit / 2) } else { random.usize(..MIB) };
            let kept = if random.bool() { 0 } else { random.usize(..=size) };
            let live = heap.live;
            match heap.scope(Work { kept, garbage: size - kept, hidden: 0 }) {
                Ok(extent) => {
                    assert!(extent <= limit, "seed {seed}, {design:?}: began at {extent}")
                }
                Err(_) => assert!(
                    live + size + PAGE + limit / 32 >= limit,
                    "seed {seed}, {design:?}: {live} live"
                ),
            }
            assert!(heap.extent() <= 2 * limit);
            if random.u8(..150) == 0 {
                heap.kill(random.usize(..=heap.live));
            }
        }
    }
}

#[test]
fn a_leak_fills_the_limit_and_then_fails_with_no_more_collections() {
    for design in Design::all() {
        let mut heap = Simulator::new(design, LIMIT);
        let request = Work { kept: MIB / 64, garbage: MIB / 64, hidden: 0 };
        while heap.scope(request).is_ok() {}
        assert!(heap.live > LIMIT / 20 * 19, "{design:?}: {} live", heap.live);
        assert!(heap.markings() < 40, "{design:?}: {} markings", heap.markings());
        let markings = heap.markings();
        (0..1000).for_each(|_| assert_eq!(heap.scope(request), Err(Shortage::LiveData)));
        assert!(heap.markings() <= markings + 1);
        heap.kill(LIMIT / 2);
        (0..100).for_each(|_| _ = heap.scope(request).unwrap());
    }
}

#[test]
fn memory_goes_back_within_thirty_seconds_at_any_rate_of_allocation() {
    for design in Design::all() {
        for (garbage, delay) in
            [0, 4 << 10, MIB].into_iter().flat_map(|it| (0..25).map(move |delay| (it, delay)))
        {
            let mut heap = Simulator::new(design, 1024 * MIB);
            let run = |heap: &mut Simulator, seconds: u32| {
                let end = heap.now + seconds * SECOND;
                while heap.now < end {
                    heap.scope(Work { garbage, ..Work::default() }).unwrap();
                    heap.rest(SECOND / 10);
                }
            };
            heap.fill(320 * MIB);
            run(&mut heap, delay);
            heap.kill(310 * MIB);
            for seconds in [30, 60] {
                run(&mut heap, seconds);
                assert!(
                    heap.committed < 48 * MIB,
                    "{design:?}, {garbage} after {delay} s: {}",
                    heap.committed / MIB
                );
            }
        }
    }
}

#[test]
fn a_heap_that_has_not_changed_is_marked_once() {
    for design in Design::all() {
        let mut heap = Simulator::new(design, 1024 * MIB);
        heap.fill(200 * MIB);
        let markings = heap.markings();
        for _ in 0..100 {
            heap.rest(8 * SECOND);
            heap.scope(Work { garbage: 64, ..Work::default() }).unwrap();
        }
        assert!(heap.markings() <= markings + 1, "{design:?}: {:?}", heap.cycles.last());
    }
}

#[test]
fn unmeasured_garbage_stays_in_proportion() {
    for design in Design::all() {
        let mut heap = Simulator::new(design, 1024 * MIB);
        heap.fill(8 * MIB);
        for _ in 0..20_000 {
            heap.scope(Work { garbage: 32, hidden: MIB / 4, ..Work::default() }).unwrap();
            assert!(heap.hidden() < 100 * MIB, "{design:?}");
        }
        assert!(heap.cycles.iter().any(|&(_, rule)| rule == Rule::UNMEASURED_GROWTH));
        assert!(heap.cycles.len() < 1000, "{design:?}: {} cycles", heap.cycles.len());
    }
}

#[test]
fn a_small_heap_stays_small() {
    for design in Design::all() {
        let mut heap = Simulator::new(design, 1024 * MIB);
        for _ in 0..500 {
            heap.scope(Work { garbage: MIB / 32, ..Work::default() }).unwrap();
            assert!(heap.committed < 7 * MIB, "{design:?}");
        }
    }
}
