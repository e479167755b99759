//! Events as lines of HotSpot's unified log, which existing viewers read.

use super::log_config::{Level, Tags};
use super::log_writer::LogWriter;
use super::text::{one_line, thread_name};
use crate::inner::{Cause, Constraints, Event, EventKind, LogForm, LogStyle};
use chromagc_core::internal::Sink;
use std::fmt;
use std::time::Duration;

/// HotSpot's names for pauses and phases. Each may be followed by a note in brackets.
const HOTSPOT_NAMES: &[&str] = &[
    "Pause Young",
    "Pause Full",
    "Pause Initial Mark",
    "Pause Remark",
    "Pause Cleanup",
    "Pause Mark Start",
    "Pause Relocate Start",
    "Concurrent Mark",
    "Concurrent Sweep",
    "Concurrent Process Non-Strong References",
    "Concurrent Select Relocation Set",
    "Concurrent Relocate",
    "Pause Init Mark",
    "Pause Final Mark",
    "Pause Degenerated GC",
    "Concurrent marking",
    "Concurrent weak references",
    "Concurrent evacuation",
    "Concurrent update references",
    "Concurrent cleanup",
];

/// The flat form gives a cause only on these lines.
const WITH_CAUSE: &[&str] = &["Pause Young", "Pause Full"];
/// Shenandoah's gives the heap's sizes only on these.
const WITH_SIZES: &[&str] = &["Concurrent cleanup", "Pause Degenerated GC", "Pause Full"];

pub(super) struct Log {
    writers: Vec<LogWriter>,
    style: LogStyle,
    limit: usize,
}

impl Log {
    pub fn start(writers: Vec<LogWriter>, collector: &Constraints, limit: usize) -> Self {
        let mut log = Self { writers, style: collector.log, limit };
        log.line(Duration::ZERO, Level::Info, Tags::Gc, format_args!("Using {}", collector.title));
        log
    }

    fn line(&mut self, uptime: Duration, level: Level, tags: Tags, message: fmt::Arguments) {
        self.writers.iter_mut().for_each(|writer| writer.write(uptime, level, tags, message));
    }

    fn event_line(&mut self, event: &Event, level: Level, tags: Tags, message: fmt::Arguments) {
        let number = event.cycle.map(|number| format!("GC({number}) ")).unwrap_or_default();
        self.line(event.end(), level, tags, format_args!("{number}{message}"));
    }

    fn info(&mut self, event: &Event, tags: Tags, message: fmt::Arguments) {
        self.event_line(event, Level::Info, tags, message);
    }

    /// The tags and the name of a pause or a phase.
    fn title(&self, event: &Event) -> (Tags, &'static str) {
        let is_triggered = self.style.form == LogForm::Triggered;
        let name = match event.name {
            "Pause Young Start" => "Pause Relocate Start (Young)",
            "Concurrent Young Evacuate" => "Concurrent Relocate (Young)",
            "Concurrent Evacuation" => "Concurrent evacuation",
            "Concurrent Update References" => "Concurrent update references",
            "Concurrent Cleanup" => "Concurrent cleanup",
            "Concurrent Mark" if is_triggered => "Concurrent marking",
            "Concurrent Process Non-Strong References" if is_triggered => {
                "Concurrent weak references"
            }
            name => name,
        };
        let tags = match is_among(HOTSPOT_NAMES, name) {
            false => Tags::Other,
            true if self.style.form == LogForm::Nested => Tags::Phases,
            true => Tags::Gc,
        };
        (tags, name)
    }

    fn cause(&self, event: &Event) -> &'static str {
        let LogStyle { allocation, shortage, full_pause, request, idle, .. } = self.style;
        let of_full_pause = full_pause.filter(|_| event.name == "Pause Full");
        match event.cause {
            Some(Cause::Stall | Cause::ConcurrentModeFailure) => of_full_pause.unwrap_or(shortage),
            Some(Cause::Request) => request,
            Some(Cause::Idle) => idle,
            Some(Cause::Test) => "Stress",
            _ => of_full_pause.unwrap_or(allocation),
        }
    }

    /// The line for the end of a pause or a phase.
    fn step(&mut self, event: &Event) {
        let (tags, name) = self.title(event);
        let (has_cause, has_sizes) = match self.style.form {
            LogForm::Flat => (is_among(WITH_CAUSE, name), event.kind == EventKind::Pause),
            LogForm::Nested => (false, false),
            LogForm::Triggered => (false, is_among(WITH_SIZES, name)),
        };
        let mut text = name.to_owned();
        if has_cause {
            text += &format!(" ({})", self.cause(event));
        }
        if has_sizes {
            let committed = size(event.before.committed_bytes.max(event.after.committed_bytes));
            let [before, after] = [event.before, event.after].map(|usage| size(usage.used_bytes()));
            text += &format!(" {before}->{after}({committed})");
        }
        self.info(event, tags, format_args!("{text} {}", time(event)));
    }
}

impl Sink for Log {
    fn announce(&mut self, event: &Event) {
        let ((tags, name), cause) = (self.title(event), self.cause(event));
        if let (EventKind::Cycle, Some(rule)) = (event.kind, event.rule) {
            self.info(event, Tags::Director, format_args!("Rule: {rule}"));
        }
        match (event.kind, self.style.form) {
            (EventKind::Cycle, LogForm::Nested) => {
                self.info(event, Tags::Start, format_args!("Garbage Collection ({cause})"))
            }
            (EventKind::Cycle, LogForm::Triggered) => {
                self.line(event.end(), Level::Info, Tags::Gc, format_args!("Trigger: {cause}"))
            }
            (EventKind::Concurrent, LogForm::Flat) => {
                self.info(event, tags, format_args!("{name}"))
            }
            _ => {}
        }
    }

    fn record(&mut self, event: &Event) {
        let (name, form, thread) = (event.name, self.style.form, thread_name(event));
        match event.kind {
            EventKind::Pause | EventKind::Concurrent => self.step(event),
            EventKind::Cycle if form == LogForm::Nested => {
                let [before, after] = [event.before, event.after]
                    .map(|usage| usage.used_bytes())
                    .map(|bytes| format!("{}({}%)", size(bytes), bytes / (self.limit / 100)));
                let cause = self.cause(event);
                self.info(
                    event,
                    Tags::Gc,
                    format_args!("Garbage Collection ({cause}) {before}->{after}"),
                )
            }
            EventKind::Cycle => {}
            EventKind::Stall => {
                self.info(event, Tags::Gc, format_args!("{name} ({thread}) {}", time(event)))
            }
            EventKind::LateScope | EventKind::LongScope => {
                let place = one_line(&event.location.map(ToString::to_string).unwrap_or_default());
                let extent = match event.kind {
                    EventKind::LateScope => time(event),
                    _ => format!(
                        "holds {}; see Scope::repeat and Scope::inner",
                        size(event.scope_bytes)
                    ),
                };
                let text = format!("{name} ({thread}) opened at {place} {extent}");
                self.event_line(event, Level::Warning, Tags::Scope, format_args!("{text}"))
            }
            EventKind::EvacuationFailure if form == LogForm::Flat => {
                self.info(event, Tags::Gc, format_args!("{name}"))
            }
            _ => self.event_line(event, Level::Warning, Tags::Other, format_args!("{name}")),
        }
    }
}

/// Whether `name` is one of `names`, but for a note in brackets.
fn is_among(names: &[&str], name: &str) -> bool {
    names.contains(&name.split_once(" (").map_or(name, |(stem, _)| stem))
}

fn time(event: &Event) -> String {
    format!("{:.3}ms", event.duration.as_secs_f64() * 1e3)
}

fn size(bytes: usize) -> String {
    match bytes >> 20 {
        0..10 => format!("{}K", bytes >> 10),
        mebibytes => format!("{mebibytes}M"),
    }
}
