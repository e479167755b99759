//! The values of options. Each error describes what was expected.

use super::{one_of, path};
use crate::inner::{Collector, ConfigError};
use crate::observe::LogTarget;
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
            .ok_or_else(|| one_of(Collector::NAMED.iter().map(|collector| collector.name())))
    }

    fn unquoted(self) -> &'a str {
        let text = self.0.unwrap_or_default();
        text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text)
    }

    pub fn is(self, word: &str) -> bool {
        self.unquoted().eq_ignore_ascii_case(word)
    }

    /// Whether this is a word that is never taken for a path.
    pub fn is_keyword(self) -> bool {
        Self(Some(self.unquoted())).switch().is_ok() || self.is("stdout") || self.is("stderr")
    }

    /// `None` for off.
    pub fn path(self) -> Result<Option<PathBuf>, String> {
        let path = self.unquoted();
        let is_bare = self.0 == Some(path);
        if path.is_empty() || path.contains('"') {
            Err("off, or a path, bare or in double quotes".to_owned())
        } else if Self(Some(path)).switch() == Ok(false) {
            Ok(None)
        } else if self.is_keyword() {
            Err(format!("off, or a path, such as ./{path} for a file of that name"))
        } else if is_bare && let Some(slip) = path::slip_in(path) {
            Err(format!("off, or a path, which needs double quotes if it really {slip}"))
        } else {
            Ok(Some(path.into()))
        }
    }

    /// `None` for off.
    pub fn log_target(self) -> Result<Option<LogTarget>, String> {
        if self.is("stdout") {
            Ok(Some(LogTarget::Stdout))
        } else if self.is("stderr") {
            Ok(Some(LogTarget::Stderr))
        } else {
            Ok(self.path().map_err(|it| format!("stdout, stderr, {it}"))?.map(LogTarget::File))
        }
    }

    pub fn size(self) -> Result<usize, String> {
        const UNITS: [&str; 14] =
            ["", "b", "k", "kb", "kib", "m", "mb", "mib", "g", "gb", "gib", "t", "tb", "tib"];
        let text = self.0.unwrap_or_default().to_ascii_lowercase();
        let number = text.trim_end_matches(char::is_alphabetic);
        let (number, unit) = (number.trim_end(), &text[number.len()..]);
        // parse-size would pass over spaces anywhere, and round a fraction of a byte.
        let is_plain = UNITS.contains(&unit)
            && number.ends_with(|end: char| end.is_ascii_digit())
            && !number.contains(char::is_whitespace)
            && (number.contains('e') || !number.contains('.') || !matches!(unit, "" | "b"));
        Some(format!("{number}{unit}"))
            // parse-size overflows when it rounds a 21st digit.
            .filter(|text| is_plain && text.bytes().filter(u8::is_ascii_digit).count() <= 20)
            .and_then(|text| parse_size::Config::new().with_binary().parse_size(text).ok())
            .and_then(|bytes| bytes.try_into().ok())
            .ok_or_else(|| self.number_like("a size such as 384m or 2 GiB"))
    }

    pub fn time(self) -> Result<Duration, String> {
        let text = self.0.unwrap_or_default().to_ascii_lowercase();
        let in_unit = |(unit, per_second): (&str, f64)| {
            let number: f64 = text.strip_suffix(unit)?.trim().parse().ok()?;
            Duration::try_from_secs_f64(number / per_second).ok()
        };
        let units = [("s", 1.0), ("ms", 1e3), ("us", 1e6), ("µs", 1e6), ("ns", 1e9)];
        let time = units.into_iter().find_map(in_unit);
        time.ok_or_else(|| self.number_like("a time in s, ms, us or ns, such as 5ms"))
    }

    pub fn count<T: FromStr>(self) -> Result<T, String> {
        self.0.and_then(|text| text.parse().ok()).ok_or_else(|| {
            self.number_like(&format!("a whole number below 2^{}", 8 * size_of::<T>()))
        })
    }

    pub fn percent(self) -> Result<u32, String> {
        self.0
            .and_then(|text| text.strip_suffix('%').unwrap_or(text).trim().parse().ok())
            .ok_or_else(|| self.number_like("a whole percentage such as 45 or 45%"))
    }

    /// Describes the number that was expected, and the slip if this one is split in two.
    fn number_like(self, expected: &str) -> String {
        let mut later_words = self.0.unwrap_or_default().split_whitespace().skip(1);
        match later_words.any(|word| word.starts_with(|c: char| c.is_ascii_digit())) {
            true => format!("{expected}, with no space among the digits"),
            false => expected.to_owned(),
        }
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
