//! Shenandoah: one generation, marked and evacuated while the program runs, with no forwarding table.
//!
//! 1. Init Mark starts a marking by snapshot.
//! 2. Final Mark condemns the sparsest pages, the *collection set*. With none, the cycle only frees the empty ones.
//! 3. Their objects are evacuated, by the collector or by the first load of each. The old header says where to.
//! 4. A pass over the heap updates every reference. Only then is the collection set free.
//!
//! If memory runs out first, the cycle *degenerates*: one pause does the rest of it. If that frees too little, or
//! `collect` finds no room for the copies, a full pause marks anew and slides the heap together. While scopes overlap so that no flip is to be had, the heap is collected in place.

use crate::engine::{Cycle, Plan};
use crate::policy::{Constraints, Goals, Kind, LogStyle, Movement, Settings};
use crate::toolkit::{BegunMarking, CollectionSet, ConcurrentGeneration, Ended, Evacuating, Gaps};
use crate::toolkit::{RelocationSet, TracingMarking, Updating, collect_whole_heap};
use chromagc_core::Cause;
use chromagc_core::internal::{Marking, Mutex};
use std::sync::Arc;

/// A cycle passes over the live objects twice, and with no young generation all garbage takes one. So a small heap
/// grows to this many times its live size, up to [`MOST_ROOM`], or cycles would follow each other with no break.
const ROOM_PER_LIVE: usize = 16;
const MOST_ROOM: usize = 64 << 20;

pub(crate) struct Shenandoah {
    generation: ConcurrentGeneration,
    /// [`MOST_ROOM`], unless the user has chosen the size.
    most_room: usize,
}

/// How far a cycle has come.
enum Point {
    Mark(TracingMarking),
    Evacuation(Evacuating),
    UpdateRefs(Updating),
}

/// Why a cycle has not ended.
enum Halt {
    Outrun(Point),
    /// It has been refused a flip, and has given its pages back.
    Refused,
}

impl Point {
    /// The pause that goes on from here.
    fn degenerated(&self) -> &'static str {
        match self {
            Self::Mark(_) => "Pause Degenerated GC (Mark)",
            Self::Evacuation(_) => "Pause Degenerated GC (Evacuation)",
            Self::UpdateRefs(_) => "Pause Degenerated GC (Update Refs)",
        }
    }
}

impl Shenandoah {
    /// Takes a cycle from `point` to its end. In a pause nothing halts it.
    ///
    /// # Safety
    /// This is the one cycle that runs, in this collector's heap. If it is outrun, it goes on from that point, in a pause or
    /// once it has been resumed.
    async unsafe fn go_on(&self, mut point: Point, cycle: &mut Cycle<'_>) -> Result<Ended, Halt> {
        loop {
            point = match point {
                Point::Mark(marking) if !marking.try_mark(cycle).await => {
                    return Err(Halt::Outrun(Point::Mark(marking)));
                }
                // SAFETY: the last cycle has left no reachable word stale, and with one generation no slot is remembered. The set is
                // from this marking, and goes through all of its steps here.
                Point::Mark(marking) => unsafe {
                    let mut marked = marking.finish(cycle).await;
                    let set = CollectionSet::choose(&mut marked, cycle);
                    // A test may be waiting for one of the later steps.
                    if set.is_empty() && cycle.cause != Cause::Test {
                        let ended = Ended { found: marked.found, is_cramped: set.is_cramped };
                        cycle.stage("Concurrent Cleanup");
                        marked.sweep_in_place(cycle).await;
                        return Ok(ended);
                    }
                    let condemn = async |pause: &mut Cycle<'_>| set.condemn(pause.world());
                    let Some(set) =
                        self.generation.pause(cycle, "Pause Final Mark", false, condemn).await
                    else {
                        marked.abandon(cycle).await;
                        return Err(Halt::Refused);
                    };
                    Point::Evacuation(set.clean_up(marked, cycle).await)
                },
                Point::Evacuation(evacuating) => match evacuating.try_finish(cycle).await {
                    Ok(updating) => Point::UpdateRefs(updating),
                    Err(rest) => return Err(Halt::Outrun(Point::Evacuation(rest))),
                },
                Point::UpdateRefs(updating) => match updating.try_finish(cycle).await {
                    Ok(ended) => return Ok(ended),
                    Err(rest) => return Err(Halt::Outrun(Point::UpdateRefs(rest))),
                },
            };
        }
    }

    /// There is no result if it has been refused a flip.
    ///
    /// # Safety
    /// This is the one cycle that runs, in this collector's heap.
    async unsafe fn collect_concurrently(self: &Arc<Self>, cycle: &mut Cycle<'_>) -> Option<Ended> {
        let (cause, last) = (cycle.cause, self.generation.begin_cycle(cycle));
        let init_mark = async move |pause: &mut Cycle<'_>| {
            // SAFETY: no other collection has pages, and no young object needs logging.
            unsafe { BegunMarking::new(pause.world(), Marking::Snapshot, cause, last) }
        };
        let marking = self
            .generation
            .pause(cycle, "Pause Init Mark", false, init_mark)
            .await?
            .prepare(cycle)
            .await;
        // SAFETY: if the cycle is outrun, a pause follows, or else it is resumed.
        let point = match unsafe { self.go_on(Point::Mark(marking), cycle) }.await {
            Err(Halt::Outrun(point)) => point,
            result => return result.ok(),
        };
        // A pause that is refused is dropped, so the cycle's state stays outside it.
        let (name, rest) = (point.degenerated(), Arc::new(Mutex::new(Some(point))));
        let take = move || rest.lock().take().expect("only one way of going on is taken");
        let (this, take_in_pause) = (self.clone(), take.clone());
        // SAFETY: it is the same cycle.
        let degenerate = async move |pause: &mut Cycle<'_>| unsafe {
            this.go_on(take_in_pause(), pause).await.ok()
        };
        if let Some(ended) = self.generation.pause(cycle, name, false, degenerate).await {
            return ended;
        }
        cycle.resume().await;
        // SAFETY: it is the same cycle, and is not outrun twice.
        unsafe { self.go_on(take(), cycle) }.await.ok()
    }

    /// Returns false if it has been refused its pause, which is never so if it `insists`.
    ///
    /// # Safety
    /// This is the one cycle that runs, in this collector's heap.
    async unsafe fn collect_all(&self, cycle: &mut Cycle<'_>, insists: bool) -> bool {
        let last = self.generation.begin_cycle(cycle);
        // SAFETY: no other collection is running, and the last has left no reachable word stale.
        let compact = async move |pause: &mut Cycle<'_>| unsafe {
            collect_whole_heap(pause, Gaps::Closed, last).await
        };
        let left = self.generation.pause(cycle, "Pause Full", insists, compact).await;
        left.inspect(|&occupancy| self.generation.end_cycle(occupancy, cycle)).is_some()
    }
}

impl Plan for Shenandoah {
    const CONSTRAINTS: Constraints = Constraints {
        flags: &["-XX:+UseShenandoahGC"],
        log: LogStyle::TRIGGERED,
        movement: Movement::Concurrent,
        marks_concurrently: true,
        shares_pauses: true,
        updates_references: true,
        ..Constraints::stop_the_world("shenandoah", "Shenandoah")
    };

    fn new(settings: &Settings) -> Self {
        let most_room =
            if settings.min_heap.is_none() { MOST_ROOM.min(settings.limit() / 2) } else { 0 };
        Self { generation: ConcurrentGeneration::new(settings), most_room }
    }

    fn goals(&self) -> Goals {
        self.generation.goals(|last| last.live.saturating_mul(ROOM_PER_LIVE).min(self.most_room))
    }

    async unsafe fn run(self: Arc<Self>, kind: Kind, mut cycle: Cycle<'static>) {
        // SAFETY: the cycles of this heap run one after another. One that is refused has no pages, and no table exists.
        unsafe {
            let has_collected = if (kind, cycle.cause) == (Kind::Full, Cause::Stall) {
                self.collect_all(&mut cycle, false).await
            } else if let Some(Ended { found, is_cramped }) =
                self.collect_concurrently(&mut cycle).await
            {
                self.generation.end_cycle(found.occupancy(&cycle), &cycle);
                // The policy takes what a full cycle leaves for the least that is to be had.
                if is_cramped && kind == Kind::Full {
                    self.collect_all(&mut cycle, false).await;
                }
                true
            } else {
                false
            };
            if !has_collected
                && self
                    .generation
                    .collect_in_place(&mut cycle, kind, RelocationSet::default())
                    .await
            {
                self.collect_all(&mut cycle, true).await;
            }
        }
    }
}
