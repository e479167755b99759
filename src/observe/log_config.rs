//! Where a log goes, which lines it has, and what stands before each.

#![cfg_attr(not(all(feature = "log", feature = "options")), allow(dead_code))]

use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum LogTarget {
    Stdout,
    Stderr,
    File(PathBuf),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    Info,
    Warning,
    /// Above that of any line.
    Off,
}

/// The sets of tags that lines have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tags {
    Gc,
    Start,
    Phases,
    Director,
    Scope,
    /// What HotSpot has no name for. Viewers pass over it.
    Other,
}

impl Tags {
    pub const ALL: [Self; 6] =
        [Self::Gc, Self::Start, Self::Phases, Self::Director, Self::Scope, Self::Other];

    pub fn name(self) -> &'static str {
        match self {
            Self::Gc => "gc",
            Self::Start => "gc,start",
            Self::Phases => "gc,phases",
            Self::Director => "gc,director",
            Self::Scope => "gc,scope",
            Self::Other => "gc,other",
        }
    }
}

/// What can stand in brackets before a message, in HotSpot's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Decorator {
    Time,
    UtcTime,
    Uptime,
    TimeMillis,
    UptimeMillis,
    TimeNanos,
    UptimeNanos,
    Pid,
    Level,
    Tags,
}

impl Decorator {
    /// Whether it needs the date or the process's id.
    pub fn asks_the_system(self) -> bool {
        matches!(self, Self::Time | Self::UtcTime | Self::TimeMillis | Self::Pid)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct LogConfig {
    pub(super) target: LogTarget,
    /// For each set of tags, the lowest level that is written.
    levels: [Level; Tags::ALL.len()],
    pub(super) decorators: Vec<Decorator>,
}

impl LogConfig {
    /// It has every line of `level` and above.
    pub(super) fn new(target: LogTarget, level: Level) -> Self {
        let decorators = vec![Decorator::Uptime, Decorator::Level, Decorator::Tags];
        Self { target, levels: Tags::ALL.map(|_| level), decorators }
    }

    pub fn select(&mut self, tags: Tags, level: Level) {
        self.levels[tags as usize] = level;
    }

    pub fn decorate(&mut self, decorators: Vec<Decorator>) {
        self.decorators = decorators;
        self.decorators.sort();
        self.decorators.dedup();
    }

    pub(super) fn has(&self, tags: Tags, level: Level) -> bool {
        level >= self.levels[tags as usize]
    }
}
