//! Decorating the log's lines, and writing those that are selected.

use super::log_config::{Decorator, Level, LogConfig, LogTarget, Tags};
use super::output::Output;
use std::io::{self, Write};
use std::time::{Duration, SystemTime};
use std::{fmt, process};

pub(super) struct LogWriter {
    config: LogConfig,
    /// There is one if the target is a file.
    file: Option<Output>,
    /// When the heap was made, as the time since 1970, if a decorator may need it.
    epoch: Duration,
}

impl LogWriter {
    /// Empties the file.
    pub fn start(config: LogConfig, mut file: Option<Output>) -> Self {
        file.iter_mut().for_each(|file| file.replace(""));
        let is_dated = config.decorators.iter().any(|it| it.asks_the_system());
        let epoch =
            is_dated.then(|| SystemTime::UNIX_EPOCH.elapsed().ok()).flatten().unwrap_or_default();
        Self { config, file, epoch }
    }

    pub fn write(&mut self, uptime: Duration, level: Level, tags: Tags, message: fmt::Arguments) {
        if !self.config.has(tags, level) {
            return;
        }
        let decoration = |decorator: &Decorator| match decorator {
            Decorator::Time | Decorator::UtcTime => {
                let time =
                    humantime::format_rfc3339_millis(SystemTime::UNIX_EPOCH + self.epoch + uptime);
                format!("[{time}]").replace('Z', "+0000")
            }
            Decorator::Uptime => format!("[{:.3}s]", uptime.as_secs_f64()),
            Decorator::TimeMillis => format!("[{}ms]", (self.epoch + uptime).as_millis()),
            Decorator::UptimeMillis => format!("[{}ms]", uptime.as_millis()),
            // The origin of `System.nanoTime` is arbitrary.
            Decorator::TimeNanos | Decorator::UptimeNanos => format!("[{}ns]", uptime.as_nanos()),
            Decorator::Pid => format!("[{}]", process::id()),
            Decorator::Level if level == Level::Info => "[info]".to_owned(),
            Decorator::Level => "[warning]".to_owned(),
            Decorator::Tags => format!("[{}]", tags.name()),
        };
        let decorations: String = self.config.decorators.iter().map(decoration).collect();
        let space = if decorations.is_empty() { "" } else { " " };
        let line = format!("{decorations}{space}{message}\n");
        match (&mut self.file, &self.config.target) {
            (Some(file), _) => file.append(&line),
            (None, LogTarget::Stdout) => _ = io::stdout().write_all(line.as_bytes()),
            (None, _) => _ = io::stderr().write_all(line.as_bytes()),
        }
    }
}
