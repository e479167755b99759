//! The state of one heap, apart from its collector.

use crate::barrier::Workspace;
use crate::batch::Queue;
use crate::color::HeapCode;
use crate::destructors::Destructors;
use crate::events::Events;
use crate::grave::Graveyard;
use crate::memory::Space;
use crate::phase::Phase;
use crate::pointers::RootTable;
use crate::references::Watches;
use crate::scope::Scope;
use crate::stats::Counters;
use crate::sync::Mutex;
use crate::threads::{Driver, OpenScope, Rendezvous, open_on_this_thread};
use std::cell::UnsafeCell;
use std::panic::Location;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock, Weak};

/// What a collector needs of the core.
#[derive(Clone, Debug)]
pub struct Config {
    pub max_heap: usize,
    /// New objects are young.
    pub generational: bool,
    /// Objects move while scopes are open.
    pub heals: bool,
    pub multi_mapped: bool,
    /// Objects of this size and more are allocated old. It is over `MAX_INLINE`.
    pub pretenure_size: usize,
    pub verify: bool,
    pub stress: u32,
    /// Destructors may run on a thread of their own. Never so for a local heap.
    pub destructor_thread: bool,
}

pub struct Core {
    pub(crate) id: u64,
    pub config: Config,
    pub(crate) phase: UnsafeCell<Phase>,
    /// An id has been made since the last flip.
    pub(crate) identified: AtomicBool,
    /// The last epoch in which a guard was forgotten.
    pub(crate) forgotten_in: AtomicU64,
    /// A thread calls the driver once the space has allocated this much.
    pub pace_at: AtomicUsize,
    /// The most that one scope has allocated. The driver lets it decay.
    pub largest_scope: AtomicUsize,
    /// An allocation has failed.
    pub starved: AtomicBool,
    pub space: Space,
    pub roots: RootTable,
    pub rendezvous: Rendezvous,
    /// Work for the running young cycle.
    pub gray: Queue,
    /// Work for the running old marking.
    pub to_mark: Queue,
    /// The old slots, locks and objects that may point to young objects.
    pub remembered: Queue,
    pub destructors: Destructors,
    pub stats: Counters,
    pub events: Events,
    /// For threads that have been lent a pointer, and have no scope of this heap.
    pub(crate) guest_workspace: Mutex<Workspace>,
    /// For collector work. One that is lent comes back flushed.
    pub(crate) idle_workspaces: Mutex<Vec<Workspace>>,
    pub watches: Watches,
    last_id: AtomicU64,
    code: OnceLock<HeapCode>,
    pub(crate) this: Weak<Self>,
}

// SAFETY: only a flip writes the phase, and the rendezvous orders it with every scope and shift.
unsafe impl Sync for Core {}

impl Core {
    pub fn new(config: Config) -> Arc<Self> {
        static LAST_HEAP: AtomicU64 = AtomicU64::new(0);
        let id = LAST_HEAP.fetch_add(1, Relaxed) + 1;
        Arc::new_cyclic(|this: &Weak<Self>| {
            let space = Space::new(this.as_ptr().expose_provenance(), &config);
            let mut core = Self {
                id,
                phase: UnsafeCell::new(Phase::new(
                    config.generational,
                    config.heals,
                    config.multi_mapped,
                )),
                identified: AtomicBool::new(false),
                forgotten_in: AtomicU64::new(0),
                pace_at: AtomicUsize::new(0),
                largest_scope: AtomicUsize::new(0),
                starved: AtomicBool::new(false),
                roots: RootTable::new(id),
                rendezvous: Rendezvous::new(),
                gray: Queue::default(),
                to_mark: Queue::default(),
                remembered: Queue::default(),
                destructors: Destructors::new(id, config.destructor_thread, space.owned.clone()),
                space,
                stats: Counters::default(),
                events: Events::new(id, config.destructor_thread),
                guest_workspace: Mutex::default(),
                idle_workspaces: Mutex::default(),
                watches: Watches::default(),
                last_id: AtomicU64::new(0),
                code: OnceLock::new(),
                this: this.clone(),
                config,
            };
            if let Some(code) = core.take_code(false) {
                core.phase.get_mut().code = code;
            }
            core
        })
    }

    /// The bits of a code, if the heap needed one and has just got it.
    pub(crate) fn take_code(&self, busy: bool) -> Option<u64> {
        let code =
            (self.config.heals && self.code.get().is_none()).then(|| HeapCode::take(busy))??;
        Some(self.code.get_or_init(|| code).bits())
    }

    /// The caller is in a scope, a shift or a flip, or has been lent a pointer by a scope. The
    /// reference must not outlast that.
    #[inline(always)]
    pub fn phase(&self) -> &Phase {
        // SAFETY: no flip can happen while the caller is one of those.
        unsafe { &*self.phase.get() }
    }

    /// # Safety
    /// `M` is `Local` only if this thread is the only one that opens scopes, and the heap has no
    /// destructor thread.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn scope<M, R>(
        &self,
        driver: &dyn Driver,
        body: impl for<'gc> FnOnce(Scope<'gc, M>) -> R,
    ) -> R {
        let mut lease = None;
        let open = OpenScope::enter(self, driver, Location::caller(), &mut lease);
        // SAFETY: `body` takes any brand, so it cannot tie this one to anything that outlives it.
        let result = body(unsafe { Scope::new(open.mutator) });
        open.close();
        result
    }

    /// Whether this thread has a scope of the heap open.
    pub fn is_in_scope(&self) -> bool {
        open_on_this_thread(self).is_some()
    }

    /// The workspace of this thread's scope, or else the one for guests.
    #[inline]
    pub(crate) fn with_workspace<R>(&self, use_it: impl FnOnce(&mut Workspace) -> R) -> R {
        if let Some(mutator) = open_on_this_thread(self) {
            return mutator.with_workspace(use_it);
        }
        let work = &mut *self.guest_workspace.lock();
        let result = use_it(work);
        self.gray.drain_from(&mut work.gray);
        result
    }

    /// Lends a workspace for collector work in a shift or a flip.
    pub fn with_idle_workspace<R>(&self, use_it: impl FnOnce(&mut Workspace) -> R) -> R {
        let mut work = self.idle_workspaces.lock().pop().unwrap_or_default();
        let result = use_it(&mut work);
        work.flush(self);
        self.idle_workspaces.lock().push(work);
        result
    }

    /// From any thread, outside a flip: sees that some thread will run the destructors and the
    /// listeners that are queued.
    pub fn dispatch(&self) {
        if self.destructors.need_program() | self.events.need_program() {
            self.rendezvous.signal_all();
        }
    }

    /// Gives the system the memory that is kept for reuse.
    pub fn trim(&self) {
        self.space.trim(0);
        [&self.gray, &self.to_mark, &self.remembered].into_iter().for_each(Queue::trim);
    }

    pub(crate) fn next_id(&self) -> u64 {
        if !self.identified.load(Relaxed) {
            self.identified.store(true, Relaxed);
        }
        self.last_id.fetch_add(1, Relaxed) + 1
    }

    /// Ends all collector work for good, calls `abandon` to drop it, and runs every destructor.
    ///
    /// # Safety
    /// No scope is opened afterwards. A local heap is closed on its own thread.
    pub unsafe fn close(self: &Arc<Self>, abandon: impl FnOnce()) {
        let quiet = self.rendezvous.close();
        self.events.close();
        if !quiet {
            return std::mem::forget(self.clone());
        }
        crate::callback::contain(abandon);
        let mut dead = Graveyard::default();
        for page in self
            .space
            .pages_in_use()
            .into_iter()
            .filter(|page| page.is(crate::memory::Flag::Burials))
        {
            page.marks().clear_all();
            // SAFETY: nothing can reach any object now. A move takes the burial bit along, or
            // leaves a forwarding header.
            unsafe { dead.bury_unmarked(page) };
        }
        self.destructors.submit(dead, 0);
        self.destructors.close();
        self.watches.end_all();
    }
}
