//! Where one option ends and the next begins.

use super::value::Value;
use super::{find, hotspot};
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
    Ok(text.split(unquoted(|c| c == ',')).flat_map(split_at_spaces).collect())
}

/// A pattern for the separators that are not between double quotes.
fn unquoted(is_separator: fn(char) -> bool) -> impl FnMut(char) -> bool {
    let mut quoted = false;
    move |c| {
        quoted ^= c == '"';
        !quoted && is_separator(c)
    }
}

fn split_at_spaces(text: &str) -> Vec<&str> {
    let mut items = Vec::<Range<usize>>::new();
    for word in text.split(unquoted(char::is_whitespace)).filter(|word| !word.is_empty()) {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        match items.last_mut() {
            Some(last) if continues(&text[last.clone()], word) => last.end = start + word.len(),
            _ => items.push(start..start + word.len()),
        }
    }
    items.into_iter().map(|range| &text[range]).collect()
}

/// A space ends an option, except around its `=`, after a digit, and in a path without quotes.
/// [`Value`] then decides whether the word is a unit, a part of the path, or a slip.
fn continues(item: &str, word: &str) -> bool {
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
