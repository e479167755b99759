//! A root's way back to its heap, which does not keep that heap alive.

use super::core::Core;
use super::threads::{Admission, Driver, Mutator, OpenScope, assert_not_barred};
use crate::phase::RawRoot;
use std::any::Any;
use std::cell::Cell;
use std::panic::Location;
use std::sync::{Arc, OnceLock, PoisonError, RwLock, Weak};
use std::thread::{self, ThreadId};
use std::{error, fmt};

/// Sets a closed heap's stand-ins for ids apart from real ones, which count up from 1.
pub(super) const STAND_IN: u64 = 1 << 63;

/// What keeps a heap open: all of its handles share one.
///
/// # Safety
/// It always gives the same core, and closes that only when it is dropped.
pub unsafe trait HeapOwner: Any + Send + Sync {
    fn parts(&self) -> (&Core, &dyn Driver);
}

/// Tells heaps apart. No two heaps of a process have the same, even at different times.
///
/// ```
/// use chromagc::Heap;
///
/// let (heap, other) = (Heap::new(), Heap::new());
/// let root = heap.scope(|s| s.root(&s.alloc(7)));
/// assert!(root.heap_id() == heap.id() && root.heap_id() != other.id());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HeapId(pub(crate) u64);

/// Why a root could not open a scope of its heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OpenError {
    /// The heap's last handle has been dropped.
    HeapDropped,
    /// The heap is a [`Local`](crate::Local) one, and this is not its thread.
    OtherThread,
}

impl fmt::Display for OpenError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::HeapDropped => "this root's heap has been dropped",
            Self::OtherThread => "this root's heap is local to another thread",
        })
    }
}

impl error::Error for OpenError {}

pub struct Home {
    owner: OnceLock<Weak<dyn HeapOwner>>,
    /// That of a local heap.
    thread: Option<ThreadId>,
    /// Empty once the heap has closed. A glance holds the lock, and so puts that off.
    core: RwLock<Weak<Core>>,
}

/// The driver of a glance. It leaves all that is asked of it to real scopes.
#[derive(Default)]
struct Idle {
    was_asked: Cell<bool>,
}

impl Driver for Idle {
    fn pace(&self, _: bool, _: bool) -> Admission {
        self.was_asked.set(true);
        Admission::CallAgain
    }

    fn stress(&self) {}

    fn run_callbacks(&self) -> bool {
        true
    }
}

impl Home {
    /// A local heap is made on its own thread.
    pub(super) fn new(core: Weak<Core>, is_local: bool) -> Self {
        let thread = is_local.then(|| thread::current().id());
        Self { owner: OnceLock::new(), thread, core: RwLock::new(core) }
    }

    pub(crate) fn of(root: &RawRoot) -> &Self {
        root.anchor().and_then(|it| it.downcast_ref()).expect("a core anchors its roots")
    }

    /// # Safety
    /// The owner is that of this heap.
    pub unsafe fn set_owner(&self, owner: Weak<dyn HeapOwner>) {
        self.owner.get_or_init(|| owner);
    }

    /// Whoever gets it may be the last to drop it, so that of a local heap goes only to its own thread.
    pub(crate) fn owner(&self) -> Result<Arc<dyn HeapOwner>, OpenError> {
        let owner = self.owner.get().filter(|it| it.strong_count() > 0);
        let owner = owner.ok_or(OpenError::HeapDropped)?;
        if self.thread.is_some_and(|own| own != thread::current().id()) {
            return Err(OpenError::OtherThread);
        }
        owner.upgrade().ok_or(OpenError::HeapDropped)
    }

    /// Runs `look` in a *glance*, unless the heap has closed. That is a scope that runs no destructor or listener
    /// and waits for no memory, so it may come in the middle of a hash table's work, and on any thread.
    ///
    /// # Safety
    /// `look` uses no object's value, and runs none of the program's code.
    #[track_caller]
    pub(crate) unsafe fn glance<R>(&self, look: impl FnOnce(&Mutator) -> R) -> Option<R> {
        // Closing holds the lock while it waits for the shift that an `owns` function may be in.
        assert_not_barred();
        let open = self.core.read().unwrap_or_else(PoisonError::into_inner);
        let (core, mut lease) = (open.upgrade()?, None);
        let idle = Idle::default();
        // SAFETY: a core never moves, and the locals stay here, where `lease` outlasts the scope. The lock keeps
        // the heap from closing.
        let scope =
            unsafe { OpenScope::enter(&core.rendezvous, &idle, Location::caller(), &mut lease) };
        let seen = look(scope.frame().mutator());
        scope.close();
        // The glance may have run a flip or ended a grace, and this thread may never open a real scope. So any
        // thread that does is to call the workers back.
        if idle.was_asked.get() {
            core.rendezvous.signal_all();
        }
        Some(seen)
    }

    /// Waits for the glances to end, and has later ones wait for `close` and then find the heap closed.
    pub(super) fn close<R>(&self, close: impl FnOnce() -> R) -> R {
        let mut core = self.core.write().unwrap_or_else(PoisonError::into_inner);
        *core = Weak::new();
        close()
    }
}

impl RawRoot {
    /// A number that just the roots of this object have, among those of its heap. It outlasts the heap.
    #[track_caller]
    pub(crate) fn id(&self) -> u64 {
        // SAFETY: an id is in the header.
        let id = unsafe { Home::of(self).glance(|mutator| mutator.load_root(self).id()) };
        id.or_else(|| self.last_id()).unwrap_or(STAND_IN | self.place() as u64)
    }
}
