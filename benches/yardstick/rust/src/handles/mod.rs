//! The single-threaded workloads for peers whose pointer is a cloneable handle.
//!
//! Each such peer includes this module and supplies, at its crate root:
//! - `Ptr<T>`, its pointer, and `Link<T>`, its mutable `Option<Ptr<T>>`;
//! - `load` and `swap`, which read and replace a link;
//! - `managed!`, which makes a struct traceable;
//! - `COLLECTS_CYCLES`, false if garbage cycles must be unlinked by hand.

pub mod cycles;
pub mod lru;
pub mod splay;
pub mod trees;
pub mod walk;

use crate::Ptr;
use yardstick::spec::{self, Words};

pub const WORKLOADS: [(&str, yardstick::Workload); 5] = [
    ("trees", trees::run),
    ("splay", splay::run),
    ("cycles", cycles::run),
    ("lru", lru::run),
    ("walk", walk::run),
];

managed! {
    pub struct Payload {
        words: Words,
    }
}

impl Payload {
    fn new(seed: u64) -> Ptr<Self> {
        Ptr::new(Self { words: spec::words(seed) })
    }

    fn digest(&self) -> u64 {
        spec::digest(&self.words)
    }
}
