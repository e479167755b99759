//! Where one option ends and the next begins.

use super::value::Value;
use super::{find, hotspot, xlog};
use crate::inner::ConfigError;
use std::ops::Range;

/// The options in `text`, each exactly as it was typed.
pub(super) fn items(text: &str) -> Result<Vec<&str>, ConfigError> {
    if text.contains(unquoted(|c| c == ';')) {
        return Err(ConfigError::new(format!(
            "unexpected \";\" in {text:?}: commas or spaces separate options, \
             and a path that has one needs double quotes"
        )));
    }
    let mut items = Vec::<Range<usize>>::new();
    let separator = unquoted(|c| c == ',' || c.is_whitespace());
    for word in text.split(separator).filter(|word| !word.is_empty()) {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        match items.last_mut() {
            Some(last) if continues(&text[last.clone()], &text[last.end..start], word) => {
                last.end = start + word.len()
            }
            _ => items.push(start..start + word.len()),
        }
    }
    Ok(items.into_iter().map(|range| &text[range]).collect())
}

/// A pattern for the separators that are not between double quotes.
pub(super) fn unquoted(is_separator: fn(char) -> bool) -> impl FnMut(char) -> bool {
    let mut quoted = false;
    move |c| {
        quoted ^= c == '"';
        !quoted && is_separator(c)
    }
}

/// A space ends an option, except around its `=`, after a digit, and in a path without quotes.
/// [`Value`] then decides whether the word is a unit, a part of the path, or a slip.
///
/// A comma ends any option but `-Xlog`, whose lists run on to a space or to another option.
fn continues(item: &str, gap: &str, word: &str) -> bool {
    if xlog::arguments(item).is_some() {
        return gap == "," && !hotspot::is_flag(word) && find(Value::split(word).0).is_none();
    } else if gap.contains(',') {
        return false;
    }
    let goes_on = match find(Value::split(item).0) {
        Some(("log" | "timeline", _)) => !item.ends_with('"'),
        Some(("collector", _)) => item.ends_with('='),
        _ => item.ends_with(|end: char| end == '=' || end.is_ascii_digit()),
    };
    word.starts_with('=') || goes_on && !starts_option(word)
}

fn starts_option(word: &str) -> bool {
    hotspot::is_flag(word) || !word.starts_with('"') && word.contains('=') || find(word).is_some()
}
