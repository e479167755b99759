//! Layer 5: what the facade holds. That is a heap with its collector, the registry of collectors,
//! and the ways of looking into a heap.

mod heap;
#[cfg(feature = "inspect")]
mod inspect;
mod registry;
mod resource;

pub use heap::Handle;
#[cfg(feature = "inspect")]
pub use inspect::{Census, PathStep, RootPath, TypeCount};
pub use registry::Collector;
pub use resource::{Charge, Resource};
