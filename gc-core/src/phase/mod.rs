//! Layer 4: what the barriers and the collector share. That is the phase with its transitions, the
//! roots, the queues of tracing work, the word of a lock, and weak references.

mod charge;
mod crowds;
mod final_inbox;
mod heap_code;
mod inbox;
mod lock_state;
mod progress;
mod queue;
mod reference;
mod root_table;
mod state;
mod transitions;
mod watch;

pub use charge::Charge;
pub(crate) use charge::tree_bytes;
pub(crate) use crowds::Crowds;
pub use final_inbox::{FinalInbox, QueueId};
pub(crate) use heap_code::HeapCode;
pub(crate) use inbox::Inbox;
pub(crate) use lock_state::{Blocked, LockState, MAX_HOLDERS, Taken};
pub use progress::{Progress, Subject};
pub(crate) use queue::FULL;
pub use queue::{Batch, Queue};
pub use reference::{Grip, Reference};
pub(crate) use root_table::{RawRoot, RootCursor};
pub use root_table::{RootBlock, RootTable};
pub use state::{Epoch, Evacuation, Marking, Phase, Tenuring};
pub use watch::{Strength, Watch, WatchList, Watches};
