//! What the policy is told of a heap, and of the thread that asks.

use super::history::History;
use crate::policy::{Goals, Kind};
use chromagc_core::internal::Balance;
use std::time::Duration;

/// What never changes in one heap.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traits {
    pub frees: bool,
    pub generational: bool,
    /// It can bring scattered survivors together, and so free their pages.
    pub compacts: bool,
    pub marks_concurrently: bool,
    /// It answers a shortage during an old cycle with a full pause.
    pub falls_back: bool,
    /// The user has left the sizes of the generations to the policy.
    pub sizes_itself: bool,
}

/// The memory of the whole process.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Process {
    /// Its resident set, if the system tells.
    pub resident: Option<usize>,
    /// What all of its heaps have committed.
    pub committed: usize,
}

/// A heap at one moment. Times are its uptime.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Snapshot {
    pub now: Duration,
    pub traits: Traits,
    pub memory: Balance,
    pub young_busy: bool,
    pub old_busy: bool,
    /// Workers run cycles beside the program.
    pub has_workers: bool,
    /// The program's threads that have used the heap, and are still running.
    pub threads: usize,
    /// The most that one scope has allocated since the last snapshot.
    pub largest_scope: usize,
    /// How long a cycle has been waiting for a late scope. At a breakpoint that is for ever.
    pub held_up: Duration,
    /// A grace or an offered flip is waiting for an open scope, and keeps no thread out meanwhile.
    pub awaits_scope: bool,
    /// How many destructors have run.
    pub destructors_run: u64,
    /// How many objects and writes there have been that may own more than could be measured.
    pub unmeasured: u64,
    /// It rises whenever an object may have died by a store or a dropped root. Finding that out takes a
    /// lock, so it is known only when [`History::wants_changes`].
    pub changes: Option<u64>,
    /// This takes a system call, so it is known only when [`History::wants_process`].
    pub process: Option<Process>,
    pub visit: Visit,
}

impl Snapshot {
    /// Shows the heap as a cycle in place sees it.
    pub fn merge_generations(&mut self) {
        self.traits.generational = false;
        self.memory.old = self.memory.footprint().saturating_sub(self.memory.backlog);
    }

    pub fn is_busy(&self) -> bool {
        self.young_busy || self.old_busy
    }

    pub fn is_running(&self, kind: Kind) -> bool {
        if kind == Kind::Young { self.young_busy } else { self.old_busy }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Asker {
    /// The snapshot is of a cycle's beginning or end, and nothing is decided on it.
    #[default]
    Nobody,
    /// The timer, or a call of `step`. It owes no help, and never waits.
    Onlooker,
    /// A thread that has left a scope. It may hold anything, so it never waits either.
    Leaving,
    Entering,
}

/// One thread's series of questions, up to [`Action::Run`](super::Action::Run).
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Visit {
    pub asker: Asker,
    /// It is in a destructor or a listener of the heap, so it must not wait for destructors.
    pub in_callback: bool,
    /// An allocation has failed, or has needed an overdraft.
    pub starved: bool,
    /// A `Resource` has passed its allowance.
    pub requested: bool,
    /// It has come because it allocates, and its core has been taken whenever it has given way.
    pub may_give_way: bool,
    // The rest is kept by the history.
    /// The history's stamp when the visit began, or 0 before its first question.
    pub(super) since: u64,
    /// The allocation and the time that it has yet to help the running cycles for.
    pub(super) owing: Option<(usize, Duration)>,
    pub(super) stalled: bool,
    pub(super) ways_given: u32,
}

impl Visit {
    pub fn new(asker: Asker, in_callback: bool, starved: bool, requested: bool) -> Self {
        Self { asker, in_callback, starved, requested, ..Self::default() }
    }
}

/// All that a rule goes by.
#[derive(Clone, Copy)]
pub(super) struct Facts<'a> {
    pub heap: &'a Snapshot,
    pub goals: &'a Goals,
    pub history: &'a History,
}
