//! What a collector declares of itself. The core's barriers, the engine, the option checks, the log
//! and the tests all read this, and none of them names a collector.

use super::log_style::LogStyle;

/// What one collector can do.
#[derive(Clone, Copy, Debug)]
pub struct Constraints {
    /// Its name in options.
    pub name: &'static str,
    /// What the log's first line calls it.
    pub title: &'static str,
    /// The form of the log's other lines.
    pub log: LogStyle,
    /// The HotSpot flags that choose it.
    pub flags: &'static [&'static str],
    /// It ever frees an object.
    pub frees: bool,
    pub young: YoungGeneration,
    pub movement: Movement,
    /// It marks old objects beside the program.
    pub marks_concurrently: bool,
    /// Several threads share the work of a pause.
    pub shares_pauses: bool,
    /// It answers a shortage during an old cycle with a full pause, which frees more.
    pub falls_back: bool,
    /// A pass of its own updates the pointers to the objects that it has moved beside the program.
    pub updates_references: bool,
    /// Destructors and listeners may have threads of their own.
    pub callback_threads: bool,
    pub(crate) pretenuring: Pretenuring,
    /// The options that it takes beyond those which follow from the other fields.
    pub(crate) tunings: &'static [Tuning],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum YoungGeneration {
    None,
    /// Every survivor of a young cycle is promoted.
    Promoting,
    /// Survivors are copied between survivor spaces until they are old enough.
    Aging,
}

/// When objects move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Movement {
    Never,
    InPauses,
    /// While scopes are open, so that the load barrier has to heal.
    Concurrent,
}

/// Which objects are old from the start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pretenuring {
    None,
    /// Those of `pretenure-size` and more.
    BySize,
    /// Those of half a region and more.
    ByRegion,
}

/// An option that only some collectors take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tuning {
    GcThreads,
    MultiMapping,
    MinHeap,
    YoungSize,
    /// The ratios and the threshold of survivor spaces.
    Aging,
    PretenureSize,
    ParallelThreads,
    ConcurrentThreads,
    PauseGoal,
    GcTimeRatio,
    InitiatingOccupancy,
    InitiatingOccupancyOnly,
    /// Whether full pauses compact, and which.
    Compaction,
    HandlePromotionFailure,
    /// The choice between Parallel Old and Serial Old, and between Parallel Scavenge and ParNew.
    Pairing,
    /// The young generation's bounds, in percent of the heap.
    YoungPercent,
    RegionSize,
}

impl Constraints {
    /// One generation, which one thread collects and compacts in a pause. A collector's constraints
    /// say how it differs from that.
    pub(crate) const fn stop_the_world(name: &'static str, title: &'static str) -> Self {
        Self {
            name,
            title,
            log: LogStyle::FLAT,
            flags: &[],
            frees: true,
            young: YoungGeneration::None,
            movement: Movement::InPauses,
            marks_concurrently: false,
            shares_pauses: false,
            falls_back: false,
            updates_references: false,
            callback_threads: true,
            pretenuring: Pretenuring::None,
            tunings: &[],
        }
    }

    pub fn is_generational(&self) -> bool {
        self.young != YoungGeneration::None
    }

    /// Whether the option has any effect on this collector.
    pub fn takes(&self, option: Tuning) -> bool {
        match option {
            // As in HotSpot, a concurrent collector takes a bound on the threads of its pauses, even if
            // those have work for only one.
            Tuning::GcThreads | Tuning::ParallelThreads => {
                self.shares_pauses || self.marks_concurrently
            }
            Tuning::MinHeap => self.frees,
            Tuning::YoungSize => self.is_generational(),
            Tuning::Aging => self.young == YoungGeneration::Aging,
            Tuning::PretenureSize => self.pretenuring == Pretenuring::BySize,
            Tuning::RegionSize => self.pretenuring == Pretenuring::ByRegion,
            Tuning::ConcurrentThreads => self.marks_concurrently,
            _ => self.tunings.contains(&option),
        }
    }
}
