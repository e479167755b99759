//! How HotSpot logs each kind of collector.

/// The lines that a cycle is written as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogForm {
    /// A line for each pause, with its cause and the heap's sizes, and two for each concurrent phase.
    Flat,
    /// ZGC's: pauses and phases between the two lines of their cycle, which have the cause.
    Nested,
    /// Shenandoah's: a `Trigger` line with the cause, and then a line for each pause and phase.
    Triggered,
}

/// The form of a collector's log, and its names for the causes of a cycle.
#[derive(Clone, Copy, Debug)]
pub struct LogStyle {
    pub form: LogForm,
    /// A generation has reached its size.
    pub allocation: &'static str,
    /// A thread is waiting for memory.
    pub shortage: &'static str,
    /// Either of those on the line of a full pause, if it has another name there.
    pub full_pause: Option<&'static str>,
    /// The program has asked.
    pub request: &'static str,
    /// Time has passed.
    pub idle: &'static str,
}

impl LogStyle {
    /// That of the collectors before G1.
    pub const FLAT: Self = Self {
        form: LogForm::Flat,
        allocation: "Allocation Failure",
        shortage: "Allocation Failure",
        full_pause: None,
        request: "System.gc()",
        idle: "Proactive",
    };

    /// ZGC's.
    pub const NESTED: Self = Self {
        form: LogForm::Nested,
        allocation: "Allocation Rate",
        shortage: "Allocation Stall",
        ..Self::FLAT
    };

    /// Shenandoah's.
    pub const TRIGGERED: Self = Self {
        form: LogForm::Triggered,
        allocation: "Free is below threshold",
        shortage: "Handle Allocation Failure",
        full_pause: None,
        request: "Explicit GC request (System.gc())",
        idle: "Time since last GC is larger than guaranteed interval",
    };
}
