//! Entering and leaving a scope, where a thread meets the collector.

use super::mutator::{FORGOT, Mutator, PACE, PACE_AGAIN, RENDEZVOUS, STRESS};
use super::registry::{self, Lease};
use crate::Core;
use crate::barrier::MASK;
use std::panic::Location;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::time::{Duration, Instant};
use std::{mem, ptr, thread};

/// A thread that has forgotten a guard waits this long for the flip that frees its lock.
const RELEASE_WAIT: Duration = Duration::from_millis(200);

/// What runs a heap's collections. It is called between scopes.
pub trait Driver {
    /// Starts, helps or waits for collections, as allocation calls for. It may wait only if the
    /// thread is `entering` a scope. Returns whether it must be called again at the next boundary.
    fn pace(&self, entering: bool) -> bool;

    /// Collects, or takes the running collection a step further.
    fn stress(&self);
}

/// A scope that this thread has open.
pub(crate) struct OpenScope<'a> {
    pub(crate) mutator: &'a Mutator,
    driver: &'a dyn Driver,
}

impl<'a> OpenScope<'a> {
    #[inline(always)]
    pub(crate) fn enter(
        core: &'a Core,
        driver: &'a dyn Driver,
        at: &'static Location<'static>,
        lease: &mut Option<Lease>,
    ) -> Self {
        let mutator = registry::last_used(core).unwrap_or_else(|| registry::find(core, lease));
        if mutator.depth.get() == 0 {
            // Either a flip sees this thread active, or this thread sees the flip's signal.
            mutator.active.swap(true, SeqCst);
            if mutator.signal.load(SeqCst) != 0 {
                mutator.enter_slowly(driver);
            }
            mutator.location.store(ptr::from_ref(at).cast_mut(), Relaxed);
            mutator.asked.set(false);
            mutator.begin_allocating();
            registry::link(mutator);
        }
        mutator.depth.update(|depth| depth + 1);
        MASK.set(mutator.load_mask.get());
        Self { mutator, driver }
    }

    /// The same as dropping it, but inlined.
    #[inline(always)]
    pub(crate) fn close(self) {
        mem::ManuallyDrop::new(self).leave();
    }

    #[inline(always)]
    fn leave(&self) {
        let mutator = self.mutator;
        mutator.depth.update(|depth| depth - 1);
        if mutator.depth.get() != 0 {
            return registry::derive_mask();
        }
        registry::unlink(mutator);
        registry::derive_mask();
        if mutator.untidy.get() || !mutator.guards.is_empty() {
            mutator.tidy_up();
        } else {
            mutator.rewind();
        }
        mutator.active.store(false, Release);
        // With no fence this can miss a signal, so those who wait for a flip also poll.
        if mutator.signal.load(Relaxed) != 0 && !thread::panicking() {
            mutator.safepoint(self.driver, false);
        }
    }
}

impl Drop for OpenScope<'_> {
    #[cold]
    #[inline(never)]
    fn drop(&mut self) {
        self.leave();
    }
}

impl Mutator {
    #[cold]
    #[inline(never)]
    fn enter_slowly(&self, driver: &dyn Driver) {
        self.active.store(false, Release);
        self.safepoint(driver, true);
        loop {
            self.active.swap(true, SeqCst);
            if self.signal.load(SeqCst) & RENDEZVOUS == 0 {
                // What the collector's work on the way in has asked for can wait for the exit.
                if self.signal.fetch_and(!PACE, Relaxed) & PACE != 0 {
                    self.signal.fetch_or(PACE_AGAIN, Relaxed);
                }
                return;
            }
            self.active.store(false, Release);
            let (core, since) = (self.core(), Instant::now());
            if core.rendezvous.attend(core, self, true) {
                driver.pace(false);
            }
            core.stats.held_up(since.elapsed());
        }
    }

    #[inline(never)]
    fn tidy_up(&self) {
        let core = self.core();
        self.rewind_all();
        self.with_workspace(|work| core.gray.drain_from(&mut work.gray));
        if self.guards.tidy() {
            core.forgotten_in.store(self.epoch(), Relaxed);
            self.signal.fetch_or(FORGOT, Relaxed);
            // A new epoch frees the locks whose guards were forgotten.
            core.rendezvous
                .request("Release Locks", |world| world.change_phase(|phase| phase.epoch += 1));
        }
        self.untidy.set(core.config.stress > 0);
        if core.config.stress > 0 {
            self.exits_until_stress.update(|exits| exits - 1);
            if self.exits_until_stress.get() == 0 {
                self.exits_until_stress.set(core.config.stress);
                self.signal.fetch_or(STRESS, Relaxed);
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn safepoint(&self, driver: &dyn Driver, entering: bool) {
        let (core, since) = (self.core(), Instant::now());
        let signal = self.signal.fetch_and(RENDEZVOUS, Relaxed);
        let mut flipped = signal & FORGOT != 0 && core.rendezvous.await_flips(core, RELEASE_WAIT);
        flipped |= signal & RENDEZVOUS != 0 && core.rendezvous.attend(core, self, entering);
        if signal & STRESS != 0 {
            driver.stress();
        }
        let mut again = (flipped || signal & (PACE | PACE_AGAIN) != 0) && driver.pace(entering);
        core.stats.held_up(since.elapsed());
        core.events.attend(None);
        again |= core.destructors.run_some();
        if again {
            self.signal.fetch_or(PACE_AGAIN, Relaxed);
        }
    }
}
