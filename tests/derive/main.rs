//! `#[derive(Trace)]`, and the impls for other crates' types.
#![forbid(unsafe_code)]

mod containers;
mod features;
mod generics;
mod hygiene;
mod owned_bytes;
mod shapes;
mod support;
