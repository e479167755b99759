//! The values of options. Each error describes what was expected.

use super::one_of;
use crate::{Collector, ConfigError};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

/// What follows an option's `=`, trimmed, if it has one.
#[derive(Clone, Copy)]
pub(super) struct Value<'a>(pub Option<&'a str>);

impl<'a> Value<'a> {
    /// The name and the value of `name` or `name=value`.
    pub fn split(item: &'a str) -> (&'a str, Self) {
        match item.split_once('=') {
            Some((name, value)) => (name.trim(), Self(Some(value.trim()))),
            None => (item.trim(), Self(None)),
        }
    }

    pub fn collector(self) -> Result<Collector, String> {
        self.0
            .and_then(|text| text.parse().ok())
            .ok_or_else(|| one_of(Collector::ALL.iter().map(|collector| collector.name())))
    }

    fn unquoted(self) -> &'a str {
        let text = self.0.unwrap_or_default();
        text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text)
    }

    pub fn is(self, word: &str) -> bool {
        self.unquoted().eq_ignore_ascii_case(word)
    }

    /// `None` for off.
    pub fn path(self) -> Result<Option<PathBuf>, String> {
        let path = self.unquoted();
        match Self(Some(path)).switch() {
            _ if path.is_empty() || path.contains('"') => {
                Err("off, or a path, bare or in double quotes".to_owned())
            }
            Ok(false) => Ok(None),
            Err(_) if !self.is("stdout") && !self.is("stderr") => Ok(Some(path.into())),
            _ => Err(format!("off, or a path, such as ./{path} for a file of that name")),
        }
    }

    pub fn size(self) -> Result<usize, String> {
        self.0
            // parse-size overflows when it rounds a 21st digit.
            .filter(|text| text.bytes().filter(u8::is_ascii_digit).count() <= 20)
            .and_then(|text| parse_size::Config::new().with_binary().parse_size(text).ok())
            .and_then(|bytes| bytes.try_into().ok())
            .ok_or_else(|| "a size such as 384m or 2 GiB".to_owned())
    }

    pub fn time(self) -> Result<Duration, String> {
        let text = self.0.unwrap_or_default().to_ascii_lowercase();
        let in_unit = |(unit, per_second): (&str, f64)| {
            let number: f64 = text.strip_suffix(unit)?.trim().parse().ok()?;
            Duration::try_from_secs_f64(number / per_second).ok()
        };
        let units = [("s", 1.0), ("ms", 1e3), ("us", 1e6), ("µs", 1e6), ("ns", 1e9)];
        let time = units.into_iter().find_map(in_unit);
        time.ok_or_else(|| "a time in s, ms, us or ns, such as 5ms".to_owned())
    }

    pub fn count<T: FromStr>(self) -> Result<T, String> {
        self.0
            .and_then(|text| text.parse().ok())
            .ok_or_else(|| format!("a whole number below 2^{}", 8 * size_of::<T>()))
    }

    pub fn percent(self) -> Result<u32, String> {
        self.0
            .and_then(|text| text.strip_suffix('%').unwrap_or(text).trim().parse().ok())
            .ok_or_else(|| "a whole percentage such as 45 or 45%".to_owned())
    }

    pub fn switch(self) -> Result<bool, String> {
        match self.0.map(str::to_ascii_lowercase).as_deref() {
            None | Some("on" | "true" | "yes" | "1") => Ok(true),
            Some("off" | "false" | "no" | "0") => Ok(false),
            Some(_) => Err("on or off".to_owned()),
        }
    }

    pub fn rejected(self, option: &str, expected: &str) -> ConfigError {
        ConfigError::new(match self.0 {
            Some(text) => format!("invalid value {text:?} for {option}: expected {expected}"),
            None => format!("missing value for {option}: expected {expected}"),
        })
    }
}
