//! Tells the host about a heap, between its scopes. Times are the host's, since a heap's own count work here.

use chromagc::Heap;

use crate::host::{seconds, send};

/// In seconds. It is short enough to show eden filling.
const SAMPLE_PERIOD: f64 = 0.004;
const CENSUS_PERIOD: f64 = 0.25;
/// A census traces the whole heap, so the script then runs for at least this many times as long.
const CENSUS_REST: f64 = 10.0;

pub struct Watch<'a> {
    heap: &'a Heap,
    start: f64,
    next_sample: f64,
    next_census: f64,
}

impl<'a> Watch<'a> {
    pub fn new(heap: &'a Heap) -> Self {
        let start = seconds();
        Self { heap, start, next_sample: start, next_census: start }
    }

    pub fn look_if_due(&mut self) {
        let now = seconds();
        if now >= self.next_census {
            self.look();
        } else if now >= self.next_sample {
            self.sample();
        }
    }

    pub fn look(&mut self) {
        self.census();
        self.sample();
    }

    /// A `sample` is a JSON object of numbers.
    fn sample(&mut self) {
        let (now, stats) = (seconds(), self.heap.stats());
        let fields = [
            ("seconds", now - self.start),
            ("young", stats.young_bytes as f64),
            ("old", stats.old_bytes as f64),
            ("committed", stats.committed_bytes as f64),
            ("allocated", stats.allocated_bytes as f64),
            ("moved", stats.moved_bytes as f64),
            ("youngCycles", stats.young_collections as f64),
            ("oldCycles", (stats.collections - stats.young_collections) as f64),
        ];
        let fields = fields.map(|(name, value)| format!("\"{name}\":{value}"));
        send("sample", format!("{{{}}}", fields.join(",")));
        self.next_sample = now + SAMPLE_PERIOD;
    }

    /// A `census` has a line for each type: its objects, their bytes with what they own, and its name, between tabs.
    fn census(&mut self) {
        let (since, census) = (seconds(), self.heap.census());
        let lines = census.types().iter();
        let lines =
            lines.map(|it| format!("{}\t{}\t{}", it.objects, it.bytes + it.owned_bytes, it.name));
        send("census", lines.collect::<Vec<_>>().join("\n"));
        let now = seconds();
        self.next_census = now + CENSUS_PERIOD.max(CENSUS_REST * (now - since));
    }
}
