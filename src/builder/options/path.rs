//! Slips in a path that has no quotes.
//!
//! Almost any text is a file's name, so a slip would otherwise create a file that nobody meant.

use super::value::Value;
use std::path::is_separator;

/// What makes `path` look like a slip, if anything does.
pub(super) fn slip_in(path: &str) -> Option<String> {
    stray_character(path)
        .map(|character| format!("has {character:?}"))
        .or_else(|| stray_word(path).map(|word| format!("goes on with {word:?}")))
}

fn stray_character(path: &str) -> Option<char> {
    let is_quote = |c: &char| "'`‘’“”".contains(*c);
    // A directory must exist already, so a `=` in its name cannot lead to a new file.
    let has_option = path.starts_with('=') || file_name(path).contains('=');
    (path.chars().find(|&c| c.is_control() || ",，；".contains(c)))
        .or(path.chars().next().filter(is_quote))
        .or(path.chars().next_back().filter(is_quote))
        .or(has_option.then_some('='))
}

/// A space may be inside the name of a directory, as in `My Logs/gc`. In the file's own name it
/// must come before the extension: `first run.log`, but not `gc.log verfy` or `gc verfy`.
fn stray_word(path: &str) -> Option<&str> {
    path.match_indices(char::is_whitespace).find_map(|(at, _)| {
        let (before, after) = (path[..at].trim_end(), path[at..].trim_start());
        let is_inside_a_name =
            !before.ends_with(is_separator) && !after.starts_with(|c| is_separator(c) || c == '.');
        let is_whole = Value(Some(before)).is_keyword() || has_extension(before);
        let belongs = after.contains(is_separator) || !is_whole && has_extension(after);
        after.split_whitespace().next().filter(|_| !(is_inside_a_name && belongs))
    })
}

fn file_name(path: &str) -> &str {
    path.rsplit_once(is_separator).map_or(path, |(_, name)| name)
}

/// As `gc.log` and `gc.log.1` have, and `v1.2` and `1.5g` do not.
fn has_extension(path: &str) -> bool {
    file_name(path).split('.').skip(1).any(|part| part.starts_with(char::is_alphabetic))
}
