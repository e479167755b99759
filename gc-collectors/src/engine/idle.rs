//! Giving memory back when the program has stopped allocating.

use super::crew::Crew;
use crate::policy::Kind;
use chromagc_core::Cause;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// A heap that has allocated nothing for this long is idle.
const IDLE: Duration = Duration::from_secs(2);

pub(super) struct IdleWatch {
    crew: Arc<Crew>,
    /// A timer is set.
    watching: AtomicBool,
}

impl IdleWatch {
    pub fn new(crew: Arc<Crew>) -> Arc<Self> {
        Arc::new(Self { crew, watching: AtomicBool::new(false) })
    }

    /// Sets the timer, for a heap that has had workers.
    pub fn start(self: &Arc<Self>) {
        let runner = self.crew.runner();
        if (runner.young.finished() + runner.old.finished() > 0 || self.crew.is_serving())
            && runner.team.has_workers()
            && !self.watching.load(Relaxed)
            && !self.watching.swap(true, Relaxed)
        {
            self.look_again(runner.core.ledger().allocated(), false);
        }
    }

    /// An idle heap is collected once, if that needs no pause, and then gives its free pages back.
    fn look_again(self: &Arc<Self>, allocated: usize, collected: bool) {
        let this = Arc::downgrade(self);
        self.crew.runner().team.submit(IDLE, move || {
            let Some(this) = this.upgrade().filter(|this| !this.crew.is_dismissed()) else {
                return;
            };
            let runner = this.crew.runner();
            let now = runner.core.ledger().allocated();
            if now != allocated || runner.is_busy() {
                this.look_again(now, collected && now == allocated);
            } else if !collected && runner.core.heap.config.heals {
                this.crew.scheduler.request(Kind::Full, Cause::Idle);
                this.look_again(now, true);
            } else {
                runner.core.heap.trim();
                this.watching.store(false, Relaxed);
            }
            this.crew.call();
        });
    }
}
