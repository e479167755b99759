//! What `Debug` shows in place of contents that it cannot read.

use std::fmt;

/// Stands for elements that are being changed.
pub(super) struct Busy;

impl fmt::Debug for Busy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<locked>")
    }
}

/// For a collection that gives no token: `empty` if it is that, or else only its length.
pub(super) fn summarize(
    f: &mut fmt::Formatter<'_>,
    name: &str,
    len: usize,
    empty: &str,
) -> fmt::Result {
    match len {
        0 => f.write_str(empty),
        _ => f.debug_struct(name).field("len", &len).finish_non_exhaustive(),
    }
}
