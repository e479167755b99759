//! The options that say where a heap's events go.

use super::HeapBuilder;
use crate::inner::Event;
use crate::observe::LogTarget;
use std::path::PathBuf;

impl HeapBuilder {
    /// Adds a function that is called with each [`Event`], in order and soon after it has ended.
    /// [`Heap::collect`](crate::Heap::collect) and dropping the heap wait until it has had them all.
    ///
    /// It never runs in a pause or on a collector's thread. A heap that runs destructors on a
    /// thread of its own has another for listeners. Any other heap calls them on the program's
    /// threads between scopes, so there they must not take a lock that is held around a scope.
    ///
    /// A listener may use the heap, but one that owns a [`Heap`](crate::Heap) keeps it from being dropped. A
    /// panic ends only that call. If listeners fall far behind, events are
    /// [lost](crate::Stats::lost_events).
    pub fn listener(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.observers.add_listener(listener);
        self
    }

    /// Writes each event to a file, as a line of HotSpot's `-Xlog:gc*`. Building the heap empties
    /// the file, and fails if it cannot be opened for writing.
    ///
    /// The lines are written as a [`listener`](Self::listener) would. If a write fails, as on a
    /// full disk, that is reported once on standard error, and the heap goes on.
    pub fn log(mut self, path: impl Into<PathBuf>) -> Self {
        self.observers.set_log(Some(LogTarget::File(path.into())));
        self
    }

    /// Writes the [`log`](Self::log) to standard error instead.
    pub fn log_to_stderr(mut self) -> Self {
        self.observers.set_log(Some(LogTarget::Stderr));
        self
    }

    /// Writes the [`log`](Self::log) to standard output instead, as HotSpot does.
    pub fn log_to_stdout(mut self) -> Self {
        self.observers.set_log(Some(LogTarget::Stdout));
        self
    }

    /// Keeps a self-contained HTML page with charts of memory, pauses, stalls and concurrent phases
    /// over time. Errors are treated as for the [`log`](Self::log).
    ///
    /// The page is replaced every two seconds while there are events, by [`Heap::collect`](crate::Heap::collect), and
    /// when the heap is dropped. Its size does not grow with the length of the run.
    pub fn timeline(mut self, path: impl Into<PathBuf>) -> Self {
        self.observers.timeline = Some(path.into());
        self
    }
}
