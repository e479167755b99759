//! Layer 4: where a heap's events go.

mod log;
mod output;
mod timeline;
#[cfg(feature = "tracing")]
mod tracing;

use crate::inner::{Collector, ConfigError, Event};
use chromagc_core::internal::Sink;
use log::Log;
use output::Output;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::PathBuf;
use std::sync::Arc;
use timeline::Timeline;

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
    pub(crate) fn add_listener(&mut self, listener: impl Fn(&Event) + Send + Sync + 'static) {
        self.listeners.push(Listener(Arc::new(listener)));
    }

    /// Starts them, for a heap with this collector and this limit.
    pub(crate) fn start(
        &self,
        collector: Collector,
        limit: usize,
    ) -> Result<Vec<Box<dyn Sink>>, ConfigError> {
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
            sinks.push(Box::new(Log::start(log_file, collector, limit)));
        }
        if let Some(page) = page {
            sinks.push(Box::new(Timeline::start(page, collector, limit)));
        }
        sinks.extend(self.listeners.iter().map(|listener| Box::new(listener.clone()) as _));
        #[cfg(feature = "tracing")]
        sinks.extend(tracing::Tracing::start().map(|sink| Box::new(sink) as _));
        Ok(sinks)
    }
}
