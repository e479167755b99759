//! How much of the machine this process may use.

#[cfg(target_os = "linux")]
mod cgroup;
mod cpu;
mod ram;

pub(crate) use cpu::use_all_cores;
pub use cpu::{cores, run_in_background};
pub(crate) use ram::mapping_limit;
pub use ram::memory_limit;
