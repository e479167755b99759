//! How much of the machine this process may use, and does.

#[cfg(target_os = "linux")]
mod cgroup;
mod cpu;
mod process;
mod ram;
mod stack;

pub(crate) use cpu::use_all_cores;
pub use cpu::{cores, run_in_background};
pub use process::{resident_bytes, trim_allocator};
pub(crate) use ram::mapping_limit;
pub use ram::memory_limit;
pub(crate) use stack::is_on_stack;
