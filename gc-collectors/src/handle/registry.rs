//! The list of collectors.

use crate::collectors::*;
use crate::engine::{Engine, Plan};
use crate::policy::{ConfigError, Constraints, Settings, same_name};
use std::fmt;
use std::str::FromStr;

/// Makes [`Collector`] from one line for each: its variant, and the type that is its [`Plan`]. Without the
/// feature `collectors` only the default one's plan is ever instantiated, so the others are not compiled to code.
macro_rules! register {
    ($($(#[$attribute:meta])* $variant:ident => $plan:ty,)*) => {
        /// How a heap is collected. No type of the program depends on it.
        ///
        /// ```
        /// use chromagc::{Collector, Heap};
        ///
        /// for &collector in Collector::ALL {
        ///     let heap = Heap::builder().collector(collector).build()?;
        ///     assert_eq!(heap.scope(|s| *s.alloc(7)), 7);
        /// }
        /// # Ok::<(), chromagc::ConfigError>(())
        /// ```
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Collector {
            $($(#[$attribute])* $variant,)*
        }

        impl Collector {
            /// Every collector that this build has. Without the feature `collectors`, that is only [`Z`](Self::Z).
            pub const ALL: &[Self] = if cfg!(feature = "collectors") { Self::NAMED } else { &[Self::Z] };

            /// Those that options can name.
            #[doc(hidden)]
            pub const NAMED: &[Self] = &[$(Self::$variant),*];

            /// What it declares of itself.
            #[doc(hidden)]
            pub const fn constraints(self) -> &'static Constraints {
                match self {
                    $(Self::$variant => &<$plan>::CONSTRAINTS,)*
                }
            }

            /// # Safety
            /// As for [`Engine::new`].
            pub(super) unsafe fn engine(self, settings: &Settings, local: bool) -> Engine {
                match self {
                    // SAFETY: the settings were checked for this variant, whose plan this is, and
                    // the caller keeps a local engine on its thread.
                    $(#[cfg(feature = "collectors")] Self::$variant => unsafe { Engine::new::<$plan>(settings, local) },)*
                    // SAFETY: the same, since the checks refuse any other variant.
                    #[cfg(not(feature = "collectors"))]
                    _ => unsafe { Engine::new::<z::Z>(settings, local) },
                }
            }
        }
    };
}

register! {
    /// Never collects. Destructors run when the heap is dropped.
    Epsilon => epsilon::Epsilon,
    /// Never moves an object. It marks in a pause, and sweeps into free lists as it allocates.
    MarkSweep => mark_sweep::MarkSweep,
    /// Copies all that is live in a pause.
    SemiSpace => semi_space::SemiSpace,
    /// Slides all that is live together in a pause.
    MarkCompact => mark_compact::MarkCompact,
    /// Generational, with pauses on the program's own thread.
    Serial => serial::Serial,
    /// Generational, with pauses that several threads share, and sizes that adapt to goals.
    Parallel => parallel::Parallel,
    /// Young pauses, and an old generation that is marked and swept beside the program.
    Cms => cms::Cms,
    /// Young pauses that also empty the sparsest old regions, within a pause goal.
    G1 => g1::G1,
    /// One generation, which is marked and moved beside the program with no side table, and has pauses to fall back on.
    Shenandoah => shenandoah::Shenandoah,
    /// One generation, which is marked and moved beside the program.
    ZSingle => z_single::ZSingle,
    /// Two generations, both marked and moved beside the program.
    #[default]
    Z => z::Z,
}

impl Collector {
    /// Its name in options, such as `z-single`.
    pub const fn name(self) -> &'static str {
        self.constraints().name
    }
}

impl fmt::Display for Collector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Parses a [`name`](Collector::name), ignoring case, `-`, `_` and surrounding spaces.
impl FromStr for Collector {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        let all = || Self::NAMED.iter().copied();
        all().find(|collector| same_name(collector.name(), text.trim())).ok_or_else(|| {
            let names = all().map(Self::name).collect::<Vec<_>>().join(", ");
            ConfigError::new(format!("unknown collector {text:?}: expected one of {names}"))
        })
    }
}
