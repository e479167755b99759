//! Layer 1: what a collector can do, what the user has asked for, and how big each generation should
//! be. It is arithmetic over figures, with no access to a heap.

mod average;
mod config_error;
mod constraints;
mod director;
mod generations;
mod settings;
mod sizing;
mod survival;

pub(crate) use average::Average;
pub use config_error::ConfigError;
pub(crate) use constraints::Pretenuring;
pub use constraints::{Constraints, Movement, Tuning, YoungGeneration};
pub(crate) use director::Director;
pub(crate) use generations::Generations;
pub use settings::{Settings, same_name};
pub(crate) use sizing::{GROWTH, Kind, Occupancy, OneGeneration, Triggers};
pub(crate) use survival::Survival;
