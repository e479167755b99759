//! Asking a heap what is in it, and why.

use crate::heap::Heap;
use crate::inner::{Census, RootPath};
use std::io;
use std::path::Path;

/// Each of these waits for other threads' scopes to end, and then stops all scopes while it traces
/// the reachable objects. None of them collects.
///
/// An object is reachable through roots, strong and [`Soft`](crate::Soft) pointers, and the values
/// of [`Ephemeron`](crate::Ephemeron)s whose keys are reachable.
impl<M> Heap<M> {
    /// Counts the reachable objects and their bytes by type.
    ///
    /// # Panics
    /// If this thread has a scope of the heap open.
    #[track_caller]
    pub fn census(&self) -> Census {
        self.handle.census()
    }

    /// A shortest path from a root to the object of this heap that has this
    /// [`Gc::id`](crate::Gc::id), or `None` if it is not reachable.
    ///
    /// The path to the value of an ephemeron leads through its key. The search traces the whole
    /// heap, and takes 16 bytes for each ephemeron and up to 32 for each object nearer to a root.
    ///
    /// # Panics
    /// If this thread has a scope of the heap open.
    #[track_caller]
    pub fn path_to(&self, id: u64) -> Option<RootPath> {
        self.handle.path_to(id)
    }

    /// Writes the reachable objects to a file in V8's `.heapsnapshot` format, which Chrome DevTools
    /// opens. It has their types, sizes and pointers, but none of their data.
    ///
    /// The file is written as the heap is traced, so the pause lasts until the system has taken it
    /// all.
    ///
    /// # Errors
    /// If the file cannot be created or written. The heap is unharmed.
    ///
    /// # Panics
    /// If this thread has a scope of the heap open.
    #[track_caller]
    pub fn write_snapshot(&self, path: impl AsRef<Path>) -> io::Result<()> {
        self.handle.write_snapshot(path.as_ref())
    }
}
