//! Why a graph could not be saved or loaded.

use super::layout::VERSION;
use crate::inner::OutOfMemory;
use std::{error, fmt};

/// Why a graph could not be saved or loaded. An *entry* is a position in the stored sequence, from 0.
///
/// ```
/// use chromagc::{Gc, GraphError, Heap};
///
/// Heap::new().scope(|s| {
///     let mut input = serde_json::Deserializer::from_str("[1, 7]");
///     let error = chromagc::load::<Gc<str>, _, _>(s, &mut input).unwrap_err();
///     assert!(matches!(error, GraphError::Dangling { entry: 1, target: 7, .. }));
/// });
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum GraphError {
    /// The format, or a `Serialize` or `Deserialize` impl, has failed. Truncated input ends here.
    #[non_exhaustive]
    Format {
        /// The entry that was being read or written.
        entry: u64,
        /// The text of the error.
        message: String,
    },
    /// The input has a version of the layout that this release does not know.
    UnknownVersion(u32),
    /// A reference leads to no object.
    #[non_exhaustive]
    Dangling {
        /// The entry that holds the reference.
        entry: u64,
        /// The entry that it names.
        target: u64,
    },
    /// An object is referred to as two types.
    #[non_exhaustive]
    Mistyped {
        /// The entry that holds the later reference.
        entry: u64,
        /// The entry of the object.
        target: u64,
        /// The type that this reference needs.
        expected: &'static str,
        /// The type that the first reference gave the object.
        found: &'static str,
    },
    /// No earlier entry refers to an object, so it has no type.
    #[non_exhaustive]
    Unreferenced {
        /// The entry of the object.
        entry: u64,
    },
    /// No object of a cycle can be built before the others.
    #[non_exhaustive]
    Cycle {
        /// The entry of one of them.
        entry: u64,
    },
    /// A map or a set has two equal keys, or a key that changed as the graph was completed.
    #[non_exhaustive]
    Key {
        /// The entry that holds the collection.
        entry: u64,
    },
    /// The number of objects changed while the graph was being saved.
    Changed,
    /// The graph does not fit in the heap.
    OutOfMemory(OutOfMemory),
}

impl GraphError {
    pub(super) fn format(entry: u64, error: impl fmt::Display) -> Self {
        Self::Format { entry, message: error.to_string() }
    }
}

impl fmt::Display for GraphError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Format { entry, message } => {
                write!(f, "in entry {entry} of the graph: {message}")
            }
            Self::UnknownVersion(version) => write!(
                f,
                "the graph has the unknown version {version}: this release reads version {VERSION}"
            ),
            Self::Dangling { entry, target } => {
                write!(f, "entry {entry} has a dangling reference: there is no object {target}")
            }
            Self::Mistyped { entry, target, expected, found } => write!(
                f,
                "entry {entry} has a mistyped reference: it needs a `{expected}`, but object {target} is a `{found}`"
            ),
            Self::Unreferenced { entry } => {
                write!(f, "no earlier entry refers to entry {entry}, so its type is unknown")
            }
            Self::Cycle { entry } => write!(
                f,
                "entry {entry} is on a cycle that cannot be built: one of its pointers must be in a `Link`, \
                 a `GcVec` or a `GcMap`, or in an `Option` or a collection under a `GcLock`"
            ),
            Self::Key { entry } => write!(
                f,
                "a map or a set in entry {entry} has two equal keys, or a key that changes as cells are filled"
            ),
            Self::Changed => f.write_str("the graph changed while it was being saved"),
            Self::OutOfMemory(error) => write!(f, "the graph does not fit: {error}"),
        }
    }
}

impl error::Error for GraphError {}

impl From<OutOfMemory> for GraphError {
    fn from(error: OutOfMemory) -> Self {
        Self::OutOfMemory(error)
    }
}
