//! Graphs through serde. `docs/saving.md` has the layout.
//!
//! Saving numbers the objects breadth first, and writes a pointer as a number. Loading has four steps:
//!
//! 1. Read each entry as a *draft*: its value with numbers in place of pointers. Only this step runs
//!    `Deserialize` impls, which see nothing of the heap.
//! 2. Order the objects so that each comes after those that it cannot be built without.
//! 3. Build and allocate them. Cells are left empty or get *blanks*, and what they lack is kept as a *patch*.
//! 4. Apply the patches, and build the value that was saved.
//!
//! The scope is passed by value, and every pointer in a table or a work list has its brand. Objects are whole
//! values that go through `try_alloc`. So no impl of [`Save`] needs to be trusted.
#![allow(
    missing_docs,
    missing_debug_implementations,
    clippy::missing_errors_doc,
    reason = "most of what is public here is only for derived code"
)]

mod any_gc;
mod blanks;
mod builder;
mod discard;
mod error;
mod impls;
mod layout;
mod needs;
mod patch;
mod reader;
mod source;
mod traits;
mod writer;

pub use error::GraphError;
pub use source::load;
pub use traits::Save;
pub use writer::{Saved, save};

/// What the code of `#[derive(Save)]` names.
pub mod derive_support {
    pub use super::blanks::{Blanks, DefaultOf, NoBlank, NoDefault};
    pub use super::builder::{Builder, Built};
    pub use super::patch::Patch;
    pub use super::reader::{Reader, Source};
    pub use super::traits::{Drafted, Place};
    pub use super::writer::Writer;
    pub use serde;
}
