//! The collectors of chromagc. Depend on `chromagc` instead: what this crate offers beyond that
//! one's exports may change at any time.
//!
//! The `engine` decides when cycles run and on which threads. The `toolkit` has the mechanisms,
//! and each of the `collectors` is a list of phases over them, with a policy.

#![expect(clippy::await_holding_lock, reason = "nothing waits inside a pause")]

mod collectors;
mod config_error;
mod engine;
mod inspect;
mod settings;
mod toolkit;

pub use collectors::Collector;
pub use config_error::ConfigError;
pub use engine::{Breakpoint, Charge, Hold, Resource};
pub use inspect::{Census, PathStep, RootPath, TypeCount};

#[doc(hidden)]
pub use {engine::Handle, settings::Settings, settings::same_name};
