//! `#[derive(Trace)]`, and the impls for other crates' types.
#![forbid(unsafe_code)]

mod containers;
mod features;
mod functions;
mod generics;
mod hashers;
mod hygiene;
mod markers;
mod owned_bytes;
mod owns;
mod scoped_bounds;
mod shapes;
mod static_parameters;
mod std_leaves;
mod support;
mod trait_objects;
mod unsized_tails;
