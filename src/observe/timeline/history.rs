//! A summary of any number of events in bounded memory.
//!
//! Time is cut into columns, and each keeps its extremes. When they run out, neighbors merge.

use crate::inner::{Event, EventKind, Usage};
use crate::observe::text::thread_name;
use std::collections::BTreeMap;
use std::panic::Location;
use std::time::Duration;

const COLUMNS: usize = 1024;

/// The sorts of event that hold the program up.
pub(super) const DELAYS: [EventKind; 3] =
    [EventKind::LateScope, EventKind::Stall, EventKind::Pause];

#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub time: Duration,
    pub usage: Usage,
}

impl Sample {
    pub fn bytes(&self) -> usize {
        self.usage.used_bytes() + self.usage.owned_bytes
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Delay {
    pub duration: Duration,
    pub start: Duration,
    pub name: &'static str,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Column {
    /// The samples with the fewest bytes and the most.
    pub extremes: Option<[Sample; 2]>,
    /// The longest of each of [`DELAYS`] that began here.
    pub delays: [Option<Delay>; 3],
    /// A bit for each concurrent phase that ran here, by its place in [`History::phases`].
    pub phases: u64,
}

impl Column {
    fn add_sample(&mut self, sample: Sample) {
        let [low, high] = self.extremes.get_or_insert([sample; 2]);
        if sample.bytes() < low.bytes() {
            *low = sample;
        } else if sample.bytes() >= high.bytes() {
            *high = sample;
        }
    }

    fn merge(mut self, other: Self) -> Self {
        other.extremes.into_iter().flatten().for_each(|sample| self.add_sample(sample));
        self.delays = [0, 1, 2].map(|sort| self.delays[sort].max(other.delays[sort]));
        self.phases |= other.phases;
        self
    }
}

/// All the events of one name.
#[derive(Clone, Copy, Default)]
pub(super) struct Total {
    pub count: u64,
    pub sum: Duration,
    pub longest: Duration,
}

pub(super) struct History {
    pub columns: Vec<Column>,
    pub column_width: Duration,
    pub end: Duration,
    pub phases: Vec<&'static str>,
    pub totals: BTreeMap<&'static str, (EventKind, Total)>,
    /// The longest delay by a scope opened at each place, and its thread.
    pub late_scopes: BTreeMap<&'static Location<'static>, (Duration, String)>,
}

impl History {
    pub fn new() -> Self {
        Self {
            columns: vec![Column::default(); COLUMNS],
            column_width: Duration::from_micros(1),
            end: Duration::ZERO,
            phases: Vec::new(),
            totals: BTreeMap::new(),
            late_scopes: BTreeMap::new(),
        }
    }

    fn column_at(&self, time: Duration) -> usize {
        (time.as_nanos() / self.column_width.as_nanos()) as usize
    }

    pub fn add(&mut self, event: &Event) {
        let &Event { kind, name, start, duration, .. } = event;
        self.end = self.end.max(event.end());
        while self.column_at(self.end) >= COLUMNS {
            self.columns = self.columns.chunks(2).map(|pair| pair[0].merge(pair[1])).collect();
            self.columns.resize(COLUMNS, Column::default());
            self.column_width *= 2;
        }
        let (first, last) = (self.column_at(start), self.column_at(event.end()));
        self.columns[last].add_sample(Sample { time: event.end(), usage: event.after });
        if let Some(location) = event.location {
            let longest = self.late_scopes.entry(location).or_default();
            *longest = longest.clone().max((duration, thread_name(event)));
        } else {
            self.columns[first].add_sample(Sample { time: start, usage: event.before });
            let (_, total) = self.totals.entry(name).or_insert((kind, Total::default()));
            total.count += 1;
            total.sum += duration;
            total.longest = total.longest.max(duration);
        }
        if let Some(sort) = DELAYS.iter().position(|&delay| delay == kind) {
            let longest = &mut self.columns[first].delays[sort];
            *longest = Some(Delay { duration, start, name }).max(*longest);
        } else if kind == EventKind::Concurrent {
            let row = self.phases.iter().position(|&phase| phase == name).unwrap_or_else(|| {
                self.phases.push(name);
                self.phases.len() - 1
            });
            self.columns[first..=last].iter_mut().for_each(|column| column.phases |= 1 << row);
        }
    }

    /// In the order of time.
    pub fn samples(&self) -> Vec<Sample> {
        let extremes = self.columns.iter().filter_map(|column| column.extremes);
        let mut samples: Vec<_> = extremes.flatten().collect();
        samples.sort_by_key(|sample| sample.time);
        samples
    }

    /// All the events of one sort.
    pub fn total(&self, kind: EventKind) -> Total {
        let totals = self.totals.values().filter(|&&(other, _)| other == kind);
        totals.fold(Total::default(), |all, (_, total)| Total {
            count: all.count + total.count,
            sum: all.sum + total.sum,
            longest: all.longest.max(total.longest),
        })
    }
}
