//! HotSpot's `-Xlog:selections:output:decorators:output-options`. Each error says what is wrong with the flag.

use super::hotspot::strip_prefix;
use super::one_of;
use super::value::Value;
use super::words::unquoted;
use crate::builder::HeapBuilder;
use crate::observe::{Decorator, Level, LogConfig, LogTarget, Tags};
use std::process;

pub(super) const FLAG: &str = "-Xlog";

/// No line is below `info`, so the two lower levels add none.
const LEVELS: [(&str, Level); 6] = [
    ("trace", Level::Info),
    ("debug", Level::Info),
    ("info", Level::Info),
    ("warning", Level::Warning),
    ("error", Level::Off),
    ("off", Level::Off),
];

/// Each with its abbreviation.
const DECORATORS: [(&str, &str, Decorator); 10] = [
    ("time", "t", Decorator::Time),
    ("utctime", "utc", Decorator::UtcTime),
    ("uptime", "u", Decorator::Uptime),
    ("timemillis", "tm", Decorator::TimeMillis),
    ("uptimemillis", "um", Decorator::UptimeMillis),
    ("timenanos", "tn", Decorator::TimeNanos),
    ("uptimenanos", "un", Decorator::UptimeNanos),
    ("pid", "p", Decorator::Pid),
    ("level", "l", Decorator::Level),
    ("tags", "tg", Decorator::Tags),
];

/// Asking WebAssembly's standard library for a process id or the date panics.
const HAS_SYSTEM: bool = cfg!(not(target_family = "wasm"));

/// What follows the flag's name, if the item is this flag.
pub(super) fn arguments(item: &str) -> Option<&str> {
    let rest = strip_prefix(item, FLAG)?;
    rest.strip_prefix(':').or(rest.is_empty().then_some(rest))
}

/// As in HotSpot, a flag adds to what earlier ones have selected for its output, and leaves other outputs alone.
pub(super) fn apply(mut builder: HeapBuilder, arguments: &str) -> Result<HeapBuilder, String> {
    if arguments.eq_ignore_ascii_case("disable") {
        builder.observers.disable_logs();
        return Ok(builder);
    }
    let mut parts = arguments.splitn(4, unquoted(|c| c == ':'));
    let [selections, output, decorators, options] =
        [(); 4].map(|()| parts.next().filter(|part| !part.is_empty()));
    let log = builder.observers.log_to(output.map_or(Ok(LogTarget::Stdout), target)?);
    selections.unwrap_or("all").split(',').try_for_each(|selection| select(log, selection))?;
    match decorators {
        Some(none) if none.eq_ignore_ascii_case("none") => log.decorate(Vec::new()),
        Some(names) => log.decorate(names.split(',').map(decorator).collect::<Result<_, _>>()?),
        None => {}
    }
    match options.filter(|options| !options.eq_ignore_ascii_case("filecount=0")) {
        Some(options) => Err(format!(
            "has the output options {options:?}: the log is never rotated, so only filecount=0 is taken"
        )),
        None => Ok(builder),
    }
}

fn target(output: &str) -> Result<LogTarget, String> {
    let file = strip_prefix(output, "file=");
    let mut name = file.unwrap_or(output).to_owned();
    if HAS_SYSTEM {
        name = name.replace("%p", &process::id().to_string());
    }
    if let Some(pattern) = ["%p", "%t"].into_iter().find(|pattern| name.contains(pattern)) {
        return Err(format!("has {pattern} in its path, which is not expanded here"));
    }
    let target = match file {
        Some(_) => Value(Some(&name)).path().map(|path| path.map(LogTarget::File)),
        None => Value(Some(&name)).log_target(),
    };
    match target {
        Ok(Some(target)) => Ok(target),
        Ok(None) => Err(format!("has the output {output:?}: -Xlog:disable turns the log off")),
        Err(expected) => Err(format!(
            "has the output {output:?}: expected {}",
            expected.replacen("off, or ", "", 1)
        )),
    }
}

/// Applies one `tag+tag*=level`. With no `*`, a line must have exactly those tags.
fn select(log: &mut LogConfig, selection: &str) -> Result<(), String> {
    let selection = selection.to_ascii_lowercase();
    let (pattern, level) = selection.split_once('=').unwrap_or((&selection, "info"));
    let Some(&(_, level)) = LEVELS.iter().find(|&&(name, _)| name == level) else {
        let choices = one_of(LEVELS.iter().map(|&(name, _)| name));
        return Err(format!("has the level {level:?}: expected {choices}"));
    };
    let wanted = pattern.strip_suffix('*').unwrap_or(pattern).split('+');
    let is_selected = |tags: &Tags| {
        let tags = tags.name().split(',');
        let has_all = wanted.clone().all(|tag| tags.clone().any(|it| it == tag));
        let has_no_other = tags.clone().all(|tag| wanted.clone().any(|it| it == tag));
        pattern == "all" || has_all && (has_no_other || pattern.ends_with('*'))
    };
    if !Tags::ALL.iter().any(is_selected) {
        let choices = Tags::ALL.map(|tags| tags.name().replace(',', "+")).join(", ");
        return Err(format!(
            "selects {pattern:?}, which no line has: expected all, gc* or one of {choices}"
        ));
    }
    Tags::ALL.into_iter().filter(is_selected).for_each(|tags| log.select(tags, level));
    Ok(())
}

fn decorator(typed: &str) -> Result<Decorator, String> {
    let known = || DECORATORS.into_iter().filter(|(.., it)| HAS_SYSTEM || !it.asks_the_system());
    let is_typed = |name: &str| name.eq_ignore_ascii_case(typed);
    known()
        .find(|&(name, short, _)| is_typed(name) || is_typed(short))
        .map(|(.., it)| it)
        .ok_or_else(|| {
            format!(
                "has the decorator {typed:?}: expected none, or {}",
                one_of(known().map(|(name, ..)| name))
            )
        })
}
