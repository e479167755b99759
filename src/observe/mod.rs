//! Where a heap's events go.

mod log;
mod output;
mod timeline;
#[cfg(feature = "tracing")]
mod tracing;

use crate::{ConfigError, Event, Heap, HeapBuilder};
use chromagc_core::internal::Sink;
use log::Log;
use output::Output;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::PathBuf;
use std::sync::Arc;
use timeline::Timeline;

#[cfg(doctest)]
#[doc = include_str!("../../docs/observing.md")]
struct Manual;

#[derive(Clone)]
struct Listener(Arc<dyn Fn(&Event) + Send + Sync>);

impl UnwindSafe for Listener {}
impl RefUnwindSafe for Listener {}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Listener")
    }
}

impl Sink for Listener {
    fn record(&mut self, event: &Event) {
        self.0(event);
    }
}

#[derive(Clone, Debug)]
pub(crate) enum LogTarget {
    Stderr,
    File(PathBuf),
}

/// The builder's options for observing a heap.
#[derive(Clone, Debug, Default)]
pub(crate) struct Observers {
    listeners: Vec<Listener>,
    pub(crate) log: Option<LogTarget>,
    pub(crate) timeline: Option<PathBuf>,
}

impl Observers {
    /// Has them observe a heap that has not been used yet.
    pub(crate) fn attach<M>(&self, heap: Heap<M>) -> Result<Heap<M>, ConfigError> {
        let (core, collector) = (heap.handle.core(), heap.collector());
        // Both files are opened before either is written, so that a refusal changes neither.
        let log_file = match &self.log {
            Some(LogTarget::File(path)) => Some(Output::open("log", path)?),
            Some(LogTarget::Stderr) | None => None,
        };
        let page = self.timeline.as_ref().map(|path| Output::open("timeline", path)).transpose()?;
        if log_file.as_ref().zip(page.as_ref()).is_some_and(|(log, page)| log.is_same_file(page)) {
            return Err(ConfigError::new("log and timeline must be different files"));
        }
        let mut sinks = Vec::<Box<dyn Sink>>::new();
        if self.log.is_some() {
            sinks.push(Box::new(Log::start(log_file, collector, core.space.limit)));
        }
        if let Some(page) = page {
            sinks.push(Box::new(Timeline::start(page, collector, core.space.limit)));
        }
        sinks.extend(self.listeners.iter().map(|listener| Box::new(listener.clone()) as _));
        #[cfg(feature = "tracing")]
        sinks.extend(tracing::Tracing::start().map(|sink| Box::new(sink) as _));
        core.events.listen(sinks);
        Ok(heap)
    }
}

impl HeapBuilder {
    /// Adds a function that is called with each [`Event`], in order and soon after it has ended.
    /// [`Heap::collect`] and dropping the heap wait until it has had them all.
    ///
    /// It never runs in a pause or on a collector's thread. A heap that runs destructors on a
    /// thread of its own has another for listeners. Any other heap calls them on the program's
    /// threads between scopes, so there they must not take a lock that is held around a scope.
    ///
    /// A listener may use the heap, but one that owns a [`Heap`] keeps it from being dropped. A
    /// panic ends only that call. If listeners fall far behind, events are
    /// [lost](crate::Stats::lost_events).
    pub fn listener(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.1.listeners.push(Listener(Arc::new(listener)));
        self
    }

    /// Writes each event to a file, as a line of HotSpot's `-Xlog:gc`. Building the heap empties
    /// the file, and fails if it cannot be opened for writing.
    ///
    /// The lines are written as a [`listener`](Self::listener) would. If a write fails, as on a
    /// full disk, that is reported once on standard error, and the heap goes on.
    pub fn log(mut self, path: impl Into<PathBuf>) -> Self {
        self.1.log = Some(LogTarget::File(path.into()));
        self
    }

    /// Writes the [`log`](Self::log) to standard error instead.
    pub fn log_to_stderr(mut self) -> Self {
        self.1.log = Some(LogTarget::Stderr);
        self
    }

    /// Keeps a self-contained HTML page with charts of memory, pauses, stalls and concurrent phases
    /// over time. Errors are treated as for the [`log`](Self::log).
    ///
    /// The page is replaced every two seconds while there are events, by [`Heap::collect`], and
    /// when the heap is dropped. Its size does not grow with the length of the run.
    pub fn timeline(mut self, path: impl Into<PathBuf>) -> Self {
        self.1.timeline = Some(path.into());
        self
    }
}
