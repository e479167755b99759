//! The heap's behavior through the public API, on every collector that the behavior applies to.
//!
//! | Variable | Effect |
//! |---|---|
//! | `TEST_COLLECTORS=serial,z` | Runs only these collectors. |
//! | `TEST_SEEDS=100` or `TEST_SEEDS=7..8` | Runs the model tests with these seeds. |

#![deny(unsafe_code)]

mod allocation;
mod barriers;
mod behavior;
mod cells;
mod collections;
mod debug;
mod destructors;
mod events;
mod foreign;
mod frames;
mod guards;
mod guests;
mod handles;
#[cfg(target_os = "linux")]
mod hosts;
mod idioms;
mod inspection;
mod limits;
mod memory;
mod model;
mod options;
mod outputs;
mod overlap;
#[cfg(target_os = "linux")]
mod process;
mod references;
#[cfg(target_os = "linux")]
mod refusals;
mod relocation;
mod roots;
mod saving;
mod scopes;
mod solos;
mod steps;
mod support;
mod tables;
#[cfg(target_pointer_width = "32")]
mod thirty_two_bits;
mod threads;
mod time_limits;
mod tracing_panics;
mod tuning;
mod unwinding;
mod values;
mod yielding;
