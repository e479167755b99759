//! Collections that lie in the heap, in pieces, so that no operation takes longer as they grow.
//!
//! ```text
//! GcVec ─────────────► Elements ─┬─► Directory ─► chunks of Groups, each under its own lock
//! GcMap ─► Table ─┬──► Elements ─┘
//!                 └──► Index ──────► Directory ─► shards of hashes, which hold no pointer
//! ```

mod by_id;
mod directory;
mod elements;
mod group;
mod index;
mod interner;
mod map;
pub(crate) mod table;
mod vec;
mod weak_map;
mod weak_table;

pub use by_id::ById;
pub use interner::Interner;
pub use map::GcMap;
pub use vec::GcVec;
pub use weak_map::WeakMap;
