//! Giving memory back as time passes, whether or not the program allocates.

use super::rules::Action;
use super::snapshot::{Facts, Snapshot};
use crate::policy::Kind;
use chromagc_core::Cause;
use std::time::Duration;

const MIB: usize = 1 << 20;
/// Less memory than this is not worth a cycle, a timer or a system call.
const NOTABLE: usize = 2 * MIB;
/// The policy looks at a heap this often, and less often if nothing in it is changing.
pub(super) const TICK: Duration = Duration::from_secs(1);
const SLOW_TICK: Duration = Duration::from_secs(4);
/// While a cycle has no workers, the program's threads look in this often.
const HELPING_TICK: Duration = Duration::from_millis(10);
/// A heap that has allocated nothing for this long is quiet.
const QUIET: Duration = Duration::from_secs(2);
/// A heap in which objects may have died is marked this often. With the cycle and the trimming after
/// it, that gives memory back within 30 seconds.
const PERIOD: Duration = Duration::from_secs(20);
/// Those markings take at most one part in this many of the time, and more if the program is at rest.
const DUTY: u32 = 25;
const RESTING_DUTY: u32 = 4;
/// Free pages are kept for a peak that was reached within two windows of this length.
const WINDOW: Duration = Duration::from_secs(3);
/// The least free memory that is kept touched, since the first touch of a huge page can take milliseconds.
const WARM: usize = 6 * MIB;
/// A smaller heap keeps none, so that a program can have many.
const WARMED_FROM: usize = 12 * MIB;

/// The peaks of one stretch of time.
#[derive(Clone, Copy, Debug, Default)]
struct Window {
    pages: usize,
    outside: usize,
    allocated: u64,
}

/// What the program has been doing lately.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Activity {
    windows: [Window; 2],
    window_began: Duration,
    /// All that had been allocated at the last look, and when that was last seen to rise.
    allocated: u64,
    allocated_at: Duration,
    /// The most that the heap has had from the global allocator since that was last trimmed.
    outside_peak: usize,
}

impl Activity {
    pub fn observe(&mut self, heap: &Snapshot) {
        let (memory, age) = (&heap.memory, heap.now.saturating_sub(self.window_began));
        if age >= WINDOW {
            let previous = if age < 2 * WINDOW { self.windows[0] } else { Window::default() };
            (self.windows, self.window_began) = ([Window::default(), previous], heap.now);
        }
        let window = &mut self.windows[0];
        window.pages = window.pages.max(memory.pages);
        window.outside = window.outside.max(memory.outside());
        self.outside_peak = self.outside_peak.max(memory.outside());
        if memory.allocated > self.allocated {
            window.allocated += memory.allocated - self.allocated;
            (self.allocated, self.allocated_at) = (memory.allocated, heap.now);
        }
    }

    /// A cycle has been run to give memory back, so no peak before it is a reason to keep any.
    pub fn forget_peaks(&mut self) {
        self.windows = Default::default();
    }

    pub fn allocator_trimmed(&mut self) {
        self.outside_peak = 0;
    }

    /// Whether the program allocates enough to use free pages again soon.
    pub fn is_hungry(&self) -> bool {
        self.windows[0].allocated + self.windows[1].allocated >= NOTABLE as u64
    }

    fn is_quiet(&self, heap: &Snapshot) -> bool {
        heap.now >= self.allocated_at + QUIET
    }

    fn peak(&self, of: fn(&Window) -> usize) -> usize {
        of(&self.windows[0]).max(of(&self.windows[1]))
    }
}

/// Whether the heap's objects can be holding notable memory.
fn is_notable(Facts { heap, history, .. }: Facts) -> bool {
    heap.memory.extent() >= NOTABLE || history.foreign.has_grown
}

fn start(facts: Facts, kind: Kind) -> Option<Action> {
    (is_notable(facts) && !facts.heap.is_busy()).then_some(Action::Start(kind, Cause::Idle))
}

/// A burst of work has ended, and has probably left garbage.
pub(super) fn settled(facts @ Facts { heap, history, .. }: Facts) -> Option<Action> {
    let burst = heap.memory.allocated_since(history.allocated_at_full);
    let is_due =
        history.activity.is_quiet(heap) && burst >= (heap.memory.extent() / 8).max(NOTABLE);
    is_due.then(|| start(facts, Kind::Full))?
}

/// Whether a marking could find anything that the last did not.
fn may_have_garbage(Facts { heap, goals, history }: Facts) -> bool {
    let growth = heap.memory.old.saturating_sub(history.marking.old);
    let has_suspects = history.foreign.has_grown && heap.unmeasured > history.marking.unmeasured;
    history.has_changed_since_marking() || has_suspects || growth >= (goals.last.live / 16).max(MIB)
}

pub(super) fn periodic(facts @ Facts { heap, history, .. }: Facts) -> Option<Action> {
    let (kind, duty) = match history.activity.is_hungry() {
        true => (Kind::Old, DUTY),
        false => (Kind::Full, RESTING_DUTY),
    };
    // Slices that the program's threads do are a small part of the time as it is.
    let duty = if heap.traits.marks_concurrently && !heap.has_workers { 1 } else { duty };
    let is_due = heap.now >= history.marking.began + PERIOD.max(history.marking.took * duty);
    (is_due && may_have_garbage(facts)).then(|| start(facts, kind))?
}

/// An old cycle has found most of the heap dead, and has been left with the pages all the same.
pub(super) fn sparse(facts @ Facts { heap, goals, history }: Facts) -> Option<Action> {
    let marking = &history.marking;
    let spread = (heap.memory.old + heap.memory.holes).min(marking.old + marking.holes);
    // Mixed pauses get some time to bring the survivors together.
    let is_due = marking.kind == Kind::Old && heap.now >= marking.began + marking.took + WINDOW;
    let is_sparse = spread.saturating_sub(4 * NOTABLE + marking.allocated) / 3
        > goals.last.live.max(goals.last.kept);
    (is_due && is_sparse && heap.traits.compacts).then(|| start(facts, Kind::Full))?
}

/// Eden fills too slowly for its garbage to be freed in time.
pub(super) fn stale_eden(facts @ Facts { heap, history, .. }: Facts) -> Option<Action> {
    let is_due = heap.memory.eden >= NOTABLE && heap.now >= history.young_ended_at + PERIOD;
    (is_due && heap.traits.generational).then(|| start(facts, Kind::Young))?
}

pub(super) fn warm_reserve(Facts { heap, history, .. }: Facts) -> usize {
    let is_wanted = history.activity.is_hungry()
        && !history.activity.is_quiet(heap)
        && heap.memory.pages >= WARMED_FROM;
    if is_wanted { (heap.memory.committed / 32).clamp(WARM, 8 * WARM) } else { 0 }
}

pub(super) fn trim(facts @ Facts { heap, history, .. }: Facts) -> Option<Action> {
    let (memory, activity) = (&heap.memory, &history.activity);
    let for_peak = activity.peak(|window| window.pages).saturating_sub(memory.pages);
    let keep = if activity.is_quiet(heap) { 0 } else { for_peak + warm_reserve(facts) };
    // Workers touch whole huge pages, so a busy heap has slack enough not to undo their work.
    let slack = if activity.is_hungry() && keep > 0 { WARM } else { NOTABLE / 2 };
    (memory.warm() >= keep + slack && heap.now >= history.may_trim_at).then_some(Action::Trim(keep))
}

pub(super) fn trim_allocator(Facts { heap, history, .. }: Facts) -> Option<Action> {
    let activity = &history.activity;
    let lately = activity.peak(|window| window.outside).max(heap.memory.outside());
    let lately = if activity.is_quiet(heap) { heap.memory.outside() } else { lately };
    let has_fallen = activity.outside_peak >= lately + (lately / 4).max(2 * NOTABLE);
    (has_fallen && heap.memory.backlog == 0 || history.foreign.has_settled(heap))
        .then_some(Action::TrimAllocator)
}

/// How soon one of these rules may apply. A dropped root tells nobody, so any notable heap is watched.
pub(super) fn timer(facts @ Facts { heap, history, .. }: Facts) -> Option<Duration> {
    let has_surplus = heap.memory.warm() >= NOTABLE
        || history.activity.outside_peak >= heap.memory.outside() + 2 * NOTABLE;
    if heap.is_busy() {
        Some(if heap.has_workers { TICK } else { HELPING_TICK })
    } else if !(heap.traits.frees && (is_notable(facts) || has_surplus)) {
        None
    } else if history.activity.is_quiet(heap)
        && history.foreign.is_watching()
        && !has_surplus
        && !may_have_garbage(facts)
    {
        Some(SLOW_TICK)
    } else {
        Some(TICK)
    }
}
