//! The collectors, and what each needs of the core and the engine.

mod cms;
mod epsilon;
mod g1;
mod mark_compact;
mod mark_sweep;
mod parallel;
mod semi_space;
mod serial;
mod z;
mod z_single;

use crate::engine::{Engine, Threads};
use crate::{ConfigError, Settings, same_name};
use chromagc_core::internal::{Config, MAX_SMALL};
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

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
    /// Never collects. Destructors run when the heap is dropped.
    Epsilon,
    /// Never moves an object. It marks in a pause, and sweeps into free lists as it allocates.
    MarkSweep,
    /// Copies all that is live in a pause.
    SemiSpace,
    /// Slides all that is live together in a pause.
    MarkCompact,
    /// Generational, with pauses on the program's own thread.
    Serial,
    /// Generational, with pauses that several threads share, and sizes that adapt to goals.
    Parallel,
    /// Young pauses, and an old generation that is marked and swept beside the program.
    Cms,
    /// Young pauses that also empty the sparsest old regions, within a pause goal.
    G1,
    /// One generation, which is marked and moved beside the program.
    ZSingle,
    /// Two generations, both marked and moved beside the program.
    #[default]
    Z,
}

impl Collector {
    /// Every collector.
    pub const ALL: &[Self] = {
        use Collector::*;
        &[Epsilon, MarkSweep, SemiSpace, MarkCompact, Serial, Parallel, Cms, G1, ZSingle, Z]
    };

    /// Its name in options, such as `z-single`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Epsilon => "epsilon",
            Self::MarkSweep => "mark-sweep",
            Self::SemiSpace => "semi-space",
            Self::MarkCompact => "mark-compact",
            Self::Serial => "serial",
            Self::Parallel => "parallel",
            Self::Cms => "cms",
            Self::G1 => "g1",
            Self::ZSingle => "z-single",
            Self::Z => "z",
        }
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
        let all = || Self::ALL.iter().copied();
        all().find(|collector| same_name(collector.name(), text.trim())).ok_or_else(|| {
            let names = all().map(Self::name).collect::<Vec<_>>().join(", ");
            ConfigError::new(format!("unknown collector {text:?}: expected one of {names}"))
        })
    }
}

pub(crate) fn engine(settings: &Settings, local: bool) -> Arc<Engine> {
    use Collector::*;
    let collector = settings.collector;
    let threads = Threads {
        in_pause: if matches!(collector, Parallel | Cms | G1) {
            settings.pause_threads()
        } else {
            1
        },
        in_background: if matches!(collector, Cms | G1 | ZSingle | Z) {
            settings.background_threads()
        } else {
            0
        },
    };
    let config = Config {
        max_heap: settings.limit(),
        generational: matches!(collector, Serial | Parallel | Cms | G1 | Z),
        heals: matches!(collector, ZSingle | Z),
        multi_mapped: settings.multi_mapping,
        pretenure_size: match collector {
            Serial | Parallel | Cms => settings.pretenure_size.unwrap_or(MAX_SMALL + 1),
            G1 => settings.region() / 2,
            _ => usize::MAX,
        },
        verify: settings.verify,
        stress: settings.stress,
        destructor_thread: !local && settings.gc_threads != Some(0) && collector != Serial,
    };
    match collector {
        Epsilon => Engine::new(config, threads, epsilon::Epsilon),
        MarkSweep => Engine::new(config, threads, mark_sweep::MarkSweep::new(settings)),
        SemiSpace => Engine::new(config, threads, semi_space::SemiSpace::new(settings)),
        MarkCompact => Engine::new(config, threads, mark_compact::MarkCompact::new(settings)),
        Serial => Engine::new(config, threads, serial::Serial::new(settings)),
        Parallel => Engine::new(config, threads, parallel::Parallel::new(settings)),
        Cms => Engine::new(config, threads, cms::Cms::new(settings)),
        G1 => Engine::new(config, threads, g1::G1::new(settings)),
        ZSingle => Engine::new(config, threads, z_single::ZSingle::new(settings)),
        Z => Engine::new(config, threads, z::Z::new(settings)),
    }
}
