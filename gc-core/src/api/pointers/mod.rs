//! The pointers and cells that users build graphs from.

mod debug;
mod gc;
mod gc_ref;
mod gc_traits;
mod holding;
mod link;
mod lock;
mod lock_wait;
mod mapped_read;
mod mapped_write;
mod onlooker;
mod root;
mod value_root;

pub use gc::Gc;
pub(crate) use gc::metadata_of;
pub use gc_ref::GcRef;
pub use link::Link;
pub use lock::{GcLock, GcReadGuard, GcWriteGuard};
pub use mapped_read::MappedGcReadGuard;
pub use mapped_write::MappedGcWriteGuard;
pub use root::Root;
pub use value_root::ValueRoot;
