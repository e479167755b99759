//! What a thread does when an allocation would pass the limit.
//!
//! Nothing can be collected under its scope, so it surveys what is alive, and *appeals* to the policy
//! for an overdraft: leave to pass the limit by the garbage that it cannot get at.

use super::mutator::{Mutator, UNREPAID};
use crate::memory::{Appeal, MAX_SMALL, PAGE, Shortage};
use crate::phase::Epoch;
use crate::runtime::out_of_memory::OutOfMemory;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

/// Other threads can use up an overdraft before the thread that won it does, but not many times over:
/// each scope that begins meanwhile waits.
const ATTEMPTS: usize = 8;

/// What an allocation needs.
#[derive(Clone, Copy)]
pub(super) enum Request {
    Object(usize),
    Owned(usize),
}

/// What the open scope's last appeal found.
#[derive(Clone, Copy)]
pub(super) struct Hearing {
    live: usize,
    /// The most that the scope may have allocated in all, if nothing dies meanwhile.
    allowance: usize,
    shortage: Shortage,
}

/// What the heap's last survey found, and the rendezvous's count of changes before it.
#[derive(Clone, Copy)]
pub(super) struct Survey {
    live: usize,
    changes: u64,
    /// The count does not cover roots of young objects, but a collection follows a failure.
    epoch: Epoch,
    refused: bool,
}

impl Mutator {
    /// Whether this scope may take more memory, as far as the ledger has it.
    #[inline]
    pub(super) fn is_admitted(&self) -> bool {
        !self.access().ledger().is_refusing() && !self.is_signaled(UNREPAID)
    }

    /// Tries `allocate` again for as long as appeals make room.
    #[cold]
    pub(super) fn appeal<R>(
        &self,
        request: Request,
        mut allocate: impl FnMut() -> Option<R>,
    ) -> Result<R, OutOfMemory> {
        let ledger = self.access().heap().ledger();
        let (Request::Object(size) | Request::Owned(size)) = request;
        let needed = match request {
            Request::Object(_) => size.saturating_add(PAGE),
            Request::Owned(_) => size,
        };
        // One survey serves every thread that has run out meanwhile.
        let mut last_survey = self.rendezvous().last_survey.lock();
        for _ in 0..ATTEMPTS {
            if let Some(result) = self.is_admitted().then(&mut allocate).flatten() {
                return Ok(result);
            }
            let system_refuses = self.is_admitted() && ledger.has_room_for(needed);
            if size > ledger.limit || system_refuses || !self.hear(request, size, &mut last_survey)
            {
                break;
            }
        }
        Err(self.out_of_memory(size))
    }

    /// Returns whether the request fits now.
    fn hear(&self, request: Request, size: usize, last_survey: &mut Option<Survey>) -> bool {
        let (heap, in_scope) = (self.access().heap(), self.eden.borrow().scope_bytes);
        let is_used_up = |last: Hearing| in_scope.saturating_add(size) > last.allowance;
        let may_appeal = !self.is_signaled(UNREPAID) && !self.hearing.get().is_some_and(is_used_up);
        let Some(judge) = heap.config.judge.as_ref().filter(|_| may_appeal) else { return false };
        let fits_holes = matches!(request, Request::Object(..=MAX_SMALL));
        let is_guest = self.is_guest();
        let ask = |live| {
            (
                live,
                judge(
                    &heap.ledger().balance(),
                    &Appeal { size, fits_holes, is_guest, in_scope, live },
                ),
            )
        };
        // If nothing can have died since the last survey, at least as much lives now. So a program that
        // goes on failing pays for no more of them.
        let changes = self.rendezvous().changes();
        let still_holds = |last: &Survey| {
            last.refused
                && (last.changes, last.epoch) == (changes, self.epoch())
                && !self.has_stored()
                && self.guards.is_empty()
        };
        let refusal = last_survey
            .filter(still_holds)
            .map(|last| ask(last.live))
            .filter(|(_, it)| it.room < size);
        let (live, verdict) = refusal.unwrap_or_else(|| ask(self.survey()));
        *last_survey =
            Some(Survey { live, changes, epoch: self.epoch(), refused: verdict.room < size });
        let allowance = in_scope.saturating_add(verdict.room);
        self.hearing.set(Some(Hearing { live, allowance, shortage: verdict.shortage }));
        self.make_untidy();
        if verdict.room < size {
            return false;
        }
        heap.ledger().set_overdraft(verdict.overdraft);
        heap.ledger().set_refusing(false);
        self.report_starved();
        true
    }

    /// Has the next scope of every thread wait for room.
    fn report_starved(&self) {
        self.access().ledger().demand.starved.store(true, Relaxed);
        self.rendezvous().signal_all();
    }

    fn out_of_memory(&self, size: usize) -> OutOfMemory {
        let (heap, hearing) = (self.access(), self.hearing.get());
        let balance = heap.ledger().balance();
        let late = self.rendezvous().late_scope().or_else(|| self.rendezvous().scope_in_grace());
        let late = late.filter(|it| it.thread.id() != thread::current().id());
        let in_scope = self.eden.borrow().scope_bytes;
        let refusal = heap.space.refusal();
        let shortage = match hearing {
            _ if size > balance.limit => Shortage::TooBig,
            _ if refusal.is_some() => Shortage::SystemRefused,
            _ if heap.config.judge.is_none() => Shortage::NeverCollected,
            Some(Hearing { shortage, .. }) => shortage,
            None if late.is_some() => Shortage::LateScope,
            None if balance.backlog > 0 => Shortage::Destructors,
            None if self.is_signaled(UNREPAID) => Shortage::LateScope,
            // Only the system or a layout that no view admits fails a request that has room.
            None => Shortage::SystemRefused,
        };
        self.report_starved();
        OutOfMemory::new(
            shortage,
            size,
            &balance,
            hearing.map(|it| it.live),
            in_scope,
            late,
            refusal,
        )
    }
}
