//! Heap options as text, such as `collector=serial,max-heap=384m,verify`.

use std::env::{self, VarError};
use std::str::FromStr;

use chromagc_collectors::same_name;

use crate::{Collector, ConfigError, HeapBuilder};

/// The environment variable that [`HeapBuilder::from_env`] reads.
const VARIABLE: &str = "CHROMAGC";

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
];

impl HeapBuilder {
    /// A builder with the [`options`](Self::options) in the environment variable `CHROMAGC`, or
    /// with the defaults if it is not set.
    ///
    /// ```
    /// let heap = chromagc::HeapBuilder::from_env()?.build()?;
    /// heap.scope(|s| assert_eq!(*s.alloc(7_u32), 7));
    /// # Ok::<(), chromagc::ConfigError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`options`](Self::options), or if the variable is not Unicode.
    pub fn from_env() -> Result<Self, ConfigError> {
        let builder = match env::var(VARIABLE) {
            Ok(text) => text.parse(),
            Err(VarError::NotPresent) => Ok(Self::default()),
            Err(error) => Err(ConfigError::new(error.to_string())),
        };
        builder.map_err(|error| ConfigError::new(format!("{VARIABLE}: {error}")))
    }

    /// Applies comma-separated options on top of what is already set. The last mention wins.
    ///
    /// | Option | Value | Method |
    /// |---|---|---|
    /// | `collector` | a [`Collector::name`] | [`collector`](Self::collector) |
    /// | `max-heap` | size | [`max_heap`](Self::max_heap) |
    /// | `verify` | switch | [`verify`](Self::verify) |
    /// | `stress` | whole number | [`stress`](Self::stress) |
    /// | `gc-threads` | whole number | [`gc_threads`](Self::gc_threads) |
    /// | `multi-mapping` | switch | [`multi_mapping`](Self::multi_mapping) |
    ///
    /// Case and surrounding spaces do not matter, nor do `-` and `_` within names. Units of size
    /// are powers of 1024: `1g`, `1GB` and `1 GiB` are the same. A switch is `on`, `true`, `yes` or
    /// `1`, or `off`, `false`, `no` or `0`; its name alone turns it on.
    ///
    /// ```
    /// use chromagc::{Collector, Heap};
    ///
    /// let defaults = Heap::builder().max_heap(64 << 20);
    /// let heap = defaults.options("collector=serial, verify")?.build()?;
    /// assert_eq!(heap.collector(), Collector::Serial);
    /// # Ok::<(), chromagc::ConfigError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If an option is unknown or its value is malformed. Values that are out of range, and options
    /// that the collector does not have, are reported by [`build`](Self::build).
    pub fn options(self, text: &str) -> Result<Self, ConfigError> {
        text.split(',').filter(|item| !item.trim().is_empty()).try_fold(self, apply)
    }
}

/// Parses [`options`](HeapBuilder::options) on top of the defaults.
impl FromStr for HeapBuilder {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        Self::default().options(text)
    }
}

/// Applies one `name` or `name=value`.
fn apply(builder: HeapBuilder, item: &str) -> Result<HeapBuilder, ConfigError> {
    let (typed, value) = match item.split_once('=') {
        Some((name, value)) => (name.trim(), Value(Some(value.trim()))),
        None => (item.trim(), Value(None)),
    };
    let Some((name, set)) = OPTIONS.iter().find(|(name, _)| same_name(name, typed)) else {
        let choices = one_of(OPTIONS.iter().map(|&(name, _)| name));
        return Err(ConfigError::new(format!("unknown option {typed:?}: expected {choices}")));
    };
    set(builder, value).map_err(|expected| value.rejected(name, &expected))
}

/// What follows an option's `=`, trimmed, if it has one.
#[derive(Clone, Copy)]
struct Value<'a>(Option<&'a str>);

impl Value<'_> {
    fn collector(self) -> Result<Collector, String> {
        self.0
            .and_then(|text| text.parse().ok())
            .ok_or_else(|| one_of(Collector::ALL.iter().map(|collector| collector.name())))
    }

    fn size(self) -> Result<usize, String> {
        self.0
            .and_then(|text| parse_size::Config::new().with_binary().parse_size(text).ok())
            .and_then(|bytes| bytes.try_into().ok())
            .ok_or_else(|| "a size such as 384m or 2 GiB".to_owned())
    }

    fn count<T: FromStr>(self) -> Result<T, String> {
        self.0
            .and_then(|text| text.parse().ok())
            .ok_or_else(|| format!("a whole number below 2^{}", 8 * size_of::<T>()))
    }

    fn switch(self) -> Result<bool, String> {
        match self.0.map(str::to_ascii_lowercase).as_deref() {
            None | Some("on" | "true" | "yes" | "1") => Ok(true),
            Some("off" | "false" | "no" | "0") => Ok(false),
            Some(_) => Err("on or off".to_owned()),
        }
    }

    fn rejected(self, option: &str, expected: &str) -> ConfigError {
        ConfigError::new(match self.0 {
            Some(text) => format!("invalid value {text:?} for {option}: expected {expected}"),
            None => format!("missing value for {option}: expected {expected}"),
        })
    }
}

fn one_of(names: impl Iterator<Item = &'static str>) -> String {
    format!("one of {}", names.collect::<Vec<_>>().join(", "))
}
