//! Putting a heap's figures before the policy.

use crate::policy::Survival;
use crate::policy::{
    Decision, Goals, History, Kind, Nepotism, Process, Snapshot, Traits, decide, eden_size, judge,
};
use chromagc_core::Cause;
use chromagc_core::internal::{Core, Judge, Ledger, Mutex, resident_bytes};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// What the policy goes by, beside a snapshot.
struct Books {
    goals: Goals,
    history: History,
}

pub(super) struct Governor {
    traits: Traits,
    /// Its holder may lock a lane's queue or the plan, and may wait for a flip. So no flip takes it.
    books: Arc<Mutex<Books>>,
    pub nepotism: Mutex<Nepotism>,
    /// [`Survival::least_eden`] of the last young cycle.
    least_eden: AtomicUsize,
    ask_plan: Box<dyn Fn() -> Goals + Send + Sync>,
}

impl Governor {
    pub fn new(
        traits: Traits,
        limit: usize,
        ask_plan: impl Fn() -> Goals + Send + Sync + 'static,
    ) -> Self {
        let books = Arc::new(Mutex::new(Books { goals: ask_plan(), history: History::new(limit) }));
        Self {
            traits,
            books,
            nepotism: Mutex::default(),
            least_eden: 0.into(),
            ask_plan: Box::new(ask_plan),
        }
    }

    /// What hears the appeals of threads that have run out of memory.
    pub fn judge(&self) -> Option<Box<Judge>> {
        let books = self.books.clone();
        self.traits.frees.then(|| -> Box<Judge> {
            Box::new(move |memory, appeal| {
                let history = &mut books.lock().history;
                let verdict = judge(memory, appeal, history);
                history.note_verdict(appeal, &verdict);
                verdict
            })
        })
    }

    pub fn has_seen_foreign_growth(&self) -> bool {
        self.books.lock().history.has_seen_foreign_growth()
    }

    /// Whether young cycles are being refused their flips.
    pub fn is_overlapping(&self) -> bool {
        self.books.lock().goals.overlapping
    }

    pub fn eden_size(&self, core: &Core) -> usize {
        let heap = Snapshot {
            traits: self.traits,
            memory: core.ledger().balance(),
            ..Snapshot::default()
        };
        eden_size(&heap, &self.books.lock().goals)
    }

    /// Completes `heap` with the core's figures, and has the history take it in.
    fn observe(
        &self,
        core: &Core,
        Books { goals, history }: &mut Books,
        heap: Snapshot,
        marks: bool,
    ) -> Snapshot {
        let (ledger, demand) = (core.ledger(), &core.ledger().demand);
        let mut heap = Snapshot {
            now: core.monitor.uptime(),
            traits: self.traits,
            memory: ledger.balance(),
            threads: core.rendezvous.threads(),
            largest_scope: demand.largest_scope.swap(0, Relaxed),
            destructors_run: core.destructors.progress(),
            unmeasured: demand.unmeasured.load(Relaxed),
            ..heap
        };
        if goals.overlapping {
            heap.merge_generations();
        }
        heap.changes = (marks || history.wants_changes(&heap)).then(|| core.rendezvous.changes());
        heap.process = history.wants_process(&heap).then(|| Process {
            resident: resident_bytes(),
            committed: Ledger::process_committed(),
        });
        history.observe(&mut heap);
        heap
    }

    /// Asks the policy. `lanes` gives the engine's part of the snapshot. `enqueue` is called with the
    /// decision before any other thread can ask, so that two never start the same cycle.
    pub fn decide(
        &self,
        core: &Core,
        lanes: impl FnOnce() -> Snapshot,
        enqueue: impl FnOnce(Decision),
    ) -> (Decision, Snapshot) {
        let books = &mut *self.books.lock();
        let mut heap = self.observe(core, books, lanes(), false);
        let Books { goals, history } = books;
        let decision = decide(&heap, goals, history);
        heap.visit = history.note(decision, &heap);
        enqueue(decision);
        (decision, heap)
    }

    pub fn begin_cycle(&self, core: &Core, kind: Kind) {
        let books = &mut *self.books.lock();
        let busy = Snapshot {
            young_busy: kind == Kind::Young,
            old_busy: kind != Kind::Young,
            ..Snapshot::default()
        };
        let heap = self.observe(core, books, busy, kind != Kind::Young);
        books.history.begin_cycle(kind, &heap, &books.goals);
    }

    /// It may be called in a flip.
    pub fn end_young(&self, survival: &Survival, tried_pruning: bool) {
        self.least_eden.store(survival.least_eden(), Relaxed);
        self.nepotism.lock().end_young(survival, tried_pruning);
    }

    pub fn end_cycle(&self, core: &Core, kind: Kind, cause: Cause) {
        let ledger = core.ledger();
        {
            let books = &mut *self.books.lock();
            // Under the lock, or the other lane's end could put older goals back.
            let mut new_goals = (self.ask_plan)();
            if self.traits.sizes_itself && !new_goals.overlapping {
                let room = ledger.limit.saturating_sub(new_goals.last.live) / 4;
                new_goals.eden = new_goals.eden.max(self.least_eden.load(Relaxed).min(room));
            }
            // A young cycle may have turned into a full one, which only the new occupancy shows.
            if kind != Kind::Young || new_goals.last != books.goals.last {
                self.nepotism.lock().end_marking(new_goals);
            }
            books.goals = new_goals;
            let heap = self.observe(core, books, Snapshot::default(), false);
            books.history.end_cycle(kind, cause, &heap, &new_goals);
            ledger.set_refusing(self.traits.frees && books.history.is_full());
        }
        // Its garbage is gone, so a scope that needs an overdraft again has to appeal again.
        ledger.set_overdraft(0);
        core.dispatch();
        ledger.demand.pace_at.store(0, Relaxed);
    }
}
