//! A page that shows a heap's history. It needs no script, and no other file.

mod chart;
mod history;
mod page;

use super::output::Output;
use crate::inner::{Collector, Event};
use chromagc_core::internal::{Instant, Sink};
use history::History;
use page::Document;
use std::time::Duration;

/// While events come, the page is written again this often.
const PERIOD: Duration = Duration::from_secs(2);

pub(super) struct Timeline {
    file: Output,
    collector: Collector,
    limit: usize,
    history: History,
    written: Instant,
    /// The file lacks some event.
    is_stale: bool,
}

impl Timeline {
    pub fn start(file: Output, collector: Collector, limit: usize) -> Self {
        let (history, written) = (History::new(), Instant::now());
        let mut timeline = Self { file, collector, limit, history, written, is_stale: true };
        timeline.flush();
        timeline
    }
}

impl Sink for Timeline {
    fn record(&mut self, event: &Event) {
        self.history.add(event);
        self.is_stale = true;
        if self.written.elapsed() >= PERIOD {
            self.flush();
        }
    }

    fn flush(&mut self) {
        if self.is_stale {
            let Self { collector, limit, ref history, .. } = *self;
            let page = Document { collector, limit, history }.to_string();
            self.file.replace(&page);
            (self.written, self.is_stale) = (Instant::now(), false);
        }
    }
}
