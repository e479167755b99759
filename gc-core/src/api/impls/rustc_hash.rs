//! The hashers of `rustc-hash`, as values of their own. A map takes them with no impl.

use rustc_hash::{FxBuildHasher, FxHasher, FxSeededState};

leaves!(FxBuildHasher, FxHasher, FxSeededState);
