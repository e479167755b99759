//! The owner of one heap.

use super::registry::Collector;
use super::resource::Resource;
use crate::engine::{Breakpoint, Engine, Hold};
use crate::policy::Settings;
use chromagc_core::internal::{Core, Driver, HeapOwner, Instant, Monitor, open_scope};
use chromagc_core::{HeapId, Root, Scope, Stats};
use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

/// Owns a heap. Dropping it runs every destructor.
pub struct Handle {
    pub(super) engine: Engine,
    collector: Collector,
}

impl Handle {
    /// # Safety
    /// The settings have passed the builder's checks for this collector. A `local` handle is used and
    /// dropped only on this thread.
    pub unsafe fn new(collector: Collector, settings: &Settings, local: bool) -> Arc<Self> {
        // SAFETY: the engine is used only through this handle, which never unwraps its core.
        let engine = unsafe { collector.engine(settings, local) };
        let handle = Arc::new(Self { engine, collector });
        // SAFETY: it is this handle's own heap.
        unsafe { handle.engine.core.home.set_owner(Arc::<Self>::downgrade(&handle)) };
        handle
    }

    /// That of a root's heap, unless it is gone, or is local to another thread.
    ///
    /// # Safety
    /// A local handle is used and dropped only on this thread.
    pub unsafe fn of<T: ?Sized>(root: &Root<T>) -> Option<Arc<Self>> {
        // SAFETY: the owner only becomes the handle that it is, which the caller keeps on this thread if it is local.
        let owner: Arc<dyn Any + Send + Sync> = unsafe { root.__owner() }?;
        owner.downcast().ok()
    }

    pub fn id(&self) -> HeapId {
        self.engine.core.id()
    }

    pub fn is_local(&self) -> bool {
        self.engine.core.heap.config.local
    }

    pub fn collector(&self) -> Collector {
        self.collector
    }

    pub fn monitor(&self) -> &Monitor {
        &self.engine.core.monitor
    }

    pub fn stats(&self) -> Stats {
        self.monitor().read_stats(self.engine.eden_target())
    }

    /// # Safety
    /// `M` is `Local` only if the handle is local.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn scope<M, R>(&self, body: impl for<'gc> FnOnce(Scope<'gc, M>) -> R) -> R {
        // SAFETY: a local handle stays on its thread, and the heap is closed only by `drop`.
        unsafe { open_scope(&self.engine.core, &self.engine, body) }
    }

    #[track_caller]
    pub(super) fn assert_outside_scope(&self, method: &str) {
        let reason = "nothing is collected until every scope has ended";
        assert!(
            !self.engine.core.is_in_scope(),
            "`{method}` was called inside a scope of the same heap: {reason}"
        );
    }

    /// Returns false if the deadline came first.
    #[track_caller]
    pub fn collect(&self, deadline: Option<Instant>) -> bool {
        self.assert_outside_scope("collect");
        let core = &self.engine.core;
        self.engine.collect(deadline) && {
            let has_finished = core.destructors.finish(deadline);
            self.engine.give_back();
            has_finished && core.monitor.events.flush(deadline)
        }
    }

    pub fn resource(&self, allowance: usize) -> Resource {
        Resource::new(Arc::downgrade(&self.engine.core), allowance)
    }

    /// Returns whether work is left.
    #[track_caller]
    pub fn step(&self, budget: Duration) -> bool {
        self.assert_outside_scope("step");
        let deadline = Instant::now() + budget.min(Duration::from_secs(86_400));
        let busy = self.engine.step(deadline);
        self.monitor().events.attend(Some(deadline));
        busy
    }

    #[track_caller]
    pub fn hold_at(&self, point: Breakpoint) -> Option<Hold> {
        self.assert_outside_scope("hold_at");
        self.engine.hold_at(point)
    }
}

// SAFETY: the engine never changes, and only `drop` closes it.
unsafe impl HeapOwner for Handle {
    fn parts(&self) -> (&Core, &dyn Driver) {
        (&self.engine.core, &self.engine)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: scopes are opened only through this handle, but for glances, which closing shuts out.
        unsafe { self.engine.close() };
    }
}
