//! The pointers and cells that users build graphs from.

mod debug;
mod gc;
mod gc_traits;
mod link;
mod lock;
mod lock_state;
mod lock_wait;
mod root;
mod root_table;
mod value_root;

pub use gc::Gc;
pub(crate) use gc::metadata_of;
pub use link::Link;
pub use lock::{GcLock, GcReadGuard, GcWriteGuard};
pub(crate) use lock_state::{LockState, MAX_HOLDERS};
pub use root::Root;
pub(crate) use root_table::RootCursor;
pub use root_table::{RawRoot, RootBlock, RootTable};
pub use value_root::ValueRoot;
