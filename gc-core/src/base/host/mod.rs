//! How much of the machine this process may use, and does.

#[cfg(target_os = "linux")]
mod cgroup;
mod cpu;
mod process;
mod ram;
mod stack;

pub(crate) use cpu::use_all_cores;
pub use cpu::{HAS_THREADS, cores, run_in_background};
pub use process::{is_exiting, resident_bytes, trim_allocator};
#[cfg(target_os = "linux")]
pub(crate) use ram::file_size_limit;
pub(crate) use ram::mapping_limit;
pub use ram::memory_limit;
pub(crate) use stack::is_on_stack;
