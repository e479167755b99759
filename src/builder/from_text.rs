//! The builder's methods that take options as text.

use super::HeapBuilder;
#[cfg(feature = "options")]
use super::options::apply_all;
use crate::inner::ConfigError;
use std::env::{self, VarError};
use std::str::FromStr;

/// The environment variable that [`HeapBuilder::from_env`] reads.
const VARIABLE: &str = "CHROMAGC";

impl HeapBuilder {
    /// A builder with the [`options`](Self::options) in the environment variable `CHROMAGC`, or
    /// with the defaults if it is not set. [`Heap::new`](crate::Heap::new) and
    /// [`Heap::builder`](crate::Heap::builder) do not read the variable.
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
        Self::default().options_from_env()
    }

    /// Applies the options in `CHROMAGC` on top of what is already set, so that a program's users
    /// can override its defaults.
    ///
    /// ```
    /// let heap = chromagc::Heap::builder().max_heap(64 << 20).options_from_env()?.build()?;
    /// heap.scope(|s| assert_eq!(*s.alloc(7_u32), 7));
    /// # Ok::<(), chromagc::ConfigError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`from_env`](Self::from_env).
    pub fn options_from_env(self) -> Result<Self, ConfigError> {
        let builder = match env::var(VARIABLE) {
            Ok(text) => self.options(&text),
            Err(VarError::NotPresent) => Ok(self),
            Err(error) => Err(ConfigError::new(error.to_string())),
        };
        builder.map_err(|error| ConfigError::new(format!("{VARIABLE}: {error}")))
    }

    /// Applies [options as text](#text) on top of what is already set.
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
    /// If an option is unknown, its value is malformed, the text names two collectors, or the feature
    /// `options` is off and the text is not blank.
    /// Values that are out of range, and options that the collector does not have, are reported by
    /// [`build`](Self::build).
    pub fn options(self, text: &str) -> Result<Self, ConfigError> {
        apply_all(self, text)
    }
}

/// Parses [`options`](HeapBuilder::options) on top of the defaults.
impl FromStr for HeapBuilder {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        Self::default().options(text)
    }
}

#[cfg(not(feature = "options"))]
fn apply_all(builder: HeapBuilder, text: &str) -> Result<HeapBuilder, ConfigError> {
    match text.trim() {
        "" => Ok(builder),
        text => Err(ConfigError::left_out(format_args!("reading {text:?}"), "options")),
    }
}
