//! The modules of `tests/heap` that depend most on the target. They take the same variables.

#[path = "../heap/collections"]
mod collections {
    mod model;
}
#[cfg(windows)]
#[path = "../heap/memory/committed.rs"]
mod committed;
#[path = "../heap/destructors.rs"]
mod destructors;
#[path = "../heap/frames/mod.rs"]
mod frames;
#[path = "../heap/model/mod.rs"]
mod model;
#[path = "../heap/references/model/mod.rs"]
mod reference_model;
#[path = "../heap/relocation.rs"]
mod relocation;
#[path = "../heap/roots.rs"]
mod roots;
#[cfg(target_pointer_width = "32")]
#[path = "../heap/saving/mod.rs"]
mod saving;
#[path = "../heap/scopes.rs"]
mod scopes;
#[path = "../heap/solos.rs"]
mod solos;
#[allow(dead_code, unused_imports, reason = "the modules that are left out use the rest")]
#[path = "../heap/support/mod.rs"]
mod support;
#[cfg(all(target_os = "linux", target_arch = "aarch64"))]
mod tagging;
#[cfg(target_pointer_width = "32")]
#[path = "../heap/thirty_two_bits.rs"]
mod thirty_two_bits;
#[path = "../heap/unwinding.rs"]
mod unwinding;
