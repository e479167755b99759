//! Layer 4: where a heap's events go.

#[cfg(feature = "log")]
mod log;
mod log_config;
#[cfg(feature = "log")]
mod log_writer;
#[cfg(any(feature = "log", feature = "timeline"))]
mod output;
#[cfg(any(feature = "log", feature = "timeline", feature = "tracing"))]
mod text;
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

#[cfg(feature = "options")]
pub(crate) use log_config::{Decorator, Tags};
pub(crate) use log_config::{Level, LogConfig, LogTarget};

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

/// The builder's options for observing a heap.
#[derive(Clone, Debug, Default)]
pub(crate) struct Observers {
    listeners: Vec<Listener>,
    /// Each has a target of its own.
    logs: Vec<LogConfig>,
    /// `-Xlog:disable` has turned off the warnings that standard output starts with.
    #[cfg(feature = "options")]
    is_silenced: bool,
    pub(crate) timeline: Option<PathBuf>,
}

impl Observers {
    pub(crate) fn add_listener(&mut self, listener: impl Fn(&Event) + Send + Sync + 'static) {
        self.listeners.push(Listener(Arc::new(listener)));
    }

    /// Makes this the only log, with every line.
    pub(crate) fn set_log(&mut self, target: Option<LogTarget>) {
        self.logs = target.map(|target| LogConfig::new(target, Level::Info)).into_iter().collect();
    }

    #[cfg(feature = "options")]
    pub(crate) fn disable_logs(&mut self) {
        self.set_log(None);
        self.is_silenced = true;
    }

    /// The log that has this target. A new one has no lines, but for HotSpot's warnings on standard output.
    #[cfg(feature = "options")]
    pub(crate) fn log_to(&mut self, target: LogTarget) -> &mut LogConfig {
        let index = self.logs.iter().position(|log| log.target == target).unwrap_or_else(|| {
            let warns = target == LogTarget::Stdout && !self.is_silenced;
            let level = if warns { Level::Warning } else { Level::Off };
            self.logs.push(LogConfig::new(target, level));
            self.logs.len() - 1
        });
        &mut self.logs[index]
    }

    /// Starts them, for a heap with this collector and this limit.
    pub(crate) fn start(
        &self,
        collector: Collector,
        limit: usize,
    ) -> Result<Vec<Box<dyn Sink>>, ConfigError> {
        for (is_missing, name) in [
            (!self.logs.is_empty() && cfg!(not(feature = "log")), "log"),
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
        // All files are opened before any is written, so that a refusal changes none.
        let open = |log: &LogConfig| match &log.target {
            LogTarget::File(path) => Output::open("log", path).map(Some),
            LogTarget::Stdout | LogTarget::Stderr => Ok(None),
        };
        let log_files = self.logs.iter().map(open).collect::<Result<Vec<_>, _>>()?;
        let page = self.timeline.as_ref().map(|path| Output::open("timeline", path)).transpose()?;
        Output::require_distinct(&log_files.iter().chain([&page]).flatten().collect::<Vec<_>>())?;
        let mut sinks = Vec::<Box<dyn Sink>>::new();
        #[cfg(feature = "log")]
        if !self.logs.is_empty() {
            let start = |(config, file)| log_writer::LogWriter::start(config, file);
            let writers = self.logs.iter().cloned().zip(log_files).map(start).collect();
            sinks.push(Box::new(log::Log::start(writers, collector.constraints(), limit)));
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
