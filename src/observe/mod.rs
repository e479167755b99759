//! Layer 4: where a heap's events go.

#[cfg(feature = "log")]
mod log;
#[cfg(any(feature = "log", feature = "timeline"))]
mod output;
#[cfg(feature = "timeline")]
mod timeline;
#[cfg(feature = "tracing")]
mod tracing;

use crate::inner::{Collector, ConfigError, Event};
use chromagc_core::internal::Sink;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::PathBuf;
use std::sync::Arc;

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
    File(#[cfg_attr(not(any(feature = "log", feature = "timeline")), expect(dead_code))] PathBuf),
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
        for (is_missing, name) in [
            (self.log.is_some() && cfg!(not(feature = "log")), "log"),
            (self.timeline.is_some() && cfg!(not(feature = "timeline")), "timeline"),
        ] {
            if is_missing {
                return Err(ConfigError::left_out(format_args!("a {name}"), name));
            }
        }
        let mut sinks = self.start_outputs(collector, limit)?;
        sinks.extend(self.listeners.iter().map(|listener| Box::new(listener.clone()) as _));
        #[cfg(feature = "tracing")]
        sinks.extend(tracing::Tracing::start().map(|sink| Box::new(sink) as _));
        Ok(sinks)
    }

    #[cfg(any(feature = "log", feature = "timeline"))]
    fn start_outputs(
        &self,
        collector: Collector,
        limit: usize,
    ) -> Result<Vec<Box<dyn Sink>>, ConfigError> {
        use output::Output;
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
        #[cfg(feature = "log")]
        if self.log.is_some() {
            sinks.push(Box::new(log::Log::start(log_file, collector, limit)));
        }
        #[cfg(feature = "timeline")]
        if let Some(page) = page {
            sinks.push(Box::new(timeline::Timeline::start(page, collector, limit)));
        }
        Ok(sinks)
    }

    #[cfg(not(any(feature = "log", feature = "timeline")))]
    fn start_outputs(&self, _: Collector, _: usize) -> Result<Vec<Box<dyn Sink>>, ConfigError> {
        Ok(Vec::new())
    }
}
