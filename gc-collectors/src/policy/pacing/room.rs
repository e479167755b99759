//! Making room before a scope starts, since nothing is collected while it is open.

use super::rules::Action;
use super::snapshot::Facts;
use crate::policy::Kind;
use chromagc_core::Cause;
use chromagc_core::internal::{Balance, PAGE};
use std::time::Duration;

/// A stall ends when a scope is this late, since that scope may be waiting for this very thread.
pub(super) const PATIENCE: Duration = Duration::from_secs(1);
/// A wait for destructors ends when none has returned for this long, for the same reason.
const DESTRUCTOR_PATIENCE: Duration = Duration::from_millis(100);
/// Past the limit, the end of either wait makes allocation fail, so it takes much longer.
const LAST_PATIENCE: Duration = Duration::from_secs(5);
/// The most memory that may wait for destructors, unless that is over an eighth of the limit.
const MAX_BACKLOG: usize = 32 << 20;

/// A heap in which a full collection frees less than this is full. Going on would take a collection for
/// every few allocations, and each would cost as much as the whole heap.
pub(super) fn reserve(limit: usize) -> usize {
    limit / 32
}

/// What collections have been able to free.
#[derive(Clone, Copy, Debug)]
pub(super) struct Attained {
    /// The most room that cycles have left since the last full one, that one included.
    room: usize,
    /// The same for the room outside holes.
    whole_room: usize,
    /// Above this extent a scope waits. It is the limit, unless collections cannot get below that.
    ceiling: usize,
    /// The most that one scope has allocated lately.
    pub largest_scope: usize,
    /// A full collection has left less than the [`reserve`], and no appeal has been granted since.
    pub is_full: bool,
}

impl Attained {
    pub fn new(limit: usize) -> Self {
        Self { room: limit, whole_room: limit, ceiling: limit, largest_scope: 0, is_full: false }
    }

    /// A cycle that began with the extent `before` has `left` so much.
    pub fn end_cycle(&mut self, kind: Kind, before: usize, left: &Balance) {
        let (limit, extent) = (left.limit, left.extent());
        // The next marking retires the forwarding tables. But each full cycle makes a few anew, for the last pages,
        // and a scope that finds no page beside those has to appeal for its first object.
        let wanted = reserve(limit).max(PAGE + left.forwarding.min(PAGE));
        let is_full = left.footprint().saturating_sub(left.forwarding) + wanted > limit;
        if kind == Kind::Full {
            (self.room, self.whole_room, self.is_full) = (left.room(), left.whole_room(), is_full);
            // Writes under a lock cannot fail, so live data can grow past the limit. Collections then
            // follow its growth, instead of running at every scope.
            let is_futile = extent > limit && extent + reserve(limit) > before;
            self.ceiling = if is_futile { extent + extent / 8 } else { limit };
        } else {
            self.room = self.room.max(left.room());
            self.whole_room = self.whole_room.max(left.whole_room());
            self.is_full &= is_full;
            self.ceiling = if extent > limit { self.ceiling } else { limit };
        }
        if kind != Kind::Young {
            // A size that even a full collection cannot make room for is soon forgotten.
            let is_hopeless = kind == Kind::Full && self.room < self.largest_scope;
            self.largest_scope = self.largest_scope / 8 * if is_hopeless { 4 } else { 7 };
        }
    }
}

/// How much more room there is than a scope should find when it starts.
pub(super) fn spare(Facts { heap, goals, history }: Facts) -> isize {
    let (memory, attained) = (&heap.memory, &history.attained);
    let (limit, largest) = (memory.limit, attained.largest_scope.min(memory.limit));
    let usual = (largest + largest / 4).saturating_mul(heap.threads).min(limit / 2) + limit / 16;
    // When live data leaves less than that, collecting at every scope would not help.
    let within =
        |best: usize| usual.min((best / 2).max(largest.min(best.saturating_sub(limit / 64))));
    let wanted = match heap.is_busy() {
        // One survivor keeps a whole page, so what is allocated while the cycle waits for a late scope
        // may never be given back. That gets a quarter of the room. Young survivors are copied out.
        true if !heap.traits.compacts && !heap.traits.generational => {
            usual.max(limit.saturating_sub(goals.old_at) / 4 * 3)
        }
        // The cycle may free more, and may need the last pages itself.
        true => usual,
        false => within(attained.room).max(PAGE),
    };
    // Not everything fits in a hole, so room is wanted outside them too, if there can be any.
    let beyond = |room: usize, wanted: usize| room.cast_signed() - wanted.cast_signed();
    beyond(memory.room(), wanted).min(beyond(memory.whole_room(), within(attained.whole_room)))
}

pub(super) fn is_over_limit(Facts { heap, history, .. }: Facts) -> bool {
    heap.traits.frees && heap.memory.extent() > history.attained.ceiling
}

/// Waits for the backlog, unless there is none or that may never end.
fn drain(Facts { heap, history, .. }: Facts, patience: Duration) -> Option<Action> {
    let is_moving = heap.now.saturating_sub(history.destructors_moved) <= patience;
    (heap.memory.backlog > 0 && is_moving && !heap.visit.in_callback)
        .then_some(Action::AwaitDestructors)
}

/// [`drain`], while memory is not short.
pub(super) fn await_destructors(facts: Facts) -> Option<Action> {
    drain(facts, DESTRUCTOR_PATIENCE)
}

/// Starts a full collection, or waits for the one that another thread has started.
fn collect_all(Facts { heap, history, .. }: Facts, cause: Cause) -> Action {
    match heap.old_busy {
        true if history.full_is_coming => Action::AwaitCycles,
        true if cause == Cause::Stall && heap.traits.falls_back => {
            Action::Start(Kind::Full, Cause::ConcurrentModeFailure)
        }
        _ => Action::Start(Kind::Full, cause),
    }
}

/// Sees a full collection through that begins during this visit, and then its destructors.
fn collect_once(facts @ Facts { heap, history, .. }: Facts, cause: Cause) -> Option<Action> {
    if history.full_began > heap.visit.since {
        return await_destructors(facts);
    }
    let action = collect_all(facts, cause);
    (action != Action::AwaitCycles || heap.held_up <= PATIENCE).then_some(action)
}

/// The next of ever more thorough ways to free memory. Threads that wait together share each.
fn make_room(facts @ Facts { heap, history, .. }: Facts, patience: Duration) -> Option<Action> {
    let since = heap.visit.since;
    let may_use_young = heap.traits.generational && !history.full_is_coming;
    let action = if may_use_young && history.young_began <= since && history.full_began <= since {
        if heap.young_busy { Action::AwaitCycles } else { Action::Start(Kind::Young, Cause::Stall) }
    } else if heap.old_busy && !heap.traits.falls_back && history.old_ended <= since {
        Action::AwaitCycles
    } else {
        collect_all(facts, Cause::Stall)
    };
    (heap.held_up <= patience).then_some(action)
}

pub(super) fn failed_allocation(facts @ Facts { heap, history, .. }: Facts) -> Option<Action> {
    // If nothing can have died since the heap was found full, another collection would find the same.
    let is_futile = history.attained.is_full && !history.has_changed_since_marking();
    (heap.visit.starved && !is_futile).then(|| collect_once(facts, Cause::Stall))?
}

pub(super) fn resource(facts: Facts) -> Option<Action> {
    facts.heap.visit.requested.then(|| collect_once(facts, Cause::Request))?
}

/// Repays an overdraft.
pub(super) fn over_limit(facts @ Facts { heap, history, .. }: Facts) -> Option<Action> {
    if !is_over_limit(facts) {
        return None;
    }
    // If the backlog is to blame, more collections would only add to it.
    let needs_cycle = heap.memory.extent() - heap.memory.backlog.min(heap.memory.owned)
        > history.attained.ceiling;
    drain(facts, LAST_PATIENCE).or_else(|| needs_cycle.then(|| make_room(facts, LAST_PATIENCE))?)
}

pub(super) fn short_of_room(facts @ Facts { heap, history, .. }: Facts) -> Option<Action> {
    if history.attained.is_full || spare(facts) >= 0 {
        return None;
    }
    // What is still missing just after a full collection, a thread has to do without.
    let is_fresh = heap.memory.allocated_since(history.allocated_at_full) < PAGE / 2;
    // Eden's first page counts whole as soon as it is begun, and collecting for that would gain nothing.
    let lacks_only_that = (1..PAGE / 2).contains(&heap.memory.eden)
        && heap.traits.generational
        && spare(facts) + PAGE.cast_signed() >= 0;
    let has_tried_all = history.full_began > heap.visit.since || is_fresh || lacks_only_that;
    let needs_cycle = !has_tried_all && spare(facts) + heap.memory.backlog.cast_signed() < 0;
    await_destructors(facts).or_else(|| needs_cycle.then(|| make_room(facts, PATIENCE))?)
}

pub(super) fn destructors_lag(facts: Facts) -> Option<Action> {
    let memory = &facts.heap.memory;
    (memory.backlog > MAX_BACKLOG.min(memory.limit / 8)).then(|| await_destructors(facts))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heap_is_full_if_its_forwarding_tables_take_the_last_page() {
        const LIMIT: usize = 8 << 20;
        let is_full = |forwarding| {
            let (pages, mut attained) = (LIMIT - PAGE - PAGE / 16, Attained::new(LIMIT));
            let left = Balance {
                limit: LIMIT,
                pages,
                tables: forwarding,
                forwarding,
                ..Balance::default()
            };
            attained.end_cycle(Kind::Full, LIMIT, &left);
            attained.is_full
        };
        assert_eq!([0, PAGE / 16, PAGE / 8].map(is_full), [false, false, true]);
    }
}
