//! The models without their tests, for the soak and the fuzzer. A crate that includes this file
//! imports `support` at its root.

#![allow(dead_code, unused_imports)]

#[path = "model/graph.rs"]
pub mod graph;
#[path = "model/mutator.rs"]
pub mod mutator;
#[path = "references/model/plain.rs"]
mod plain;
#[path = "model/slots.rs"]
mod slots;
#[path = "support/mod.rs"]
pub mod support;
#[path = "references/model/world.rs"]
pub mod world;
