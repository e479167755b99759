//! Collecting the whole heap in one pause.

use super::mark::{Marked, Marker};
use super::scavenge::{Extras, Scavenger};
use super::sizing::Census;
use super::sweep::Sweep;
use super::verify;
use super::young::PROMOTE_ALL;
use crate::Settings;
use crate::engine::{Cycle, Triggers};
use chromagc_core::internal::{Evacuation, Marking, Mutex, World};

/// What becomes of the room between the live objects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    Compacted,
    FreeLists,
    /// It is left unused.
    Untouched,
}

/// In a pause: makes every young survivor old where it lies, and marks the heap.
async fn mark_in_pause(cycle: &mut Cycle<'_>, last: Census) -> Marked {
    if cycle.core().config.generational {
        // A copy now would only be moved again.
        let in_place = Evacuation { in_place: true, ..PROMOTE_ALL };
        let young = cycle
            .flip("", move |world| Scavenger::begin(world, in_place, 0, Extras::default()))
            .await;
        young.finish(cycle).await;
    }
    let cause = cycle.cause;
    let begin = move |world: &mut World| {
        world.begin_epoch();
        Marker::begin(world, Marking::Off, cause, last)
    };
    cycle.flip("", begin).await.finish(cycle).await
}

/// In a pause: frees all that is unreachable, and measures the rest.
pub(crate) async fn collect_whole_heap(
    cycle: &mut Cycle<'_>,
    layout: Layout,
    last: Census,
) -> Census {
    let marked = mark_in_pause(cycle, last).await;
    match layout {
        Layout::Compacted => marked.compact(cycle).await,
        Layout::FreeLists => marked.sweep(cycle, Sweep::recycle).await,
        Layout::Untouched => marked.sweep(cycle, Sweep::keep).await,
    }
    verify::after_collection(cycle).await;
    Census::take(marked.live, cycle.core())
}

/// The size of a heap that is always collected as a whole, in a pause.
pub(crate) struct OneGeneration {
    floor: usize,
    pub limit: usize,
    pub last: Mutex<Census>,
}

impl OneGeneration {
    pub fn new(settings: &Settings) -> Self {
        Self { floor: settings.floor(), limit: settings.limit(), last: Mutex::default() }
    }

    /// `reserve` is what the collection itself needs free.
    pub fn triggers(&self, reserve: usize) -> Triggers {
        let last = *self.last.lock();
        Triggers::old_only(last.trigger(
            self.limit,
            last.goal(self.floor),
            reserve.max(self.limit / 8),
        ))
    }

    pub async fn collect(&self, pause: &mut Cycle<'_>, layout: Layout) {
        let last = *self.last.lock();
        let census = collect_whole_heap(pause, layout, last).await;
        *self.last.lock() = census;
    }
}
