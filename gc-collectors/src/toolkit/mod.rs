//! Layer 3: the mechanisms that collectors are put together from. None of them decides when to run.
//!
//! A step that begins a collection is `unsafe`, since only the collector knows what else is running.
//! It gives a value whose type says how far the collection has come, and each later step takes that.

mod burial;
mod collection_set;
mod compact;
mod full;
mod in_place;
mod mark;
mod marking;
mod one_generation;
mod owned_queues;
mod prune;
mod references;
mod regions;
mod relocate;
mod remember;
mod roots;
mod scavenge;
mod stack;
mod sweep;
mod update;
mod verify;
mod waiting;
mod young;

pub(crate) use collection_set::{CollectionSet, Ended, Evacuating, Updating};
pub(crate) use full::{Gaps, collect_whole_heap};
pub(crate) use in_place::collect_in_place;
pub(crate) use marking::{BegunMarking, TracingMarking, begin_snapshot};
pub(crate) use one_generation::ConcurrentGeneration;
pub(crate) use regions::Regions;
pub(crate) use relocate::RelocationSet;
pub(crate) use roots::shrink_roots;
pub(crate) use scavenge::{Occasion, Tracking};
pub(crate) use sweep::Found;
pub(crate) use young::{YoungCycle, collect_young};
