//! Heap options as text, such as `collector=serial,max-heap=384m,verify`.

mod hotspot;
mod path;
mod value;
mod words;
mod xlog;

use chromagc_collectors::same_name;

use crate::builder::HeapBuilder;
use crate::inner::ConfigError;
use value::Value;

pub(crate) use hotspot::with_flags;

/// Applies one option. The error describes the values that the option takes.
type Apply = fn(HeapBuilder, Value<'_>) -> Result<HeapBuilder, String>;

/// Every option, under its canonical name.
const OPTIONS: &[(&str, Apply)] = &[
    ("collector", |builder, value| Ok(builder.collector(value.collector()?))),
    ("max-heap", |builder, value| Ok(builder.max_heap(value.size()?))),
    ("verify", |builder, value| Ok(builder.verify(value.switch()?))),
    ("stress", |builder, value| Ok(builder.stress(value.count()?))),
    ("gc-threads", |builder, value| Ok(builder.gc_threads(value.count()?))),
    ("multi-mapping", |builder, value| Ok(builder.multi_mapping(value.switch()?))),
    ("min-heap", |builder, value| Ok(builder.min_heap(value.size()?))),
    ("young-size", |builder, value| Ok(builder.young_size(value.size()?))),
    ("new-ratio", |builder, value| Ok(builder.new_ratio(value.count()?))),
    ("survivor-ratio", |builder, value| Ok(builder.survivor_ratio(value.count()?))),
    ("max-tenuring-threshold", |builder, value| Ok(builder.max_tenuring_threshold(value.count()?))),
    ("target-survivor-ratio", |builder, value| Ok(builder.target_survivor_ratio(value.percent()?))),
    ("pretenure-size", |builder, value| Ok(builder.pretenure_size(value.size()?))),
    ("parallel-threads", |builder, value| Ok(builder.parallel_threads(value.count()?))),
    ("concurrent-threads", |builder, value| Ok(builder.concurrent_threads(value.count()?))),
    ("pause-goal", |builder, value| Ok(builder.pause_goal(value.time()?))),
    ("gc-time-ratio", |builder, value| Ok(builder.gc_time_ratio(value.count()?))),
    ("initiating-occupancy", |builder, value| Ok(builder.initiating_occupancy(value.percent()?))),
    ("full-collections-before-compaction", |builder, value| {
        Ok(builder.full_collections_before_compaction(value.count()?))
    }),
    ("region-size", |builder, value| Ok(builder.region_size(value.size()?))),
    ("min-young-percent", |builder, value| Ok(builder.min_young_percent(value.percent()?))),
    ("max-young-percent", |builder, value| Ok(builder.max_young_percent(value.percent()?))),
    ("initiating-occupancy-only", |builder, value| {
        Ok(builder.initiating_occupancy_only(value.switch()?))
    }),
    ("compact-at-full-collection", |builder, value| {
        Ok(builder.compact_at_full_collection(value.switch()?))
    }),
    ("handle-promotion-failure", |builder, value| {
        Ok(builder.handle_promotion_failure(value.switch()?))
    }),
    ("parallel-old", |builder, value| Ok(builder.parallel_old(value.switch()?))),
    ("adaptive-sizes", |builder, value| Ok(builder.adaptive_sizes(value.switch()?))),
    ("log", |mut builder, value| {
        builder.observers.set_log(value.log_target()?);
        Ok(builder)
    }),
    ("timeline", |mut builder, value| {
        builder.observers.timeline = value.path()?;
        Ok(builder)
    }),
];

pub(super) fn apply_all(mut builder: HeapBuilder, text: &str) -> Result<HeapBuilder, ConfigError> {
    let mut items = words::items(text)?;
    items.sort_by_key(|item| hotspot::turn(item));
    for (index, item) in items.iter().enumerate() {
        let before = builder.collector;
        builder = match hotspot::is_flag(item) {
            true => hotspot::apply(builder, item)?,
            false => apply(builder, item)?,
        };
        // The last mention of any other option wins, as in HotSpot.
        let disagrees = |earlier: &&&str| {
            builder.collector != before && rivals(earlier, item)
                || hotspot::are_two_scavengers(earlier, item)
        };
        if let Some(earlier) = items[..index].iter().rfind(disagrees) {
            let message = format!("{earlier:?} and {item:?} disagree: give only one");
            return Err(ConfigError::new(message));
        }
    }
    Ok(builder)
}

/// Whether `earlier` has made the choice that `item`, which changes the collector, makes again.
fn rivals(earlier: &str, item: &str) -> bool {
    let option = |item| {
        hotspot::option_of(item).or_else(|| find(Value::split(item).0).map(|(name, _)| name))
    };
    option(earlier) == option(item)
        || option(earlier) == Some("collector") && hotspot::demands_generations(item)
}

fn find(typed: &str) -> Option<(&'static str, Apply)> {
    OPTIONS.iter().copied().find(|(name, _)| same_name(name, typed))
}

/// Applies one `name` or `name=value`.
fn apply(builder: HeapBuilder, item: &str) -> Result<HeapBuilder, ConfigError> {
    let (typed, value) = Value::split(item);
    let Some((name, set)) = find(typed) else {
        if typed.starts_with(|c: char| c.is_ascii_digit()) {
            let rule = "a number follows its option's `=`, and has no comma or space in it";
            return Err(ConfigError::new(format!("{typed:?} belongs to no option: {rule}")));
        }
        let choices = one_of(OPTIONS.iter().map(|&(name, _)| name));
        return Err(ConfigError::new(format!("unknown option {typed:?}: expected {choices}")));
    };
    set(builder, value).map_err(|expected| value.rejected(name, &expected))
}

fn one_of(names: impl Iterator<Item = &'static str>) -> String {
    format!("one of {}", names.collect::<Vec<_>>().join(", "))
}
