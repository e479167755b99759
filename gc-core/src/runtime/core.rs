//! One heap, apart from its collector.

use super::destructors::Destructors;
use super::home::{HeapId, Home, STAND_IN};
use super::monitor::Monitor;
use super::threads::{Rendezvous, assert_not_barred, is_barred};
use crate::barrier::{Access, Config, HeapState, ThreadBarriers, present_place};
use crate::base::callback::contain;
use crate::memory::{Flag, Graveyard, Ledger, Page};
use crate::object::Object;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

/// Owns the parts of a heap, none of which knows of it.
pub struct Core {
    pub heap: Arc<HeapState>,
    pub monitor: Arc<Monitor>,
    pub rendezvous: Rendezvous,
    pub destructors: Destructors,
    pub home: Arc<Home>,
}

impl Core {
    /// # Safety
    /// Neither the core nor its heap's state is ever moved out of its `Arc`. If the heap will be a
    /// local one, it has no callback threads, and is made on its own thread. The configuration is as its
    /// fields say, and only a heap of one generation has several views.
    pub unsafe fn new(config: Config) -> Arc<Self> {
        let threads = config.callback_threads;
        // SAFETY: the state stays in its `Arc`.
        let heap = unsafe { HeapState::new(config) };
        let ledger = &heap.space.ledger;
        let monitor = Arc::new(Monitor::new(heap.number, threads, ledger.clone()));
        // SAFETY: a local heap starts no thread, and this is its own.
        let destructors =
            unsafe { Destructors::new(heap.number, threads, heap.config.local, ledger.clone()) };
        // SAFETY: the heap is new.
        let rendezvous =
            unsafe { Rendezvous::new(heap.clone(), monitor.clone(), destructors.clone()) };
        let core = Arc::new_cyclic(|core| {
            let home = Arc::new(Home::new(core.clone(), heap.config.local));
            heap.roots.anchor.get_or_init(|| home.clone());
            Self { heap, monitor, rendezvous, destructors, home }
        });
        core.heap.rendezvous.store(ptr::from_ref(&core.rendezvous).expose_provenance(), Relaxed);
        core
    }

    pub fn id(&self) -> HeapId {
        HeapId(self.heap.number)
    }

    #[inline]
    pub fn ledger(&self) -> &Ledger {
        self.heap.ledger()
    }

    /// Whether this thread has a scope of the heap open. Whatever waits for the collector asks first,
    /// so this panics in an `owns` function, which must not wait either.
    pub fn is_in_scope(&self) -> bool {
        assert_not_barred();
        ThreadBarriers::open_in(self.heap.number).is_some()
    }

    /// From any thread, outside a flip: sees that some thread will run the destructors and the
    /// listeners that are queued.
    pub fn dispatch(&self) {
        if self.destructors.need_program() | self.monitor.events.need_program() {
            self.rendezvous.signal_all();
        }
    }

    /// From a program thread between scopes: runs its share of the listeners and the destructors.
    /// Returns whether some are left for the next time.
    pub fn run_callbacks(&self) -> bool {
        self.monitor.events.attend(None);
        self.destructors.run_some()
    }

    /// Lets the roots that outlive the heap go on comparing as they did. An object that has no id by now never
    /// gets one, so its last address can stand in.
    ///
    /// # Safety
    /// Nothing else uses the heap, and the objects of its roots are still there.
    unsafe fn note_last_ids(&self) {
        // SAFETY: nothing moves or flips, and each word is a strong root's.
        self.heap.roots.note_last_ids(|word| unsafe {
            let place = present_place(word, Access::new(&self.heap).phase());
            Object::at(place)
                .known_id()
                .unwrap_or(STAND_IN | Page::at(place).canonical(place).get() as u64)
        });
    }

    /// Ends all collector work for good, calls `abandon` to drop it, and runs every destructor.
    ///
    /// # Safety
    /// No scope is opened afterwards.
    pub unsafe fn close(self: &Arc<Self>, abandon: impl FnOnce()) {
        // An `owns` function has dropped the handle, and may be in a flip or a shift of this heap.
        if is_barred() {
            return mem::forget(self.clone());
        }
        let quiet = self.home.close(|| {
            let quiet = self.rendezvous.close();
            if quiet {
                // SAFETY: no scope, shift or flip is running or can follow, and nothing is buried yet.
                unsafe { self.note_last_ids() };
            }
            quiet
        });
        self.monitor.events.close();
        if !quiet {
            return mem::forget(self.clone());
        }
        contain(abandon);
        let (pages, mut dead) = (self.heap.space.pages_in_use(), Graveyard::default());
        for page in pages.into_iter().filter(|page| page.is(Flag::Burials)) {
            // SAFETY: no scope, shift or flip can follow, so all objects are dead and no mark matters.
            // A move takes the burial bit along, or leaves a forwarding header.
            unsafe {
                page.marks().clear_all();
                dead.bury_unmarked(page);
            }
        }
        // SAFETY: the dead are this heap's.
        unsafe { self.destructors.submit(dead, 0) };
        self.destructors.close();
        self.heap.watches.end_all();
    }
}
