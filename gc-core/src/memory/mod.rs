//! From the operating system's mappings to the buffers that objects are bumped out of.

mod allocator;
pub(crate) mod bitmap;
mod free_lists;
mod os;
mod owned;
mod page;
mod page_table;
mod reserve;
mod runs;
mod space;

pub use allocator::{Allocator, Buffer};
pub use owned::Owned;
pub use page::{Flag, MAX_SMALL, PAGE, Page};
pub use space::{Area, Space};
