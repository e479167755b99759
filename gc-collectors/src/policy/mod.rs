//! Layer 1: what a collector can do, what the user has asked for, how big each generation should be,
//! and when to collect. It is arithmetic over figures, with no access to a heap.

mod average;
mod config_error;
mod constraints;
mod director;
mod generations;
mod log_style;
mod nepotism;
mod overlap;
mod pacing;
mod pauses;
mod promoting;
mod relocation;
mod settings;
mod sizing;
mod survival;

pub(crate) use average::Average;
pub use config_error::ConfigError;
pub(crate) use constraints::Pretenuring;
pub use constraints::{Constraints, Movement, Tuning, YoungGeneration};
pub(crate) use director::Director;
pub(crate) use generations::Generations;
pub use log_style::{LogForm, LogStyle};
pub(crate) use nepotism::Nepotism;
pub(crate) use overlap::Overlap;
pub(crate) use pacing::{Action, Asker, Decision, History, Lanes, NextLook, Process, Rule};
pub(crate) use pacing::{Snapshot, Traits, Visit, decide, eden_size, judge};
pub(crate) use pauses::Pauses;
pub(crate) use promoting::PromotingEden;
pub(crate) use relocation::{Candidate, worth_evacuating, worth_relocating};
pub use settings::{Settings, same_name};
pub(crate) use sizing::{GROWTH, Goals, Kind, Occupancy, OneGeneration};
pub(crate) use survival::Survival;
