//! The error of options that make no heap.

use std::{error, fmt};

/// An option is unknown, or has an impossible value. The message names it, and the valid choices.
///
/// ```
/// let error = "collector=g2".parse::<chromagc::HeapBuilder>().unwrap_err();
/// assert!(error.to_string().contains("serial"));
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct ConfigError(String);

impl ConfigError {
    #[doc(hidden)]
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    /// The program has asked for `what`, and was built without it.
    #[doc(hidden)]
    pub fn left_out(what: impl fmt::Display, feature: &str) -> Self {
        Self(format!("{what} needs chromagc's feature `{feature}`, which this build leaves out"))
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Shows the message without escapes, as that is what `unwrap` and `main` print.
impl fmt::Debug for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ConfigError({self})")
    }
}

impl error::Error for ConfigError {}
