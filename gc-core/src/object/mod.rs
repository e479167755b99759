//! Layer 2: how pointers and objects are laid out, and how a value lists its pointers.
//!
//! | Type | Is | Proves |
//! |---|---|---|
//! | [`Word`] | A colored pointer, or null | Nothing: it may be stale |
//! | [`GoodWord`] | One that has passed the load barrier | It leads to a present object |
//! | [`Address`] | Where a header is, was or will be | Nothing |
//! | [`Object`] | The address of a present object | It can be read |

mod address;
mod color;
mod header;
mod listing;
mod present;
mod slot;
mod trace;
mod tracer;
mod type_info;
mod word;
mod work_item;

pub(crate) use address::Unit;
pub use address::{ADDRESS_BITS, Address, HEADER, Layout};
pub(crate) use color::SharedColors;
pub use color::{Colors, SlotState};
pub(crate) use header::POISON;
pub use header::{Header, MAX_AGE};
pub(crate) use listing::{Goal, ListFn, Measure};
pub use listing::{Listing, Part, PartKind};
pub use present::Object;
pub use slot::{OpenSlot, Slot};
pub(crate) use trace::Brand;
pub use trace::{Pointee, Rebrand, SizedPointee, Trace};
pub use tracer::Tracer;
pub use type_info::MAX_INLINE;
pub(crate) use type_info::{InfoOf, Shape, TypeInfo, unbranded_id};
pub use word::{GoodWord, Word};
pub use work_item::{Visit, WorkItem};
