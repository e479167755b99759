//! Events as lines of HotSpot's unified log, which existing viewers read.

use super::output::Output;
use crate::inner::{Cause, Collector, Constraints, Event, EventKind, Movement};
use chromagc_core::internal::Sink;
use std::fmt;
use std::io::{self, Write};
use std::thread::Thread;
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
];

pub(super) struct Log {
    /// Standard error, if there is none.
    file: Option<Output>,
    /// ZGC's form: pauses and phases between the two lines of their cycle.
    nests: bool,
    limit: usize,
}

impl Log {
    pub fn start(file: Option<Output>, collector: Collector, limit: usize) -> Self {
        let Constraints { title, movement, .. } = *collector.constraints();
        let nests = movement == Movement::Concurrent;
        let mut log = Self { file, nests, limit };
        log.file.iter_mut().for_each(|file| file.replace(""));
        log.line(Duration::ZERO, "[info][gc]", format_args!("Using {title}"));
        log
    }

    fn line(&mut self, uptime: Duration, decorations: &str, message: fmt::Arguments) {
        let line = format!("[{:.3}s]{decorations} {message}\n", uptime.as_secs_f64());
        match &mut self.file {
            Some(file) => file.append(&line),
            None => _ = io::stderr().write_all(line.as_bytes()),
        }
    }

    fn event_line(&mut self, event: &Event, decorations: &str, message: fmt::Arguments) {
        let number = event.cycle.map(|number| format!("GC({number}) ")).unwrap_or_default();
        self.line(event.end(), decorations, format_args!("{number}{message}"));
    }

    /// The decorations and the name of a pause or a phase. What HotSpot has no name for gets tags
    /// that viewers pass over.
    fn title(&self, event: &Event) -> (&'static str, &'static str) {
        let name = match event.name {
            "Pause Young Start" => "Pause Relocate Start (Young)",
            "Concurrent Young Evacuate" => "Concurrent Relocate (Young)",
            name => name,
        };
        let stem = name.split_once(" (").map_or(name, |(stem, _)| stem);
        let decorations = match HOTSPOT_NAMES.contains(&stem) {
            false => "[info][gc,other]",
            true if self.nests => "[info][gc,phases]",
            true => "[info][gc]",
        };
        (decorations, name)
    }

    /// The event's cause in brackets, after a space.
    fn cause(&self, event: &Event) -> &'static str {
        match event.cause {
            Some(Cause::Allocation) if self.nests => " (Allocation Rate)",
            Some(Cause::Allocation) => " (Allocation Failure)",
            Some(Cause::Stall) => " (Allocation Stall)",
            Some(Cause::ConcurrentModeFailure) => " (Concurrent Mode Failure)",
            Some(Cause::Request) => " (Explicit Request)",
            Some(Cause::Idle) => " (Proactive)",
            Some(Cause::Test) => " (Stress)",
            _ => "",
        }
    }
}

impl Sink for Log {
    fn announce(&mut self, event: &Event) {
        let ((decorations, name), cause) = (self.title(event), self.cause(event));
        if let (EventKind::Cycle, Some(rule)) = (event.kind, event.rule) {
            self.event_line(event, "[info][gc,director]", format_args!("Rule: {rule}"));
        }
        match (event.kind, self.nests) {
            (EventKind::Cycle, true) => self.event_line(
                event,
                "[info][gc,start]",
                format_args!("Garbage Collection{cause}"),
            ),
            (EventKind::Concurrent, false) => {
                self.event_line(event, decorations, format_args!("{name}"))
            }
            _ => {}
        }
    }

    fn record(&mut self, event: &Event) {
        let ((decorations, name), cause) = (self.title(event), self.cause(event));
        let time = format!("{:.3}ms", event.duration.as_secs_f64() * 1e3);
        let [before, after] = [event.before, event.after].map(|usage| usage.used_bytes());
        let (nests, limit, thread) = (self.nests, self.limit, thread_name(event));
        let mut line =
            |decorations, text: fmt::Arguments| self.event_line(event, decorations, text);
        match event.kind {
            EventKind::Pause if !nests => {
                let committed = event.before.committed_bytes.max(event.after.committed_bytes);
                let [before, after, committed] = [before, after, committed].map(size);
                line(
                    decorations,
                    format_args!("{name}{cause} {before}->{after}({committed}) {time}"),
                )
            }
            EventKind::Pause | EventKind::Concurrent => {
                line(decorations, format_args!("{name} {time}"))
            }
            EventKind::Cycle if nests => {
                let [before, after] = [before, after]
                    .map(|bytes| format!("{}({}%)", size(bytes), bytes / (limit / 100)));
                line("[info][gc]", format_args!("Garbage Collection{cause} {before}->{after}"))
            }
            EventKind::Cycle => {}
            EventKind::Stall => line("[info][gc]", format_args!("{name} ({thread}) {time}")),
            EventKind::LateScope | EventKind::LongScope => {
                let place = event.location.map(ToString::to_string).unwrap_or_default();
                let place = one_line(&place);
                let extent = match event.kind {
                    EventKind::LateScope => time.to_string(),
                    _ => format!(
                        "holds {}; see Scope::repeat and Scope::inner",
                        size(event.scope_bytes)
                    ),
                };
                line(
                    "[warning][gc,scope]",
                    format_args!("{name} ({thread}) opened at {place} {extent}"),
                )
            }
            EventKind::EvacuationFailure if !nests => line("[info][gc]", format_args!("{name}")),
            _ => line("[warning][gc,other]", format_args!("{name}")),
        }
    }
}

fn size(bytes: usize) -> String {
    match bytes >> 20 {
        0..10 => format!("{}K", bytes >> 10),
        mebibytes => format!("{mebibytes}M"),
    }
}

/// Text of the program's, with escapes for what would end a line or command a terminal.
fn one_line(text: &str) -> String {
    let escape =
        |c: char| if c.is_control() { c.escape_default().collect() } else { c.to_string() };
    text.chars().map(escape).collect()
}

pub(super) fn thread_name(event: &Event) -> String {
    let name =
        |thread: &Thread| thread.name().map_or_else(|| format!("{:?}", thread.id()), one_line);
    event.thread.as_ref().map(name).unwrap_or_default()
}
