//! The mechanisms that collectors are put together from.

mod average;
mod compact;
mod full;
mod generations;
mod mark;
mod references;
mod regions;
mod relocate;
mod scavenge;
mod sizing;
mod stack;
mod sweep;
mod verify;
mod walk;
mod young;

pub(crate) use average::Average;
pub(crate) use full::{Layout, OneGeneration, collect_whole_heap};
pub(crate) use generations::Generations;
pub(crate) use mark::Marker;
pub(crate) use regions::Regions;
pub(crate) use relocate::RelocationSet;
pub(crate) use scavenge::{Extras, Scavenger, Survivors};
pub(crate) use sizing::{Census, Director, GROWTH};
pub(crate) use sweep::Sweep;
pub(crate) use walk::present_place;
pub(crate) use young::PROMOTE_ALL;
