//! Layer 1: what the inner crates offer, under one name.

pub(crate) use chromagc_collectors::*;
pub(crate) use chromagc_core::*;
pub(crate) use chromagc_derive::Trace;
