//! A set of free pages, as runs that merge with their neighbors.

use super::page::PAGE;
use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Default)]
pub(super) struct Runs {
    /// The end of each run, by its start.
    ends: BTreeMap<usize, usize>,
    bytes: usize,
}

impl Runs {
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Returns the run that it has become a part of.
    pub(super) fn insert(&mut self, run: Range<usize>) -> Range<usize> {
        debug_assert!(run.start.is_multiple_of(PAGE) && run.end.is_multiple_of(PAGE));
        if run.is_empty() {
            return run;
        }
        self.bytes += run.len();
        let end = self.ends.remove(&run.end).unwrap_or(run.end);
        match self.ends.range_mut(..run.start).next_back() {
            Some((&start, before)) if *before == run.start => {
                *before = end;
                start..end
            }
            _ => {
                self.ends.insert(run.start, end);
                run.start..end
            }
        }
    }

    /// The lowest `bytes` that lie together.
    pub(super) fn take(&mut self, bytes: usize) -> Option<Range<usize>> {
        let (&start, _) = self.ends.iter().find(|&(start, end)| end - start >= bytes)?;
        Some(self.take_from(start, bytes))
    }

    /// At most `bytes` of the lowest run.
    pub(super) fn take_some(&mut self, bytes: usize) -> Option<Range<usize>> {
        let (&start, &end) = self.ends.first_key_value()?;
        Some(self.take_from(start, bytes.min(end - start)))
    }

    /// At most `bytes` from the end of the highest run, which `take` would reach last.
    pub(super) fn take_last(&mut self, bytes: usize) -> Option<Range<usize>> {
        let (start, end) = self.ends.pop_last()?;
        let cut = end - bytes.min(end - start);
        if cut > start {
            self.ends.insert(start, cut);
        }
        self.bytes -= end - cut;
        Some(cut..end)
    }

    fn take_from(&mut self, start: usize, bytes: usize) -> Range<usize> {
        if let Some(end) = self.ends.remove(&start).filter(|&end| end > start + bytes) {
            self.ends.insert(start + bytes, end);
        }
        self.bytes -= bytes;
        start..start + bytes
    }
}
