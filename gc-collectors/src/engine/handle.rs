//! The program's side of the engine.

use super::{Breakpoint, Cause, Engine, Hold, Kind, Resource};
use crate::{Collector, Settings, collectors};
use chromagc_core::internal::{Core, World};
use chromagc_core::{Scope, Stats};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

/// Owns a heap. Dropping it runs every destructor.
pub struct Handle {
    engine: Arc<Engine>,
    /// The engine's, one load closer.
    core: Arc<Core>,
    pub collector: Collector,
}

impl Handle {
    /// # Safety
    /// A `local` handle is used and dropped only on this thread.
    pub unsafe fn new(settings: &Settings, local: bool) -> Self {
        let engine = collectors::engine(settings, local);
        Self { core: engine.core.clone(), engine, collector: settings.collector }
    }

    pub fn core(&self) -> &Core {
        &self.core
    }

    pub fn stats(&self) -> Stats {
        self.core.read_stats(self.engine.pacing.eden.load(Relaxed))
    }

    /// # Safety
    /// `M` is `Local` only if the handle is local.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn scope<M, R>(&self, body: impl for<'gc> FnOnce(Scope<'gc, M>) -> R) -> R {
        // SAFETY: the caller's promise, and a local heap has no destructor thread.
        unsafe { self.core.scope(&*self.engine, body) }
    }

    #[track_caller]
    pub(crate) fn assert_outside_scope(&self, method: &str) {
        let reason = "nothing is collected until every scope has ended";
        assert!(
            !self.core.is_in_scope(),
            "`{method}` was called inside a scope of the same heap: {reason}"
        );
    }

    /// Returns false if the deadline came first.
    #[track_caller]
    pub fn collect(&self, deadline: Option<Instant>) -> bool {
        self.assert_outside_scope("collect");
        let ticket = self.engine.request(Kind::Full, Cause::Request);
        self.engine.wait_until(deadline, || ticket.is_done()) && {
            self.core.trim();
            self.core.destructors.finish(deadline) && self.core.events.flush(deadline)
        }
    }

    pub fn resource(&self, allowance: usize) -> Resource {
        Resource::new(Arc::downgrade(&self.engine), allowance)
    }

    /// Runs `look` for `method` in a flip of its own, which any thread may run.
    #[track_caller]
    pub(crate) fn stop<R, F>(&self, method: &str, name: &'static str, look: F) -> R
    where
        R: Send + 'static,
        F: FnOnce(&World) -> R + Send + 'static,
    {
        self.assert_outside_scope(method);
        let ((sender, results), mut result) = (mpsc::channel(), None);
        self.core.rendezvous.request(name, move |world| _ = sender.send(look(world)));
        self.engine.wait_until(None, || {
            result = results.try_recv().ok();
            result.is_some()
        });
        self.core.events.attend(None);
        result.expect("the wait had no deadline")
    }

    /// Returns whether work is left.
    #[track_caller]
    pub fn step(&self, budget: Duration) -> bool {
        self.assert_outside_scope("step");
        let (engine, deadline) =
            (&self.engine, Instant::now() + budget.min(Duration::from_secs(86_400)));
        engine.start_due_cycles();
        engine.work(&[&engine.young, &engine.old], deadline, Duration::ZERO);
        engine.call_crew();
        self.core.events.attend(Some(deadline));
        engine.is_busy()
    }

    #[track_caller]
    pub fn hold_at(&self, point: Breakpoint) -> Option<Hold> {
        self.assert_outside_scope("hold_at");
        self.engine.hold_at(point)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let Engine { crew, young, old, .. } = &*self.engine;
        crew.dismissed.store(true, Relaxed);
        // SAFETY: scopes are opened through this handle, and `new`'s caller drops a local one on
        // its thread.
        unsafe { self.core.close(|| [young, old].into_iter().for_each(|lane| lane.abandon())) };
    }
}
