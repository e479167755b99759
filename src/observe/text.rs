//! The program's own text in an event.

use crate::inner::Event;
use std::thread::Thread;

/// Text of the program's, with escapes for what would end a line or command a terminal.
pub(super) fn one_line(text: &str) -> String {
    let escape =
        |c: char| if c.is_control() { c.escape_default().collect() } else { c.to_string() };
    text.chars().map(escape).collect()
}

pub(super) fn thread_name(event: &Event) -> String {
    let name =
        |thread: &Thread| thread.name().map_or_else(|| format!("{:?}", thread.id()), one_line);
    event.thread.as_ref().map(name).unwrap_or_default()
}
