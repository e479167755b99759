//! Layer 4: the collectors. Each module has one `Plan`: its constraints, and its cycles as a list of
//! steps from the toolkit.

pub(crate) mod cms;
pub(crate) mod epsilon;
pub(crate) mod g1;
pub(crate) mod mark_compact;
pub(crate) mod mark_sweep;
pub(crate) mod parallel;
pub(crate) mod semi_space;
pub(crate) mod serial;
pub(crate) mod shenandoah;
pub(crate) mod z;
pub(crate) mod z_single;
