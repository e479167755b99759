//! HotSpot's spellings of the options, such as `-XX:+UseG1GC -Xmx1g`.

use super::value::Value;
use super::{Apply, find, one_of, xlog};
use crate::builder::HeapBuilder;
use crate::inner::{Collector, ConfigError};
use chromagc_core::internal::{MAX_INLINE, PAGE};
use std::time::Duration;

const GENERATIONAL: &str = "-XX:+ZGenerational";
const PAR_NEW: &str = "-XX:+UseParNewGC";

/// What a flag stands for.
#[derive(Clone, Copy)]
enum Meaning {
    /// The option of this name.
    Option(&'static str),
    /// The option of this name, with values that are written differently or mean something else.
    Converted(&'static str, Apply),
    Collector(Collector),
    /// Chooses between `Z` and `ZSingle`.
    Generational,
    /// Chooses `Parallel`, with Parallel Old or with Serial Old.
    ParallelOld,
    /// Chooses ParNew with Serial Old, unless the collector is `Cms`, which has it already.
    ParNew,
    Log,
    /// HotSpot needs it before some of the others.
    Unlock,
}

/// A value follows each flag directly, or after `=`, unless the flag is written here with a `+`.
const FLAGS: &[(&str, Meaning)] = &[
    ("-Xmx", Meaning::Option("max-heap")),
    ("-Xms", Meaning::Converted("min-heap", min_heap)),
    ("-Xmn", Meaning::Option("young-size")),
    (xlog::FLAG, Meaning::Log),
    (GENERATIONAL, Meaning::Generational),
    (PAR_NEW, Meaning::ParNew),
    ("-XX:+UseParallelOldGC", Meaning::ParallelOld),
    ("-XX:+UseAdaptiveSizePolicy", Meaning::Option("adaptive-sizes")),
    ("-XX:+HandlePromotionFailure", Meaning::Option("handle-promotion-failure")),
    ("-XX:+UnlockDiagnosticVMOptions", Meaning::Unlock),
    ("-XX:+UnlockExperimentalVMOptions", Meaning::Unlock),
    ("-XX:+VerifyAfterGC", Meaning::Option("verify")),
    ("-XX:MaxHeapSize", Meaning::Option("max-heap")),
    ("-XX:MinHeapSize", Meaning::Converted("min-heap", min_heap)),
    ("-XX:NewRatio", Meaning::Option("new-ratio")),
    ("-XX:SurvivorRatio", Meaning::Option("survivor-ratio")),
    ("-XX:MaxTenuringThreshold", Meaning::Option("max-tenuring-threshold")),
    ("-XX:TargetSurvivorRatio", Meaning::Option("target-survivor-ratio")),
    ("-XX:PretenureSizeThreshold", Meaning::Converted("pretenure-size", pretenure_threshold)),
    ("-XX:ParallelGCThreads", Meaning::Option("parallel-threads")),
    ("-XX:ConcGCThreads", Meaning::Converted("concurrent-threads", concurrent_threads)),
    ("-XX:ParallelCMSThreads", Meaning::Converted("concurrent-threads", concurrent_threads)),
    ("-XX:MaxGCPauseMillis", Meaning::Converted("pause-goal", pause_goal_in_millis)),
    ("-XX:GCTimeRatio", Meaning::Option("gc-time-ratio")),
    ("-XX:InitiatingHeapOccupancyPercent", Meaning::Option("initiating-occupancy")),
    (
        "-XX:CMSInitiatingOccupancyFraction",
        Meaning::Converted("initiating-occupancy", cms_occupancy),
    ),
    ("-XX:+UseCMSInitiatingOccupancyOnly", Meaning::Option("initiating-occupancy-only")),
    ("-XX:+UseCMSCompactAtFullCollection", Meaning::Option("compact-at-full-collection")),
    ("-XX:CMSFullGCsBeforeCompaction", Meaning::Option("full-collections-before-compaction")),
    ("-XX:G1HeapRegionSize", Meaning::Converted("region-size", rounded_region_size)),
    ("-XX:G1NewSizePercent", Meaning::Option("min-young-percent")),
    ("-XX:G1MaxNewSizePercent", Meaning::Option("max-young-percent")),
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

/// 0 is no threshold. HotSpot too lets small objects pass a low one, since its fast path does not ask.
fn pretenure_threshold(builder: HeapBuilder, value: Value<'_>) -> Result<HeapBuilder, String> {
    Ok(builder.pretenure_size(match value.size()? {
        0 => usize::MAX,
        bytes => bytes.max(MAX_INLINE + 1),
    }))
}

/// 0 is the default.
fn concurrent_threads(mut builder: HeapBuilder, value: Value<'_>) -> Result<HeapBuilder, String> {
    builder.settings.concurrent_threads = Some(value.count()?).filter(|&threads| threads > 0);
    Ok(builder)
}

/// 0 is the default.
fn min_heap(mut builder: HeapBuilder, value: Value<'_>) -> Result<HeapBuilder, String> {
    builder.settings.min_heap = Some(value.size()?).filter(|&bytes| bytes > 0);
    Ok(builder)
}

/// Any negative number is the default.
fn cms_occupancy(mut builder: HeapBuilder, value: Value<'_>) -> Result<HeapBuilder, String> {
    let is_default = value.count().is_ok_and(|number: i64| number < 0);
    builder.settings.initiating_occupancy = (!is_default).then(|| value.percent()).transpose()?;
    Ok(builder)
}

/// 0 is the default. A size that no region can have is rounded up to one that HotSpot's can.
fn rounded_region_size(mut builder: HeapBuilder, value: Value<'_>) -> Result<HeapBuilder, String> {
    builder.settings.region_size = match value.size()? {
        0 => None,
        bytes if bytes.is_power_of_two() && bytes >= PAGE => Some(bytes),
        bytes => Some(bytes.max(1 << 20).checked_next_power_of_two().unwrap_or(bytes)),
    };
    Ok(builder)
}

/// HotSpot reads any number in hexadecimal too.
fn in_decimal(value: Value<'_>) -> Option<String> {
    let text = strip_prefix(value.0?, "0x")?;
    let (digits, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_hexdigit()).unwrap_or(text.len()));
    let number = u64::from_str_radix(digits, 16).ok()?;
    unit.chars().all(char::is_alphabetic).then(|| format!("{number}{unit}"))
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

/// Items are applied in this order. A flag that depends on the collector may be typed before the one
/// that chooses it.
pub(super) fn turn(item: &str) -> Option<usize> {
    [PAR_NEW, GENERATIONAL].iter().position(|flag| value_of(item, flag).is_some())
}

/// Whether `earlier` chooses Parallel Scavenge and `item` ParNew, which are both `parallel` here.
pub(super) fn are_two_scavengers(earlier: &str, item: &str) -> bool {
    let is_scavenge = |(_, meaning, value): (_, _, Value<'_>)| {
        matches!(meaning, Meaning::Collector(Collector::Parallel) | Meaning::ParallelOld)
            && value.switch() == Ok(true)
    };
    item.eq_ignore_ascii_case(PAR_NEW) && find_flag(earlier).is_some_and(is_scavenge)
}

/// Whether the item rules out every collector but `z`. Its opposite only refines a choice of `z`.
pub(super) fn demands_generations(item: &str) -> bool {
    item.eq_ignore_ascii_case(GENERATIONAL)
}

/// The name of what the item sets, if it is a flag.
pub(super) fn option_of(item: &str) -> Option<&'static str> {
    find_flag(item).map(|(flag, meaning, _)| match meaning {
        Meaning::Option(name) | Meaning::Converted(name, _) => name,
        Meaning::Collector(_) | Meaning::ParallelOld | Meaning::ParNew => "collector",
        Meaning::Generational | Meaning::Log | Meaning::Unlock => flag,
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
        Meaning::ParNew if on && builder.collector == Collector::Cms => return Ok(builder),
        Meaning::ParNew if on => {
            let mut builder = builder.collector(Collector::Parallel);
            builder.settings.par_new = true;
            return Ok(builder);
        }
        Meaning::Collector(_) | Meaning::ParNew => {
            return refuse("has no meaning here: name the collector to use");
        }
        Meaning::ParallelOld => {
            // On is the default, and must leave nothing for a collector that a later text chooses to refuse.
            let mut builder = builder.collector(Collector::Parallel);
            builder.settings.parallel_old = (!on).then_some(false);
            return Ok(builder);
        }
        Meaning::Log => {
            return xlog::apply(builder, value.0.unwrap_or_default()).or_else(|slip| refuse(&slip));
        }
        Meaning::Unlock => return Ok(builder),
        Meaning::Generational => {
            return match builder.collector {
                Collector::Z | Collector::ZSingle if on => Ok(builder.collector(Collector::Z)),
                Collector::Z | Collector::ZSingle => Ok(builder.collector(Collector::ZSingle)),
                other => refuse(&format!("would be ignored by {other}: it is for -XX:+UseZGC")),
            };
        }
    };
    let decimal = in_decimal(value);
    set(builder, Value(decimal.as_deref().or(value.0)))
        .map_err(|expected| value.rejected(flag, &expected))
}

/// The value that `item` gives `flag`, if it is that flag.
fn value_of<'a>(item: &'a str, flag: &str) -> Option<Value<'a>> {
    if let Some(name) = flag.strip_prefix("-XX:+") {
        let is = |sign| strip_prefix(item, sign).is_some_and(|it| it.eq_ignore_ascii_case(name));
        let (_, state) = [("-XX:+", "on"), ("-XX:-", "off")].into_iter().find(|it| is(it.0))?;
        Some(Value(Some(state)))
    } else if flag == xlog::FLAG {
        xlog::arguments(item).map(|arguments| Value(Some(arguments)))
    } else if flag.starts_with("-XX:") {
        let (name, value) = Value::split(item);
        name.eq_ignore_ascii_case(flag).then_some(value)
    } else {
        strip_prefix(item, flag).map(|value| Value(Some(value).filter(|it| !it.is_empty())))
    }
}

/// [`str::strip_prefix`], whatever the case.
pub(super) fn strip_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}
