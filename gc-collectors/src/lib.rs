//! The collectors of chromagc. Depend on `chromagc` instead: what this crate offers beyond that
//! one's exports may change at any time.
//!
//! Each folder is a layer, and imports only those that are declared before it.

#![expect(clippy::await_holding_lock, reason = "nothing waits inside a pause")]

mod policy;

mod engine;

mod toolkit;

mod collectors;

mod handle;

pub use engine::{Breakpoint, Hold};
#[cfg(feature = "inspect")]
pub use handle::{Census, PathStep, RootPath, TypeCount};
pub use handle::{Charge, Collector, Resource};
pub use policy::ConfigError;

#[doc(hidden)]
pub use {
    handle::Handle,
    policy::{
        Constraints, LogForm, LogStyle, Movement, Settings, Tuning, YoungGeneration, same_name,
    },
};
