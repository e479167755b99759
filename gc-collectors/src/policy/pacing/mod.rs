//! When to collect, help, wait, give memory back and refuse: the one policy of every collector.
//!
//! [`decide`] is a pure function of a [`Snapshot`] of the heap, the collector's
//! [`Goals`](super::Goals) and the [`History`] so far. The engine carries out its answer, and asks
//! again until that is [`Action::Run`]. `docs/memory.md` lists the rules and the bounds that they keep.

mod cores;
mod foreign;
mod history;
mod judge;
mod room;
mod rules;
mod runway;
#[cfg(test)]
mod simulator;
mod snapshot;
#[cfg(test)]
mod tests;
mod upkeep;

pub(crate) use history::History;
pub(crate) use judge::judge;
pub(crate) use rules::{Action, Decision, Lanes, NextLook, Rule, decide, eden_size};
pub(crate) use snapshot::{Asker, Process, Snapshot, Traits, Visit};
