//! HotSpot's spellings of the options, such as `-XX:+UseG1GC -Xmx1g`.

use super::value::Value;
use super::{Apply, find, one_of};
use crate::builder::HeapBuilder;
use crate::inner::{Collector, ConfigError};
use std::time::Duration;

const GENERATIONAL: &str = "-XX:+ZGenerational";

/// What a flag stands for.
#[derive(Clone, Copy)]
enum Meaning {
    /// The option of this name.
    Option(&'static str),
    /// The option of this name, with a value that is written differently.
    Converted(&'static str, Apply),
    Collector(Collector),
    /// Chooses between `Z` and `ZSingle`.
    Generational,
}

/// A value follows each flag directly, or after `=`, unless the flag is written here with a `+`.
const FLAGS: &[(&str, Meaning)] = &[
    ("-Xmx", Meaning::Option("max-heap")),
    ("-Xms", Meaning::Option("min-heap")),
    ("-Xmn", Meaning::Option("young-size")),
    (GENERATIONAL, Meaning::Generational),
    ("-XX:+VerifyAfterGC", Meaning::Option("verify")),
    ("-XX:MaxHeapSize", Meaning::Option("max-heap")),
    ("-XX:MinHeapSize", Meaning::Option("min-heap")),
    ("-XX:NewRatio", Meaning::Option("new-ratio")),
    ("-XX:SurvivorRatio", Meaning::Option("survivor-ratio")),
    ("-XX:MaxTenuringThreshold", Meaning::Option("max-tenuring-threshold")),
    ("-XX:TargetSurvivorRatio", Meaning::Option("target-survivor-ratio")),
    ("-XX:PretenureSizeThreshold", Meaning::Option("pretenure-size")),
    ("-XX:ParallelGCThreads", Meaning::Option("parallel-threads")),
    ("-XX:ConcGCThreads", Meaning::Option("concurrent-threads")),
    ("-XX:MaxGCPauseMillis", Meaning::Converted("pause-goal", pause_goal_in_millis)),
    ("-XX:GCTimeRatio", Meaning::Option("gc-time-ratio")),
    ("-XX:InitiatingHeapOccupancyPercent", Meaning::Option("initiating-occupancy")),
    ("-XX:CMSInitiatingOccupancyFraction", Meaning::Option("initiating-occupancy")),
    ("-XX:CMSFullGCsBeforeCompaction", Meaning::Option("full-collections-before-compaction")),
    ("-XX:G1HeapRegionSize", Meaning::Option("region-size")),
];

/// Those, and the flags that each collector says choose it.
fn flags() -> impl Iterator<Item = (&'static str, Meaning)> {
    let of = |&it: &Collector| {
        it.constraints().flags.iter().map(move |&flag| (flag, Meaning::Collector(it)))
    };
    Collector::NAMED.iter().flat_map(of).chain(FLAGS.iter().copied())
}

fn pause_goal_in_millis(builder: HeapBuilder, value: Value<'_>) -> Result<HeapBuilder, String> {
    Ok(builder.pause_goal(Duration::from_millis(value.count()?)))
}

/// An option's name for an error message, with the flags that the user may have typed instead.
pub(crate) fn with_flags(option: &str) -> String {
    let typed = flags().filter_map(|(flag, meaning)| match meaning {
        Meaning::Option(name) | Meaning::Converted(name, _) if name == option => Some(flag),
        _ => None,
    });
    match typed.collect::<Vec<_>>().join(", ") {
        flags if flags.is_empty() => option.to_owned(),
        flags => format!("{option} ({flags})"),
    }
}

pub(super) fn is_flag(item: &str) -> bool {
    strip_prefix(item, "-X").is_some()
}

/// Such a flag is applied last, since it may come before the one that chooses the collector.
pub(super) fn refines_collector(item: &str) -> bool {
    value_of(item, GENERATIONAL).is_some()
}

/// Whether the item rules out every collector but `z`. Its opposite only refines a choice of `z`.
pub(super) fn demands_generations(item: &str) -> bool {
    item.eq_ignore_ascii_case(GENERATIONAL)
}

/// The name of what the item sets, if it is a flag.
pub(super) fn option_of(item: &str) -> Option<&'static str> {
    find_flag(item).map(|(flag, meaning, _)| match meaning {
        Meaning::Option(name) | Meaning::Converted(name, _) => name,
        Meaning::Collector(_) => "collector",
        Meaning::Generational => flag,
    })
}

fn find_flag(item: &str) -> Option<(&'static str, Meaning, Value<'_>)> {
    flags().find_map(|(flag, meaning)| Some((flag, meaning, value_of(item, flag)?)))
}

pub(super) fn apply(builder: HeapBuilder, item: &str) -> Result<HeapBuilder, ConfigError> {
    let refuse = |reason: &str| Err(ConfigError::new(format!("HotSpot flag {item:?} {reason}")));
    let Some((flag, meaning, value)) = find_flag(item) else {
        let choices = one_of(flags().map(|(flag, _)| flag));
        return refuse(&format!("has no meaning here: expected {choices}"));
    };
    let on = value.switch() == Ok(true);
    let set = match meaning {
        Meaning::Option(name) => find(name).expect("every flag names an option").1,
        Meaning::Converted(_, set) => set,
        Meaning::Collector(collector) if on => return Ok(builder.collector(collector)),
        Meaning::Collector(_) => return refuse("has no meaning here: name the collector to use"),
        Meaning::Generational => {
            return match builder.collector {
                Collector::Z | Collector::ZSingle if on => Ok(builder.collector(Collector::Z)),
                Collector::Z | Collector::ZSingle => Ok(builder.collector(Collector::ZSingle)),
                other => refuse(&format!("would be ignored by {other}: it is for -XX:+UseZGC")),
            };
        }
    };
    set(builder, value).map_err(|expected| value.rejected(flag, &expected))
}

/// The value that `item` gives `flag`, if it is that flag.
fn value_of<'a>(item: &'a str, flag: &str) -> Option<Value<'a>> {
    if let Some(name) = flag.strip_prefix("-XX:+") {
        let is = |sign| strip_prefix(item, sign).is_some_and(|it| it.eq_ignore_ascii_case(name));
        let (_, state) = [("-XX:+", "on"), ("-XX:-", "off")].into_iter().find(|it| is(it.0))?;
        Some(Value(Some(state)))
    } else if flag.starts_with("-XX:") {
        let (name, value) = Value::split(item);
        name.eq_ignore_ascii_case(flag).then_some(value)
    } else {
        strip_prefix(item, flag).map(|value| Value(Some(value).filter(|it| !it.is_empty())))
    }
}

/// [`str::strip_prefix`], whatever the case.
fn strip_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}
