//! Layer 3: from the operating system's mappings to the buffers that objects are bumped out of, and
//! what is kept beside each page.

mod allocator;
mod appeal;
mod bitmap;
mod forwarding;
mod free_lists;
mod gaps;
mod grave;
mod identities;
mod ledger;
mod object_set;
mod page;
mod page_table;
mod reserve;
mod runs;
mod space;
mod spares;
mod tails;
mod trail;
mod views;

pub(crate) use allocator::{Allocator, Buffer, MAX_TINY};
pub use appeal::{Appeal, Judge, Shortage, Verdict};
pub(crate) use bitmap::{Bitmap, offsets};
pub use forwarding::{Claim, Forwarding};
pub(crate) use grave::Grave;
pub use grave::Graveyard;
pub(crate) use identities::identify;
pub use ledger::{Balance, Ledger, Table, sum_owned};
pub use object_set::{Numbering, ObjectSet, ObjectStack};
pub(crate) use page::NewBurials;
pub use page::{Flag, MAX_SMALL, PAGE, Page, move_object};
pub(crate) use space::Area;
pub use space::Space;
pub(crate) use spares::Spares;
pub(crate) use trail::{Stretch, Trail};
pub use views::Views;
