//! Without the feature `inspect`, its methods exist only to say so when a program calls one.

use crate::heap::Heap;
use std::path::Path;

/// Nothing implements it.
#[diagnostic::on_unimplemented(
    message = "this method needs chromagc's feature `inspect`, which this build leaves out",
    label = "needs the feature `inspect`"
)]
pub trait Inspect {}

#[doc(hidden)]
impl<M> Heap<M> {
    pub fn census(&self)
    where
        M: Inspect,
    {
    }

    pub fn path_to(&self, _: u64)
    where
        M: Inspect,
    {
    }

    pub fn write_snapshot(&self, _: impl AsRef<Path>)
    where
        M: Inspect,
    {
    }
}
