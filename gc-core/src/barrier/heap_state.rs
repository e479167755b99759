//! All of one heap that its barriers need.

use super::exposure::Exposures;
use super::solo::Solo;
use super::workspace::Buffers;
use crate::base::{Mutex, fences};
use crate::memory::{Judge, Ledger, Page, Space, Views};
use crate::phase::{Crowds, Epoch, HeapCode, Phase, Queue, RootTable, Watches};
use std::cell::UnsafeCell;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock, Weak};

/// What a collector needs of the core.
pub struct Config {
    pub max_heap: usize,
    /// New objects are young.
    pub generational: bool,
    /// Objects move while scopes are open.
    pub heals: bool,
    pub views: Views,
    /// Objects of this size and more are allocated old. It is over `MAX_INLINE`, and is `usize::MAX`
    /// if there is one generation.
    pub pretenure_size: usize,
    /// Hears appeals. There is none if nothing is ever freed.
    pub judge: Option<Box<Judge>>,
    pub verify: bool,
    pub stress: u32,
    /// Destructors and listeners may run on threads of their own. Never so for a local heap.
    pub callback_threads: bool,
    /// Its objects need not be `Send`.
    pub local: bool,
}

pub struct HeapState {
    /// Unique in the process, and never 0.
    pub number: u64,
    pub config: Config,
    pub(super) phase: UnsafeCell<Phase>,
    /// The last epoch in which an object was given an id.
    pub(super) identified_in: AtomicU64,
    pub(super) exposures: Exposures,
    pub(super) solo: Solo,
    /// The exposed address of the heap's rendezvous. This layer only stores it.
    pub(crate) rendezvous: AtomicUsize,
    pub(super) last_id: AtomicU64,
    pub space: Space,
    pub roots: RootTable,
    pub watches: Watches,
    pub(crate) crowds: Crowds,
    /// Objects whose slots the running evacuation has yet to update.
    pub(super) gray: Queue,
    /// Work for the running old marking.
    pub(super) to_mark: Queue,
    /// The old slots, locks and objects that may point to young objects.
    pub(super) remembered: Queue,
    /// For threads that have been lent a pointer, and have no scope of this heap.
    pub(super) guest_buffers: Mutex<Buffers>,
    /// For collector work. Those that are lent come back flushed.
    pub(super) idle_buffers: Mutex<Vec<Buffers>>,
    code: OnceLock<HeapCode>,
    pub(super) this: Weak<Self>,
}

// SAFETY: only a flip writes the plain fields of the phase, and the rendezvous orders that with every `Access`.
unsafe impl Sync for HeapState {}

impl HeapState {
    /// # Safety
    /// The state is never moved out of its `Arc`: its pages lead back to it by address.
    pub(crate) unsafe fn new(config: Config) -> Arc<Self> {
        static LAST_HEAP: AtomicU64 = AtomicU64::new(0);
        let number = LAST_HEAP.fetch_add(1, Relaxed) + 1;
        // The first call may be slow, which matters least here.
        fences::are_available();
        let ledger = Arc::new(Ledger::new(config.max_heap, config.generational));
        let mut phase = Phase::new(config.generational, config.heals, config.views);
        let code = config.heals.then(|| HeapCode::take(false)).flatten();
        code.iter().for_each(|code| phase.adopt_code(code.colors()));
        Arc::new_cyclic(|this: &Weak<Self>| Self {
            number,
            phase: UnsafeCell::new(phase),
            identified_in: AtomicU64::new(0),
            exposures: Exposures::default(),
            solo: Solo::default(),
            rendezvous: AtomicUsize::new(0),
            last_id: AtomicU64::new(0),
            // SAFETY: that is this state's address, and the state owns the space.
            space: unsafe {
                Space::new(
                    this.as_ptr().expose_provenance(),
                    ledger.clone(),
                    config.views,
                    config.verify,
                )
            },
            roots: RootTable::new(number, &ledger),
            watches: Watches::new(&ledger),
            crowds: Crowds::default(),
            gray: Queue::default(),
            to_mark: Queue::default(),
            remembered: Queue::default(),
            guest_buffers: Mutex::default(),
            idle_buffers: Mutex::default(),
            code: code.map_or_else(OnceLock::new, OnceLock::from),
            this: this.clone(),
            config,
        })
    }

    /// The heap of a page. This is the one way up from a lower layer: the load barrier's slow path
    /// and `Gc::with_scope` have only a word to go by.
    #[inline]
    pub(crate) fn of(page: &Page) -> &Self {
        // SAFETY: the state owns the description, exposed its own address to it, and has not moved.
        unsafe { &*ptr::with_exposed_provenance(page.owner()) }
    }

    /// Whether the page is one of this heap's.
    pub fn holds(&self, page: &Page) -> bool {
        ptr::eq(Self::of(page), self)
    }

    /// A handle that keeps the heap's memory mapped.
    pub(crate) fn share(&self) -> Arc<Self> {
        self.this.upgrade().expect("a state is only reached through its `Arc`")
    }

    #[inline(always)]
    pub fn ledger(&self) -> &Ledger {
        &self.space.ledger
    }

    /// A hint, which has all that arrived before the last flip or grace.
    #[inline]
    pub fn has_gray_objects(&self) -> bool {
        !self.gray.is_empty()
    }

    /// A hint, which has all that arrived before the last flip or grace.
    #[inline]
    pub fn has_marking_work(&self) -> bool {
        !self.to_mark.is_empty()
    }

    /// Whether the scopes of this epoch must look for objects with ids before they take their memory back.
    /// Any thread can ask for an id through a lent pointer, and cannot tell whose scope allocated the object.
    #[inline(always)]
    pub(crate) fn has_identified_in(&self, epoch: Epoch) -> bool {
        self.identified_in.load(Relaxed) >= epoch.0
    }

    /// Gives the system the memory that is kept for reuse, but for `keep` bytes of free pages.
    pub fn trim(&self, keep: usize) {
        self.space.trim(keep);
        [&self.gray, &self.to_mark, &self.remembered].into_iter().for_each(Queue::trim);
    }
}

/// What only a flip may do.
impl HeapState {
    /// # Safety
    /// No [`Access`](super::Access) to the heap exists on any thread while the result is in use, and
    /// the change is one that the collector's work so far allows.
    #[expect(clippy::mut_from_ref, reason = "the rendezvous makes it unique")]
    pub(crate) unsafe fn phase_mut(&self) -> &mut Phase {
        // SAFETY: every other reference to the phase comes from an `Access`.
        unsafe { &mut *self.phase.get() }
    }

    /// A code for a heap that needs one and has had none. A heap that has to collect may take
    /// those that idle ones may not.
    pub(crate) fn claim_code(&self) -> Option<&HeapCode> {
        let code =
            (self.config.heals && self.code.get().is_none()).then(|| HeapCode::take(true))?;
        code.map(|code| self.code.get_or_init(|| code))
    }
}
