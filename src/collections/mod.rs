//! Layer 2: collections that lie in the heap, in pieces, so that using one element takes no longer as they grow.
//!
//! ```text
//! GcVec ─────────────► Elements ─┬─► Directory ─► chunks of Groups, each under its own lock
//! GcMap ─► Table ─┬──► Elements ─┘
//!                 ├──► Index ──────► Directory ─► shards of hashes, which hold no pointer
//!                 └──► Walks ──────► the progress of each open iterator, outside the heap
//! ```
//!
//! An element can be large, and an unoptimized build keeps a copy on the stack for each call, `?` or
//! adapter that it passes through by value. So elements go through few, and groups through none.

mod by_id;
mod directory;
mod elements;
mod group;
mod index;
mod interner;
mod map;
mod once;
mod order;
mod printing;
mod root_stack;
mod table;
mod vec;
mod vec_iter;
mod walks;
mod weak_map;
mod weak_table;

pub use by_id::ById;
pub use interner::Interner;
pub use map::GcMap;
pub use once::GcOnce;
pub use root_stack::{OpenStack, RootStack};
pub use vec::GcVec;
pub use weak_map::WeakMap;
